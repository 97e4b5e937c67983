"""Masks and positions."""
import itertools
import random

import numpy as np

from algorithms import INTEGERS, WITH_COMPLEX, awkward, case, exactly, integers, plain, trial
from values import DTYPES, FLOATS, result, rounded

SHAPE = (5, 7, 6)


def places(given, extent, origin=1):
    return np.where((given < 0) & (origin == 1), given + extent, given - origin)


def positions(extent, shape):
    """From 1, or from the end."""
    found = integers(1, extent, shape)
    return np.where(integers(0, 1, shape) == 1, found, found - extent - 1)


def masks(shape):
    return integers(0, 99, shape) < random.choice([3, 50, 97])


@case("buffer.take")
def take():
    for dtype in WITH_COMPLEX:
        x, axis = awkward(dtype, SHAPE), random.randrange(3)
        at = positions(SHAPE[axis], random.choice([(9,), (2, 3)]))
        yield trial("x:take(y, %d)" % (axis + 1), exactly(x.take(places(at, SHAPE[axis]), axis), dtype), (x, dtype), (at, "i64"))
    x = awkward("f32", (100,))
    for dtype, count in zip(INTEGERS, (0, 1, 255, 256, 1023, 1024, 1025, 3000)):
        at = integers(0, 99, (count,))
        yield trial("x:take(y, { origin = 0 })", exactly(x[at], "f32"), (x, "f32"), (at, dtype))
    at = integers(-250, 250, (300,))
    for origin in (0, 1):
        code, wanted = 'x:take(y, { origin = %d, outside = "%%s"%%s })' % origin, places(at, 100, origin)
        inside = (wanted >= 0) & (wanted < 100)
        for outside, mode in (("clamp", "clip"), ("wrap", "wrap")):
            yield trial(code % (outside, ""), exactly(x.take(wanted, mode=mode), "f32"), (x, "f32"), (at, "i32"))
        filled = np.where(inside, x.take(wanted, mode="clip"), 2.5)
        yield trial(code % ("fill", ", fill = 2.5"), exactly(filled, "f32"), (x, "f32"), (at, "i32"))
        yield trial(code % ("error", ""), "out of range", (x, "f32"), (at, "i32"))
    pixels = plain("u8", (40, 3))
    yield trial("lanes(x):take({ 3, 1, -1 }):split_lanes()", exactly(pixels[[2, 0, -1]], "u8"), (pixels, "u8"))
    yield trial("x:take(-2, 1)", exactly(pixels[-2], "u8"), (pixels, "u8"))


@case("buffer.take_along")
def take_along():
    for dtype in WITH_COMPLEX:
        x, axis = awkward(dtype, SHAPE), random.randrange(3)
        at = positions(SHAPE[axis], [4 if a == axis else random.choice([1, extent]) for a, extent in enumerate(SHAPE)])
        expected = exactly(np.take_along_axis(x, places(at, SHAPE[axis]), axis), dtype)
        yield trial("x:take_along(y, %d)" % (axis + 1), expected, (x, dtype), (at, "i64"))


@case("buffer.put")
def put():
    for dtype in WITH_COMPLEX:
        x, axis = plain(dtype, SHAPE), random.randrange(3)
        at = positions(SHAPE[axis], (11,))
        index = (slice(None),) * axis + (places(at, SHAPE[axis]),)
        values = plain(dtype, x[index].shape)
        written = x.copy()
        written[index] = values
        yield trial("x:put(y, z, %d)" % (axis + 1), exactly(written, dtype), (x, dtype), (at, "i64"), (values, dtype))
    for dtype in DTYPES:
        at = integers(1, 9, (60,))
        for combine, function in (("add", np.add), ("min", np.minimum), ("max", np.maximum)):
            x, values = awkward(dtype, (9,)), awkward(dtype, (60,), 500)
            if combine == "add" and dtype in FLOATS:  # which are then exact, in any order
                x, values = rounded(integers(-9, 9, (9,)), dtype), rounded(integers(-9, 9, (60,)), dtype)
            written = x.copy()
            function.at(written, at - 1, values)
            code = 'x:put(y, z, { combine = "%s" })' % combine
            yield trial(code, exactly(written, dtype, any_zero=True), (x, dtype), (at, "i64"), (values, dtype))
    for (dtype, held), extent in itertools.product(dict(f32="f4", u8="u1", c64="c8").items(), (4, 300)):
        x, at = integers(0, 9, (2, extent, 3)).astype(held), integers(0, 5, (3, 4))
        values, inside = integers(0, 9, (2, 3, 4, 3)).astype(held), (at > 0) & (at <= extent)
        written = x.copy()
        np.add.at(written, (slice(None), at[inside] - 1), values[:, inside])
        code = 'x:put(y, z, 2, { combine = "add", outside = "fill" })'
        yield trial(code, exactly(written, dtype), (x, dtype), (at, "i64"), (values, dtype))
        if dtype != "c64":
            written = x.copy()
            np.maximum.at(written, (slice(None), at[inside] - 1), values[:, inside])
            code = 'lanes(x):put(y, lanes(z), 2, { combine = "max", outside = "fill" }):split_lanes()'
            yield trial(code, exactly(written, dtype), (x, dtype), (at, "i64"), (values, dtype))
    x, at, values = plain("i32", (3000,)), integers(-5, 30, (40,)) * 128, plain("i32", (40,))
    written, inside = x.copy(), (at >= 0) & (at < 3000)
    written[at[inside]] = values[inside]
    yield trial('x:put(y, z, { origin = 0, outside = "fill" })', exactly(written, "i32"), (x, "i32"), (at, "i32"), (values, "i32"))


# A matrix with two buffers of positions has a kernel of its own.
POINTS = [("u8", "i32", [(4, 1), (9,)]), ("i16", "i64", [(1100,), (1100,)]), ("f32", "i64", [(3,), (300, 1)]),
          ("c64", "i32", [(2, 5), (1,)]), ("f64", "i64", [(1, 1), (1, 1)])]


@case("buffer.get")
def get():
    for dtype in WITH_COMPLEX:
        x, rows, columns = awkward(dtype, SHAPE), positions(5, (4, 1)), positions(6, (9,))
        expected = exactly(x[places(rows, 5), -2, places(columns, 6)], dtype)
        yield trial("x:get(y, -2, z)", expected, (x, dtype), (rows, "i64"), (columns, "i8"))
    for dtype, held, shapes in POINTS:
        x, rows, columns = awkward(dtype, (5, 7)), positions(5, shapes[0]), positions(7, shapes[1])
        expected = exactly(x[places(rows, 5), places(columns, 7)], dtype)
        yield trial("x:get(y, z)", expected, (x, dtype), (rows, held), (columns, held))
    yield trial("x:get(y, y + 3)", "is 8, which is out of range for axis 2", (x, dtype), (np.array([1, 5, 2]), "i32"))


@case("buffer.set")
def assign():
    for dtype in WITH_COMPLEX:
        x, rows, values = awkward(dtype, (5, 7)), positions(5, (9, 1)), plain(dtype, (9, 2))
        written = x.copy()
        written[places(rows, 5), [1, 6]] = values
        code = 'x:set(y, cuda.from({ 2, -1 }, "i64"), z)'
        yield trial(code, exactly(written, dtype), (x, dtype), (rows, "i64"), (values, dtype))
    for dtype, held, shapes in POINTS:
        x, rows, columns = awkward(dtype, (45, 70)), positions(45, shapes[0]), positions(70, shapes[1])
        written = x.copy()
        written[places(rows, 45), places(columns, 70)] = 1
        yield trial("x:set(y, z, 1)", exactly(written, dtype), (x, dtype), (rows, held), (columns, held))
    yield trial("x:set(y, y, 1)", "is 46, which is out of range for axis 1", (x, dtype), (np.array([1, 46]), "i32"))


@case("buffer.__index")
def chosen():
    for dtype in WITH_COMPLEX:
        x = awkward(dtype, SHAPE)
        for mask in (masks(SHAPE), masks(SHAPE[: random.randint(1, 2)])):
            yield trial("x[y]", exactly(x[mask], dtype), (x, dtype), (mask, "bool"))
    for size in (0, 1, 511, 512, 513, 4095, 4097):
        x, mask = plain("i32", (size,)), masks((size,))
        yield trial("x[y]", exactly(x[mask], "i32"), (x, "i32"), (mask, "bool"))
    x, at = plain("f32", SHAPE), positions(5, (2, 4))
    yield trial("x[y]", exactly(x[places(at, 5)], "f32"), (x, "f32"), (at, "i64"))


@case("buffer.__newindex")
def assigned():
    for dtype in WITH_COMPLEX:
        x, mask = awkward(dtype, SHAPE), masks(SHAPE[: random.randint(1, 3)])
        for shape in ((1,), x[mask].shape, x[mask].shape[1:] or (1,)):
            written, values = x.copy(), plain(dtype, shape)
            written[mask] = values
            yield trial("x[y] = z return x", exactly(written, dtype), (x, dtype), (mask, "bool"), (values, dtype))
    x, at = plain("f32", SHAPE), positions(5, (3,))
    written = x.copy()
    written[places(at, 5)] = 7
    yield trial("x[y] = 7 return x", exactly(written, "f32"), (x, "f32"), (at, "i64"))


@case("buffer.nonzero")
def nonzero():
    for dtype in WITH_COMPLEX:
        x = awkward(dtype, random.choice([SHAPE, (700,), (3, 0)]), 2)
        yield trial("cuda.stack({ x:nonzero() })", result(np.stack(x.nonzero()) + 1, "i64"), (x, dtype))
