local core = require("cuda.core")
local cuda = require("cuda")
local routine = require("spec.native.routine")
local support = require("spec.support")

local fails, holds = support.fails, support.holds

describe("a routine", function()
  local device = cuda.device("cpu")

  local function add(y, x, workspace_bytes)
    core.run_routine(device, routine.add, y, x:readonly(), workspace_bytes or x.nbytes)
  end

  before_each(function()
    cuda.set_device(device)
    collectgarbage()
    device:trim()
  end)

  it("is ordered across streams", function()
    local x, y, writer, caller = cuda.zeros(3), cuda.ones(3), cuda.stream(), cuda.stream()
    x:fill(2, { stream = writer })
    caller:with(add, y, x)
    x:fill(7)
    holds({ 3, 3, 3 }, y)
  end)

  it("has a workspace that counts against the memory limit, for the call alone", function()
    local x, y = cuda.ones(3), cuda.ones(3)
    local used = device:memory_info().used
    device:set_memory_limit(used + 1000)
    finally(function()
      device:set_memory_limit(nil)
    end)
    add(y, x, 1000)
    assert.equal(used, device:memory_info().used)
    fails("memory limit", add, y:slice({ 1, 2 }), x:slice({ 1, 2 }), 1001)
    holds({ 2, 2, 2 }, y)
  end)

  it("shares a setup among calls of one shape, and keeps only the latest until trim", function()
    local x, y = cuda.ones(100), cuda.zeros(100)
    local before = select(2, routine.count_setups())
    for length = 1, 99 do
      add(y:slice({ 1, length }), x:slice({ 1, length }))
      add(y, x)
    end
    assert.same({ 198, 99 }, { y[1], y[100] })
    device:synchronize()
    assert.same({ 32, before + 100 }, { routine.count_setups() })
    device:trim()
    assert.equal(0, (routine.count_setups()))
  end)

  it("is recorded in a graph, which keeps its setup and its workspace", function()
    local x, y = cuda.from({ 1, 2 }), cuda.zeros(2)
    local graph = cuda.graph(function()
      add(y, x)
      cuda.stream():with(add, y, x)
    end)
    device:trim()
    holds({ 0, 0 }, y)
    graph:launch():launch({ stream = cuda.stream() })
    holds({ 4, 8 }, y)
    assert.equal(1, (routine.count_setups()))
    graph:free()
    device:synchronize()
    assert.equal(0, (routine.count_setups()))
  end)

  it("refuses memory of another place, and an unknown name", function()
    fails("add needs all its buffers in the memory of cpu:0", add, cuda.ones(1), cuda.ones(1):to("cpu:1"))
    fails("has no routine gemm", core.run_routine, device, "gemm")
  end)

  it("is named at the next wait if it fails", function()
    add(cuda.ones(1), cuda.ones(1), 0)
    fails("add failed", device.synchronize, device)
    device:synchronize()
  end)
end)

describe("a command's label", function()
  it("names a kernel that faulted on the CPU device", function()
    local code = "cuda.kernel('__global__ void stumble() { __trap(); }')(1) cuda.synchronize()"
    assert.matches("stumble failed: it called __trap", (support.run("cpu", code)))
  end)
end)
