-- Labels, interpolation and sparse products beside CuPy's, or on the CPU device SciPy's, as bench.Helper.

---@param name string
---@param masks string[] ours and the peers'
---@param connectivity integer
---@return bench.Helper
local function label(name, masks, connectivity)
  return {
    ("(cuda.image.label(a, { connectivity = %d }))"):format(connectivity),
    ("peer.filters.ndimage.label(x, %s)"):format(connectivity == 2 and "[[1, 1, 1]] * 3" or "None"),
    name = "label of " .. name,
    setup = { masks[1], ("(%s,)"):format(masks[2]) },
    holds = "cuda.equal(found:gt(0), a) and found:reshape(-1):cummax():diff():max() <= 1"
      .. " and not (a:slice({ 2, -1 }) & a:slice({ 1, -2 }) & found:diff(1):ne(0)):any()",
    of_peer = 2,
  }
end

---@param length integer
---@return bench.Helper
local function interp(length)
  return {
    "cuda.interp(x, a, b)",
    "xp.interp(x, y, z)",
    "x:get(i, j) ^ 2",
    name = ("interp among %d points"):format(length),
    setup = {
      ("cuda.linspace(0, 1, %d), cuda.linspace(0, 1, %d) ^ 2"):format(length, length),
      ("(lambda known: (x, known, known ** 2))(xp.linspace(0, 1, %d, dtype='f'))"):format(length),
    },
    of_peer = 1,
  }
end

---Each element is a tenth of its row plus its column, which linear interpolation keeps.
---@param name string
---@param places string[] ours, and the peers' from 0
---@return bench.Helper
local function sample(name, places)
  return {
    "cuda.image.sample(a, { b, c })",
    "peer.filters.ndimage.map_coordinates(x, y, order=1)",
    "b:get(i, j) / 10 + c:get(i, j)",
    name = "sample " .. name,
    setup = { "ramp:unsqueeze(2) / 10 + ramp, " .. places[1], ("(x, xp.stack([%s]).astype('f'))"):format(places[2]) },
    of_peer = 1,
  }
end

---A square matrix with a 32nd as many rows as it has entries, times ones.
---@param name string
---@param power integer 1 spreads the entries evenly over the rows
---@param width integer
---@return bench.Helper
local function product(name, power, width)
  local rows = "(x ^ %d * (x.size // 32 - 1)):astype('i32'):reshape(-1) + 1"
  local columns = "cuda.randint(x.size, 1, x.size // 32)"
  local theirs = "((x ** %d * (n - 1)).astype('i').ravel(), xp.random.randint(0, n, x.size, 'i'))"
  return {
    "a:matmul(b)",
    "x @ y",
    name = "sparse product, " .. name,
    setup = {
      ("cuda.sparse(%s, %s, 1, { x.size // 32, x.size // 32 }), cuda.ones({ x.size // 32, %s })"):format(
        rows:format(power),
        columns,
        width > 1 and width or "nil"
      ),
      ("(lambda n: (peer.sparse.coo_matrix((x.ravel(), %s), (n, n)).tocsr(), xp.ones(%s, 'f')))(x.size // 32)"):format(
        theirs:format(power),
        width > 1 and ("(n, %d)"):format(width) or "n"
      ),
    },
    holds = ("math.abs(found:sum({ dtype = 'f64' }) / x.size - %d) < 1e-3"):format(width),
    of_peer = 0.95,
  }
end

local BLOBS = { "cuda.image.blur(x, 4):gt(0.5)", "peer.filters.blur(x, 4, 2, False) > 0.5" }
local ROWS, COLUMNS = "xp.arange(SIDE)[:, None]", "xp.arange(SIDE)"

local helpers = {
  label("noise", { "x:gt(0.4)", "x > 0.4" }, 1),
  label("noise, with diagonals", { "x:gt(0.6)", "x > 0.6" }, 2),
  label("blobs", BLOBS, 1),
  label("one part", { "x:ge(0)", "x >= 0" }, 1),
  interp(1000),
  interp(1000000),
  sample("at random", { "x * (SIDE - 1) + 1, labels:astype('f32')", "x * (SIDE - 1), y" }),
  sample("along a flow", {
    "ramp:unsqueeze(2) * 0.9 + 1 + x, ramp * 0.9 + 1 + x",
    ("%s * 0.9 + 1 + x, %s * 0.9 + 1 + x"):format(ROWS, COLUMNS),
  }),
  product("a vector", 1, 1),
  product("skewed rows and a vector", 8, 1),
  product("16 columns", 1, 16),
}
for _, helper in ipairs(helpers) do
  helper.torch, helper.jax = false, false
end
return helpers
