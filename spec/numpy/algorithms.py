"""What the cases of algorithms share. Their trials are marked, so that the CPU device runs the GPU's form too."""
import random

import numpy as np

import cases
from complex_cases import COMPLEX_IN, complex_result, numbers
from values import DTYPES, FLOATS, array, buffer, edges, ordinary, result

INTEGERS = [dtype for dtype in DTYPES[1:] if dtype not in FLOATS]
WITH_COMPLEX = DTYPES + list(COMPLEX_IN)


def case(name):
    return lambda trials: cases.case(name)(lambda: (dict(each, is_algorithm=True) for each in trials()))


def trial(code, expected, *operands):
    """An operand is values and a dtype."""
    return cases.trial(code, [buffer(*operand) for operand in operands], expected)


def refused_complex(code, words="does not take complex numbers"):
    return trial(code, words, (numbers("c64"), "c64"))


def exactly(values, dtype, **leeway):
    return complex_result(values, dtype) if dtype in COMPLEX_IN else result(values, dtype, **leeway)


def awkward(dtype, shape, distinct=None):
    """Values with many ties; among them the dtype's edges, and NaNs and zeros of both signs."""
    size = int(np.prod(shape))
    if dtype in COMPLEX_IN:
        return numbers(dtype, [], (size,)).reshape(shape)
    pool = array(edges(dtype) + [ordinary(dtype) for _ in range(distinct or size // 2 + 1)], dtype)
    if dtype in FLOATS:
        pool = np.append(pool, np.copysign(pool[np.isnan(pool)], -1))
    return pool[[random.randrange(len(pool)) for _ in range(size)]].reshape(shape)


def plain(dtype, shape, nans=0.0):
    """Ordinary values, of which a share are NaN if the dtype has it."""
    size = int(np.prod(shape))
    if dtype in COMPLEX_IN:
        return numbers(dtype, [], (size,)).reshape(shape)
    each = lambda: np.nan if dtype in FLOATS and random.random() < nans else ordinary(dtype)
    return array([each() for _ in range(size)], dtype).reshape(shape)


def integers(low, high, shape):
    return np.array([random.randint(low, high) for _ in range(int(np.prod(shape)))], "i8").reshape(shape)


def ranks(values):
    """Integers in the values' order; NaNs share the greatest."""
    flat = values.ravel()
    return np.searchsorted(np.sort(flat), flat).reshape(values.shape)


def stable_order(values, axis, descending=False):
    keys = np.where(values != values, values.size, -ranks(values)) if descending else values
    return np.argsort(keys, axis, kind="stable")


def spelled(value):
    """As Lua writes it."""
    if isinstance(value, (list, tuple)):
        return "{%s}" % ", ".join(map(spelled, value))
    return "nil" if value is None else str(value).lower()
