"""Sparse matrices beside SciPy's."""
import numpy as np
from scipy import sparse

from algorithms import case, exactly, integers, spelled, trial
from complex_cases import COMPLEX_IN
from numerics import near, smooth, wide

SHAPES = [((7, 9), 40), ((1, 1), 3), ((90, 70), 150), ((3, 200), 500), ((5, 4), 0), ((0, 4), 0), ((4, 0), 0)]


def made(shape, count, dtype):
    """The code of a matrix, its operands and SciPy's. Its values are small whole numbers, so their sums are exact."""
    places = np.stack([integers(1, extent, (count,)) for extent in shape])
    values = integers(0 if dtype in ("bool", "u8") else -3, 1 if dtype == "bool" else 3, (count,))
    values = values * (1 + 2j) if dtype in COMPLEX_IN else values.astype("?" if dtype == "bool" else "i8")
    matrix = sparse.coo_matrix((values, places - 1), shape).tocsr()
    return "cuda.sparse(x[1], x[2], y, %s)" % spelled(shape), [(places, "i32"), (values, dtype)], matrix


@case("cuda.sparse")
def building():
    for shape, count in SHAPES:
        code, operands, matrix = made(shape, count, "f32")
        yield trial(code + ".count", exactly(matrix.nnz, "i64"), *operands)
    yield trial("cuda.sparse({ 2, 2, 1 }, { 1, 1, 3 }, 1, { 2, 3 }):dense()", exactly([[0, 0, 1], [2, 0, 0]], "f32"))
    yield trial("cuda.sparse({ 1, 3 }, { 1, 1 }, 1, { 2, 3 })", "is 3, which is out of range for the rows")
    yield trial("cuda.sparse({ 1 }, { 0 }, 1, { 2, 3 })", "is 0, which is out of range for the columns")
    yield trial("cuda.sparse({ 1 }, { 1, 2 }, 1, { 2, 3 })", "equally long")


@case("sparse.dense")
def dense():
    for shape, count in SHAPES:
        for dtype in ("bool", "u8", "i64", "f16", "f32", "f64", "c64") if count == 40 else ("f32",):
            code, operands, matrix = made(shape, count, dtype)
            yield trial(code + ":dense()", dict(exactly(matrix.toarray(), dtype), any_zero=True), *operands)


@case("sparse.transpose")
def transpose():
    for shape, count in SHAPES:
        code, operands, matrix = made(shape, count, "i32")
        yield trial(code + ":transpose():dense()", exactly(matrix.T.toarray(), "i32"), *operands)


@case("sparse.matmul")
def matmul():
    def one(shape, count, dtype, other, gives, width):
        code, operands, matrix = made(shape, count, dtype)
        b = smooth(other, (shape[1],) + width)
        expected = near(matrix @ wide(b), gives) if gives[0] in "fc" else exactly(matrix @ b.astype("i8"), gives)
        return trial(code + ":matmul(z)", expected, *operands, (b, other))

    for width in (), (1,), (3,), (19,), (0,):
        for shape, count in SHAPES:
            yield one(shape, count, "f32", "f32", "f32", width)
        for dtypes in [("f64",) * 3, ("c64",) * 3, ("f32", "c128", "c128"), ("f16",) * 3, ("i32", "i16", "i32"), ("u8", "f32", "f32")]:
            yield one((11, 50), 400, *dtypes, width)
    code, operands, _ = made((3, 4), 5, "f32")
    yield trial(code + ":matmul(z)", "cannot multiply shapes {3, 4} and {3}", *operands, (np.ones(3), "f32"))
