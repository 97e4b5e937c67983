-- What it costs to share a buffer, and to wait for one in an event loop.
local cuda = require("cuda")
local measure = require("bench.measure")

local SPIN =
  "__global__ void f(float *x, long long n) { for (long long t = clock64(); clock64() - t < n;) {} *x += 1; }"
local CYCLES_IN_A_MILLISECOND = 2000000 -- about

---@param milliseconds integer
---@return fun(): cuda.Buffer queues a kernel that takes about that long
local function slow_write(milliseconds)
  local spin, x = cuda.kernel(SPIN), cuda.zeros(1)
  return function()
    spin({ grid = 1, block = 1 }, x, milliseconds * CYCLES_IN_A_MILLISECOND)
    return x
  end
end

---Runs luv's loop until the buffer is ready.
---@param x cuda.Buffer
---@param timer? userdata is closed then
local function await(x, timer)
  local uv = require("luv")
  local done <close> = x:event()
  local poll = uv.new_poll(done.pollfd)
  poll:start("r", function()
    poll:close()
    if timer then
      timer:close()
    end
  end)
  uv.run()
  assert(x:ready(), "the loop woke too early")
end

---@return bench.Result
local function round_trip()
  local x, last = cuda.arange(1, 256), nil
  local ours = measure.cost(function(calls)
    for _ = 1, calls do
      cuda.from_dlpack(x:dlpack()):free()
    end
    last = cuda.from_dlpack(x:dlpack())
  end)
  measure.check_equal(last, x)
  return { ours = ours, peers = { job = "call", call = "dlpack" } }
end

---@return bench.Result
local function ask()
  local x = slow_write(500)()
  local ours = measure.medians(29, function()
    local start = measure.clock()
    for _ = 1, measure.CALLS do
      assert(not x:ready(), "the kernel is too short")
    end
    return (measure.clock() - start) * 1e3 / measure.CALLS
  end)
  x:synchronize()
  return { ours = ours }
end

---@return bench.Result
local function wake()
  local write = slow_write(1)
  local function timed(wait)
    return function()
      local start = measure.clock()
      wait(write())
      return measure.clock() - start
    end
  end
  local ours, blocking = measure.medians(51, timed(await), timed(write().synchronize))
  return { ours = ours, c = blocking }
end

---@return bench.Result
local function longest_gap()
  local x, timer = slow_write(500)(), require("luv").new_timer()
  local last, longest = measure.clock(), 0
  timer:start(1, 1, function()
    local now = measure.clock()
    last, longest = now, math.max(longest, now - last)
  end)
  await(x, timer)
  return { ours = math.max(longest, measure.clock() - last) }
end

return {
  { group = "embedding", name = "to DLPack and back", unit = "µs", run = round_trip },
  { group = "embedding", name = "b:ready() during a kernel", unit = "µs", run = ask },
  { group = "embedding", name = "a 1 ms kernel awaited in luv, beside a blocking wait", unit = "ms", run = wake },
  {
    group = "embedding",
    name = "longest gap of a 1 ms timer in a 500 ms kernel",
    unit = "ms",
    at_most = 10,
    run = longest_gap,
  },
}
