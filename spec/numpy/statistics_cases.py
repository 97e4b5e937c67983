"""Running totals, spreads, norms, and the reductions that skip NaN."""
import random
import warnings

import numpy as np

import cases
from algorithms import WITH_COMPLEX, awkward, case, exactly, integers, plain, refused_complex, spelled, trial
from complex_cases import PARTS, complex_result
from values import DIGITS, DTYPES, FLOATS, HELD_IN, draw, result, rounded, working

WIDE = np.longdouble
# Rows round a packet, a round, a warp's span and a tile; columns round a chunk; and a few columns.
SCANNED = [((n,), 0) for n in (0, 1, 8191, 8192, 8193)] + [((9000 // n + 2, n), 1) for n in (1, 3, 127, 128, 1025)]
SCANNED += [((2, 9001), 1), ((256, 9), 0), ((257, 9), 0), ((2, 130, 33), 1), ((3, 17, 1001), 1), ((4200, 8), 0), ((2, 300, 3), 1), ((4, 0), 0)]


def scanned(dtypes):
    for dtype in dtypes:
        yield dtype, (5, 37, 9), random.randrange(3)


@case("buffer.cumsum")
def cumsum():
    for dtype, shape, axis in scanned(WITH_COMPLEX):
        x, code = plain(dtype, shape, 0.002), "x:cumsum(%d)" % (axis + 1)
        if dtype in PARTS:
            x = np.abs(x.real) + 1j * np.abs(x.imag)
            expected = complex_result(x.astype(np.clongdouble).cumsum(axis), dtype, ulps=16)
        elif dtype in FLOATS:
            slack = 16 * 2.0 ** -DIGITS[working(dtype)] * np.abs(x.astype(WIDE)).cumsum(axis)
            expected = result(x.astype(WIDE).cumsum(axis), dtype, slack=slack)
        else:
            expected = result(x.cumsum(axis, HELD_IN[cases.widened(dtype)]), cases.widened(dtype))
        yield trial(code, expected, (x, dtype))
    for shape, axis in SCANNED:
        x, dtype = integers(-99, 99, shape), random.choice(["f32", "i32"])
        yield trial("x:cumsum(%d)" % (axis + 1), result(x.cumsum(axis), "i64" if dtype == "i32" else dtype), (x, dtype))
    x = plain("u8", (40, 3))
    started = np.insert(x.cumsum(0, "u1"), 0, 0, 0)
    yield trial('x:cumsum(1, { dtype = "u8", initial = true })', result(started, "u8"), (x, "u8"))
    yield trial("lanes(x):cumsum():split_lanes()", result(x.cumsum(0), "u64"), (x, "u8"))


@case("buffer.cumprod")
def cumprod():
    for dtype, shape, axis in scanned(DTYPES):
        x = draw(dtype, shape, cases.factor)
        if dtype in FLOATS:
            expected = result(x.astype(WIDE).cumprod(axis), dtype, ulps=40)
        else:
            expected = result(x.cumprod(axis, HELD_IN[cases.widened(dtype)]), cases.widened(dtype))
        yield trial("x:cumprod(%d)" % (axis + 1), expected, (x, dtype))
    x = plain("c128", (20,))
    yield trial("x:cumprod({ initial = true })", complex_result(np.insert(x.cumprod(), 0, 1), "c128", ulps=40), (x, "c128"))


def running_extreme(name, function):
    @case("buffer." + name)
    def trials():
        for dtype, shape, axis in list(scanned(DTYPES)) + [("f32", *each) for each in random.sample(SCANNED, 4)]:
            x = plain(dtype, shape, 1 / max(shape[axis], 1))
            expected = exactly(function.accumulate(x, axis), dtype, any_zero=True)
            yield trial("x:%s(%d)" % (name, axis + 1), expected, (x, dtype))
        yield refused_complex("x:%s(1)" % name)


running_extreme("cummin", np.minimum)
running_extreme("cummax", np.maximum)


@case("buffer.diff")
def diff():
    for dtype in DTYPES:
        x, axis = awkward(dtype, (5, 7)), random.randrange(2)
        yield trial("x:diff(%d)" % (axis + 1), "does not take bools" if dtype == "bool" else exactly(np.diff(x, axis=axis), dtype), (x, dtype))
    yield trial("x:diff()", result(np.zeros((3, 0)), "f32"), (plain("f32", (3, 1)), "f32"))


def quietly(function, *arguments, **options):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return function(*arguments, **options)


def widest(x):
    return x.astype(np.clongdouble if x.dtype.kind == "c" else WIDE)


def real_result(values, dtype, ulps):
    return result(values, PARTS.get(dtype, dtype if dtype in FLOATS else "f64"), ulps=ulps)


def some_axes():
    axes = random.choice([None, (1,), (2,), (3,), (1, 3)])
    return spelled(axes), axes and tuple(axis - 1 for axis in axes)


def spread(name, function, skipping):
    @case("buffer." + name)
    def trials():
        for dtype in WITH_COMPLEX:
            (axes, reduced), x = some_axes(), plain(dtype, (5, 37, 6), 0.003)
            ulps = 64 if dtype in ("f64", "c128") or dtype not in FLOATS + ["c64"] else 1
            yield trial("x:%s(%s)" % (name, axes), real_result(function(widest(x), reduced), dtype, ulps), (x, dtype))
            x = plain(dtype, (3, random.choice([1, 8, 9, 17, 129, 257, 513, 4096])), 0.0001)
            yield trial("x:clone():%s(2)" % name, real_result(function(widest(x), 1), dtype, ulps), (x, dtype))
        for dtype, far in (("f32", 1e6), ("f64", 1e14), ("i32", 2e9), ("i64", 2.0**52)):
            x = rounded(integers(0, 40, (3, 500)) + far, dtype)
            expected = real_result(function(widest(x) - far, 1, ddof=1), dtype, 1 if dtype == "f32" else 1000)
            yield trial("x:%s(2, { ddof = 1 })" % name, expected, (x, dtype))
        x = np.append(0, plain("u8", (20000,)) / 7 + 1e9)  # the first is no guide to the rest
        yield trial("x:%s()" % name, real_result(function(widest(x)), "f64", 64), (x, "f64"))
        for length in (17, 256, 700):
            x = plain("f64", (4, length))
            x[:, 1:] += 1e9
            yield trial("x:clone():%s(2)" % name, real_result(function(x, 1), "f64", 64), (x, "f64"))
        x = plain("f32", (40, 3), 0.5)
        expected = real_result(quietly(skipping, widest(x), 1, keepdims=True), "f32", 1)
        yield trial("x:%s(2, { skip_nan = true, keepdims = true })" % name, expected, (x, "f32"))
        x = plain("u8", (40, 3))
        yield trial("lanes(x):%s()" % name, real_result(function(widest(x), 0), "u8", 64), (x, "u8"))
        yield trial("x:%s(1)" % name, result([np.nan] * 3, "f32"), (x[:0], "f32"))


spread("var", np.var, np.nanvar)
spread("std", np.std, np.nanstd)


@case("buffer.norm")
def norm():
    for dtype in WITH_COMPLEX:
        (axes, reduced), x = some_axes(), plain(dtype, (5, 37, 6), 0.003)
        expected = real_result(np.sqrt((np.abs(widest(x)) ** 2).sum(reduced)), dtype, 32)
        yield trial("x:norm(%s)" % axes, expected, (x, dtype))
    x = plain("f32", (6, 50)) * np.float32(1e30) * (integers(0, 9, (6, 50)) > 0)
    for p, name in ((0, 0), (1, 1), (3, 3), (0.5, 0.5), (np.inf, "1 / 0"), (-np.inf, "-1 / 0")):
        yield trial("x:norm(2, { p = %s })" % name, result(np.linalg.norm(widest(x), p, 1), "f32", ulps=1), (x, "f32"))
    x = plain("f32", (50,), 0.2)
    yield trial("x:norm({ skip_nan = true })", result(np.sqrt(np.nansum(widest(x) ** 2)), "f32", ulps=1), (x, "f32"))


def skipping_nan(name, function, each=None):
    @case("buffer.%s of numbers" % name)
    def trials():
        for dtype in FLOATS + ["i32"]:
            x, axis = draw(dtype, (9, 37, 3), each) if each else plain(dtype, (9, 37, 3)), random.randrange(3)
            if dtype in FLOATS:
                x[integers(0, 9, x.shape) < 5] = np.nan
            yield trial("x:%s(%d, { skip_nan = true })" % (name, axis + 1), function(x, dtype, axis), (x, dtype))


def first_among_numbers(function):
    def expected(x, dtype, axis):
        all_nan = (x != x).all(axis, keepdims=True)  # where NumPy raises, the position is 1
        return result(function(np.where(all_nan, 0, x), axis) + 1, "i64")

    return expected


def mean_of_numbers(x, dtype, axis):
    return cases.float_sum(np.nan_to_num(x), dtype if dtype in FLOATS else "f64", axis, (x == x).sum(axis, keepdims=True))


skipping_nan("sum", lambda x, dtype, axis: cases.total(np.nan_to_num(x), dtype, axis))
skipping_nan("prod", lambda x, dtype, axis: cases.product(np.nan_to_num(x, nan=1), dtype, axis), cases.factor)
skipping_nan("mean", mean_of_numbers)
skipping_nan("min", lambda x, dtype, axis: result(quietly(np.nanmin, x, axis), dtype, any_zero=True))
skipping_nan("max", lambda x, dtype, axis: result(quietly(np.nanmax, x, axis), dtype, any_zero=True))
skipping_nan("argmin", first_among_numbers(np.nanargmin), cases.with_ties)
skipping_nan("argmax", first_among_numbers(np.nanargmax), cases.with_ties)
