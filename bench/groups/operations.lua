-- Single operations that need a kernel of their own kind. Each kind has one fixed case, and seeded ones of other
-- shapes and dtypes, so that no kernel serves only the fixed sizes.
local cuda = require("cuda")
local measure = require("bench.measure")

local SEED, SEEDED_CASES, SEEDED_TARGET = tonumber(os.getenv("SEED")) or 3, 3, 0.7
local LONG_NAMES = { f16 = "float16", f32 = "float32", f64 = "float64" }

---@class bench.Case
---@field rows integer
---@field columns integer
---@field dtype string

local kinds = {}

---@param case bench.Case
---@return bench.Result
function kinds.stack(case)
  local parts = {}
  for i = 1, case.rows do
    parts[i] = measure.random(case.columns, case.dtype)
  end
  local ours, stacked = measure.duration(function()
    return cuda.stack(parts)
  end)
  for i, part in ipairs(parts) do
    measure.check_equal(stacked[i], part)
  end
  local operands = { { shape = { case.columns }, dtype = case.dtype, count = case.rows } }
  return { ours = ours, peers = { code = "xp.stack(x)", operands = operands } }
end

---@param name "rand"|"randn"
---@param mean number
---@param variance number
---@param peers table<string, string> their code, of a count and a dtype
---@return fun(case: bench.Case): bench.Result
local function drawing(name, mean, variance, peers)
  return function(case)
    local count = case.rows * case.columns
    local ours, drawn = measure.duration(function()
      return cuda[name](count, case.dtype)
    end)
    local deviations <close> = drawn:astype("f64") - mean
    assert(math.abs(deviations:mean()) < 0.002, "the mean is wrong")
    assert(math.abs((deviations ^ 2):mean() / variance - 1) < 0.002, "the variance is wrong")
    local job = {}
    for peer, code in pairs(peers) do
      job[peer] = code:format(count, LONG_NAMES[case.dtype])
    end
    return { ours = ours, peers = job }
  end
end

kinds.rand = drawing("rand", 0.5, 1 / 12, {
  code = "xp.random.random(%d, xp.%s)",
  torch = "xp.rand(%d, dtype=xp.%s, device='cuda')",
  jax = "peer.jax.random.uniform(x, (%d,), xp.%s)",
})

kinds.randn = drawing("randn", 0, 1, {
  code = "xp.random.standard_normal(%d, xp.%s)",
  torch = "xp.randn(%d, dtype=xp.%s, device='cuda')",
  jax = "peer.jax.random.normal(x, (%d,), xp.%s)",
})

---@param case bench.Case
---@return bench.Result
function kinds.interior_max(case)
  local shape = { case.rows, case.columns }
  local x <close> = (cuda.rand(shape) * 100):astype(case.dtype)
  x:set(case.rows // 3, 2, 120)
  x:set(case.rows // 2, 1, 125)
  local interior, out = x:slice({ 2, -2 }, { 2, -2 }), cuda.zeros(1, case.dtype)
  local ours = measure.duration(function()
    interior:max({ out = out }) -- the peers leave theirs on the GPU too
  end)
  assert(out[1] == 120, "the result is wrong")
  local operands = { { shape = shape, dtype = case.dtype } }
  return { ours = ours, peers = { code = "x[1:-1, 1:-1].max()", operands = operands, compiles = true } }
end

---@param case bench.Case
---@return bench.Result
function kinds.add_transposed(case)
  local x <close> = cuda.rand({ case.rows, case.columns }, case.dtype)
  local y <close> = cuda.rand({ case.columns, case.rows }, case.dtype)
  local ours, sum = measure.duration(function()
    return x + y:transpose()
  end)
  measure.check_spread(sum.size, 2 * cuda.dtype(case.dtype).epsilon, function(i)
    local row, column = (i - 1) // case.columns + 1, (i - 1) % case.columns + 1
    return sum:get(row, column), x:get(row, column) + y:get(column, row)
  end)
  local operands = { { shape = x.shape, dtype = case.dtype }, { shape = y.shape, dtype = case.dtype } }
  return { ours = ours, peers = { code = "x + y.T", operands = operands, compiles = true } }
end

local rows = {}

---@param title string of the rows, the columns and the dtype
---@param kind fun(case: bench.Case): bench.Result
---@param fixed bench.Case
---@param dtypes string[] one for each seeded case
local function add(title, kind, fixed, dtypes)
  local cases = { fixed }
  for i = 1, SEEDED_CASES do
    local function near(extent)
      return math.random(extent // 3, extent * 3 // 2)
    end
    cases[i + 1] = { rows = near(fixed.rows), columns = near(fixed.columns), dtype = dtypes[i] }
  end
  for _, case in ipairs(cases) do
    rows[#rows + 1] = {
      group = "operations",
      name = title:format(case.rows, case.columns, case.dtype),
      unit = "ms",
      of_peer = case == fixed and 1 or SEEDED_TARGET,
      run = function()
        local result = kind(case)
        result.peers.job = "evaluate"
        return result
      end,
    }
  end
end

math.randomseed(SEED)
local SQUARE = { rows = 8192, columns = 8192, dtype = "f32" }
add("stack %d rows of %d %s", kinds.stack, { rows = 1000, columns = 4096, dtype = "f32" }, { "u8", "f16", "f64" })
add("rand of %d × %d %s", kinds.rand, SQUARE, { "f32", "f64", "f32" })
add("randn of %d × %d %s", kinds.randn, SQUARE, { "f32", "f64", "f32" })
add(
  "max inside %d × %d %s",
  kinds.interior_max,
  { rows = 16384, columns = 16384, dtype = "u8" },
  { "u8", "f16", "f32" }
)
add("x + y:transpose(), %d × %d %s", kinds.add_transposed, SQUARE, { "f16", "f32", "f64" })

return rows
