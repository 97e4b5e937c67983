-- What a call of cuda.fuse costs, and the examples' formulas beside hand-written kernels, which are the C column.
local cuda = require("cuda")
local formulas = require("bench.formulas")
local measure = require("bench.measure")

local rows = {}

---@param row table
---@param run fun(): bench.Result
local function add(row, run)
  row.group, row.run = "fusion", run
  rows[#rows + 1] = row
end

-- cupy.fuse only replays a trace, so it is shown, and the target is held against these.
local COMPILERS = { "torch", "jax" }

add({ name = "fused GELU on 256 floats, the host's time", unit = "µs", of_peer = 2, against = COMPILERS }, function()
  local gelu, x, last = cuda.fuse(formulas.gelu.body), cuda.linspace(-3, 3, 256), nil
  local ours = measure.cost(function(calls)
    for _ = 1, calls do
      last = gelu(x)
    end
  end)
  measure.check_equal(last, formulas.gelu.body(x))
  return { ours = ours, peers = { job = "fused_call", code = formulas.gelu.code } }
end)

local FIRST_CALL = [[
  local clock, gelu, x = require("cuda.core").clock, require("bench.formulas").gelu.body, cuda.ones(256)
  cuda.synchronize()
  local start = clock()
  local first = cuda.fuse(gelu)(x)[1]
  print(clock() - start)
  assert(math.abs(first - 0.8412) < 1e-4)
]]

add({ name = "its first call, with empty caches", unit = "ms", of_peer = 2 }, function()
  local folder = measure.quote(os.getenv("BUILD") .. "/bench/empty-cache")
  local ours = measure.medians(3, function()
    assert(os.execute("rm -rf " .. folder))
    return tonumber(measure.in_new_process(FIRST_CALL, "CUDA_CACHE_DISABLE=1 LUA_CUDA_CACHE_DIR=" .. folder))
  end)
  return { ours = ours, peers = { job = "first_fused_call", code = formulas.gelu.code } }
end)

---Runs an example for the function that it gives.
---@param name string
---@return function
local function from_example(name)
  return assert(loadfile("examples/" .. name, "t", setmetatable({ print = type }, { __index = _G })))()
end

---@param ours function
---@param by_hand function
---@return bench.Result
local function compare(ours, by_hand)
  return { ours = (measure.duration(ours)), c = (measure.duration(by_hand)) }
end

local HEAT = [[
  __device__ float &at(cudaPitchedPtr volume, int x, int y, int z) {
    return ((float *)((char *)volume.ptr + (z * volume.ysize + y) * volume.pitch))[x];
  }

  __global__ void step(cudaPitchedPtr next, cudaPitchedPtr now, cudaExtent size, float rate) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    int z = blockIdx.z * blockDim.z + threadIdx.z;
    if (x < 1 || y < 1 || z < 1 || x + 1 >= size.width || y + 1 >= size.height || z + 1 >= size.depth) return;
    float around = at(now, x - 1, y, z) + at(now, x + 1, y, z) + at(now, x, y - 1, z) + at(now, x, y + 1, z) +
                   at(now, x, y, z - 1) + at(now, x, y, z + 1);
    at(next, x, y, z) = at(now, x, y, z) + rate * (around - 6 * at(now, x, y, z));
  }]]

-- The example's own size is so small that it is timed as the example runs it, in a graph.
for _, size in ipairs({ { 33, 100 }, { 400, 1 } }) do
  local side, steps = table.unpack(size)
  local name = ("examples/heat.lua, %d step%s on %d³"):format(steps, steps > 1 and "s" or "", side)
  add({ name = name, unit = "ms", of_c = 1 / 1.1 }, function()
    local fused, kernel, shape = from_example("heat.lua"), cuda.kernel(HEAT), { side, side, side }
    local now = cuda.rand(shape, { seed = 1 }):clone({ pitched = true })
    local ours, theirs = cuda.zeros_like(now, { pitched = true }), cuda.zeros_like(now, { pitched = true })
    local function replay(step, ...)
      local arguments = { ... }
      local graph = cuda.graph(function()
        for _ = 1, steps do
          step(table.unpack(arguments))
        end
      end)
      return function()
        graph:launch()
      end
    end
    local result =
      compare(replay(fused, ours, now, 0.1), replay(kernel, { over = now }, theirs, now:readonly(), now, 0.1))
    assert(cuda.allclose(ours, theirs, { atol = 1e-6 }), "the result is wrong")
    return result
  end)
end

local BLACK_SCHOLES = [[
  __device__ float normal(float x) { return 0.5f + 0.5f * erff(x * 0.70710678f); }

  __global__ void price(float *call, float *put, const float *spot, const float *strike, const float *years,
                        float rate, float volatility, int count) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= count) return;
    float spread = volatility * sqrtf(years[i]), discounted = strike[i] * expf(-rate * years[i]);
    float d = logf(spot[i] / discounted) / spread + 0.5f * spread;
    float value = spot[i] * normal(d) - discounted * normal(d - spread);
    put[i] = value - spot[i] + discounted;
    call[i] = value;
  }]]

add({ name = "examples/black_scholes.lua, 2^26 options", unit = "ms", of_c = 1 / 1.1 }, function()
  local fused, kernel, count = from_example("black_scholes.lua"), cuda.kernel(BLACK_SCHOLES), 1 << 26
  local spot, strike = cuda.rand(count, { seed = 1 }) * 50 + 75, cuda.rand(count, { seed = 2 }) * 50 + 75
  local years = cuda.rand(count, { seed = 3 }) * 2 + 0.25
  local function by_hand()
    local call, put = cuda.empty(count), cuda.empty(count)
    kernel(count, call, put, spot, strike, years, 0.05, 0.2, count)
    return call, put
  end
  local function pricing(price)
    return function()
      return select(2, price(spot, strike, years, 0.05, 0.2))
    end
  end
  assert(cuda.allclose(pricing(fused)(), pricing(by_hand)(), { atol = 1e-3 }), "the result is wrong")
  return compare(pricing(fused), pricing(by_hand))
end)

return rows
