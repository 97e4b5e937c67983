"""What the cases of linear algebra, transforms and filters share."""
import random

import numpy as np

from algorithms import spelled
from complex_cases import COMPLEX_IN, PARTS, complex_result
from values import DIGITS, FLOATS, HELD_IN, result, rounded, working

PRECISIONS = ["f32", "f64", "c64", "c128"]


def smooth(dtype, shape):
    """Values of one magnitude; integers span their dtype, up to a million."""
    generator = np.random.default_rng(random.getrandbits(63))
    if dtype in COMPLEX_IN:
        return (generator.uniform(-1, 1, shape) + 1j * generator.uniform(-1, 1, shape)).astype(COMPLEX_IN[dtype])
    if dtype in FLOATS:
        return rounded(generator.uniform(-1, 1, shape), dtype)
    if dtype == "bool":
        return generator.random(shape) < 0.5
    info = np.iinfo(HELD_IN[dtype])
    return generator.integers(max(info.min, -10**6), min(info.max, 10**6), shape, endpoint=True).astype(HELD_IN[dtype])


def wide(values):
    return values.astype("c16" if values.dtype.kind == "c" else "f8")


def near(values, dtype, ulps=32, scale=None):
    """Each element may be off by `ulps` of the greatest, or of `scale`. Whole numbers are rounded, and saturate."""
    values = np.asarray(values)
    scale = scale or np.abs(values[np.isfinite(values)]).max(initial=1e-300)
    part = PARTS.get(dtype, working(dtype))
    slack = ulps * 2.0 ** -DIGITS.get(part, 24) * float(scale)
    if dtype in COMPLEX_IN:
        return dict(complex_result(values, dtype), slack=slack, any_zero=True)
    if dtype in PRECISIONS:
        return dict(result(values, dtype), slack=slack, any_zero=True)
    if dtype in FLOATS:
        return result(values, dtype, slack=slack, any_zero=True)
    info = np.iinfo(HELD_IN[dtype])
    is_tie = np.abs(values % 1 - 0.5) <= (slack if info.bits <= 16 else 1e-6)
    return dict(result(np.clip(np.rint(values), info.min, info.max), dtype), slack=is_tie.astype("f8"))


def options(**fields):
    """As Lua writes them, without those that are None."""
    each = ("%s = %s" % (name, spelled(value) if not isinstance(value, str) else '"%s"' % value)
            for name, value in fields.items() if value is not None)
    return "{ %s }" % ", ".join(each)
