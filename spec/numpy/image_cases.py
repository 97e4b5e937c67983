"""Filters beside SciPy's, and resizing beside Pillow's."""
import math
import random

import numpy as np
from PIL import Image
from scipy import ndimage, signal

from algorithms import case, exactly, plain, spelled, trial
from numerics import near, options, smooth, wide
from shape_cases import EDGES
from values import HELD_IN, real

# It has tiles that touch no edge, and so have the others for long rows and for three lanes.
LARGE, LONG, COLOURED = (75, 215), (9400,), (70, 75, 3)
TALL = (2, 300, 3)  # whose columns are filtered as rows
MANY_SMALL = (130, 4, 5)  # which have no tiles


def padded(x, sizes, edge, value):
    """NumPy pads, since SciPy's own edges go wrong for windows far larger than the data."""
    widths = [(0, 0)] * (x.ndim - len(sizes)) + [(size, size) for size in sizes]
    more = dict(constant_values=value or 0) if edge == "constant" else {}
    inside = tuple(slice(before, before + extent) for (before, _), extent in zip(widths, x.shape))
    return np.pad(x, widths, EDGES[edge or "symmetric"], **more), inside


def lane_by_lane(code, function, x, has_lanes):
    """The code, in which @ is the picture, and its values. With lanes, they are the last axis of x."""
    if not has_lanes:
        return code.replace("@", "x"), function(x)
    planes = [function(x[..., lane]) for lane in range(x.shape[-1])]
    return code.replace("@", "lanes(x)") + ":split_lanes()", np.stack(planes, -1)


def borders():
    return [(edge, None) for edge in EDGES] + [("constant", 3)]


def filtering(name, direct, whole):
    def one(dtype, shape, sizes, edge=None, value=None, mode="same", has_lanes=False, spoil=None):
        gives = dtype if dtype[0] == "c" else real(dtype)
        x, weights = smooth(dtype, shape), smooth(gives, sizes)
        if spoil is not None:
            x.flat[x.size // 3] = spoil

        def function(plane):
            spread = wide(weights).reshape((1,) * (plane.ndim - len(sizes)) + sizes)
            if mode != "same":
                batch = plane.reshape((-1,) + plane.shape[-len(sizes):])
                results = np.stack([whole(wide(each), wide(weights), mode) for each in batch])
                return results.reshape(plane.shape[:-len(sizes)] + results.shape[1:])
            larger, inside = padded(wide(plane), sizes, edge, value)
            return direct(larger, spread)[inside]

        code = "@:%s(y, %s)" % (name, options(edge=edge, value=value, mode=mode))
        code, values = lane_by_lane(code, function, x, has_lanes)
        return trial(code, near(values, gives, 64), (x, dtype), (weights, gives))

    @case("buffer." + name)
    def trials():
        for edge, value in borders():
            for shape, sizes in ((13,), (4,)), ((3,), (11,)), ((2, 7, 9), (3, 4)), ((2, 1), (5, 7)), ((5, 4, 6), (2, 3, 3)):
                yield one("f32", shape, sizes, edge, value)
        for mode in "valid", "full":
            for shape, sizes in ((13,), (4,)), ((3,), (11,)), ((2, 7, 9), (3, 4)), ((2, 3), (5, 7)), ((2, 1, 2, 3, 13), (4,)):
                yield one("f32", shape, sizes, mode=mode)
        for dtype in "u8", "f16", "f64", "c64":
            yield one(dtype, (19, 21), (3, 4), "constant", 2)
        yield one("c128", (40,), (5,), mode="full")
        yield one("f32", LARGE, (5, 5))
        yield one("f32", LONG, (7,), "wrap")
        yield one("f32", (150, 210), (7,))
        yield one("f32", COLOURED, (3, 4), "constant", 2, has_lanes=True)
        yield one("f32", TALL, (4, 1), "mirror")
        yield one("c64", TALL, (2, 5, 1), mode="full")
        yield one("f32", MANY_SMALL, (3, 4), "constant", 2)
        yield one("c64", MANY_SMALL, (2, 3, 7), mode="full")
        yield one("u8", MANY_SMALL + (3,), (3, 2), "wrap", has_lanes=True)
        yield one("f64", (4100, 3), (2,), mode="valid")
        # In several pieces, or by Fourier transforms where those are quicker.
        yield one("f32", (300,), (270,), "mirror")
        yield one("f32", (6, 7), (70, 66), mode="valid")
        yield one("f32", (2, 21000), (700,), mode="full")
        yield one("c64", (6000,), (2501,), mode="valid")
        yield one("f64", (70, 60, 2), (50, 41), "constant", 1, has_lanes=True)
        yield one("f32", (12000,), (2200,), "nearest", spoil=np.nan)
        x = smooth("f32", (5, 6))
        yield trial("x:%s({ { 1, 2 }, { 3, 4 } })" % name, near(direct(wide(x), [[1, 2], [3, 4]]), "f32"), (x, "f32"))


filtering("correlate", ndimage.correlate, signal.correlate)
filtering("convolve", ndimage.convolve, signal.convolve)


def windowed(name, function, reach, expect, make, dtypes, more):
    def one(dtype, shape, size, edge=None, value=None, has_lanes=False):
        x = make(dtype, shape)

        def apply(plane):
            sizes = list(size) if isinstance(size, tuple) else [size] * plane.ndim
            larger, inside = padded(wide(plane) if name == "blur" else plane, [reach(each) for each in sizes], edge, value)
            return function(larger, [int(name != "blur")] * (plane.ndim - len(sizes)) + sizes)[inside]

        code = "cuda.image.%s(@, %s, %s)" % (name, spelled(size), options(edge=edge, value=value))
        code, values = lane_by_lane(code, apply, x, has_lanes)
        return trial(code, expect(values, dtype), (x, dtype))

    @case("cuda.image." + name)
    def trials():
        small = 0.7 if name == "blur" else 3
        for edge, value in borders():
            for shape in (13,), (7, 9), (2, 1), (4, 5, 6):
                yield one("f32", shape, small, edge, value)
        for dtype in dtypes:
            yield one(dtype, (9, 11), small, "constant", 1)
        yield one("f32", LARGE, small)
        yield one("f32", LONG, small, "wrap")
        yield one("f32", (2, 1, 2, 7, 9), (small, small))
        yield one("u8", COLOURED, small, has_lanes=True)
        yield one("f32", TALL, (small, int(name != "blur")), "constant", 1)
        yield one("f32", TALL, (2, small, int(name != "blur")))
        yield one("f32", MANY_SMALL, (small, small), "mirror")
        yield one("u8", MANY_SMALL + (3,), small, "constant", 1, has_lanes=True)
        yield one("f32", (4100, 3), (small,))
        for arguments in more:
            yield one(*arguments)


def ordered(function):
    """On the ranks of the values, which doubles hold exactly. Any NaN in a window gives NaN."""
    def apply(x, sizes):
        distinct, ranks = np.unique(x, return_inverse=True)
        found = distinct[function(ranks.reshape(x.shape), sizes)]
        return np.where(ndimage.maximum_filter(x != x, sizes), np.nan, found) if x.dtype.kind == "f" else found

    return apply


def with_nans(dtype, shape):
    return plain(dtype, shape, nans=0.002)


windowed("blur", ndimage.gaussian_filter, lambda sigma: math.ceil(4 * sigma) + 1, near, smooth, ["u8", "i16", "i32", "f16", "f64", "c64"], [
    ("f32", (120, 230), 2), ("f32", (30, 40), (9, 1)), ("f32", (30, 40), (1, 20), "mirror"), ("f32", (9, 8, 7), (1, 0, 0)),
    ("f32", (9, 8), (2, 0)), ("f32", (9, 8), 0), ("u8", (9, 8, 7, 2), 1, "constant", 200, True), ("f64", (5, 6, 4), 30, None, None, True)])
WINDOWS = [("f32", (9, 11), (2, 4)), ("f32", (30, 40), (70, 3), "wrap"), ("f32", (400,), 150), ("f32", (9, 8, 7), (4, 1, 1)), ("f32", (3, 4), 1)]
windowed("minimum", ordered(ndimage.minimum_filter), int, exactly, with_nans, ["bool", "u32", "i64", "f64"], WINDOWS)
windowed("maximum", ordered(ndimage.maximum_filter), int, exactly, with_nans, ["i8", "u64", "bf16"], WINDOWS)
windowed("median", ordered(ndimage.median_filter), int, exactly, with_nans, ["bool", "i16", "u64", "f16", "f64"], WINDOWS + [
    ("u8", (40, 110), 5), ("u8", (25, 30, 2), 13, "constant", 9, True), ("i64", (6, 7, 8), 5, "mirror"), ("f16", (20, 20), 12)])

RESAMPLING = dict(nearest=Image.NEAREST, linear=Image.BILINEAR, cubic=Image.BICUBIC)


def pillow_matrix(given, length, filter_name):
    """Pillow's weights along one axis, which it holds in floats."""
    return np.asarray(Image.fromarray(np.eye(given, dtype="f4")).resize((length, given), RESAMPLING[filter_name]), "f8")


@case("cuda.image.resize")
def resize():
    def one(dtype, shape, extents, filter_name="linear", lanes=()):
        x = smooth(dtype, shape + lanes)
        values = wide(x)
        for axis, length in zip(range(len(shape) - len(extents), len(shape)), extents):
            values = np.moveaxis(np.tensordot(values, pillow_matrix(shape[axis], length, filter_name), (axis, 0)), -1, axis)
        code = "cuda.image.resize(%s, %s, %s)" % ("lanes(x)" if lanes else "x", spelled(extents), options(filter=filter_name))
        ulps = 2**33 if dtype == "f64" else 32
        return trial(code + (":split_lanes()" if lanes else ""), near(values, dtype, ulps), (x, dtype))

    for filter_name in RESAMPLING:
        for shape, extents in [((13,), (5,)), ((7, 9), (20, 4)), ((7, 9), (7, 14)), ((7, 9), (1, 9)), ((1, 1), (3, 4)),
                               ((2, 7, 9), (3, 10)), ((5, 7, 9), (8, 4, 4)), ((5, 7, 9), (2, 7, 9)), ((7, 9), (7, 9)),
                               ((2, 1, 2, 3, 5), (4, 7)), ((11, 1300), (4, 700)), ((3, 1900), (5, 1))]:
            if filter_name != "nearest" or all(given % 2 for given in shape[-len(extents):]):  # or centres may tie
                yield one("f32", shape, extents, filter_name)
    for dtype in "u8", "i16", "f16", "f64", "c64":
        yield one(dtype, (12, 16), (17, 7), "cubic")
    for width in 200, 201:
        yield one("u8", (20, width), (9, 77), lanes=(3,))
    picture = smooth("u8", (31, 45, 3))
    for filter_name in "nearest", "linear":  # Pillow rounds between its passes
        expected = exactly(np.asarray(Image.fromarray(picture).resize((20, 12), RESAMPLING[filter_name])), "u8")
        code = 'cuda.image.resize(lanes(x), { 12, 20 }, { filter = "%s" }):split_lanes()' % filter_name
        yield trial(code, dict(expected, slack=float(filter_name == "linear")), (picture, "u8"))
    x = smooth("f32", (17, 23))
    expected = ndimage.zoom(wide(x), (5 / 17, 8 / 23), order=1, mode="nearest", grid_mode=True)
    yield trial("cuda.image.resize(x, { 5, 8 }, { antialias = false })", near(expected, "f32"), (x, "f32"))


MODES = dict(constant="constant", nearest="nearest", wrap="grid-wrap", symmetric="reflect", mirror="mirror")


@case("cuda.image.warp")
def warp():
    def one(dtype, shape, rank, filter_name=None, edge=None, value=None, extents=None, form="offsets", lanes=()):
        x = smooth(dtype, shape + lanes)
        matrix = np.eye(rank + 1)
        matrix[:rank] += smooth("f64", (rank, rank + 1)) * ([0.5] * rank + [0 if form == "square" else 3])
        given = dict(offsets=matrix[:rank], square=matrix[:rank, :rank], homogeneous=matrix)[form]
        planes = np.moveaxis(x, -1, 0) if lanes else x
        results = np.stack([
            ndimage.affine_transform(wide(plane), matrix, output_shape=extents, order=int(filter_name != "nearest"),
                                     mode=MODES[edge or "constant"], cval=value or 0)
            for plane in planes.reshape((-1,) + shape[-rank:])])
        results = results.reshape(planes.shape[:-rank] + results.shape[1:])
        code = "cuda.image.warp(%s, %s, %s)" % ("lanes(x)" if lanes else "x", random.choice(["y", "y:totable()"]),
                                                options(filter=filter_name, edge=edge, value=value, shape=extents))
        expected = near(np.moveaxis(results, 0, -1) if lanes else results, dtype)
        return trial(code + (":split_lanes()" if lanes else ""), expected, (x, dtype), (given, "f64"))

    for edge, value in borders():
        for filter_name in "linear", "nearest":
            yield one("f32", (7, 9), 2, filter_name, edge, value, (15, 20))
    for dtype in "u8", "i32", "f16", "f64", "c64":
        yield one(dtype, (7, 9), 2, value=1, form="homogeneous")
    yield one("f32", (9,), 1)
    yield one("f32", (5, 6, 7), 3, form="square")
    yield one("f32", (2, 3, 6, 7), 2)
    yield one("f32", (3, 6, 7), 2, extents=(4, 5), form="homogeneous")
    yield one("u8", (7, 9), 2, value=9, lanes=(3,))
    x = plain("i64", (4, 5))
    yield trial('cuda.image.warp(x, { { 0, 1 }, { 1, 0 } }, { shape = { 5, 4 }, filter = "nearest" })', exactly(x.T, "i64"), (x, "i64"))


@case("cuda.image.sample")
def sample():
    def one(dtype, shape, rank, filter_name=None, edge=None, value=None, lanes=(), held="f64"):
        x = smooth(dtype, shape + lanes)
        places = np.stack([(smooth("f64", (5, 7)) + 0.5) * extent for extent in shape[-rank:]])
        places[:, 0, :2] = [[1, extent] for extent in shape[-rank:]]
        places = places.astype(HELD_IN[held])
        planes = np.moveaxis(x, -1, 0) if lanes else x
        results = np.stack([
            ndimage.map_coordinates(wide(plane), wide(places) - 1, order=int(filter_name != "nearest"),
                                    mode=MODES[edge or "constant"], cval=value or 0)
            for plane in planes.reshape((-1,) + shape[-rank:])]).reshape(planes.shape[:-rank] + (5, 7))
        code = "cuda.image.sample(%s, { %s }, %s)" % (
            "lanes(x)" if lanes else "x", ", ".join("y[%d]" % (axis + 1) for axis in range(rank)),
            options(filter=filter_name, edge=edge, value=value))
        expected = near(np.moveaxis(results, 0, -1) if lanes else results, dtype)
        return trial(code + (":split_lanes()" if lanes else ""), expected, (x, dtype), (places, held))

    for edge, value in borders():
        for filter_name in "linear", "nearest":
            yield one("f32", (7, 9), 2, filter_name, edge, value)
    for dtype in "u8", "i32", "f16", "f64", "c64":
        yield one(dtype, (7, 9), 2, value=1, held="f32")
    yield one("f32", (9,), 1, held="i32")
    yield one("f32", (5, 6, 7), 3)
    for rank in 1, 2, 3:
        yield one("f32", (2, 3, 4, 5), rank, edge="nearest")
    yield one("u8", (7, 9), 2, value=9, lanes=(3,))
    x = plain("i64", (4, 5))
    code = 'cuda.image.sample(x, { { { 4 }, { 1.2 } }, { 2, 0 / 0, 1 / 0 } }, { filter = "nearest", edge = "nearest" })'
    yield trial(code, exactly(x[[[3], [0]], [1, 0, 4]] * [1, 0, 1], "i64"), (x, "i64"))
    yield trial("cuda.image.sample(x, { x, x, x })", "3 buffers of coordinates", (x, "i64"))
    yield trial("cuda.image.sample(x, { { 1 } })", "no values to sample", (x[0, :0], "i64"))


@case("cuda.image.label")
def label():
    generator = np.random.default_rng(random.getrandbits(63))
    spiral = np.zeros((41, 70), bool)
    spiral[::2], spiral[1::4, -1], spiral[3::4, 0] = True, True, True
    shapes = [(70,), (1, 1), (9, 1), (1, 40), (40, 2), (17, 32), (31, 67), (0, 4), (5, 6, 7), (3, 9, 35), (9, 1, 5), (7, 5, 1), (20, 2, 2)]
    masks = [generator.random(shape) < density for shape in shapes for density in (0.2, 0.55)]
    for mask in masks + [spiral, spiral.T, np.ones((3, 5, 66), bool), np.indices((9, 33)).sum(0) % 2 == 0]:
        for connectivity in range(1, mask.ndim + 1):
            structure = ndimage.generate_binary_structure(mask.ndim, connectivity)
            labels, count = ndimage.label(mask, structure)
            call = "cuda.image.label(x, { connectivity = %d })" % connectivity
            yield trial("(%s)" % call, exactly(labels, "i32"), (mask, "u8" if connectivity == 1 else "bool"))
        yield trial("(select(2, %s))" % call, exactly(count, "i64"), (mask, "bool"))
    x = np.array([[0, np.nan, 0, -0.0, 0.5], [2, 0, 0, 0, -1]])
    yield trial("(cuda.image.label(x))", exactly(ndimage.label(x)[0], "i32"), (x, "f32"))
    yield trial("cuda.image.label(x, { connectivity = 8 })", "2 gives 8", (x, "f32"))


@case("cuda.interp")
def interp():
    for dtype, known, gives in [("f32", "f32", "f32"), ("f64", "f64", "f64"), ("u8", "i32", "f64"), ("f16", "f16", "f16"),
                                ("i64", "f32", "f32"), ("f32", "c64", "c64")]:
        for length in 1, 2, 40:
            x, xs, ys = smooth(dtype, (9, 11)), np.sort(smooth(dtype, (length,))), smooth(known, (length,))
            x[0, :2] = xs[0], xs[-1]
            expected = near(np.interp(wide(x), wide(xs), wide(ys)), gives, 4)
            yield trial("cuda.interp(x, y, z)", expected, (x, dtype), (xs, dtype), (ys, known))
    x = np.array([-np.inf, 0, 1, 1.5, 2, 2.5, 3, 3.5, 4.5, np.inf, np.nan])
    xs, ys = np.array([1, 2, 2, 3, 4, 5.0]), np.array([5, 6, 0, np.inf, np.inf, np.nan])
    yield trial("cuda.interp(x, y, z)", exactly(np.interp(x, xs, ys), "f64"), (x, "f64"), (xs, "f64"), (ys, "f64"))
    yield trial("cuda.interp(x, { 1, 3 }, { 0, 8 })", exactly(np.interp(x, [1, 3], [0, 8]), "f32"), (x, "f32"))
    yield trial("cuda.interp(1.5, { 1, 3 }, x)", exactly(2.0, "f64"), (np.array([0, 8]), "i32"))
    yield trial("cuda.interp(x, { 1 }, { 2 })", exactly(x[:0], "f32"), (x[:0], "f32"))
    yield trial("cuda.interp(1, x:flip(1), x)", "xs must not fall", (xs, "f64"))
    yield trial("cuda.interp(1, x, { 1 })", "equally long", (xs, "f64"))


@case("cuda.image.grey")
def grey():
    for dtype, lanes in ("u8", 3), ("u16", 4), ("f32", 3), ("u8", 2):
        x = smooth(dtype, (5, 7, lanes))
        values = wide(x[..., :3]) @ np.array([6968, 23434, 2366]) / 32768 if lanes > 2 else wide(x[..., 0])
        yield trial("cuda.image.grey(lanes(x))", near(values, dtype, 4), (x, dtype))


@case("cuda.image.colorize")
def colorize():
    for dtype in "f32", "f64", "f16", "u8", "i32", "i64":
        x = smooth(dtype, (7, 1301))
        for options, low, high in ("", wide(x).min(), wide(x).max()), (", min = 0.25, max = 64.25", 0.25, 64.25):
            levels = np.clip(np.floor((wide(x) - low) * (256 / (high - low))), 0, 255)
            code = 'cuda.image.colorize(x, { colors = "grey"%s }):split_lanes()' % options
            yield trial(code, exactly(np.stack([levels] * 3, -1), "u8"), (x, dtype))
