-- The functions on positions, order, statistics and shapes that bench/algorithms.lua leaves out: what lua-cuda and
-- each peer run, and how our result is checked.

---x is a square of floats, of SIDE rows, and y one of integers from 0 to SIDE - 1. groups/helpers.lua has the other
---names that our code and the checks use.
---@class bench.Helper
---@field [1] string our code
---@field [2] string the peers' code
---@field [3]? string Lua for element i, j, k of the result
---@field holds? string in its place, what must be true of the whole result, `found`
---@field name? string of its row, if not our code
---@field of_peer? number its target on a GPU
---@field setup? string[] untimed: our code that gives a, b and c, and the peers' that gives x, y and z
---@field cupy? string|false in place of the peers' code; false is a peer that has no such thing
---@field torch? string|false
---@field jax? string|false

local RUNNING = "fold(x[i]:slice({ 1, j }), %s)"
local BY_KEYS = "(lambda total, v: %s)(lambda v: xp.bincount(y.ravel(), v, SIDE), x.ravel())"
local JAX_BY_KEYS = "(lambda total, v: %s)(lambda v: peer.jax.ops.segment_%s(v, y.ravel(), SIDE), x.ravel())"
local VARIANCE = "(lambda n: total(v * v) / n - (total(v) / n) ** 2)(total(xp.ones_like(v)))"
local DEVIATION = VARIANCE .. " ** 0.5"

---@param distinct integer
---@return bench.Helper
local function unique_with_counts(distinct)
  local keys = ("(x * %d):astype('i32') * 211"):format(distinct)
  return {
    "select(2, a:unique({ counts = true }))",
    "xp.unique(x, return_counts=True)",
    name = ("unique with counts, %d distinct i32"):format(distinct),
    setup = { keys, ("(peer.convert(x * %d, 'i32') * 211,)"):format(distinct) },
    holds = "found:sum() == x.size and found[1] == a:eq(a:min()):sum() and found[-1] == a:eq(a:max()):sum()",
    jax = false,
    of_peer = 0.9,
  }
end

-- JAX has no views, so it is left out of theirs.
-- stylua: ignore
return {
  { "x:put(at, 2, 1)", "x.__setitem__(y[0], 2) or x", "is_at[i] and 2 or before:get(i, j)", jax = "x.at[y[0]].set(2)" },
  { "cuda.zeros(SIDE):put(labels, x, { combine = 'add' })", "xp.bincount(y.ravel(), x.ravel(), SIDE)",
    "members(i):sum()", jax = "xp.zeros(SIDE, 'f').at[y].add(x)" },
  { "x:take_along(labels, 2)", "xp.take_along_axis(x, y, 1)", "x:get(i, labels:get(i, j))",
    torch = "x.gather(1, y)" },
  { "x:get(at:unsqueeze(2), at)", "x[y[0, :, None], y[0]]", "x:get(at[i], at[j])", of_peer = 0.9 },
  { "x:get(labels, b)", "x[y, z]", "x:get(labels:get(i, j), b:get(i, j))", of_peer = 0.9,
    setup = { "nil, labels:transpose():clone()", "(x, y, y.T.flatten().reshape(y.shape))" } },
  { "x:set(at:unsqueeze(2), at, 2)", "x.__setitem__((y[0, :, None], y[0]), 2) or x",
    "is_at[i] and is_at[j] and 2 or before:get(i, j)", jax = "x.at[y[0, :, None], y[0]].set(2)",
    of_peer = 0.9 },
  { "x:reshape(-1):gt(0.5):nonzero()", "xp.nonzero(x.ravel() > 0.5)", jax = false,
    holds = "#found == x:gt(0.5):sum() and found:diff():min() > 0 and x:reshape(-1)[found]:min() > 0.5" },
  { "x:isin(x[1])", "xp.isin(x, x[0])", "x[1]:eq(x:get(i, j)):sum() > 0 and 1 or 0" },
  { "cuda.sort_order({ y:reshape(-1), x:reshape(-1) })", "xp.lexsort(xp.stack([x.ravel(), y.ravel().astype('f')]))",
    holds = "is_permutation(found) and (x:astype('f64') + y):reshape(-1)[found]:diff():min() >= 0",
    torch = "(lambda by_x: by_x[y.ravel()[by_x].argsort(stable=True)])(x.ravel().argsort(stable=True))" },
  { "x:reshape({ -1, 4 }):cumprod(2)", "xp.cumprod(x.reshape(-1, 4), 1)",
    "fold(x:reshape({ -1, 4 })[i]:slice({ 1, j }), function(a, b) return a * b end, 1)" },
  { "x:cummin(2)", "xp.minimum.accumulate(x, 1)", RUNNING:format("math.min, 1"),
    cupy = false, torch = "x.cummin(1)", jax = "peer.jax.lax.cummin(x, 1)" },
  { "x:cummax(2)", "xp.maximum.accumulate(x, 1)", RUNNING:format("math.max, 0"),
    cupy = false, torch = "x.cummax(1)", jax = "peer.jax.lax.cummax(x, 1)" },
  { "x:diff()", "xp.diff(x)", "x:get(i, j + 1) - x:get(i, j)" },
  { "x:std(2)", "xp.std(x, 1)", "variance(x[i]) ^ 0.5" },
  { "x:norm(2)", "xp.linalg.norm(x, None, 1)", "fold(x[i], function(a, b) return a + b * b end, 0) ^ 0.5" },
  { "x:quantile(0.25, 2)", "xp.quantile(x, 0.25, 1)", "quartile(x[i])",
    torch = "xp.cat([part.quantile(0.25, 1) for part in x.split(2048)])" },
  { "by_labels('sum')", BY_KEYS:format("total(v)"), "fold(members(i), add, 0)",
    jax = JAX_BY_KEYS:format("total(v)", "sum"), of_peer = 0.9 },
  { "by_labels('var')", BY_KEYS:format(VARIANCE), "variance(members(i))", jax = JAX_BY_KEYS:format(VARIANCE, "sum") },
  { "by_labels('std')", BY_KEYS:format(DEVIATION), "variance(members(i)) ^ 0.5",
    jax = JAX_BY_KEYS:format(DEVIATION, "sum") },
  { "by_labels('min')", "xp.minimum.at(xp.ones(SIDE, 'f'), y.ravel(), x.ravel())", "fold(members(i), math.min, 1)",
    torch = "x.new_ones(SIDE).scatter_reduce(0, y.ravel(), x.ravel(), 'amin')",
    jax = JAX_BY_KEYS:format("total(v)", "min") },
  { "by_labels('max')", "xp.maximum.at(xp.zeros(SIDE, 'f'), y.ravel(), x.ravel())", "fold(members(i), math.max, 0)",
    torch = "x.new_zeros(SIDE).scatter_reduce(0, y.ravel(), x.ravel(), 'amax')",
    jax = JAX_BY_KEYS:format("total(v)", "max"), of_peer = 0.9 },
  unique_with_counts(100),
  unique_with_counts(100000),
  unique_with_counts(10000000),
  { "x:unsqueeze(1)", "x[None]", "x:get(j, k)", jax = false },
  { "x:slice({ 1, 1 }):squeeze()", "x[:1].squeeze()", "x:get(1, i)", jax = false },
  { "x:move_axis(1, 2)", "xp.moveaxis(x, 0, 1)", "x:get(j, i)", jax = false },
  { "x:diagonal()", "x.diagonal()", "x:get(i, i)", jax = false },
  { "x:windows(5)", "xp.lib.stride_tricks.sliding_window_view(x, 5, 1)", "x:get(i, j + k - 1)",
    torch = "x.unfold(1, 5, 1)", jax = false },
  { "x:split(4)[2]", "xp.split(x, 4)", "x:get(SIDE // 4 + i, j)", torch = "x.chunk(4)", jax = false },
  { "(cuda.meshgrid(x[1], x[2]))", "xp.meshgrid(x[0], x[1], indexing='ij', copy=False)", "x:get(1, i)",
    torch = "xp.meshgrid(x[0], x[1], indexing='ij')", jax = false },
  { "(cuda.broadcast(x[1], x))", "xp.broadcast_arrays(x[0], x)", "x:get(1, j)",
    torch = "xp.broadcast_tensors(x[0], x)", jax = false },
  { "x:transpose():flatten()", "x.T.flatten()", "x:get((i - 1) % SIDE + 1, (i - 1) // SIDE + 1)" },
  { "x:roll(3, 2)", "xp.roll(x, 3, 1)", "x:get(i, (j - 4) % SIDE + 1)" },
  { "x:tile({ 1, 2 })", "xp.tile(x, (1, 2))", "x:get(i, (j - 1) % SIDE + 1)" },
  { "x:repeat_each(2, 2)", "xp.repeat(x, 2, 1)", "x:get(i, (j + 1) // 2)", torch = "x.repeat_interleave(2, 1)" },
  { "x:tril()", "xp.tril(x)", "j <= i and x:get(i, j) or 0" },
  { "x:triu()", "xp.triu(x)", "j >= i and x:get(i, j) or 0" },
  { "x:pad(1)", "xp.pad(x, 1)", "math.min(i, j) > 1 and math.max(i, j) <= SIDE + 1 and x:get(i - 1, j - 1) or 0",
    torch = "xp.nn.functional.pad(x, (1, 1, 1, 1))" },
  { "cuda.eye(SIDE)", "xp.eye(SIDE, dtype='float32')", "i == j and 1 or 0", torch = "xp.eye(SIDE, device=x.device)" },
  { "cuda.ones_like(x)", "xp.ones_like(x)", "1" },
  { "cuda.full_like(x, 2)", "xp.full_like(x, 2)", "2" },
  { "cuda.seed(1) or cuda.randint(x.shape, 1, 6)", "xp.random.randint(1, 7, x.shape, 'int32')",
    holds = "found:min() == 1 and found:max() == 6 and math.abs(found:mean() - 3.5) < 0.01",
    torch = "xp.randint_like(x, 1, 7, dtype=xp.int32)",
    jax = "peer.jax.random.randint(peer.jax.random.key(y[0, 0]), x.shape, 1, 7, 'int32')" },
  { "cuda.randperm(x.size)", "xp.random.permutation(SIDE * SIDE)",
    holds = "is_permutation(found) and found:diff():min() < 0",
    torch = "xp.randperm(SIDE * SIDE, device=x.device)",
    jax = "peer.jax.random.permutation(peer.jax.random.key(y[0, 0]), SIDE * SIDE)", of_peer = 0.9 },
}
