-- A row on the GPU, and one on the CPU device, for each entry of bench/helpers.lua, numerics_helpers.lua and scipy.lua.
local cuda = require("cuda")
local make_operand = require("bench.data")
local measure = require("bench.measure")

local GPU_SIDE, CPU_SIDE = 1 << 13, 1 << 11

-- What the checks may call.
local oracles = { cuda = cuda, math = math, select = select }

function oracles.add(a, b)
  return a + b
end

---@param line cuda.Buffer
---@param combine fun(total: number, value: number): number
---@param total number
---@return number
function oracles.fold(line, combine, total)
  for _, value in ipairs(line:totable()) do
    total = combine(total, value)
  end
  return total
end

---@param line cuda.Buffer
---@return number
function oracles.variance(line)
  local mean = oracles.fold(line, oracles.add, 0) / #line
  return oracles.fold(line, function(total, value)
    return total + (value - mean) ^ 2
  end, 0) / #line
end

---@param line cuda.Buffer
---@return number
function oracles.quartile(line)
  local values = line:totable()
  table.sort(values)
  local below, share = math.modf((#values - 1) / 4 + 1)
  return values[below] * (1 - share) + values[below + 1] * share
end

---@param positions cuda.Buffer
---@return boolean
function oracles.is_permutation(positions)
  return positions:sort():eq(cuda.arange(1, #positions, "i64")):all()
end

---@param found cuda.Buffer
---@param expected cuda.Buffer|number
---@return boolean
function oracles.is_near(found, expected)
  return (found - expected):abs():max() <= 1e-4 * found:abs():max()
end

---The names that a helper's Lua sees.
---@param x cuda.Buffer
---@param y cuda.Buffer
---@return table
local function names_for(x, y)
  local labels = y + 1
  local names = { x = x, y = y, SIDE = #x, before = x:clone(), labels = labels, at = labels[1], is_at = {} }
  for _, position in ipairs(names.at:totable()) do
    names.is_at[position] = true
  end
  function names.by_labels(method)
    local groups = cuda.group(labels:reshape(-1), { count = #x })
    return groups[method](groups, x:reshape(-1))
  end
  function names.members(label)
    return x[labels:eq(label)]
  end
  names.ramp = cuda.arange(1, #x, "f32")
  names.corner, names.triples = x:slice({ 1, #x // 8 }, { 1, #x // 8 }), x:reshape({ -1, 4 }):slice({}, { 1, 3 })
  function names.square()
    return names.corner / #names.corner + cuda.eye(#names.corner)
  end
  function names.turns(count)
    return cuda.complex(0, cuda.arange(0, #x - 1, "f64") * (2 * math.pi * count / #x)):exp()
  end
  return setmetatable(names, { __index = oracles })
end

---@param found cuda.Buffer
---@param expected fun(...: integer): number
local function check_elements(found, expected)
  local shape, numbers = found.shape, found.dtype == "bool" and found:view("u8") or found
  measure.check_spread(found.size, 1e-5, function(index)
    local place, rest = {}, index - 1
    for axis = #shape, 1, -1 do
      place[axis], rest = rest % shape[axis] + 1, rest // shape[axis]
    end
    return numbers:get(table.unpack(place)), expected(table.unpack(place))
  end)
end

---@param helper bench.Helper
---@param side integer
---@return bench.Result
local function time_helper(helper, side)
  local floats = { shape = { side, side }, dtype = "f32", data = "random" }
  local integers = { shape = { side, side }, dtype = "i64", data = "random", below = side }
  local x <close> = make_operand(floats)
  local y <close> = make_operand(integers)
  local names = names_for(x, y)
  local function compile(code)
    return assert(load("local i, j, k = ... return " .. code, "=row", "t", names))
  end
  if helper.setup then
    names.a, names.b, names.c = compile(helper.setup[1])()
  end
  local ours, found = measure.duration(compile(helper[1]))
  names.found = found
  if helper.holds then
    assert(compile(helper.holds)(), "the result is wrong")
  else
    check_elements(found, compile(helper[3]))
  end
  local job = { job = "evaluate", operands = { floats, integers }, on_cpu = cuda.device().kind == "cpu" }
  local codes = { code = helper[2], cupy = helper.cupy, torch = helper.torch, jax = helper.jax }
  codes.setup = helper.setup and helper.setup[2]
  for name, code in pairs(codes) do
    job[name] = code and code:gsub("SIDE", side)
  end
  return { ours = ours, peers = job }
end

local rows = {}

---@param group string
---@param helpers bench.Helper[]
local function add_groups(group, helpers)
  for _, on_cpu in ipairs({ false, true }) do
    for _, helper in ipairs(helpers) do
      local row = { group = on_cpu and "cpu " .. group or group, unit = "ms", on_cpu = on_cpu }
      row.name, row.of_peer = helper.name or helper[1], not on_cpu and helper.of_peer or nil
      function row.run()
        return time_helper(helper, on_cpu and CPU_SIDE or GPU_SIDE)
      end
      rows[#rows + 1] = row
    end
  end
end

add_groups("helpers", require("bench.helpers"))
add_groups("numerics", require("bench.numerics_helpers"))
add_groups("ndimage and sparse", require("bench.scipy"))
return rows
