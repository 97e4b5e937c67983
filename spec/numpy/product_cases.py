"""Matrix products and their kin."""
import numpy as np

from algorithms import WITH_COMPLEX, case, exactly, plain, trial
from numerics import PRECISIONS, near, smooth, wide
from values import FLOATS, HELD_IN


def product(code, function, dtype, *shapes):
    """Integers wrap, so they are exact."""
    if dtype in FLOATS + PRECISIONS:
        operands = [smooth(dtype, shape) for shape in shapes]
        expected = near(function(*map(wide, operands)), dtype, 64, scale=max(1, np.abs(function(*map(abs, map(wide, operands)))).max(initial=0)))
    else:
        operands = [plain(dtype, shape) for shape in shapes]
        if dtype == "bool":
            operands = [each & plain(dtype, each.shape) & plain(dtype, each.shape) for each in operands]
        expected = exactly(np.asarray(function(*operands)).astype(HELD_IN[dtype]), dtype)
    return trial(code, expected, *[(operand, dtype) for operand in operands])


SMALL = [((3,), (3,)), ((3,), (2, 3, 4)), ((2, 4, 3), (3,)), ((5, 1, 2, 3), (4, 3, 2)), ((3, 0), (0, 2)), ((0, 3), (3, 2))]
LARGE = [((1, 300), (300, 301)), ((301, 300), (300,)), ((300,), (2, 300, 130)), ((270, 1), (1, 290)),
         ((3, 31, 37), (37, 41)), ((31, 37), (3, 37, 41)), ((3, 31, 37), (3, 37, 41)), ((3, 1, 17, 19), (5, 19, 23)),
         ((2, 3, 2, 17, 19), (2, 1, 2, 19, 23)), ((40, 1, 50), (50, 60))]
MANY_TINY = [("f32", ((2, 75, 7, 8), (2, 75, 8, 8))), ("f32", ((230, 8, 6), (6, 6))), ("f64", ((7, 8), (240, 8, 5))),
             ("c64", ((230, 6, 8), (8, 6))), ("c128", ((8, 8), (210, 8, 5))), ("f32", ((12, 1, 8, 8), (11, 8, 8)))]


@case("buffer.matmul")
def matmul():
    for dtype in WITH_COMPLEX:
        yield product("x:matmul(y)", np.matmul, dtype, (2, 5, 7), (7, 3))
    for dtype in FLOATS + PRECISIONS * 3:
        yield product("x:matmul(y)", np.matmul, dtype, (43, 47), (47, 53))
    for dtype in "bool", "i8", "i64":
        yield product("x:matmul(y)", np.matmul, dtype, (2, 190, 19), (19, 175))
    yield product("x:matmul(y)", np.matmul, "i32", (2, 1, 130, 17), (2, 17, 131))
    for shapes in SMALL + LARGE + LARGE[4:]:
        yield product("x:matmul(y)", np.matmul, "f32", *shapes)
    for dtype, shapes in MANY_TINY:
        yield product("x:matmul(y)", np.matmul, dtype, *shapes)
    for out in "cuda.empty({ 43, 53 }, { pitched = true })", "cuda.empty({ 53, 43 }):transpose()", "cuda.empty({ 43, 53 }):flip(2)":
        yield product("x:matmul(y, { out = %s })" % out, np.matmul, "f32", (43, 47), (47, 53))
    yield product("x:matmul(x, { out = x })", lambda x: x @ x, "f32", (47, 47))
    yield product("x:windows(50):matmul(y)", lambda x, y: np.lib.stride_tricks.sliding_window_view(x, 50) @ y, "f32", (99,), (50, 40))
    x, y = smooth("u8", (43, 47)), smooth("f32", (47, 53))
    yield trial("x:matmul(y)", near(wide(x) @ y, "f32", 64), (x, "u8"), (y, "f32"))


@case("buffer.vecdot")
def vecdot():
    for dtype in "bool", "u8", "i64", "f16", "f32", "f64", "c64", "c128":
        yield product("x:vecdot(y)", lambda x, y: (x.conj() * y).sum(-1, x.dtype), dtype, (4, 1, 9), (3, 9))


@case("buffer.dot")
def dot():
    for dtype in "i16", "u64", "bf16", "f32", "c128":
        yield product("x:dot(y)", np.dot, dtype, (101,), (101,))


SUBSCRIPTS = {
    "ij,jk": [(43, 47), (47, 53)], "ij, jk -> ki": [(3, 4), (4, 5)], "ii": [(4, 4)], "ii->i": [(4, 4)], "ba": [(2, 3)],
    "aB": [(2, 3)], "ijk->j": [(2, 3, 4)], "i,i": [(5,), (5,)], "i,j->ij": [(3,), (4,)], "ij,ij->ij": [(3, 4), (3, 4)],
    "bij,bjk->bik": [(2, 3, 4), (2, 4, 5)], "...ij,...jk": [(2, 1, 3, 4), (5, 4, 2)], "i...j->j...": [(2, 3, 4, 5)],
    "ij,jk,kl->il": [(3, 40), (40, 2), (2, 30)], "iij,jkl->k": [(3, 3, 4), (4, 2, 5)], "ij,ij->i": [(3, 1), (3, 4)],
    "bhqd,bkhd->bhqk": [(2, 3, 4, 5), (2, 6, 3, 5)], "i,i,i": [(4,), (4,), (4,)], "i,j->": [(3,), (4,)],
    "ij,jk->ik": [(2, 0), (0, 3)], "ij,kl->lj": [(1, 1), (1, 2)],
}


@case("cuda.einsum")
def einsum():
    def one(subscripts, dtype):
        code = 'cuda.einsum("%s", %s)' % (subscripts, ", ".join("xyz"[:len(SUBSCRIPTS[subscripts])]))
        return product(code, lambda *operands: np.einsum(subscripts, *operands), dtype, *SUBSCRIPTS[subscripts])

    for subscripts in SUBSCRIPTS:
        yield one(subscripts, "f32")
    for dtype in "bool", "u8", "i64", "f16", "c64":
        yield one("iij,jkl->k", dtype)
        yield one("ij,jk,kl->il", dtype)


@case("cuda.linalg.matrix_power")
def matrix_power():
    for dtype, n in ("i64", 11), ("u8", 6), ("f64", 0), ("f32", 1), ("c64", 5):
        yield product("cuda.linalg.matrix_power(x, %d)" % n, lambda x, n=n: np.linalg.matrix_power(x, n), dtype, (2, 3, 3))
    x = smooth("f64", (2, 3, 3)) + 4 * np.eye(3)
    yield trial("cuda.linalg.matrix_power(x, -3)", near(np.linalg.matrix_power(x, -3), "f64"), (x, "f64"))


@case("cuda.linalg.cross")
def cross():
    for dtype in "i8", "i64", "f16", "f32", "c128":
        x, y = smooth(dtype, (4, 1, 3)), smooth(dtype, (2, 3))
        expected = exactly(np.cross(x, y), dtype) if dtype[0] == "i" else near(np.cross(wide(x), wide(y)), dtype)
        yield trial("cuda.linalg.cross(x, y)", expected, (x, dtype), (y, dtype))
