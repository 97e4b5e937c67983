"""The dtypes as NumPy holds them, and operands and results for trials."""
import random

import numpy as np

# NumPy has no bf16, so it is held in float32.
HELD_IN = dict(bool="?", i8="i1", u8="u1", i16="i2", u16="u2", i32="i4", u32="u4", i64="i8", u64="u8",
               f16="f2", bf16="f4", f32="f4", f64="f8")
DTYPES = list(HELD_IN)
FLOATS = ["f16", "bf16", "f32", "f64"]
DIGITS = dict(f16=11, bf16=8, f32=24, f64=53)
LAYOUTS = ["dense", "offset", "transposed", "reversed", "stepped", "pitched"]


def name_of(numpy_dtype):
    return next(name for name in DTYPES if name != "bf16" and np.dtype(HELD_IN[name]) == numpy_dtype)


def promote(a, b):
    if a == b:
        return a
    if "bf16" in (a, b):
        other = b if a == "bf16" else a
        return "bf16" if other in ("bool", "i8", "u8") else promote("f32", other)
    return name_of(np.promote_types(HELD_IN[a], HELD_IN[b]))


def real(dtype):
    """Where NumPy would take f16 or f64 for integers, lua-cuda takes f32 for all but those of 64 bits."""
    if dtype in FLOATS:
        return dtype
    return "f64" if dtype in ("i64", "u64") else "f32"


def working(dtype):
    return "f32" if dtype in ("f16", "bf16") else dtype


def rounded(values, dtype):
    """The nearest values of a float dtype, with one rounding; for other dtypes, NumPy's own conversion."""
    values = np.asarray(values)
    if dtype not in ("f16", "bf16"):
        return values.astype(HELD_IN[dtype])
    wide = values.astype(np.longdouble)
    step = spacing(wide, dtype)
    return np.where(np.isfinite(wide), np.rint(wide / step) * step, wide).astype(HELD_IN[dtype])


def spacing(values, dtype):
    exponent = np.frexp(np.where(np.isfinite(values), values, 1))[1]
    least = np.finfo(HELD_IN[dtype]).minexp + 1
    return np.ldexp(np.longdouble(1), np.where(values == 0, least, np.maximum(exponent, least)) - DIGITS[dtype])


def edges(dtype):
    if dtype == "bool":
        return [False, True]
    if dtype not in FLOATS:
        info = np.iinfo(HELD_IN[dtype])
        near = [0, 1, 2, 3, 7, info.bits - 1, info.bits, -1, -2, -7, info.min, info.min + 1, info.max - 1, info.max]
        return [value for value in near if value >= info.min]
    info = np.finfo(HELD_IN[dtype])
    largest = float(np.ldexp(np.longdouble(1) - 2.0 ** -DIGITS[dtype], info.maxexp))
    return [0.0, -0.0, 0.5, 1.0, -1.0, 1.5, 2.5, -2.5, 3.0, 9.0, largest, -largest, float(info.tiny),
            float(spacing(np.longdouble(0), dtype)), np.inf, -np.inf, np.nan]


def ordinary(dtype):
    if dtype == "bool":
        return random.random() < 0.5
    if dtype in FLOATS:
        return random.uniform(-1, 1) * 10 ** random.randint(-1, 2)
    info = np.iinfo(HELD_IN[dtype])
    return random.randint(info.min, info.max) >> random.randrange(info.bits)


def array(values, dtype):
    return rounded(values, dtype) if dtype in FLOATS else np.array(values, HELD_IN[dtype])


def draw(dtype, shape, each=ordinary):
    return array([each(dtype) for _ in range(int(np.prod(shape)))], dtype).reshape(shape)


def edges_first(dtype, count):
    return array((edges(dtype) + [ordinary(dtype) for _ in range(count)])[:count], dtype)


def buffer(values, dtype):
    return dict(dtype=dtype, shape=values.shape, values=values, layout=random.choice(LAYOUTS))


def result(values, dtype, ulps=0, slack=0, any_zero=False):
    """An element may be off by `ulps` of the type in which it is worked out, and by `slack`."""
    exact = np.asarray(values)
    described = dict(dtype=dtype, shape=exact.shape, values=rounded(exact, dtype), any_zero=any_zero or None)
    if dtype in FLOATS and (np.any(ulps) or np.any(slack)):
        margin = np.nan_to_num(ulps * spacing(exact, working(dtype)) + slack, posinf=0)
        if dtype != working(dtype):
            margin = np.where(margin > 0, margin + spacing(exact, dtype), 0)
        described["slack"] = np.asarray(margin, "f8")
    return described
