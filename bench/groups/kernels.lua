-- Launching kernels, and the kernels that are generated.
local cuda = require("cuda")
local measure = require("bench.measure")

local SAXPY = [[
  __global__ void saxpy(float *y, const float *x, float a, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] += a * x[i];
  }]]
local GRAPH_KERNELS, COUNT, SIDE = 100, 1 << 28, 16384

local rows = {}

---@param row table
---@param run fun(): bench.Result
local function add(row, run)
  row.group, row.run = row.unit == "GB/s" and "compute" or "kernels", run
  rows[#rows + 1] = row
end

add({ name = "launch, 4 checked arguments", unit = "µs", of_c = 1 / 1.15 }, function()
  local saxpy, x, y, launches = cuda.kernel(SAXPY), cuda.ones(256), cuda.zeros(256), 0
  local scratch = cuda.zeros(256)
  local ours, c = measure.cost(function(calls)
    for _ = 1, calls do
      saxpy(256, y, x, 0.5, 256)
    end
    launches = launches + calls
  end, measure.driver("launch", scratch, x))
  measure.check_equal(y, cuda.full(1, launches / 2))
  return { ours = ours, c = c, peers = { job = "call", call = "launch" } }
end)

add({ name = "a kernel in a graph of 100", unit = "µs", of_c = 1 / 1.1 }, function()
  local saxpy, x, y = cuda.kernel(SAXPY), cuda.ones(256), cuda.zeros(256)
  local graph = cuda.graph(function()
    for _ = 1, GRAPH_KERNELS do
      saxpy(256, y, x, 0.5, 256)
    end
  end)
  local timing = { warmup = 5, repeats = 45 }
  local ours = cuda.time(function()
    graph:launch()
  end, timing)
  measure.check_equal(y, cuda.full(1, 50 * GRAPH_KERNELS / 2))
  return {
    ours = ours * 1e3 / GRAPH_KERNELS,
    c = cuda.time(measure.driver("graph", y, x), timing) * 1e3 / GRAPH_KERNELS,
  }
end)

add({ name = "a cached kernel, ready in a new process", unit = "ms", at_most = 5 }, function()
  local code = ([[
    local clock, y = require("cuda.core").clock, cuda.ones(1):synchronize()
    local start = clock()
    cuda.kernel(%q)(1, y, y, 2, 1)
    print(clock() - start)
    assert(y[1] == 3)]]):format(SAXPY)
  return { ours = measure.medians(5, function()
    return tonumber(measure.in_new_process(code))
  end) }
end)

add({ name = "x + y", unit = "µs", of_peer = 1.5 }, function()
  local x, y, sum = cuda.arange(1, 256), cuda.ones(256), nil
  local ours = measure.cost(function(calls)
    for _ = 1, calls do
      sum = x + y
    end
  end)
  measure.check_equal(sum, cuda.arange(2, 257))
  return { ours = ours, peers = { job = "call", call = "add" } }
end)

---@param values cuda.Buffer
---@return number
local function sum_in_lua(values)
  local sum = 0
  for _, value in ipairs(values:totable()) do
    sum = sum + value
  end
  return sum
end

---@param name string
---@param bytes integer
---@param f function
---@return bench.Result
local function at_rate(name, bytes, f)
  return { ours = measure.rate(bytes, f), c = measure.limit("memcpy"), peers = { job = name, bytes = bytes } }
end

add({ name = "2 * x + y fused, 2^28 f32", unit = "GB/s", of_c = 0.98 }, function()
  local x <close>, y = measure.random(COUNT, "f32"), cuda.rand(COUNT)
  local f, out = cuda.elementwise("x, y", "2 * x + y"), cuda.zeros(COUNT)
  local result = at_rate("fused", 12 * COUNT, function()
    f:into(out, x, y)
  end)
  measure.check_spread(COUNT, 1e-7, function(i)
    return out[i], 2 * x[i] + y[i]
  end)
  return result
end)

add({ name = "sum of 2^28 f32", unit = "GB/s", of_c = 0.98 }, function()
  local row, out = measure.random(1 << 20, "f32"), cuda.zeros(1)
  local x <close> = cuda.empty({ 256, 1 << 20 }):copy(row)
  local result = at_rate("sum", 4 * COUNT, function()
    x:sum({ out = out })
  end)
  assert(math.abs(out[1] / (256 * sum_in_lua(row)) - 1) < 1e-6, "the result is wrong")
  return result
end)

for axis = 1, 2 do
  add({ name = ("sum along axis %d of 16384² f32"):format(axis), unit = "GB/s", of_c = 0.94 }, function()
    local x <close>, out = measure.random({ SIDE, SIDE }, "f32"), cuda.zeros(SIDE)
    local result = at_rate("sum", 4 * COUNT, function()
      x:sum(axis, { out = out })
    end)
    measure.check_spread(SIDE, 1e-6, function(i)
      return out[i], sum_in_lua((axis == 1 and x:transpose() or x)[i])
    end)
    result.peers.axis = axis - 1
    return result
  end)
end

add({ name = "8192² RGB to normalised planar f16, all fused", unit = "GB/s" }, function()
  local picture <close> = measure.random({ 8192, 8192, 3 }, "u8")
  local mean, scale =
    cuda.from({ 124, 116, 104 }, { shape = { 3, 1, 1 } }),
    cuda.from({ 1 / 58, 1 / 57, 1 / 56 }, { shape = { 3, 1, 1 } })
  local normalise, planes = cuda.elementwise("x, mean, scale", "(x - mean) * scale", { dtype = "f16" }), nil
  local result = at_rate("normalise", 3 * picture.size, function()
    planes = normalise(picture:permute(3, 1, 2), mean, scale)
  end)
  measure.check_spread(8192, 1e-3, function(i)
    local channel = i % 3 + 1
    return planes:get(channel, i, -i),
      (picture:get(i, -i, channel) - mean:get(channel, 1, 1)) * scale:get(channel, 1, 1)
  end)
  return result
end)

return rows
