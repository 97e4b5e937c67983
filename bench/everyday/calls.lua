-- An everyday call of each computing function, with PyTorch's nearest. The operands are those of operands.lua.

---@class bench.Call
---@field code string an expression or a statement
---@field torch? string an expression
---@field needs_library? boolean one of NVIDIA's, on a GPU
---@field checks_positions boolean so it waits, which PyTorch's does not

local WITHOUT_LIBRARY = [=[
x + y @ x + y
x - 1 @ x - 1
x * 2.5 @ x * 2.5
x / y @ x / y
x // y @ x // y
x % y @ x % y
x ^ 2 @ x ** 2
-x @ -x
m + m[1] @ m + m[0]
i & j @ i & j
i | j @ i | j
i ~ j @ i ^ j
~i @ ~i
i << 2 @ i << 2
i >> 2 @ i >> 2
i:shift_right(2) @ i >> 2
x:pow(y) @ x.pow(y)
x:clamp(1, 5) @ x.clamp(1, 5)
x:conj() @ x.conj_physical().clone()
x:lt(y) @ x < y
x:le(3) @ x <= 3
x:gt(0.5) @ x > 0.5
x:ge(y) @ x >= y
x:eq(y) @ x == y
x:ne(0) @ x != 0
cuda.where(mask, x, y) @ xp.where(mask, x, y)
cuda.isclose(x, y) @ xp.isclose(x, y)
cuda.equal(x, y) @ xp.equal(x, y)
cuda.allclose(x, y) @ xp.allclose(x, y)
x:sum() @ x.sum().item()
m:sum(1) @ m.sum(0)
m:sum(2, { skip_nan = true }) @ m.nansum(1)
x:prod() @ x.prod().item()
x:mean() @ x.mean().item()
m:mean(2) @ m.mean(1)
m:mean(1, { skip_nan = true }) @ m.nanmean(0)
x:min() @ x.min().item()
m:max(2) @ m.amax(1)
x:argmin() @ x.argmin().item()
m:argmax(1) @ m.argmax(0)
mask:any() @ mask.any().item()
x:all() @ x.all().item()
x:var() @ x.var(correction=0).item()
m:std(2, { ddof = 1 }) @ m.std(1)
m:var(1, { ddof = 2 }) @ m.var(0, correction=2)
x:norm() @ x.norm().item()
m:norm(2, { p = 3 }) @ m.norm(3, 1)
x:median() @ x.quantile(0.5).item()
m:quantile(0.9, 2) @ m.quantile(0.9, 1)
x:dot(y) @ x.dot(y).item()
m:vecdot(w) @ xp.linalg.vecdot(m, w)
x:cumsum() @ x.cumsum(0)
m:cumsum(1) @ m.cumsum(0)
m:cumprod(2) @ m.cumprod(1)
x:cummin() @ x.cummin(0)
m:cummax(1) @ m.cummax(0)
x:diff() @ x.diff()
x:sort() @ x.sort()
m:sort(2) @ m.sort(1)
x:argsort() @ x.argsort(stable=True)
cuda.sort_order({ i, x })
m:topk(5) @ m.topk(5)
sorted:searchsorted(x) @ xp.searchsorted(sorted, x)
x:isin(y) @ xp.isin(x, y)
x:unique() @ x.unique()
i:unique({ counts = true }) @ i.unique(return_counts=True)
x:histogram(16) @ x.histc(16)
x:histogram({ 0, 1, 5, 9 }, { weights = y })
i:bincount() @ i.bincount()
i:bincount({ weights = x }) @ i.bincount(x)
cuda.group(i) @ i.unique(return_inverse=True, return_counts=True)
groups:sum(x) @ x.new_zeros(100).index_add_(0, j, x)
groups:mean(x) @ x.new_zeros(100).index_reduce_(0, j, x, "mean", include_self=False)
groups:min(x) @ x.new_zeros(100).index_reduce_(0, j, x, "amin", include_self=False)
groups:max(x) @ x.new_zeros(100).index_reduce_(0, j, x, "amax", include_self=False)
groups:var(x)
groups:std(x, { skip_nan = true })
x[mask] @ x[mask]
x[mask] = 0 @ x.masked_fill_(mask, 0)
mask:nonzero() @ mask.nonzero()
m:nonzero() @ m.nonzero(as_tuple=True)
x:take(p, { outside = "clamp" }) @ x[p]
m:tril() @ m.tril()
m:triu(1) @ m.triu(1)
m:flatten() @ m.flatten().clone()
x:roll(3) @ x.roll(3)
x:tile(2) @ x.tile(2)
x:repeat_each(2) @ x.repeat_interleave(2)
m:pad(1) @ F.pad(m, (1, 1, 1, 1))
m:pad(2, { edge = "mirror" }) @ F.pad(m[None], (2, 2, 2, 2), "reflect")
cuda.concat({ x, y }) @ xp.cat((x, y))
cuda.stack({ x, y }) @ xp.stack((x, y))
cuda.einsum("ij,ij->i", m, w) @ xp.einsum("ij,ij->i", m, w)
cuda.linalg.cross(triples, others) @ xp.linalg.cross(triples, others)
cuda.fft.shift(x) @ xp.fft.fftshift(x)
cuda.fft.unshift(x) @ xp.fft.ifftshift(x)
cuda.fft.frequencies(#x) @ xp.fft.fftfreq(len(x), device="cuda")
cuda.rand(#x) @ xp.rand(len(x), device="cuda")
cuda.randn(#x) @ xp.randn(len(x), device="cuda")
cuda.randint(#x, 0, 9) @ xp.randint(0, 10, (len(x),), device="cuda")
cuda.randperm(#x) @ xp.randperm(len(x), device="cuda")
m:correlate(window) @ F.conv2d(m[None, None], window[None, None], padding=1)
x:convolve(window[1], { mode = "same" }) @ F.conv1d(x[None, None], window[None, :1].flip(2), padding=1)
cuda.image.blur(m, 1.5)
cuda.image.median(m, 3)
cuda.image.median(m, { 2, 4 })
cuda.image.minimum(m, 3) @ -F.max_pool2d(-m[None], 3, 1, 1)
cuda.image.maximum(m, 5) @ F.max_pool2d(m[None], 5, 1, 2)
cuda.image.resize(m, { 20, 50 }) @ F.interpolate(m[None, None], (20, 50), mode="bilinear", antialias=True)
cuda.image.warp(m, { { 0.9, 0.1 }, { -0.1, 0.9 } })
cuda.image.sample(m, { x, y })
cuda.image.label(m)
cuda.interp(x, { 0, 1, 9 }, { 5, 6, 0 })
cuda.histogram2d(x, y, 8)
m:histogram(8, { axis = 2 })
cuda.image.grey(triples:clone():join_lanes())
]=]

local CHECKING_POSITIONS = [=[
x[p]
x:take(p)
m:take_along(columns)
m:get(columns, columns)
x:put(p, y)
]=]

local WITH_LIBRARY = [=[
a:matmul(a) @ a @ a
cuda.fft.fft(x) @ xp.fft.fft(x)
cuda.fft.ifft(z) @ xp.fft.ifft(z)
cuda.fft.rfft(x) @ xp.fft.rfft(x)
cuda.fft.irfft(z) @ xp.fft.irfft(z)
cuda.linalg.solve(a, a) @ xp.linalg.solve(a, a)
cuda.linalg.lstsq(a, a) @ xp.linalg.lstsq(a, a)
cuda.linalg.det(a) @ xp.linalg.det(a).item()
cuda.linalg.slogdet(a) @ [part.item() for part in xp.linalg.slogdet(a)]
cuda.linalg.matrix_rank(a) @ xp.linalg.matrix_rank(a).item()
cuda.linalg.matrix_power(a, 3) @ xp.linalg.matrix_power(a, 3)
]=]

local UNARY =
  [[abs acos acosh angle asin asinh atan atanh ceil cos cosh erf exp expm1 floor isfinite isinf isnan log log10
  log1p log2 nan_to_num round sigmoid sign signbit sin sinh sqrt tan tanh trunc]]
local BINARY = "atan2 complex copysign hypot logaddexp maximum minimum nextafter"
local DECOMPOSITIONS = "cholesky eig eigh inv pinv qr svd"

local calls = {} ---@type bench.Call[]

---@param lines string
---@param needs_library? boolean
local function add(lines, needs_library)
  for line in lines:gmatch("[^\n]+") do
    local code, torch = line:match("^(.-) @ (.*)")
    local checks_positions = lines == CHECKING_POSITIONS
    table.insert(
      calls,
      { code = code or line, torch = torch, needs_library = needs_library, checks_positions = checks_positions }
    )
  end
end

add(WITHOUT_LIBRARY)
add((UNARY:gsub("%s*(%S+)", "x:%1() @ x.%1()\n")))
add((BINARY:gsub("%s*(%S+)", "cuda.%1(x, y) @ xp.%1(x, y)\n")))
add(CHECKING_POSITIONS)
add(WITH_LIBRARY, true)
add((DECOMPOSITIONS:gsub("%s*(%S+)", "cuda.linalg.%1(a) @ xp.linalg.%1(a)\n")), true)

return calls
