"""Decompositions, by NumPy's values where they are unique, and otherwise by what they rebuild."""
import numpy as np

from algorithms import case, exactly, trial
from complex_cases import PARTS
from numerics import PRECISIONS, near, smooth, wide

ULPS = 1024
# Alone, together, and too large to go together on a GPU.
SQUARES = [(1, 1), (7, 7), (2, 3, 5, 5), (2, 37, 37), (0, 3, 3), (2, 0, 0)]
OBLONGS = [(7, 4), (4, 7), (3, 6, 4), (3, 4, 6), (2, 37, 34), (1, 5), (3, 1), (0, 3, 2), (2, 3, 0)]
ADJOINT = "local function adjoint(m) return m:conj():transpose(-1, -2) end "


def each(shapes):
    """Every shape in f64, and the first few in the other precisions."""
    return [(dtype, shape) for dtype in PRECISIONS for shape in (shapes if dtype == "f64" else shapes[1:5])]


def adjoint(x):
    return x.conj().swapaxes(-1, -2)


def regular(dtype, shape):
    """Well conditioned, with its rows out of order."""
    x = smooth(dtype, shape)
    return (x + 2 * np.sqrt(shape[-1]) * np.roll(np.eye(shape[-1]), 1, 0)).astype(x.dtype)


def of_rank(rank, dtype, shape):
    """Exactly so, since its elements are whole."""
    left, right = smooth(dtype, shape[:-1] + (rank,)), smooth(dtype, shape[:-2] + (rank, shape[-1]))
    return np.round(4 * left) @ np.round(4 * right)


def identities(batch, n, dtype):
    return near(np.broadcast_to(np.eye(n), batch + (n, n)), dtype, ULPS)


@case("cuda.linalg.solve")
def solve():
    def one(dtype, shape, sides):
        a, b = regular(dtype, shape), smooth(dtype, sides)
        expected = np.linalg.solve(wide(a), wide(b).reshape(sides + (1,) * (len(sides) == 1)) + 0 * wide(a)[..., :1])
        return trial("cuda.linalg.solve(x, y)", near(expected[..., 0] if len(sides) == 1 else expected, dtype, ULPS), (a, dtype), (b, dtype))

    for dtype, shape in each(SQUARES[:-1]):
        yield one(dtype, shape, shape[:-1] + (2,))
        yield one(dtype, shape, shape[-1:])
    yield one("f32", (5, 5), (2, 3, 5, 4))
    yield one("f32", (3, 1, 5, 5), (2, 5, 4))
    a, b = np.array([[2, 1], [1, 3]], "i4"), np.array([1, 2], "i4")
    yield trial("cuda.linalg.solve(x, y)", near(np.linalg.solve(a, b), "f64"), (a, "i32"), (b, "i32"))


@case("cuda.linalg.inv")
def inv():
    for dtype, shape in each(SQUARES) + [("f16", (3, 3))]:
        a = regular(dtype, shape)
        yield trial("cuda.linalg.inv(x)", near(np.linalg.inv(wide(a)), dtype.replace("f16", "f32"), ULPS), (a, dtype))


@case("cuda.linalg.det")
def det():
    for dtype, shape in each(SQUARES):
        a = regular(dtype, shape) / 8
        yield trial("cuda.linalg.det(x)", near(np.linalg.det(wide(a)), dtype, ULPS), (a, dtype))


@case("cuda.linalg.slogdet")
def slogdet():
    for dtype, shape in each(SQUARES):
        a = regular(dtype, shape)
        if len(shape) == 4:
            a[1, 1, :, 2] = 0
        signs, logarithms = np.linalg.slogdet(wide(a))
        yield trial("(cuda.linalg.slogdet(x))", near(signs, dtype, ULPS), (a, dtype))
        yield trial("select(2, cuda.linalg.slogdet(x))", near(logarithms, PARTS.get(dtype, dtype), ULPS), (a, dtype))


def hermitian(dtype, shape):
    """It is positive definite, and what lies above its diagonal is not to be read."""
    a = regular(dtype, shape)
    whole = a @ adjoint(a)
    lower = np.tril(whole, -1) + np.eye(shape[-1]) * whole.real
    return wide(lower + adjoint(np.tril(lower, -1))), (lower + np.triu(np.full(shape, np.nan), 1)).astype(a.dtype)


@case("cuda.linalg.cholesky")
def cholesky():
    for dtype, shape in each(SQUARES):
        whole, lower = hermitian(dtype, shape)
        yield trial("cuda.linalg.cholesky(x)", near(np.linalg.cholesky(whole), dtype, ULPS), (lower, dtype))


@case("cuda.linalg.eigh")
def eigh():
    for dtype, shape in each(SQUARES):
        whole, lower = hermitian(dtype, shape)
        start, operand = ADJOINT + "local w, v = cuda.linalg.eigh(x) return ", (lower, dtype)
        yield trial("cuda.linalg.eigh(x, { vectors = false })", near(np.linalg.eigvalsh(whole), PARTS.get(dtype, dtype), ULPS), operand)
        yield trial(start + "(v * w:unsqueeze(-2)):matmul(adjoint(v))", near(whole, dtype, ULPS), operand)
        yield trial(start + "adjoint(v):matmul(v)", identities(shape[:-2], shape[-1], dtype), operand)


@case("cuda.linalg.eig")
def eig():
    for dtype, shape in each(SQUARES):
        a, complex_dtype = smooth(dtype, shape), dict(f32="c64", f64="c128").get(dtype, dtype)
        start, operand, values = "local w, v = cuda.linalg.eig(x) return ", (a, dtype), np.linalg.eigvals(wide(a))
        for part in "real", "imag":
            expected = near(np.sort(getattr(values, part)), PARTS[complex_dtype], 16 * ULPS, scale=1)
            yield trial("cuda.linalg.eig(x, { vectors = false }):%s():sort()" % part, expected, operand)
        yield trial(start + "x:matmul(v) - v * w:unsqueeze(-2)", near(0 * a, complex_dtype, ULPS, scale=1), operand)
        yield trial(start + "v:norm(-2)", near(np.ones(shape[:-1]), PARTS[complex_dtype], ULPS), operand)


@case("cuda.linalg.qr")
def qr():
    for dtype, shape in each(OBLONGS):
        for full in "false", "true":
            a, inner = smooth(dtype, shape), shape[-2] if full == "true" else min(shape[-2:])
            start = ADJOINT + "local q, r = cuda.linalg.qr(x, { full = %s }) return " % full
            yield trial(start + "q:matmul(r)", near(a, dtype, ULPS), (a, dtype))
            yield trial(start + "adjoint(q):matmul(q)", identities(shape[:-2], inner, dtype), (a, dtype))
            yield trial(start + "r:tril(-1)", exactly(np.zeros(shape[:-2] + (inner, shape[-1])), dtype), (a, dtype))


@case("cuda.linalg.svd")
def svd():
    matrices = [(dtype, smooth(dtype, shape)) for dtype, shape in each(OBLONGS)]
    matrices += [("f32", of_rank(rank, "f32", shape)) for rank in (0, 2) for shape in ((6, 4), (3, 6, 4))]
    matrices += [("f32", smooth("f32", (3, 5, 4)) * np.float32(scale)) for scale in (1e-25, 1e25)]
    for dtype, a in matrices:
        batch, (m, n), k = a.shape[:-2], a.shape[-2:], min(a.shape[-2:])
        values = np.linalg.svd(wide(a), compute_uv=False) if a.size else np.zeros(batch + (k,))
        yield trial("cuda.linalg.svd(x, { vectors = false })", near(values, PARTS.get(dtype, dtype), ULPS), (a, dtype))
        start = ADJOINT + "local u, s, vh = cuda.linalg.svd(x) return "
        yield trial(start + "(u * s:unsqueeze(-2)):matmul(vh)", near(a, dtype, ULPS), (a, dtype))
        yield trial(start + "adjoint(u):matmul(u) + vh:matmul(adjoint(vh)) - cuda.eye(%d)" % k, identities(batch, k, dtype), (a, dtype))
        start = ADJOINT + "local u, s, vh = cuda.linalg.svd(x, { full = true }) return "
        diagonal = np.zeros(a.shape)
        diagonal[..., range(k), range(k)] = values
        yield trial(start + "adjoint(u):matmul(x):matmul(adjoint(vh))", near(diagonal, dtype, ULPS), (a, dtype))
        yield trial(start + "u:matmul(adjoint(u))", identities(batch, m, dtype), (a, dtype))
        yield trial(start + "vh:matmul(adjoint(vh))", identities(batch, n, dtype), (a, dtype))


def full_and_deficient():
    yield from ((dtype, smooth(dtype, shape)) for dtype, shape in each(OBLONGS))
    yield from ((dtype, of_rank(2, dtype, shape)) for dtype in PRECISIONS for shape in ((7, 5), (3, 4, 6)))
    yield "f32", np.zeros((3, 2), "f4")


@case("cuda.linalg.pinv")
def pinv():
    for dtype, a in full_and_deficient():
        yield trial("cuda.linalg.pinv(x)", near(np.linalg.pinv(wide(a), 1e-12), dtype, 16 * ULPS), (a, dtype))


@case("cuda.linalg.lstsq")
def lstsq():
    largest = [("f64", regular("f64", (32, 32))), ("c64", smooth("c64", (2, 100, 20)))]
    for dtype, a in list(full_and_deficient()) + largest:
        for b in smooth(dtype, a.shape[-2:-1]), smooth(dtype, a.shape[:-1] + (2,)):
            expected = np.linalg.lstsq(wide(a), wide(b), None)[0] if a.ndim == 2 else np.linalg.pinv(wide(a), 1e-12) @ b
            yield trial("cuda.linalg.lstsq(x, y)", near(expected, dtype, 16 * ULPS), (a, dtype), (b, dtype))


@case("cuda.linalg.matrix_rank")
def matrix_rank():
    for dtype, a in list(full_and_deficient()) + [("u8", np.array([0, 3], "u1"))]:
        expected = np.linalg.matrix_rank(a) if a.size else np.zeros(a.shape[:-2])
        yield trial("cuda.linalg.matrix_rank(x)", exactly(expected, "i64"), (a, dtype))
