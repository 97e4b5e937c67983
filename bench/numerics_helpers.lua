-- The functions on matrices, transforms and pictures that bench/numerics.lua leaves out, as bench.Helper.

-- `square()` is a corner of x, an eighth as wide, made dominant on its diagonal so that every decomposition takes it.
local CORNER = "x[:SIDE // 8, :SIDE // 8]"
local SQUARE = ("(%s / (SIDE // 8) + xp.diag(xp.ones_like(x[0, :SIDE // 8])))"):format(CORNER)
local IS_INVERSE = "is_near(found:matmul(square()), cuda.eye(#found))"
local LOG_OF_DET = "(select(2, cuda.linalg.qr(square()))):diagonal():abs():log():sum()"
local WINDOW = "x:slice({ math.max(i - 1, 1), math.min(i + 1, SIDE) }, { math.max(j - 1, 1), math.min(j + 1, SIDE) })"
local ROLLED = "x:get((i - 1 + SIDE // 2) % SIDE + 1, (j - 1 + SIDE // 2) % SIDE + 1)"
local PIXELS = "x.reshape(-1, SIDE // 4, 4)"

---@param name string
---@param holds string
---@return bench.Helper
local function of_square(name, holds)
  return { ("cuda.linalg.%s(square())"):format(name), ("xp.linalg.%s(%s)"):format(name, SQUARE), holds = holds }
end

-- stylua: ignore
return {
  { "x:vecdot(x)", "xp.einsum('ij,ij->i', x, x)", "(x[i]:astype('f64') ^ 2):sum()", torch = "xp.linalg.vecdot(x, x)" },
  { "x:reshape(-1):dot(x:reshape(-1))", "x.ravel() @ x.ravel()",
    holds = "math.abs(found / (x:astype('f64') ^ 2):sum() - 1) < 1e-5" },
  { "cuda.einsum('ij,kj->ik', corner, corner)",
    ("xp.einsum('ij,kj->ik', %s, %s, optimize=True)"):format(CORNER, CORNER),
    "(corner[i]:astype('f64') * corner[j]):sum()", torch = ("xp.einsum('ij,kj->ik', %s, %s)"):format(CORNER, CORNER),
    jax = ("xp.einsum('ij,kj->ik', %s, %s, precision='highest')"):format(CORNER, CORNER) },
  of_square("inv", IS_INVERSE),
  of_square("pinv", IS_INVERSE),
  of_square("det", ("math.abs(math.log(found) - %s) < 1e-3"):format(LOG_OF_DET)),
  of_square("slogdet",
    ("found == 1 and math.abs(select(2, cuda.linalg.slogdet(square())) - %s) < 1e-3"):format(LOG_OF_DET)),
  of_square("cholesky", "is_near(found:matmul(found:transpose()):tril(), square():tril())"),
  of_square("qr", "is_near(found:matmul(found:transpose():matmul(square()):triu()), square())"),
  of_square("eigh", "math.abs(found:sum() / square():diagonal():sum() - 1) < 1e-4"),
  of_square("eig", "math.abs(found:real():sum() / square():diagonal():sum() - 1) < 1e-4"),
  of_square("matrix_rank", "found == #corner"),
  { "cuda.linalg.lstsq(square(), corner)", ("xp.linalg.lstsq(%s, %s, None)"):format(SQUARE, CORNER),
    holds = "is_near(square():matmul(found), corner)" },
  { "cuda.linalg.matrix_power(square(), 3)", ("xp.linalg.matrix_power(%s, 3)"):format(SQUARE),
    holds = "is_near(found, square():matmul(square()):matmul(square()))" },
  { "cuda.linalg.cross(triples, triples:flip(1))", "(lambda v: xp.cross(v, v[::-1]))(x.reshape(-1, 4)[:, :3])",
    "triples:get(i, j % 3 + 1) * triples:get(-i, (j + 1) % 3 + 1)"
      .. " - triples:get(i, (j + 1) % 3 + 1) * triples:get(-i, j % 3 + 1)",
    torch = "(lambda v: xp.linalg.cross(v, v.flip(0)))(x.reshape(-1, 4)[:, :3])", of_peer = 0.9 },
  { "cuda.fft.fft(x)", "xp.fft.fft(x)", holds = "is_near(found:slice({}, 2), (x * turns(-1)):sum(2))" },
  { "cuda.fft.ifft(x)", "xp.fft.ifft(x)", holds = "is_near(found:slice({}, 2) * SIDE, (x * turns(1)):sum(2))" },
  { "cuda.fft.irfft(x, { size = SIDE })", "xp.fft.irfft(x, SIDE)",
    holds = "is_near(cuda.fft.rfft(found), x:slice({}, { 1, SIDE // 2 + 1 }))" },
  { "cuda.fft.frequencies(x.size)", "xp.fft.fftfreq(SIDE * SIDE)", "((i - 1) / x.size + 0.5) % 1 - 0.5",
    torch = "xp.fft.fftfreq(SIDE * SIDE, dtype=xp.float64, device=x.device)" },
  { "cuda.fft.shift(x)", "xp.fft.fftshift(x)", ROLLED },
  { "cuda.fft.unshift(x)", "xp.fft.ifftshift(x)", ROLLED },
  { "x:convolve(x:slice({ 1, 3 }, { 1, 3 }))", "peer.filters.correlate(x, xp.flip(x[:3, :3], (0, 1)), 2, False)",
    holds = "is_near(found:slice(2, { 2, 2 }),"
      .. " (x:slice({ 1, 3 }, { 1, 3 }) * x:slice({ 3, 1, -1 }, { 3, 1, -1 })):sum())" },
  { "cuda.image.minimum(x, 3)", "peer.filters.ndimage.minimum_filter(x, 3)", WINDOW .. ":min()",
    torch = "-peer.filters.maximum(-x, 3, 2, False)", jax = "-peer.filters.maximum(-x, 3, 2, False)" },
  { "cuda.image.warp(x, { { 0.5, 0 }, { 0, 0.5 } })",
    "peer.filters.ndimage.affine_transform(x, xp.eye(2) / 2, order=1)",
    "x:slice({ (i + 1) // 2, i // 2 + 1 }, { (j + 1) // 2, j // 2 + 1 }):mean()",
    torch = "(lambda f, p: f.grid_sample(p, f.affine_grid(x.new_tensor([[[0.5, 0, -0.5], [0, 0.5, -0.5]]]), "
      .. "p.shape, True), align_corners=True))(peer.filters.functional, x[None, None])",
    jax = "peer.jax.scipy.ndimage.map_coordinates(x, list(xp.indices(x.shape, 'float32') / 2), 1)" },
  { "cuda.image.grey(x:reshape({ SIDE, -1, 4 }):join_lanes())",
    ("(lambda p: 0.2126 * p[..., 0] + 0.7152 * p[..., 1] + 0.0722 * p[..., 2])(%s)"):format(PIXELS),
    "(6968 * x:get(i, 4 * j - 3) + 23434 * x:get(i, 4 * j - 2) + 2366 * x:get(i, 4 * j - 1)) / 32768" },
}
