-- Whole expressions under cuda.fuse: fixed rows with their own targets, the same on the CPU device, and a seeded
-- sweep of shapes, axes, dtypes and data.
local bench_cases = require("bench.cases")
local cuda = require("cuda")
local formulas = require("bench.formulas")
local make_operand = require("bench.data")
local measure = require("bench.measure")

local about, add_rows, operand = bench_cases.about, bench_cases.add_rows, bench_cases.operand

local SEED, SEEDED_TARGET = tonumber(os.getenv("SEED")) or 2, 0.7
local TOLERANCES = { f16 = 4e-3, f32 = 1e-4, f64 = 1e-9 }

---@class bench.Expression
---@field [integer] bench.Operand
---@field formula string
---@field name string
---@field axis? integer
---@field target? number

---The operators one by one are the oracle here; the specs hold them to NumPy.
---@param found any
---@param expected any
local function check(found, expected)
  if type(expected) == "number" then
    assert(math.abs(found - expected) <= 1e-3 * math.abs(expected), "the result is wrong")
    return
  end
  local tolerance = TOLERANCES[expected.dtype] or 0
  local is_right = cuda.isclose(found, expected, { rtol = tolerance, atol = tolerance })
    | (found:isnan() & expected:isnan())
  assert(is_right:mean() >= (tolerance == 0 and 0.9999 or 1), "the result is wrong") -- rounding may break a tie
end

---@param case bench.Expression
---@return bench.Result
local function time_case(case)
  local formula = formulas[case.formula]
  local x <close> = make_operand(case[1])
  local y <close> = case[2] and make_operand(case[2])
  local fused = cuda.fuse(formula.body)
  local ours, found = measure.duration(function()
    return fused(x, y, case.axis)
  end)
  check(found, formula.body(x, y, case.axis))
  local job = { job = "evaluate", operands = { case[1], case[2] }, compiles = true, on_cpu = x.device.kind == "cpu" }
  for peer, code in pairs({ code = formula.code, torch = formula.torch, jax = formula.jax }) do
    job[peer] = code:gsub("AXIS", case.axis and case.axis - 1 or "")
  end
  return { ours = ours, peers = job }
end

---@param bits integer of N
---@return bench.Expression[]
local function fixed_cases(bits)
  local n, side = 1 << bits, 1 << bits // 2
  -- stylua: ignore
  return {
    { operand(n), operand(n), formula = "axpy", name = "2.5 * x + y", target = 0.97 },
    { operand(n), formula = "gelu", name = "GELU with tanh, 9 operators", target = 0.95 },
    { operand(n), operand(n), formula = "squared_error", name = "((x - y) ^ 2):mean()", target = 0.85 },
    { operand(n), operand(n), formula = "inside", name = "(x * x + y * y):lt(1):sum()", target = 0.85 },
    { operand({ n // 4096, 4096 }), formula = "softmax", name = "softmax of rows of 4096", axis = 2, target = 0.9 },
    { operand({ n // 64, 64 }), formula = "standardise", name = "standardise 64 columns", target = 0.9 },
    { operand({ side, side }), formula = "heat", name = "a heat step, from 5 slices", target = 0.9 },
    { operand({ side, side, 3 }, "u8"), formula = "grey", name = "grey from 3 channels of u8", target = 0.95 },
    { operand({ n // 64, 8 }), operand({ 32, 8 }), formula = "nearest",
      name = "the nearest of 32 centres, for N / 64 points of 8", target = 0.8 },
  }
end

---@return bench.Expression[]
local function seeded_cases()
  local cases = {}
  ---A case for each dtype. `shapes` gives those of the operands from a size, and may set the axis.
  local function add(formula, dtypes, shapes)
    for dtype in dtypes:gmatch("%S+") do
      local case, data = { formula = formula }, ({ "random", "random", "sorted", "skewed" })[math.random(4)]
      local x, y = shapes(about(1 << 24, 1 << 26), case)
      case[1], case[2] = operand(x, dtype, { data = data }), y and operand(y, dtype)
      local with = y and " with " .. table.concat(y, " × ") or ""
      local along = case.axis and (" along %d"):format(case.axis) or ""
      case.name = ("%s%s, %s %s %s%s"):format(formula:gsub("_", " "), along, table.concat(x, " × "), data, dtype, with)
      cases[#cases + 1] = case
    end
  end
  local function matrix(size, narrowest, widest)
    local width = about(narrowest, widest)
    return { size // width, width }
  end
  add("gelu", "f16 f64", function(size)
    return { size }
  end)
  add("blend", "f16 f32 i32", function(size)
    local x = matrix(size, 3, 1e5)
    return x, math.random(2) == 1 and { x[2] } or { x[1], 1 }
  end)
  add("squared_error", "f32 f64 f32", function(size, case)
    case.axis = math.random(2)
    local x = matrix(size, 4, 1e5)
    return x, x
  end)
  add("range", "f16 f32 i32", function(size, case)
    case.axis = math.random(2)
    return matrix(size, 4, 1e5)
  end)
  add("softmax", "f16 f32 f64 f32", function(size, case)
    case.axis = 2
    return matrix(size, 8, 6e4)
  end)
  add("layer_norm", "f16 f32 f32", function(size)
    local width = 64 * about(1, 128)
    return { size // width, width }, { width }
  end)
  add("standardise", "f32 f64", function(size)
    return matrix(size, 3, 1e4)
  end)
  add("heat", "f32 f64", function(size)
    return matrix(size, 100, 3e4)
  end)
  add("nearest", "f32 f32", function(size)
    local width = about(2, 33)
    return { size // 64, width }, { about(4, 100), width }
  end)
  return cases
end

local rows = {}
math.randomseed(SEED)
add_rows(rows, fixed_cases(26), time_case, { group = "expressions", mean_of_peer = 0.95 })
add_rows(rows, seeded_cases(), time_case, { group = "formulas", of_peer = SEEDED_TARGET, mean_of_peer = SEEDED_TARGET })
add_rows(
  rows,
  fixed_cases(22),
  time_case,
  { group = "cpu expressions", on_cpu = true, of_peer = 1 / 4, mean_of_peer = 1 / 1.5 }
)
return rows
