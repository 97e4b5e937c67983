-- The host's time for one call, on 256 floats.
local cuda = require("cuda")
local measure = require("bench.measure")

local rows = {}

---@param row table its name, targets, and the names of the peers' and the driver's versions
---@param loop fun(calls: integer, x: cuda.Buffer, y: cuda.Buffer): any
---@param check fun(x: cuda.Buffer, y: cuda.Buffer, last: any): boolean
local function add(row, loop, check)
  row.group, row.unit = "calls", "µs"
  function row.run()
    local x, y, last = cuda.arange(1, 256), cuda.zeros(256), nil
    local result = { peers = { job = "call", call = row.peer } }
    local scratch = cuda.zeros(256) -- so that the check sees only our results
    result.ours, result.c = measure.cost(function(calls)
      last = loop(calls, x, y)
    end, row.driver and measure.driver(row.driver, scratch, x))
    assert(check(x, y, last), "the result is wrong")
    return result
  end
  rows[#rows + 1] = row
end

add({ name = "fill", of_peer = 3, peer = "fill", driver = "memset" }, function(calls, _, y)
  for _ = 1, calls do
    y:fill(1.5)
  end
end, function(_, y)
  return y:bytes() == string.pack("f", 1.5):rep(256)
end)

add({ name = "copy", of_peer = 1.7, peer = "copy", driver = "memcpy" }, function(calls, x, y)
  for _ = 1, calls do
    y:copy(x)
  end
end, function(x, y)
  return y:bytes() == x:bytes()
end)

add({ name = "allocate and free", of_peer = 3, peer = "allocate", driver = "allocate" }, function(calls)
  for _ = 2, calls do
    cuda.empty(256):free()
  end
  return cuda.empty(256)
end, function(_, _, last)
  return last.nbytes == 1024
end)

add({ name = "b:slice{first, last}", of_peer = 5, peer = "slice" }, function(calls, x)
  local part
  for _ = 1, calls do
    part = x:slice({ 11, 20 })
  end
  return part
end, function(_, _, part)
  return #part == 10 and part[1] == 11
end)

add({ name = "read one element", of_peer = 1.4, peer = "read", driver = "read" }, function(calls, x)
  local value
  for _ = 1, calls do
    value = x[6]
  end
  return value
end, function(_, _, value)
  return value == 6
end)

---Adds a row whose C column is the time of x + y.
---@param name string
---@param f fun(x: cuda.Buffer): cuda.Buffer
local function add_beside_sum(name, f)
  local function run()
    local x, y, last = cuda.arange(1, 256), cuda.ones(256), nil
    local function loop(call)
      return function(calls)
        for _ = 1, calls do
          last = call(x)
        end
      end
    end
    local sum, ours = measure.cost(
      loop(function()
        return x + y
      end),
      loop(f)
    )
    measure.check_equal(last, x)
    return { ours = ours, c = sum }
  end
  rows[#rows + 1] = { group = "calls", name = name .. ", beside x + y", unit = "µs", of_c = 1, run = run }
end

add_beside_sum("clone", function(x)
  return x:clone()
end)

add_beside_sum("astype", function(x)
  return x:astype("f16")
end)

rows[#rows + 1] = {
  group = "start",
  name = "process start to first result",
  unit = "s",
  of_peer = 2,
  run = function()
    local seconds = measure.medians(5, function()
      local start = measure.clock()
      assert(measure.in_new_process("print(cuda.ones(256):astype('i32')[1])") == "1\n")
      return (measure.clock() - start) / 1e3
    end)
    return { ours = seconds, peers = { job = "start" } }
  end,
}

local STREAMS = [[
  print((cuda.time(function()
    local streams, buffers = {}, {}
    for i = 1, 5000 do
      streams[i] = cuda.stream()
      buffers[i] = streams[i]:with(cuda.ones, 1 << 18)
    end
    assert(buffers[#buffers][-1] == 1, "the result is wrong")
    for i, stream in ipairs(streams) do
      buffers[i]:free()
      stream:free()
    end
  end, { repeats = 5 })))]]

-- In a process of its own, because the driver stays slower once it has had thousands of streams.
rows[#rows + 1] = {
  group = "streams",
  name = "make and free 5000 streams, each with a buffer",
  unit = "ms",
  at_most = 2000,
  run = function()
    return { ours = assert(tonumber(measure.in_new_process(STREAMS))) }
  end,
}

return rows
