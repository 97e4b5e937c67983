-- Keeps a 1 ms timer ticking while the device works, in luv's loop and then in cqueues'.
local cqueues = require("cqueues")
local cuda = require("cuda")
local uv = require("luv")

local count_up = cuda.kernel([=[
  __global__ void count_up(double *total, int steps) {
    double sum = 0;
    for (int i = 0; i < steps; i++) sum += sqrt((double)i * i);
    *total = sum;
  }]=])
local steps = cuda.device().kind == "gpu" and 2000000 or 50000000

local function start_work()
  local total = cuda.empty(1, "f64")
  count_up({ grid = 1, block = 1 }, total, steps)
  return total
end

local function report(loop, ticks, total)
  assert(total:ready() and total[1] == steps * (steps - 1) / 2)
  print(("%s ticked %d times while the result was made: correct"):format(loop, ticks))
end

do
  local total, ticks, timer = start_work(), 0, uv.new_timer()
  local done <close> = total:event()
  local poll = uv.new_poll(done.pollfd)
  timer:start(1, 1, function()
    ticks = ticks + 1
  end)
  poll:start("r", function()
    poll:close()
    timer:close()
  end)
  uv.run()
  report("luv", ticks, total)
end

do
  local total, ticks, is_done = start_work(), 0, false
  local loop = cqueues.new()
  loop:wrap(function()
    local done <close> = total:event()
    cqueues.poll(done)
    is_done = true
  end)
  loop:wrap(function()
    while not is_done do
      cqueues.sleep(0.001)
      ticks = ticks + 1
    end
  end)
  assert(loop:loop())
  report("cqueues", ticks, total)
end
