"""Histograms, distinct values, groups and random integers."""
import random

import numpy as np

import cases
from algorithms import INTEGERS, awkward, case, exactly, integers, plain, ranks, refused_complex, spelled, trial
from statistics_cases import quietly
from values import DTYPES, FLOATS, HELD_IN, result, rounded

WIDE = np.longdouble


def edge_dtype(dtype):
    return "f32" if dtype in ("f16", "bf16", "f32") else "f64"


# Long rows are counted by blocks of their own, and short ones through a cell for each element.
ALONG = [((3, 2100), 2), ((2, 50, 45), (2, 3)), ((7, 5, 4), 1), ((7, 5, 4), (3, 1)), ((6, 5), (1, 2)), ((0, 5), 2), ((4, 0), -1)]


def along(axis, bins, function, *arrays):
    counted = [each - (each > 0) for each in np.atleast_1d(axis)]
    moved = [np.moveaxis(array, counted, range(-len(counted), 0)) for array in arrays]
    kept = moved[0].shape[:-len(counted)]
    return np.array([function(*(array[at].ravel() for array in moved)) for at in np.ndindex(kept)]).reshape(kept + (bins,))


@case("buffer.histogram")
def histogram():
    for dtype in DTYPES:
        x, bins = plain(dtype, (23, 29), 0.05), random.choice([1, 7, 256])
        if dtype in FLOATS:
            x[0, :2] = np.inf, -np.inf
        wide = x.astype(HELD_IN[edge_dtype(dtype)]).ravel()
        wide = wide[np.isfinite(wide)]
        edges = rounded(np.linspace(float(wide.min()), float(wide.max()), bins + 1), edge_dtype(dtype))
        yield trial("select(2, x:histogram(%d))" % bins, result(edges, edge_dtype(dtype), any_zero=True), (x, dtype))
        yield trial("(x:histogram(%d))" % bins, result(np.histogram(wide, edges)[0], "i64"), (x, dtype))
        listed = [-5, 0, 0, 0.1, 1, 100]
        yield trial("(x:histogram(%s))" % spelled(listed), result(np.histogram(wide.astype("f8"), listed)[0], "i64"), (x, dtype))
    for low, high, bins in ((0, 1, 10), (-0.7, 0.3, 13000), (1000, 1000.01, 100), (1e6, 1e6 + 1, 100)):
        edges = np.linspace(low, high, bins + 1).astype("f4")
        some = edges[:: bins // 500 + 1]
        x = np.concatenate([some, np.nextafter(some, np.float32(-2e6)), np.nextafter(some, np.float32(2e6))])
        weights, call = integers(-9, 9, x.shape), "(x:histogram(%d, { min = %r, max = %r%%s }))" % (bins, low, high)
        yield trial(call % "", result(np.histogram(x, edges)[0], "i64"), (x, "f32"))
        expected = result(np.histogram(x, edges, weights=weights)[0], "f32", any_zero=True)
        yield trial(call % ", weights = y", expected, (x, "f32"), (weights, "f32"))
    for x in (np.zeros(0), np.full(3, 2.0)):
        for part, dtype in enumerate(("i64", "f64")):
            yield trial("(select(%d, x:histogram(4)))" % (part + 1), result(np.histogram(x, 4)[part], dtype), (x, "f64"))
    yield refused_complex("x:histogram(3)")
    for shape, axis in ALONG:
        x, weights = integers(-5, 40, shape), integers(-9, 9, shape)
        edges = np.histogram_bin_edges(x, 9)
        counts = along(axis, 9, lambda row: np.histogram(row, edges)[0], x)
        yield trial("(x:histogram(9, { axis = %s }))" % spelled(axis), result(counts, "i64"), (x, "f64"))
        sums = along(axis, 2, lambda row, w: np.histogram(row, [0, 3, 30], weights=w)[0], x, weights)
        code = "(x:histogram({ 0, 3, 30 }, { axis = %s, weights = y }))" % spelled(axis)
        yield trial(code, result(sums, "i64"), (x, "i16"), (weights, "i32"))


@case("cuda.histogram2d")
def histogram2d():
    for dtypes in ("f64", "f64"), ("i32", "u8"), ("f32", "i64"):
        x, y, weights = integers(0, 100, (23, 29)), integers(0, 64, (23, 29)), integers(-9, 9, (23, 29))
        x[0, :2] = 0, 128  # Even edges are then exact in floats too.
        operands = (x, dtypes[0]), (y, dtypes[1]), (weights, "f32")
        even = [8, (4, 7), (128, 200)]
        for bins in even + [(0, 5, 6.5, 50), ((0, 10, 90), 3)]:
            for part, expected in enumerate(np.histogram2d(x.ravel(), y.ravel(), bins)):
                code = "(select(%d, cuda.histogram2d(x, y, %s)))" % (part + 1, spelled(bins))
                dtype = ("i64", edge_dtype(dtypes[0]) if bins in even else "f64", "f64")[part]
                yield trial(code, result(expected, dtype, ulps=1, any_zero=True), *operands)
        expected = np.histogram2d(x.ravel(), y.ravel(), 4, [(10, 50), (10, 30)], weights=weights.ravel())[0]
        code = "(cuda.histogram2d(x, y, 4, { min = 10, max = { 50, 30 }, weights = z }))"
        yield trial(code, result(expected, "f32", any_zero=True), *operands)
    x, y = np.array([0, np.nan, 1, 1]), np.array([0, 0, np.inf, 1])
    yield trial("(cuda.histogram2d(x, y, 2))", result(np.eye(2), "i64"), (x, "f64"), (y, "f64"))
    yield trial("(cuda.histogram2d(x, x, 2))", result(np.zeros((2, 2)), "i64"), (np.zeros(0), "f64"))
    yield trial("cuda.histogram2d(x, y, 2)", "one shape", (x, "f64"), (y[:3], "f64"))


@case("buffer.bincount")
def bincount():
    for dtype in ["bool"] + INTEGERS:
        x = integers(0, 1 if dtype == "bool" else 100, (random.choice([0, 15, 17, 9000]),))
        yield trial("x:bincount()", result(np.bincount(x), "i64"), (rounded(x, dtype), dtype))
    for count in (50, 13000):
        x, weights = np.sort(integers(-20, count + 20, (900,))).repeat(2), plain("f32", (1800,))
        inside, code = (x >= -3) & (x < count - 3), 'x:bincount(%d, { origin = -3, outside = "%%s"%%s })' % count
        for outside, places in (("fill", x[inside] + 3), ("clamp", np.clip(x + 3, 0, count - 1)), ("wrap", (x + 3) % count)):
            yield trial(code % (outside, ""), result(np.bincount(places, minlength=count), "i64"), (x, "i32"))
        weighed = result(np.bincount(x[inside] + 3, weights[inside], count), "f64", slack=1e-10, any_zero=True)
        yield trial(code % ("fill", ", weights = y"), weighed, (x, "i32"), (weights, "f32"))
        yield trial("x:bincount(%d)" % (count - 30), "out of range", (x, "i32"))
    yield refused_complex("x:bincount()", "takes integers")
    for shape, axis in ALONG:
        x, weights, code = integers(0, 40, shape), integers(-9, 9, shape), "x:bincount(%%d, { axis = %s%%s })" % spelled(axis)
        for count in (41, 25000) if shape == (3, 2100) else (41,):
            counts = along(axis, count, lambda row: np.bincount(row, minlength=count), x)
            yield trial(code % (count, ""), result(counts, "i64"), (x, "u8"))
        sums = along(axis, 41, lambda row, w: np.bincount(row, w, 41), x, weights)
        yield trial(code % (41, ", weights = y"), result(sums, "f64", any_zero=True), (x, "i64"), (weights, "f32"))
        if x.size:
            yield trial(code % (0, ""), "out of range", (x, "i32"))


@case("buffer.unique")
def unique():
    few = [(dtype, random.choice([(5, 7, 6), (1,), (0,), (2047,)])) for dtype in DTYPES]
    for dtype, shape in few + [(dtype, (4099,)) for dtype in DTYPES]:
        x = awkward(dtype, shape)
        values, counts = np.unique(x, return_counts=True)
        yield trial("x:unique()", exactly(values, dtype, any_zero=True), (x, dtype))
        yield trial("select(2, x:unique({ counts = true }))", result(counts, "i64"), (x, dtype))
    yield refused_complex("x:unique()")


@case("cuda.group")
def group():
    for dtype in DTYPES:
        x, y = awkward(dtype, (300,), 5), integers(0, 3, (300,))
        for keys, joined, first_key in (("x", ranks(x), ""), ("{ x, y }", ranks(x) * 4 + y, "[1]")):
            _, first, inverse, counts = np.unique(joined, True, True, True)
            fields = {"keys" + first_key: exactly(x[first], dtype, any_zero=True), "counts": result(counts, "i64"),
                      "first": result(first + 1, "i64"), "inverse": result(inverse + 1, "i64")}
            for field, expected in fields.items():
                yield trial("cuda.group(%s).%s" % (keys, field), expected, (x, dtype), (y, "u8"))
    x = np.array([3, -1, 1, 9, 3, 0])
    for field, values in dict(keys=[1, 2, 3], counts=[1, 0, 2], first=[3, 0, 1], inverse=[3, 0, 1, 0, 3, 0]).items():
        yield trial("cuda.group(x, { count = 3 })." + field, result(values, "i64"), (x, "i64"))


def grouped(name, function, skipping, result_dtype, options=""):
    def expected(keys, values, dtype, each):
        is_exact = result_dtype(dtype) not in FLOATS
        wide = values.astype(HELD_IN[result_dtype(dtype)] if is_exact else WIDE)
        totals = np.stack([quietly(each, wide[keys == key], axis=0) for key in np.unique(keys)])
        scale = np.abs(np.nan_to_num(wide.astype(WIDE))).max() ** (2 if name == "var" else 1)
        return result(totals, result_dtype(dtype), ulps=1, slack=1e-13 * scale, any_zero=True)

    @case("groups." + name)
    def trials():
        for dtype in DTYPES:
            keys, values = integers(-3, 3, (200,)), plain(dtype, random.choice([(200,), (200, 3), (200, 2, 5)]), 0.01)
            code = "cuda.group(x):%s(y, {%s})" % (name, options)
            yield trial(code, expected(keys, values, dtype, function), (keys, "i32"), (values, dtype))
        for keys, width in ((integers(0, 30, (150,)), 3), (np.arange(36) // 3, 600)):  # the second's totals are large
            values = plain("f32", (len(keys), width), 0.3)
            code = "cuda.group(x):%s(y, { skip_nan = true })" % name
            yield trial(code, expected(keys, values, "f32", skipping), (keys, "i32"), (values, "f32"))


def fractional(dtype):
    return dtype if dtype in FLOATS else "f64"


grouped("sum", np.sum, np.nansum, lambda dtype: dtype if dtype in FLOATS else cases.widened(dtype))
grouped("mean", np.mean, np.nanmean, fractional)
grouped("min", np.min, np.nanmin, lambda dtype: dtype)
grouped("max", np.max, np.nanmax, lambda dtype: dtype)
grouped("var", lambda values, axis: np.var(values, axis, ddof=1), np.nanvar, fractional, "ddof = 1")
grouped("std", np.std, np.nanstd, fractional)


def random_integers(seed, count, low, high):
    """Lemire's method in Python's integers, on the words of counters whose third word is the attempt."""
    span = high - low + 1
    bits = 32 if span <= 2**32 else 64

    def words(attempt):
        drawn = cases.philox_words(seed, count, attempt).tolist()
        return drawn if bits == 32 else [first | second << 32 for first, second in zip(drawn[::2], drawn[1::2])]

    attempts = [words(attempt) for attempt in range(40)]
    fair = lambda word: word * span % 2**bits >= 2**bits % span
    return [low + (next(each[k] for each in attempts if fair(each[k])) * span >> bits) for k in range(count)]


@case("cuda.randint")
def randint():
    for dtype in INTEGERS:
        limits = np.iinfo(HELD_IN[dtype])
        for low, high in ((1, 6), (5, 5), (limits.min, limits.max), (limits.min, limits.min + 2 ** (limits.bits - 1))):
            seed = random.getrandbits(63)
            code = 'cuda.randint(101, %#x, %#x, "%s", { seed = %d })' % (low % 2**64, high % 2**64, dtype, seed)
            yield trial(code, result(np.array(random_integers(seed, 101, low, high), HELD_IN[dtype]), dtype))


@case("cuda.randperm")
def randperm():
    for count in (0, 1, 300):
        keys = np.array(random_integers(7, count, 0, 2**64 - 1), "u8")
        yield trial("cuda.randperm(%d, { seed = 7 })" % count, result(keys.argsort() + 1, "i64"))
