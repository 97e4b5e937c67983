-- Scans, masks, positions, order and counting: fixed cases on the GPU and on the CPU device, and a seeded sweep.
local bench_cases = require("bench.cases")
local cuda = require("cuda")
local kinds = require("bench.algorithms")
local make_operand = require("bench.data")
local measure = require("bench.measure")

local about, add_rows, operand = bench_cases.about, bench_cases.add_rows, bench_cases.operand

local SEED, SEEDED_TARGET = tonumber(os.getenv("SEED")) or 6, 0.7

---@class bench.AlgorithmCase
---@field kind string
---@field name string
---@field [integer] bench.Operand
---@field axis? integer
---@field k? number
---@field target? number
---@field fastest? string the peer, on an H100
---@field cub? string the same work in bench/cub.cu

---@param name string
---@param x cuda.Buffer
---@return number milliseconds
local function time_cub(name, x)
  local run, stream = require("bench.cub"), cuda.current_stream().handle
  local out <close>, places = cuda.empty_like(x), cuda.zeros({ 2, #x }, "u32")
  local function call(scratch, bytes)
    return run(name, stream, #x, out.ptr, x.ptr, scratch, bytes, places[1].ptr, places[2].ptr)
  end
  local scratch <close> = cuda.empty(call(0, 0), "u8")
  return (measure.duration(function()
    call(scratch.ptr, #scratch)
  end))
end

---@param case bench.AlgorithmCase
---@param name string the method of bench/peers.py
---@return table
local function job_of(case, name)
  local job = { job = name, operands = { case[1], case[2] }, on_cpu = cuda.device().kind == "cpu" }
  for peer, code in pairs(kinds[case.kind].peers) do
    job[peer] = code and code:gsub("%u+%f[%A]", { AXIS = case.axis - 1, K = case.k })
  end
  job.compiles = case.kind == "var"
  return job
end

---@param case bench.AlgorithmCase
---@return bench.Result
local function time_case(case)
  local kind, on_cpu = kinds[case.kind], cuda.device().kind == "cpu"
  local x <close> = make_operand(case[1])
  local y <close> = case[2] and make_operand(case[2])
  local ours, found = measure.duration(function()
    return kind.run(case, x, y)
  end)
  kind.check(case, found, x, y)
  return { ours = ours, c = case.cub and not on_cpu and time_cub(case.cub, x) or nil, peers = job_of(case, "evaluate") }
end

---Only the peer that is fastest at the case takes part.
---@param case bench.AlgorithmCase
---@return bench.Result
local function weigh_case(case)
  local x <close> = make_operand(case[1])
  local y <close> = case[2] and make_operand(case[2])
  local job = job_of(case, "peak")
  job.only = case.fastest
  return {
    ours = measure.peak(function()
      return kinds[case.kind].run(case, x, y)
    end),
    peers = job,
  }
end

---@param bits integer N is 2^bits
---@return bench.AlgorithmCase[]
local function fixed_cases(bits)
  local n, side, rows = 1 << bits, 1 << bits // 2, 1 << bits - 6
  local function keys(below)
    return operand(n, "i32", { below = below, scattered = true })
  end
  -- stylua: ignore
  local cases = {
    { operand(n), kind = "cumsum",
      name = "cumsum", target = 0.9, fastest = "torch", cub = "scan" },
    { operand({ side, side }), kind = "cumsum",
      name = "cumsum of the rows of a square", axis = 2, target = 1.8, fastest = "torch" },
    { operand({ side, side }), kind = "cumsum",
      name = "cumsum of its columns", target = 1.7, fastest = "jax" },
    { operand(n), kind = "filter",
      name = "x[x:gt(0.5)]", k = 0.5, target = 1.7, fastest = "torch" },
    { operand(n), operand(n, "i64", { below = n }), kind = "take",
      name = "take N random positions", target = 0.97, fastest = "cupy" },
    { operand({ rows, 64 }), operand(rows, "i64", { below = rows }), kind = "take",
      name = "take random rows of 64", target = 0.9, fastest = "jax" },
    { operand(n), kind = "sort",
      name = "sort", target = 0.9, fastest = "cupy", cub = "sort" },
    { operand(n), kind = "argsort",
      name = "argsort", target = 1.1, fastest = "torch", cub = "sort pairs" },
    { operand({ n // 256, 256 }), kind = "sort",
      name = "sort rows of 256", axis = 2, target = 3, fastest = "jax" },
    { operand(n), kind = "topk",
      name = "top 100", k = 100, target = 3, fastest = "torch" },
    { operand(n), kind = "median",
      name = "median", target = 4, fastest = "cupy" },
    { operand(n), kind = "var",
      name = "var", target = 0.85, fastest = "torch" },
    { operand(n), kind = "histogram",
      name = "histogram, 256 bins", k = 256, target = 2, fastest = "torch" },
    { operand(4 * n, "u8"), kind = "bincount",
      name = "bincount of 4N u8", k = 256, target = 6, fastest = "torch" },
    { keys(100000), kind = "unique",
      name = "unique, 10^5 distinct i32", k = 100000, target = 1.5, fastest = "torch" },
    { keys(1000), operand(n), kind = "group_mean",
      name = "mean by 1000 scattered keys", k = 1000, target = 6, fastest = "torch" },
    { operand(rows, "f32", { data = "sorted" }), operand(n), kind = "searchsorted",
      name = "N searches among N / 64", target = 1.2, fastest = "torch" },
  }
  for _, case in ipairs(cases) do
    case.axis = case.axis or 1
  end
  return cases
end

local DATA = { "random", "sorted", "constant", "skewed" }

-- Each gives a shape of about `size` elements, and an axis.
local FORMS = {
  flat = function(size)
    return { size }, 1
  end,
  short = function(size)
    local length = about(4, 1000)
    return { size // length, length }, 2
  end,
  long = function(size)
    local length = about(1000, 1e6)
    return { size // length, length }, 2
  end,
  columns = function(size)
    local width = about(3, 1e5)
    return { size // width, width }, 1
  end,
}

---@return bench.AlgorithmCase[]
local function seeded_cases()
  local cases = {}
  ---A case for each dtype, with each form and each kind of data in turn, from seeded starts.
  local function add(kind, dtypes, forms, finish)
    local first_form, first_data, count = math.random(#forms), math.random(#DATA), 0
    for dtype in dtypes:gmatch("%S+") do
      local shape, axis = FORMS[forms[(first_form + count) % #forms + 1]](about(1 << 24, 1 << 26))
      local case =
        { operand(shape, dtype, { data = DATA[(first_data + count) % #DATA + 1] }), kind = kind, axis = axis }
      local detail, x = finish and finish(case, case[1]) or "", case[1]
      local along = #x.shape > 1 and (" along %d"):format(axis) or ""
      case.name = ("%s%s, %s %s %s%s"):format(kind, along, table.concat(x.shape, " × "), x.data, x.dtype, detail)
      cases[#cases + 1], count = case, count + 1
    end
  end
  local function with_keys(most)
    return function(case, x)
      case.k = about(4, most)
      x.below, x.scattered = case.k, case.kind ~= "bincount"
      case[2] = case.kind == "group_mean" and operand(x.shape) or nil
      return (", %d keys"):format(case.k)
    end
  end
  local flat, any = { "flat" }, { "flat", "short", "long", "columns" }
  add("cumsum", "f32 f64 i32 u8", any)
  add("filter", "f16 f32 f64 f32", flat, function(case)
    case.k = math.random(15) / 16
    return (", above %s"):format(case.k)
  end)
  add("take", "u8 f16 f32 f64", any, function(case, x)
    case[2] = operand(x.shape[case.axis], "i64", { below = x.shape[case.axis], data = x.data })
  end)
  add("sort", "u8 f16 f32 f64 i64", any)
  add("argsort", "u8 i16 f32 i64 f64", any)
  add("topk", "f16 f32 i32 f64", any, function(case, x)
    case.k = about(1, math.min(x.shape[case.axis], 2000))
    return (", k %d"):format(case.k)
  end)
  add("median", "f32 f64 i32 f32", any)
  add("var", "f16 f32 f64 f32", any)
  add("histogram", "f32 f64 f32 f64", flat, function(case)
    case.k = about(4, 50000)
    return (", %d bins"):format(case.k)
  end)
  add("bincount", "i32 i64 i32 i64", flat, with_keys(1e6))
  add("unique", "i32 i64 i32 i64", flat, with_keys(1e8))
  add("group_mean", "i32 i64 i32 i64", flat, with_keys(1e7))
  add("searchsorted", "f32 i32 f64 i64", flat, function(case, x)
    case[2], case[1] = x, operand(about(16, 1 << 24), x.dtype, { data = "sorted" })
    return (", for %d %s"):format(x.shape[1], x.data)
  end)
  return cases
end

local rows = {}
math.randomseed(SEED)
add_rows(rows, fixed_cases(26), time_case, { group = "algorithms", mean_of_peer = 2 })
add_rows(rows, seeded_cases(), time_case, { group = "variations", of_peer = SEEDED_TARGET, mean_of_peer = 1 })
add_rows(rows, fixed_cases(26), weigh_case, { group = "peaks", unit = "MiB", of_peer = 1 })
add_rows(rows, fixed_cases(22), time_case, { group = "loops", on_cpu = true, of_peer = 1 / 4, mean_of_peer = 1 / 1.5 })
return rows
