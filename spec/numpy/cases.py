"""A case for each public computing function: a generator of trials, under the function's name.

A trial is Lua code of the operands x, y and z, and the result; or in its place, words of the error that must refuse it.
"""
import math
import random
from fractions import Fraction

import numpy as np

from values import (DIGITS, DTYPES, FLOATS, HELD_IN, buffer, draw, edges, edges_first, ordinary, promote,
                    real, result, rounded, working)

CASES = {}
ROWS, COLUMNS = 23, 29
WIDE = np.longdouble
ELEMENTARY = {name.replace("arc", "a"): getattr(np, name) for name in
              "exp log log2 log10 sin cos tan arcsin arccos arctan sinh cosh tanh arcsinh arccosh arctanh".split()}


def case(name):
    return lambda trials: CASES.setdefault(name, trials)


def trial(code, operands, expected):
    assert expected, code
    return dict(code=code, operands=operands, **{"refusal" if isinstance(expected, str) else "expected": expected})


# Elementwise operations. A rule gives the dtype of the operation from the promoted one, or None to refuse it.
def any_type(dtype):
    return dtype


def counted(dtype):
    return "i8" if dtype == "bool" else dtype


def not_bool(dtype):
    return None if dtype == "bool" else dtype


def not_float(dtype):
    return None if dtype in FLOATS else dtype


def shiftable(dtype):
    return not_float(counted(dtype))


def crossed(dtypes):
    """Operands in which each edge value of the first meets each of the second. One may be a broadcast."""
    shape = (ROWS, COLUMNS)
    operands = [edges_first(dtypes[0], ROWS)[:, None]]
    if len(dtypes) == 1:
        return [edges_first(dtypes[0], ROWS * COLUMNS).reshape(shape)]
    operands.append(edges_first(dtypes[1], COLUMNS))
    operands += [draw(dtype, shape, lambda d: random.choice(edges(d) + [ordinary(d)])) for dtype in dtypes[2:]]
    small = random.randrange(4)
    return [values if i == small else np.broadcast_to(values, shape) for i, values in enumerate(operands)]


def dtype_lists(arity):
    yield from ([dtype] * arity for dtype in DTYPES)
    yield from ([random.choice(DTYPES) for _ in range(arity)] for _ in range(3 if arity > 1 else 0))


def promote_all(dtypes):
    return dtypes[0] if len(dtypes) == 1 else promote(promote_all(dtypes[:-1]), dtypes[-1])


def elementwise(name, code, arity, rule, function, ulps=0, any_zero=False):
    def expect(values, promoted):
        dtype = rule(promoted)
        if not dtype:
            return "does not take bools" if rule is not_bool else "needs integers or bools"
        converted = [rounded(operand, dtype).astype(WIDE if ulps else HELD_IN[working(dtype)]) for operand in values]
        allowed = ulps(dtype, *converted) if callable(ulps) else ulps
        return result(function(*converted), dtype, ulps=allowed, any_zero=any_zero)

    @case(name)
    def trials():
        for dtypes in dtype_lists(arity):
            if rule is shiftable:
                dtypes = [dtypes[0]] * 2  # a count keeps its own type, which NumPy has no way to say
            values = crossed(dtypes)
            yield trial(code, list(map(buffer, values, dtypes)), expect(values, promote_all(dtypes)))
        dtype = random.choice(DTYPES[1:])
        values = crossed([dtype])
        for number in (3, 1.5)[: 2 * (arity == 2)]:
            promoted = real(dtype) if number == 1.5 else dtype
            yield trial(code, [buffer(values[0], dtype), number], expect(values + [np.array(number)], promoted))
        values = [draw(dtype, (5, 3)) for _ in range(arity)]
        in_lanes = "local x, y, z = lanes(x), lanes(y), lanes(z) return (%s):split_lanes()" % code
        yield trial(in_lanes, [buffer(operand, dtype) for operand in values], expect(values, dtype))


def floor_divide(a, b):
    return np.floor(a / b) if a.dtype.kind == "f" else a // b  # Lua's, where NumPy's corrects the rounding


def shift(a, count, leftwards):
    """Logical, and the other way for a negative count."""
    bits, width = a.view("u%d" % a.itemsize), 8 * a.itemsize
    places = np.minimum(np.abs(count.astype("f8")), width).astype(bits.dtype)
    moved = np.where((count >= 0) == leftwards, bits << places, bits >> places)
    return np.where(places < width, moved, 0).astype(a.dtype)


def power_ulps(dtype, a, b):
    """None at all where the dtype can hold the result."""

    def is_held(base, exponent):
        value = float(rounded(np.power(base, exponent), dtype))
        if not (np.isfinite([base, value]).all() and base != 0 and abs(exponent) <= 64 and 4 * exponent % 1 == 0):
            return False
        return Fraction(value) ** 4 == Fraction(float(base)) ** int(4 * exponent)

    return np.where(np.vectorize(is_held)(a, b), 0, 4)


def shift_keeping_sign(a, count):
    most = 8 * a.itemsize - 1
    right = np.where((count > most) & (a >= 0), 0, a >> np.clip(count, 0, most).astype(a.dtype)).astype(a.dtype)
    return np.where(count >= 0, right, shift(a, count, False))


def logaddexp_ulps(dtype, a, b):
    """Of the larger term, since the two may cancel."""
    return 4 * np.maximum(1, np.nan_to_num(np.minimum(np.abs(np.maximum(a, b)), 1) / np.abs(np.logaddexp(a, b))))


def whole(function):
    return lambda a: function(a) if a.dtype.kind == "f" else a


elementwise("buffer.__add", "x + y", 2, any_type, np.add)
elementwise("buffer.__sub", "x - y", 2, not_bool, np.subtract)
elementwise("buffer.__mul", "x * y", 2, any_type, np.multiply)
elementwise("buffer.__div", "x / y", 2, real, np.divide)
elementwise("buffer.__idiv", "x // y", 2, counted, floor_divide)
elementwise("buffer.__mod", "x % y", 2, counted, np.mod, any_zero=True)
elementwise("buffer.__pow", "x ^ y", 2, real, np.power, ulps=power_ulps)
elementwise("buffer.__band", "x & y", 2, not_float, np.bitwise_and)
elementwise("buffer.__bor", "x | y", 2, not_float, np.bitwise_or)
elementwise("buffer.__bxor", "x ~ y", 2, not_float, np.bitwise_xor)
elementwise("buffer.__shl", "x << y", 2, shiftable, lambda a, b: shift(a, b, True))
elementwise("buffer.__shr", "x >> y", 2, shiftable, lambda a, b: shift(a, b, False))
elementwise("buffer.__unm", "-x", 1, not_bool, np.negative)
elementwise("buffer.__bnot", "~x", 1, not_float, np.invert)
elementwise("buffer.abs", "x:abs()", 1, any_type, np.abs)
elementwise("buffer.sqrt", "x:sqrt()", 1, real, np.sqrt)
for method, function in ELEMENTARY.items():
    elementwise("buffer." + method, "x:%s()" % method, 1, real, function, ulps=4 if method == "tan" else 3)
elementwise("buffer.expm1", "x:expm1()", 1, real, np.expm1, ulps=3)
elementwise("buffer.log1p", "x:log1p()", 1, real, np.log1p, ulps=3)
elementwise("buffer.erf", "x:erf()", 1, real, np.vectorize(math.erf), ulps=3)
elementwise("buffer.sigmoid", "x:sigmoid()", 1, real, lambda a: 1 / (1 + np.exp(-a)), ulps=4)
elementwise("buffer.angle", "x:angle()", 1, real, lambda a: np.arctan2(0, a), ulps=1)
elementwise("buffer.conj", "x:conj()", 1, any_type, lambda a: a)
elementwise("buffer.sign", "x:sign()", 1, any_type, lambda a: a if a.dtype == bool else np.sign(a))
elementwise("buffer.shift_right", "x:shift_right(y)", 2, shiftable, shift_keeping_sign)
elementwise("cuda.atan2", "cuda.atan2(x, y)", 2, real, np.arctan2, ulps=3)
elementwise("cuda.hypot", "cuda.hypot(x, y)", 2, real, np.hypot, ulps=3)
elementwise("cuda.copysign", "cuda.copysign(x, y)", 2, real, np.copysign)
elementwise("cuda.logaddexp", "cuda.logaddexp(x, y)", 2, real, np.logaddexp, ulps=logaddexp_ulps, any_zero=True)
for method, function in dict(floor=np.floor, ceil=np.ceil, round=np.rint, trunc=np.trunc).items():
    elementwise("buffer." + method, "x:%s()" % method, 1, any_type, whole(function))
elementwise("buffer.clamp", "x:clamp(y, z)", 3, any_type, lambda a, b, c: np.minimum(np.maximum(a, b), c), any_zero=True)
elementwise("cuda.minimum", "cuda.minimum(x, y)", 2, any_type, np.minimum, any_zero=True)
elementwise("cuda.maximum", "cuda.maximum(x, y)", 2, any_type, np.maximum, any_zero=True)


def comparison(method, function):
    def expect(values, dtypes):
        if set(dtypes) & set(FLOATS):
            return result(function(*[rounded(operand, promote(*dtypes)) for operand in values]), "bool")
        return result(function(*[operand.astype(WIDE) for operand in values]), "bool")  # integers go by value

    @case("buffer." + method)
    def trials():
        code = "x:%s(y)" % method
        for dtypes in list(dtype_lists(2)) + [["i64", "u64"]]:
            values = crossed(dtypes)
            yield trial(code, list(map(buffer, values, dtypes)), expect(values, dtypes))
        dtype = random.choice(DTYPES)
        values = crossed([dtype])[0]
        for number in (3, 1.5):
            yield trial(code, [buffer(values, dtype), number], result(function(values.astype(WIDE), number), "bool"))


for method, function in dict(lt=np.less, le=np.less_equal, gt=np.greater, ge=np.greater_equal, eq=np.equal,
                             ne=np.not_equal).items():
    comparison(method, function)


def test(method, function):
    @case("buffer." + method)
    def trials():
        for dtype in DTYPES:
            values = crossed([dtype])[0]
            yield trial("x:%s()" % method, [buffer(values, dtype)], result(function(values), "bool"))


for method in ("isnan", "isinf", "isfinite"):
    test(method, getattr(np, method))
test("signbit", np.signbit)


@case("buffer.nan_to_num")
def nan_to_num():
    for dtype in DTYPES:
        values = crossed([dtype])[0]
        limits = dict(posinf=edges(dtype)[10], neginf=edges(dtype)[11]) if dtype in FLOATS else {}
        for code, instead in (("x:nan_to_num()", 0), ("x:nan_to_num(-2.5)", -2.5)):
            yield trial(code, [buffer(values, dtype)], result(np.nan_to_num(values, nan=instead, **limits), dtype))


@case("buffer.pow")
def power():
    for dtype in DTYPES:
        x, y = values = crossed([dtype, dtype])
        if dtype in FLOATS:
            wide = [operand.astype(WIDE) for operand in values]
            expected = result(np.power(*wide), dtype, ulps=power_ulps(dtype, *wide))
        else:
            x, y = (operand.astype(HELD_IN[counted(dtype)]) for operand in values)
            reciprocal = np.where((x == 1) | (x == -1), np.power(x, y & 1), 0)  # NumPy refuses these
            expected = result(np.where(y < 0, reciprocal, np.power(x, np.maximum(y, 0))), counted(dtype))
        yield trial("x:pow(y)", [buffer(operand, dtype) for operand in values], expected)
    values = crossed(["u8"])[0]
    yield trial("x:pow(300)", [buffer(values, "u8")], result((values.astype(object) ** 300 % 256).astype("u1"), "u8"))
    yield trial("x:pow(-1)", [buffer(values, "u8")], "a negative power")


@case("cuda.nextafter")
def nextafter():
    for dtype in DTYPES:
        values = crossed([dtype, dtype])
        x, y = (rounded(operand, real(dtype)) for operand in values)
        after = np.nextafter(x, y)
        if dtype == "bf16":  # the next float, and then on to a whole step of the upper 16 bits
            bits, grows = np.ascontiguousarray(after).view("u4"), np.abs(after) > np.abs(x)
            after = np.where(np.isnan(after), after, ((bits + grows * np.uint32(0xFFFF)) & np.uint32(0xFFFF0000)).view("f4"))
        yield trial("cuda.nextafter(x, y)", [buffer(operand, dtype) for operand in values],
                    result(after, real(dtype), any_zero=True))


@case("cuda.isclose")
def isclose():
    for dtype in DTYPES:
        x, y = values = crossed([dtype, dtype])
        expected = np.isclose(x.astype("f8"), y.astype("f8"), rtol=0.25, atol=0.125)
        yield trial("cuda.isclose(x, y, { rtol = 0.25, atol = 0.125 })", [buffer(operand, dtype) for operand in values],
                    result(expected, "bool"))


@case("cuda.promote")
def promotion():
    for a in DTYPES:
        for b in DTYPES:
            yield trial('cuda.promote("%s", "%s") == "%s"' % (a, b, promote(a, b)), [], result(True, "bool"))


@case("cuda.where")
def where():
    for dtypes in dtype_lists(3):
        x, y, z = values = crossed(dtypes)
        dtype = promote(*dtypes[1:])
        expected = result(np.where(x != 0, rounded(y, dtype), rounded(z, dtype)), dtype)
        yield trial("cuda.where(x, y, z)", list(map(buffer, values, dtypes)), expected)


@case("cuda.elementwise")
def fused():
    for dtype in DTYPES:
        x, y = values = crossed([dtype, dtype])
        odd = np.arange(ROWS * COLUMNS).reshape(ROWS, COLUMNS) % 2 == 1
        code = 'cuda.elementwise("p, q", "i % 2 ? p : q")(x, y)'
        yield trial(code, [buffer(operand, dtype) for operand in values], result(np.where(odd, x, y), dtype))


# Conversions, and comparing whole buffers.
def converted(values, source, dtype):
    if source not in FLOATS or dtype in FLOATS + ["bool"]:
        return values
    info = np.iinfo(HELD_IN[dtype])  # NumPy leaves the result undefined where lua-cuda saturates
    return np.clip(np.trunc(np.nan_to_num(values.astype(WIDE))), WIDE(info.min), WIDE(info.max))


@case("buffer.astype")
def astype():
    for source in DTYPES:
        values = edges_first(source, 63).reshape(7, 9)
        for dtype in DTYPES:
            yield trial('x:astype("%s")' % dtype, [buffer(values, source)], result(converted(values, source, dtype), dtype))


def whole_comparison(name, code, function):
    @case(name)
    def trials():
        for dtype in DTYPES:
            x = draw(dtype, (7, 9))
            described = buffer(x, dtype)
            for other in (x[3, 4], x[3, 5], x[3, 4] * 1.02, np.nan if dtype in FLOATS else 1):
                y = x.copy()
                y[3, 4] = rounded(converted(np.array(other), "f64", dtype), dtype)
                expected = result(function(x.astype(WIDE), y.astype(WIDE)), "bool")
                yield trial(code, [described, dict(described, values=y)], expected)


whole_comparison("cuda.equal", "cuda.equal(x, y)", np.array_equal)
whole_comparison("cuda.allclose", "cuda.allclose(x, y, { rtol = 0.05, atol = 0 })",
                 lambda x, y: np.allclose(x, y, rtol=0.05, atol=0))


# Reductions. Each function gets the values, their dtype and the axes, and gives a result.
def reduction(name, code, function, each=ordinary, all_axes=((), (1,), (2,), (3,), (1, 3), (2, 3))):
    @case(name)
    def trials():
        for dtype in DTYPES:
            axes, layout = random.choice(all_axes), None
            for special in ([], edges(dtype)[-3:]):  # those are the infinities and NaN, or the integers' limits
                values = draw(dtype, (5, 37, 6), each)
                for value in special:
                    values[tuple(map(random.randrange, values.shape))] = value
                operand = buffer(values, dtype)
                layout = operand["layout"] = layout or operand["layout"]  # so that one kernel serves both
                spelled = "{%s}" % ", ".join(map(str, axes)) if axes else ""
                yield trial(code % spelled, [operand], function(values, dtype, tuple(a - 1 for a in axes) or None))


def widened(dtype):
    return "u64" if dtype[0] == "u" else "i64"


def float_sum(values, dtype, axes, divisor=1):
    wide = values.astype(WIDE) / divisor
    slack = 8 * 2.0 ** -DIGITS[working(dtype)] * np.abs(wide).sum(axes)
    return result(wide.sum(axes), dtype, slack=slack, any_zero=True)


def total(values, dtype, axes):
    if dtype in FLOATS:
        return float_sum(values, dtype, axes)
    return result(values.sum(axes, dtype=HELD_IN[widened(dtype)]), widened(dtype))


def mean(values, dtype, axes):
    return float_sum(values, dtype if dtype in FLOATS else "f64", axes, values.size // np.size(values.sum(axes)))


def product(values, dtype, axes):
    if dtype in FLOATS:
        return result(values.astype(WIDE).prod(axes), dtype, ulps=values.size)
    return result(values.prod(axes, dtype=HELD_IN[widened(dtype)]), widened(dtype))


def factor(dtype):
    if dtype in FLOATS:
        return random.choice([-1, 1]) * 2 ** random.uniform(-0.1, 0.1)
    return random.random() < 0.99 if dtype == "bool" else ordinary(dtype) | 1


def with_ties(dtype):
    return ordinary(dtype) if dtype == "bool" or random.random() < 0.02 else random.randrange(4)


def position(function):
    return lambda values, dtype, axes: result(function(values, axes and axes[0]) + 1, "i64")


ONE_AXIS = ((), (1,), (2,), (3,))
reduction("buffer.sum", "x:sum(%s)", total)
reduction("buffer.mean", "x:mean(%s)", mean)
reduction("buffer.prod", "x:prod(%s)", product, factor)
reduction("buffer.min", "x:min(%s)", lambda values, dtype, axes: result(values.min(axes), dtype, any_zero=True))
reduction("buffer.max", "x:max(%s)", lambda values, dtype, axes: result(values.max(axes), dtype, any_zero=True))
reduction("buffer.argmin", "x:argmin(%s)", position(np.argmin), with_ties, ONE_AXIS)
reduction("buffer.argmax", "x:argmax(%s)", position(np.argmax), with_ties, ONE_AXIS)
reduction("buffer.any", "x:any(%s)", lambda values, _, axes: result(values.any(axes), "bool"),
          lambda _: random.random() < 0.02)
reduction("buffer.all", "x:all(%s)", lambda values, _, axes: result(values.all(axes), "bool"),
          lambda _: random.random() > 0.02)
reduction("cuda.reduction", 'cuda.reduction("v", { map = "v > 1", reduce = "a + b", identity = 0, dtype = "i32" }):along(%s, x)',
          lambda values, _, axes: result((values > 1).sum(axes), "i32"), all_axes=ONE_AXIS[1:])


# Functions that make values.
@case("cuda.arange")
def arange():
    for dtype in DTYPES[1:]:
        first, step, count = random.randrange(20), random.randint(1, 5), random.randint(1, 20)
        values = np.arange(first, first + step * count, step)
        yield trial('cuda.arange(%d, %d, %d, "%s")' % (first, first + step * count - 1, step, dtype), [], result(values, dtype))
    for dtype in FLOATS * 5:
        first, step, count = random.randint(-50, 50), random.choice([-7, -1, 1, 3]), random.randint(1, 40)
        tenths = np.arange(first, first + step * count, step)
        code = 'cuda.arange(%r, %r, %r, "%s")' % (first / 10, int(tenths[-1]) / 10, step / 10, dtype)
        yield trial(code, [], result(tenths / 10, dtype, ulps=1, slack=1e-14, any_zero=True))


@case("cuda.linspace")
def linspace():
    for dtype in DTYPES[1:]:
        first, last, count = (random.uniform(-9, 9), random.uniform(-9, 9), 31) if dtype in FLOATS else (100, 10, 7)
        expected = result(np.linspace(first, last, count), dtype, ulps=1, slack=1e-14)
        yield trial('cuda.linspace(%r, %r, %d, "%s")' % (first, last, count, dtype), [], expected)


def philox_words(seed, count, third=0):
    """Philox4x32-10 for the counters 0, 1, 2 and so on. NumPy's own Philox is the one of 64-bit words."""
    low, half = np.uint64(2**32 - 1), np.uint64(32)
    words = [np.arange(count, dtype="u8")] + [np.full(count, word, "u8") for word in (0, third, 0)]
    for turn in range(10):
        keys = [np.uint64((key + turn * bump) % 2**32) for key, bump in ((seed, 0x9E3779B9), (seed >> 32, 0xBB67AE85))]
        first, second = words[0] * np.uint64(0xD2511F53), words[2] * np.uint64(0xCD9E8D57)
        words = [second >> half ^ words[1] ^ keys[0], second & low, first >> half ^ words[3] ^ keys[1], first & low]
    return np.stack(words, 1).ravel()


def uniform(seed, count, digits):
    words = philox_words(seed, count)
    bits = words[0::2] << np.uint64(32) | words[1::2] if digits > 32 else words << np.uint64(32)
    return (bits[:count] >> np.uint64(64 - digits)).astype(WIDE) / 2**digits


@case("cuda.rand")
def rand():
    for dtype in FLOATS:
        seed = random.getrandbits(63)
        yield trial('cuda.rand(101, "%s", { seed = %d })' % (dtype, seed), [], result(uniform(seed, 101, DIGITS[dtype]), dtype))


@case("cuda.randn")
def randn():
    for dtype in FLOATS:
        seed, digits = random.getrandbits(63), DIGITS[working(dtype)]
        draws = uniform(seed, 100, digits)
        radius, angle = np.sqrt(-2 * np.log(1 - draws[0::2])), 8 * np.arctan(WIDE(1)) * draws[1::2]
        values = np.stack([radius * np.cos(angle), radius * np.sin(angle)], 1).ravel()
        yield trial('cuda.randn(100, "%s", { seed = %d })' % (dtype, seed), [], result(values, dtype, slack=32 * 2.0**-digits))


# Lua's own vectors, which have three lanes here.
def vector(name, code, function, dtypes=DTYPES[1:], each=ordinary, gives_number=False, slack=0):
    @case("vector." + name)
    def trials():
        for dtype in dtypes * 4:
            values = [draw(dtype, (3,), each) for _ in range(3)]
            operands = [dict(buffer(operand, dtype), is_vector=True) for operand in values]
            exact = function(*[operand.astype("f8" if dtype in FLOATS or gives_number else HELD_IN[dtype]) for operand in values])
            kind = "f64" if gives_number else dtype
            yield trial(code, operands, result(exact, kind, slack=slack * 2.0 ** -DIGITS.get(kind, 0), any_zero=True))


def edgy(dtype):
    return random.choice(edges(dtype) + [ordinary(dtype)] * 9)


def small(dtype):
    return random.uniform(0.25, 2) if dtype in FLOATS else random.randint(1, 100)


vector("__add", "x + y", lambda x, y, _: x + y, each=edgy)
vector("__sub", "x - y", lambda x, y, _: x - y, each=edgy)
vector("__mul", "x * y", lambda x, y, _: x * y, each=edgy)
vector("__div", "x / y", lambda x, y, _: x / y, FLOATS, each=edgy)
vector("__idiv", "x // y", lambda x, y, _: floor_divide(x, y), each=edgy)
vector("__unm", "-x", lambda x, *_: -x, each=edgy)
vector("abs", "x:abs()", lambda x, *_: np.abs(x), each=edgy)
vector("floor", "x:floor()", lambda x, *_: whole(np.floor)(x), each=edgy)
vector("minimum", "x:minimum(y)", lambda x, y, _: np.minimum(x, y), each=edgy)
vector("maximum", "x:maximum(y)", lambda x, y, _: np.maximum(x, y), each=edgy)
vector("clamp", "x:clamp(y, z)", lambda x, y, z: np.minimum(np.maximum(x, y), z), each=edgy)
vector("cross", "x:cross(y)", lambda x, y, _: np.cross(x, y), each=small, slack=8)
vector("dot", "x:dot(y)", lambda x, y, _: x @ y, each=small, gives_number=True, slack=32)
vector("length", "x:length()", lambda x, *_: np.linalg.norm(x), each=small, gives_number=True, slack=512)
vector("normalize", "x:normalize()", lambda x, *_: x / np.linalg.norm(x), FLOATS, each=small, slack=4)
vector("lerp", "x:lerp(y, 0.25)", lambda x, y, _: x + (y - x) / 4, FLOATS, each=small, slack=4)
