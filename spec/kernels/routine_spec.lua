local core = require("cuda.core")
local cuda = require("cuda")
local find_routine = require("spec.native.routine")
local support = require("spec.support")
local system = require("cuda.support.system")
local toolkit = require("cuda.kernels.compiler.toolkit")

local fails, holds = support.fails, support.holds

local cublas = support.has_gpu
  and toolkit.find()
  and system.find(system.folder_of(toolkit.find().library), "libcublas.so.*")[1]

support.each_device("a library's routine", function(kind)
  local it = (kind == "cpu" or cublas) and it or pending

  local function axpy(y, x, a)
    local workspace <close> = cuda.empty_like(x)
    core.run_routine(y.device, find_routine(kind, cublas), y, x:readonly(), a, workspace)
  end

  it("is ordered across streams, and its workspace may be freed at once", function()
    local x, y, writer, caller = cuda.zeros(3), cuda.ones(3), cuda.stream(), cuda.stream()
    support.delay(writer)
    x:fill(2, { stream = writer })
    caller:with(axpy, y, x, 10.0)
    x:fill(7)
    holds({ 21, 21, 21 }, y)
  end)

  it("is recorded in a graph with its own arguments", function()
    local x, y = cuda.from({ 1, 2 }), cuda.zeros(2)
    axpy(y, x, 0.0) -- a library makes its handle outside the capture
    local graph = cuda.graph(function()
      axpy(y, x, 1.0)
      cuda.stream():with(axpy, y, x, 10.0)
    end)
    holds({ 0, 0 }, y)
    graph:launch():launch({ stream = cuda.stream() })
    holds({ 22, 44 }, y)
  end)

  it("refuses memory of another place, and an unknown name", function()
    fails("axpy needs all its buffers in the memory of " .. kind, axpy, cuda.ones(1), cuda.ones(1):to("cpu:1"), 1.0)
    fails("has no routine gemm", core.run_routine, cuda.device(), "gemm")
  end)
end)

describe("a command's label", function()
  it("names a routine that failed on the CPU device, at the next wait", function()
    local device = cuda.device("cpu")
    core.run_routine(device, find_routine("cpu"))
    fails("axpy failed", device.synchronize, device)
    device:synchronize()
  end)

  it("names a kernel that faulted on the CPU device", function()
    local code = "cuda.kernel('__global__ void stumble() { __trap(); }')(1) cuda.synchronize()"
    assert.matches("stumble failed: it called __trap", (support.run("cpu", code)))
  end)
end)
