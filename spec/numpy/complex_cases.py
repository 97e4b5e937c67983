"""More trials for the cases of cases.py, with complex operands. A function that has none here must refuse them."""
import random

import numpy as np

import cases
from cases import ELEMENTARY, trial
from values import DIGITS, DTYPES, HELD_IN, buffer, draw, real, result, rounded

CASES = {}
PARTS = dict(c64="f32", c128="f64")
COMPLEX_IN = dict(c64="c8", c128="c16")
WIDE = np.clongdouble

# The branch points, and both sides of each cut.
NEAR = [0.0, -0.0, 0.5, -0.5, 1.0, -1.0, 2.0, -2.0, 1e-6, 30.0]
FAR = [0.0, -1.0, 1e30, -1e30, 1e-30]
SPECIAL = [0.0, -1.0, np.inf, -np.inf, np.nan]


def case(name):
    return lambda trials: CASES.setdefault(name, trials)


def numbers(dtype, parts=NEAR, shape=(11, 13)):
    grid = [complex(re, im) for re in parts for im in parts]
    others = [complex(random.uniform(-3, 3), random.uniform(-3, 3)) for _ in range(np.prod(shape) - len(grid))]
    return np.array(grid + others, COMPLEX_IN[dtype]).reshape(shape)


def complex_result(values, dtype, ulps=0):
    """Each part may be off by `ulps` of the whole number."""
    values = np.asarray(values)
    described = dict(dtype=dtype, shape=values.shape, values=values.astype(COMPLEX_IN[dtype]), any_zero=bool(ulps) or None)
    if ulps:
        size = np.abs(np.nan_to_num(values, posinf=0, neginf=0))
        described["slack"] = np.asarray(ulps * 2.0 ** (1 - DIGITS[PARTS[dtype]]) * size + 1e-300, "f8")
    return described


def result_of(values, dtype, ulps):
    if values.dtype.kind == "c":
        return complex_result(values, dtype, ulps)
    return result(values, "bool") if values.dtype == bool else result(values, PARTS[dtype], ulps=ulps)


def unary(method, function, ulps=0, grids=(NEAR,), code=None):
    @case("buffer." + method)
    def trials():
        for dtype in PARTS:
            for grid in grids:
                z = numbers(dtype, grid)
                yield trial(code or "x:%s()" % method, [buffer(z, dtype)], result_of(function(z.astype(WIDE)), dtype, ulps))


for method, function in ELEMENTARY.items():
    is_inverse = method.startswith(("a", "log"))
    unary(method, function, 8, (NEAR, FAR) if is_inverse else (NEAR,))
unary("sqrt", np.sqrt, 3, (NEAR, FAR, SPECIAL[:4]))
unary("abs", np.abs, 3, (NEAR, FAR, SPECIAL))
unary("angle", np.angle, 3, (NEAR, FAR, SPECIAL))
unary("__unm", np.negative, code="-x")
for method in ("conj", "real", "imag", "isnan", "isinf", "isfinite"):
    unary(method, getattr(np, method), grids=(SPECIAL,))


@case("buffer.nan_to_num")
def nan_to_num():
    for dtype in PARTS:
        z = numbers(dtype, SPECIAL)
        yield trial("x:nan_to_num()", [buffer(z, dtype)], complex_result(np.nan_to_num(z), dtype))


def promoted(dtype, other):
    other = COMPLEX_IN.get(other) or HELD_IN[other]
    return "c64" if np.promote_types(COMPLEX_IN[dtype], other) == "c8" else "c128"


def binary(name, code, function, ulps=0):
    @case(name)
    def trials():
        for dtype in PARTS:
            x = numbers(dtype, [0.5, -2.0, 1.0])
            for other in (dtype, "c64", random.choice(DTYPES)):
                y = np.roll(x, 13 * 11 - 1, 0).astype(COMPLEX_IN[other]) if other in PARTS else rounded(
                    np.random.RandomState(1).randint(1, 4, x.shape), other)
                exact = function(x.astype(WIDE), y.astype(WIDE))
                yield trial(code, [buffer(x, dtype), buffer(y, other)], result_of(exact, promoted(dtype, other), ulps))
            for number in (-2, 0.5 + 1j):
                yield trial(code, [buffer(x, dtype), number], result_of(function(x.astype(WIDE), number), dtype, ulps))
        reals = draw("f16", (5, 7), lambda _: random.uniform(1, 2))
        yield trial(code, [buffer(reals, "f16"), 2 - 1j], result_of(function(reals.astype(WIDE), 2 - 1j), "c64", ulps))


binary("buffer.__add", "x + y", np.add, 1)
binary("buffer.__sub", "x - y", np.subtract, 1)
binary("buffer.__mul", "x * y", np.multiply, 2)
binary("buffer.__div", "x / y", np.divide, 4)
binary("buffer.__pow", "x ^ y", np.power, 32)
binary("buffer.pow", "x:pow(y)", np.power, 32)
binary("buffer.eq", "x:eq(y)", np.equal)
binary("buffer.ne", "x:ne(y)", np.not_equal)
binary("cuda.isclose", "cuda.isclose(x, y, { rtol = 0.7 })", lambda a, b: np.isclose(a, b + 0 * a, rtol=0.7))
binary("cuda.where", "cuda.where(x:real():gt(0), x, y)", lambda a, b: np.where(a.real > 0, a, b), 1)


@case("cuda.complex")
def from_parts():
    for dtype in DTYPES:
        re, im = draw(dtype, (5, 1)), draw(dtype, (7,))
        whole = "c128" if real(dtype) == "f64" else "c64"
        expected = np.empty((5, 7), COMPLEX_IN[whole])
        expected.real, expected.imag = re, im
        yield trial("cuda.complex(x, y)", [buffer(re, dtype), buffer(im, dtype)], complex_result(expected, whole))


@case("cuda.promote")
def promotion():
    for dtype in PARTS:
        for other in DTYPES + list(PARTS):
            yield trial('cuda.promote("%s", "%s") == "%s"' % (other, dtype, promoted(dtype, other)), [], result(True, "bool"))


@case("buffer.astype")
def astype():
    for dtype in PARTS:
        for source in DTYPES + list(PARTS):
            values = numbers(source, SPECIAL) if source in PARTS else draw(source, (7, 9))
            yield trial('x:astype("%s")' % dtype, [buffer(values, source)], complex_result(values, dtype))
        yield trial('x:astype("f64")', [buffer(numbers(dtype), dtype)], "cannot convert")


def reduction(method, function, ulps):
    @case("buffer." + method)
    def trials():
        for dtype in PARTS:
            z = np.exp(numbers(dtype, [], (5, 37, 6)) * 1j / 30).astype(COMPLEX_IN[dtype])
            for spelled, axis in (("", None), ("2", 1), ("3", 2)):
                exact = np.asarray(function(z.astype(WIDE), axis))
                yield trial("x:%s(%s)" % (method, spelled), [buffer(z, dtype)], result_of(exact, dtype, ulps))


reduction("sum", np.sum, 8)
reduction("mean", np.mean, 8)
reduction("prod", np.prod, 1000)
reduction("any", np.any, 0)
reduction("all", np.all, 0)


def whole_comparison(name, function):
    @case("cuda." + name)
    def trials():
        for dtype in PARTS:
            x = numbers(dtype)
            for change in (0, 1e-6j, 0.5j):
                y = x.copy()
                y[2, 0] += change
                yield trial("cuda.%s(x, y)" % name, [buffer(x, dtype), buffer(y, dtype)], result(function(x, y), "bool"))


whole_comparison("equal", np.array_equal)
whole_comparison("allclose", np.allclose)


@case("cuda.elementwise")
def fused():
    for dtype in PARTS:
        z = numbers(dtype)
        yield trial('cuda.elementwise("z, c", "conj(z) * 2 + c")(x, y)', [buffer(z, dtype), 1j],
                    complex_result(z.conj() * 2 + 1j, dtype, 1))


@case("cuda.reduction")
def energy():
    for dtype in PARTS:
        z = numbers(dtype)
        code = 'cuda.reduction("z", { map = "norm(z)", reduce = "a + b", identity = 0, dtype = "auto" }):along(1, x)'
        yield trial(code, [buffer(z, dtype)], result((np.abs(z.astype(WIDE)) ** 2).sum(0), PARTS[dtype], ulps=8))


def refusal(name):
    def trials():
        example = next(cases.CASES[name]())
        operands = [buffer(numbers("c64", [], tuple(operand["shape"])), "c64") for operand in example["operands"]]
        needs_integers = name.split(".")[1] in "__band __bor __bxor __bnot __shl __shr shift_right".split()
        if operands:
            yield trial(example["code"], operands, "needs integers" if needs_integers else "does not take complex numbers")

    return trials


for name in cases.CASES:
    if not name.startswith("vector."):
        CASES.setdefault(name, refusal(name))


# Lua's own complex numbers.
def value(name, code, function):
    @case("complex." + name)
    def trials():
        for a, b in numbers("c128", [], (20, 2)).tolist():
            for other in (b, b.real):
                yield trial(code, [a, other], complex_result(function(WIDE(a), WIDE(other)), "c128", 4))


value("__add", "x + y", np.add)
value("__sub", "y - x", lambda a, b: b - a)
value("__mul", "x * y", np.multiply)
value("__div", "y / x", lambda a, b: b / a)
value("__unm", "-x", lambda a, _: -a)
