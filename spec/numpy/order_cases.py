"""Sorting, searching and quantiles."""
import bisect
import random
import warnings

import numpy as np

from algorithms import awkward, case, exactly, integers, plain, ranks, refused_complex, spelled, stable_order, trial
from values import DTYPES, FLOATS, array, result

# Round the rows that a thread, a warp, a block and a tile hold.
LENGTHS = [0, 1, 2, 3, 8, 9, 255, 256, 257, 512, 513, 2048, 2049, 4096, 4097, 6144, 6145, 8192, 8193, 13000]


def sorted_trials():
    """Values, their dtype, an axis and a direction."""
    for dtype in DTYPES:
        yield awkward(dtype, (5, 37, 6)), dtype, random.randrange(3), random.random() < 0.5
        yield awkward(dtype, (4500,)), dtype, 0, random.random() < 0.5
    for length in LENGTHS:
        dtype = random.choice(["f32", "f64", "i16"])
        make = random.choice([awkward, plain])
        yield make(dtype, (2 if length > 600 else 19, length)), dtype, 1, random.random() < 0.5
    for low, high in ((7, 7), (0, 255), (0, 60000), (-3, 3)):  # some bytes need no pass
        yield integers(low, high, (4200,)) << 8, "i64", 0, False


@case("buffer.sort")
def sort():
    for x, dtype, axis, descending in sorted_trials():
        expected = np.take_along_axis(x, stable_order(x, axis, descending), axis)
        yield trial("x:sort(%d, { descending = %s })" % (axis + 1, spelled(descending)), exactly(expected, dtype), (x, dtype))
    for length in (40, 5000):
        x = awkward("f32", (length,), 1)
        yield trial("x:sort():signbit()", result(np.signbit(x[stable_order(x, 0)]), "bool"), (x, "f32"))
    yield refused_complex("x:sort()")


@case("buffer.argsort")
def argsort():
    for x, dtype, axis, descending in sorted_trials():
        code = "x:argsort(%d, { descending = %s })" % (axis + 1, spelled(descending))
        yield trial(code, result(stable_order(x, axis, descending) + 1, "i64"), (x, dtype))
    yield refused_complex("x:argsort()")


@case("cuda.sort_order")
def sort_order():
    for dtype in DTYPES:
        x, y, z = integers(0, 2, (300,)), awkward(dtype, (300,), 2), awkward("f32", (300,), 2)
        falling = np.where(y != y, y.size, -ranks(y))
        code = "cuda.sort_order({ x, y, z }, { descending = { false, true, false } })"
        yield trial(code, result(np.lexsort([z, falling, x]) + 1, "i64"), (x, "u8"), (y, dtype), (z, "f32"))


@case("buffer.topk")
def topk():
    shapes = [((5, 37, 6), 1, 4), ((9000,), 0, 2), ((5003,), 0, 70), ((150, 61), 1, 3), ((1100, 5), 0, 9), ((3, 4), 1, 0)]
    only_best = [((9000,), 0, 1), ((300, 2), 1, 1), ((3, 200), 0, 1)]
    for dtype in DTYPES:
        for shape, axis, k in random.sample(shapes, 2) + [random.choice(only_best)]:
            x, smallest = awkward(dtype, shape, random.choice([None, 3])), random.random() < 0.5
            first = stable_order(x, axis, not smallest).take(np.arange(k), axis)
            call = "x:topk(%d, %d, { smallest = %s })" % (k, axis + 1, spelled(smallest))
            yield trial("(%s)" % call, exactly(np.take_along_axis(x, first, axis), dtype), (x, dtype))
            yield trial("select(2, %s)" % call, result(first + 1, "i64"), (x, dtype))
    yield refused_complex("x:topk(1)")


def integer_pairs():
    """Sorted integers that no one dtype holds, and that doubles would confuse. Python's own integers judge them."""
    values = dict(u64=[0, 5, 2**60, 2**60 + 2, 2**63 - 1, 2**63, 2**64 - 1], i8=[-128, -1, 5],
                  i64=[-2**63, -1, 5, 2**60 + 1, 2**60 + 2, 2**63 - 2])
    for pair in ("u64", "i64"), ("i64", "u64"), ("i8", "u64"), ("u64", "i8"):
        yield [(array(values[dtype], dtype), dtype) for dtype in pair]


@case("buffer.searchsorted")
def searchsorted():
    for dtype in DTYPES:
        both = awkward(dtype, (400,))
        x, y = np.sort(both[: random.choice([1, 100, 300])]), both[280:].reshape(8, 15)
        for side in ("left", "right"):
            expected = result(np.searchsorted(x, y, side) + 1, "i64")
            yield trial('x:searchsorted(y, { side = "%s" })' % side, expected, (x, dtype), (y, dtype))
    x = np.sort(plain("u8", (50,)))
    for value in (7, 2.5, -1, 300):
        yield trial("x:searchsorted(%s)" % value, result(np.searchsorted(x.astype("f8"), value) + 1, "i64"), (x, "u8"))
    yield trial("x:searchsorted({ 1, 2 })", result([1, 1], "i64"), (x[:0], "u8"))
    for operands in integer_pairs():
        (x, _), (y, _) = operands
        expected = [bisect.bisect_left(x.tolist(), value) + 1 for value in y.tolist()]
        yield trial("x:searchsorted(y)", result(expected, "i64"), *operands)
    yield trial("x:searchsorted({ 1e-50, 1e39 })", result([2, 2], "i64"), (array([0, np.inf], "f32"), "f32"))
    yield refused_complex("x[1]:searchsorted(x)")


@case("buffer.isin")
def isin():
    for dtype in DTYPES:
        both = awkward(dtype, (240,), 30)
        x, y = both[:210].reshape(5, 7, 6), both[210 : random.choice([210, 211, 240])]
        yield trial("x:isin(y)", result((x[..., None] == y).any(-1), "bool"), (x, dtype), (y, dtype))
    x = integers(0, 9, (40,))
    yield trial("x:isin({ 1, 2.5, 300, 7 })", result(np.isin(x, [1, 7]), "bool"), (x, "u8"))
    for operands in integer_pairs():
        (x, _), (y, _) = operands
        yield trial("x:isin(y)", result([value in y.tolist() for value in x.tolist()], "bool"), *operands)
    yield trial("x:isin({ 1e-50, 1e39 })", result([False, False], "bool"), (array([0, np.inf], "f32"), "f32"))
    yield refused_complex("x:isin(x)")


def quantile_trials():
    """Values, their dtype, axes, and whether NaNs are skipped."""
    for dtype in DTYPES:
        yield plain(dtype, (5, 8, 6), 0.01), dtype, random.choice([None, (1,), (2,), (1, 3)]), False
        yield plain(dtype, (5, 4, 6), 0.5), dtype, random.choice([(1,), (2,)]), True
        x = plain(dtype, (3, random.choice([1025, 1500])), 0.1)
        x[1] = x[1, :3].repeat(500)[: x.shape[1]]
        x[2] = np.sort(np.nan_to_num(x[2]))
        yield x, dtype, (2,), random.random() < 0.7
    yield array([np.nan] * 1100, "f32"), "f32", None, True
    yield plain("f32", (3, 0)), "f32", (2,), False


def quantile_result(x, dtype, q, axes, skip_nan):
    wide, reduced = x.astype("f8"), axes and tuple(axis - 1 for axis in axes)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        found = (np.nanquantile if skip_nan else np.quantile)(wide, q, reduced) if x.size else np.full(np.shape(q) + (3,), np.nan)
    slack = 1e-12 * np.abs(np.nan_to_num(wide)).max(initial=0)
    return result(found, dtype if dtype in FLOATS else "f64", ulps=1, slack=slack, any_zero=True)


@case("buffer.quantile")
def quantile():
    for x, dtype, axes, skip_nan in quantile_trials():
        q = random.choice([0.3, [0, 0.77, 1], [0.1, 0.2, 0.5, 0.6, 0.999]])
        code = "x:quantile(%s, %s, { skip_nan = %s })" % (spelled(q), spelled(axes), spelled(skip_nan))
        yield trial(code, quantile_result(x, dtype, q, axes, skip_nan), (x, dtype))
    yield refused_complex("x:quantile(0.5)")


@case("buffer.median")
def median():
    for x, dtype, axes, skip_nan in quantile_trials():
        code = "x:median(%s, { skip_nan = %s })" % (spelled(axes), spelled(skip_nan))
        yield trial(code, quantile_result(x, dtype, 0.5, axes, skip_nan), (x, dtype))
    x = np.array([[np.inf, np.inf], [1, np.inf], [-np.inf, 1], [-np.inf, np.inf], [-1e308, 1e308]])
    yield trial("x:median(2)", result(np.median(x, 1), "f64"), (x, "f64"))
