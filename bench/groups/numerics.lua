-- Matrices and transforms beside the peers' calls of the same libraries; and filters, as fixed cases on the GPU
-- and on the CPU device, and a seeded sweep.
local bench_cases = require("bench.cases")
local cuda = require("cuda")
local kinds = require("bench.numerics")
local make_operand = require("bench.data")
local measure = require("bench.measure")

local about, add_rows, operand = bench_cases.about, bench_cases.add_rows, bench_cases.operand

local SEED, SEEDED_TARGET = tonumber(os.getenv("SEED")) or 2, 0.7

---@class bench.NumericsCase
---@field kind string
---@field name string
---@field [integer] bench.Operand
---@field k? number a size, or sigma
---@field axes? integer
---@field has_lanes? boolean they are the operand's last axis
---@field target? number
---@field of_copy? number a target on a GPU, as a multiple of the speed of copying the operand
---@field fastest? string the peer, on an H100

---@param case bench.NumericsCase
---@param name string the method of bench/peers.py
---@return table
local function job_of(case, name)
  local job = { job = name, operands = { case[1], case[2] }, on_cpu = cuda.device().kind == "cpu", only = case.fastest }
  for peer, code in pairs(kinds[case.kind].peers) do
    job[peer] = code:gsub("%u+%f[%A]", { K = case.k, AXES = case.axes, LANES = case.has_lanes and "True" or "False" })
  end
  return job
end

---@param method fun(f: function): number, any
---@param job string
---@return fun(case: bench.NumericsCase): bench.Result
local function measured_by(method, job)
  return function(case)
    local kind = kinds[case.kind]
    local x <close> = make_operand(case[1])
    local y <close> = case[2] and make_operand(case[2])
    local function run()
      return kind.run(case, x, y)
    end
    kind.check(case, run(), x, y)
    return { ours = method(run), peers = job_of(case, job) }
  end
end

local time_case, weigh_case = measured_by(measure.duration, "evaluate"), measured_by(measure.peak, "peak")

---@param case bench.NumericsCase
---@return bench.Result
local function time_beside_copy(case)
  local result = time_case(case)
  if case.of_copy then
    local x <close> = make_operand(case[1])
    local copy <close> = cuda.empty_like(x)
    result.c = measure.duration(measure.driver("memcpy", copy, x))
  end
  return result
end

---@param name string
---@param kind string
---@param dtype string
---@param left integer[]
---@param right? integer[]
---@param target? number
---@return bench.NumericsCase
local function matrices(name, kind, dtype, left, right, target)
  local more = dtype == "i32" and { below = 100 } or {}
  return {
    operand(left, dtype, more),
    right and operand(right, dtype, { below = more.below }),
    name = name,
    kind = kind,
    target = target,
  }
end

local LIBRARY_CASES = {
  matrices("matmul of 4096² f32", "matmul", "f32", { 4096, 4096 }, { 4096, 4096 }, 0.95),
  matrices("matmul of 8192² f16", "matmul", "f16", { 8192, 8192 }, { 8192, 8192 }, 0.95),
  matrices("solve of 4096² f64", "solve", "f64", { 4096, 4096 }, { 4096, 1 }, 0.95),
  { operand({ 8192, 8192 }), name = "rfft of 8192², both axes", kind = "rfft", axes = 2, target = 0.95 },
  { operand({ 8192, 8192 }), name = "rfft of its rows", kind = "rfft", axes = 1, target = 0.95 },
  matrices("matmul of 2048² i32", "matmul", "i32", { 2048, 2048 }, { 2048, 2048 }),
  matrices("matmul of 10^6 pairs of 4²", "matmul", "f32", { 1000000, 4, 4 }, { 1000000, 4, 4 }),
  matrices("matmul of 1000 × 64 × 256 by 256²", "matmul", "f32", { 1000, 64, 256 }, { 256, 256 }),
  matrices("solve of 10^5 of 8² f64", "solve", "f64", { 100000, 8, 8 }, { 100000, 8, 1 }),
  matrices("svd of 512² f32", "svd", "f32", { 512, 512 }),
}

---@param side integer
---@return bench.NumericsCase[]
local function filter_cases(side)
  local square, coloured, resized = { side, side }, { side, side, 3 }, side * 3000 // 8192
  -- stylua: ignore
  local cases = {
    { operand(square), kind = "blur", name = "Gaussian blur, sigma 2", k = 2, target = 6, fastest = "cupy" },
    { operand(square), operand({ 5, 5 }), kind = "correlate",
      name = "correlate with 5 × 5", k = 5, of_copy = 0.8, fastest = "cupy" },
    { operand(square, "u8"), kind = "median", name = "3 × 3 median of u8", k = 3, target = 6, fastest = "cupy" },
    { operand(coloured, "u8"), kind = "resize", has_lanes = true,
      name = "resize RGB u8, antialiased", k = resized, target = 4, fastest = "torch" },
    { operand(coloured), kind = "resize", has_lanes = true,
      name = "resize RGB f32, antialiased", k = resized, target = 4, fastest = "torch" },
  }
  for _, case in ipairs(cases) do
    case.axes = 2
  end
  return cases
end

-- Each gives a shape of about `size` elements, and the count of the axes that are filtered.
local FORMS = {
  signal = function(size)
    return { size }, 1
  end,
  picture = function(size)
    local width = about(1000, 20000)
    return { size // width, width }, 2
  end,
  coloured = function(size)
    local width = about(1000, 10000)
    return { size // width // 3, width, 3 }, 2
  end,
  batch = function(size)
    local side = about(48, 600)
    return { size // (side * side), side, side }, 2
  end,
  volume = function(size)
    local side = about(150, 500)
    return { size // (side * side), side, side }, 3
  end,
}

---@return bench.NumericsCase[]
local function seeded_cases()
  local cases, all = {}, { "signal", "picture", "coloured", "batch", "volume" }
  ---A case for each form, with the dtypes in turn from a seeded start.
  local function add(kind, forms, dtypes, choose)
    local first = math.random(#dtypes)
    for i, form in ipairs(forms) do
      local shape, axes = FORMS[form](about(1 << 24, 1 << 26))
      local x = operand(shape, dtypes[(first + i) % #dtypes + 1])
      local case = { x, kind = kind, axes = axes, has_lanes = form == "coloured", k = choose(axes, x) }
      case[2] = kind == "correlate" and operand({ table.unpack({ case.k, case.k, case.k }, 1, axes) }, x.dtype) or nil
      case.name = ("%s %s, %s %s %s"):format(kind, case.k, form, table.concat(shape, " × "), x.dtype)
      cases[#cases + 1] = case
    end
  end
  local function odd_up_to(most)
    return function(axes)
      return about(3, most[axes] + 1) | 1
    end
  end
  add("blur", all, { "u8", "f32", "f64", "f32" }, function(axes)
    return about(4, ({ 200, 40, 16 })[axes]) / 8
  end)
  add("correlate", all, { "f32", "f64", "f32" }, odd_up_to({ 5000, 45, 9 }))
  add("median", all, { "u8", "f32", "i16" }, odd_up_to({ 101, 11, 5 }))
  add("maximum", all, { "u8", "f32", "f32" }, odd_up_to({ 301, 31, 9 }))
  add("resize", { "picture", "coloured", "batch", "coloured" }, { "u8", "f32", "f16" }, function(_, x)
    return math.floor(math.sqrt(x.shape[#x.shape - 1] * x.shape[x.shape[3] == 3 and 1 or #x.shape]))
        * about(10, 200)
        // 100
      + 3
  end)
  return cases
end

local rows = {}
math.randomseed(SEED)
add_rows(rows, LIBRARY_CASES, time_case, { group = "libraries" })
rows[#rows + 1] = {
  group = "libraries",
  name = "matmul of 32², the host's time",
  unit = "µs",
  of_peer = 2,
  run = function()
    local x, y = cuda.rand({ 32, 32 }), cuda.rand({ 32, 32 })
    kinds.matmul.check({}, x:matmul(y), x, y)
    local ours = measure.cost(function(calls)
      for _ = 1, calls do
        x:matmul(y)
      end
    end)
    return { ours = ours, peers = { job = "call", call = "matmul" } }
  end,
}
for _, case in ipairs(filter_cases(8192)) do
  add_rows(rows, { case }, time_beside_copy, { group = "filters", of_c = case.of_copy, mean_of_peer = 2 })
end
add_rows(rows, seeded_cases(), time_case, { group = "stencils", of_peer = SEEDED_TARGET, mean_of_peer = 1 })
add_rows(rows, filter_cases(8192), weigh_case, { group = "scratch", unit = "MiB", of_peer = 1 })
add_rows(
  rows,
  filter_cases(2048),
  time_case,
  { group = "scipy", on_cpu = true, of_peer = 1 / 4, mean_of_peer = 1 / 1.5 }
)
return rows
