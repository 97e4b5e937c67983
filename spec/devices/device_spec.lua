local cuda = require("cuda")
local support = require("spec.support")

local fails = support.fails

support.each_device("a device", function(kind)
  it("describes itself", function()
    local device = cuda.device()
    local properties = device:properties()
    assert.same({ kind, 0, 32, 65536 }, { device.kind, device.id, device.warp_size, device.total_constant_memory })
    assert.equal(properties.max_shared_memory_per_block, device.shared_memory_per_block)
    assert.equal(1024, properties.max_threads_per_block)
    assert.matches("^" .. kind .. ":0 .* GiB$", tostring(device))
    assert.matches("^%d+%.%d$", device.compute_capability)
    assert.matches("warp_size = 32", tostring(properties))
    assert.equal(kind == "gpu", device.uuid ~= nil and #device.uuid == 40 and device.pci_bus_id >= 0)
    fails("read-only", load("(...).name = 'x'"), device)
  end)

  it("is current during `with`, and no longer after an error", function()
    local other, problem = cuda.device("cpu:3"), {}
    assert.same({ other, 5 }, { other:with(function(n)
      return cuda.zeros(1).device, n
    end, 5) })
    assert.equal(problem, select(2, pcall(other.with, other, error, problem)))
    assert.equal(kind, cuda.device().kind)
    assert.equal(0, cuda.device().id)
  end)

  it("counts the memory in use, and gives back what is cached", function()
    local device = cuda.device()
    collectgarbage()
    local before = device:memory_info().used
    local large, small = cuda.zeros(1 << 22), cuda.zeros(10)
    assert.equal(before + large.nbytes + 40, device:memory_info().used)
    large:free()
    small:free()
    local cached = device:memory_info().cached
    device:trim()
    local info = device:memory_info()
    assert.equal(before, info.used)
    assert.is_true(info.cached < cached and info.free <= info.total)
  end)

  it("refuses more than it has, and stays usable", function()
    local message = fails("out of memory", cuda.empty, cuda.device().total_memory + 1, "u8")
    assert.matches("%[CUDA_ERROR_OUT_OF_MEMORY%]$", message)
    fails("too large", cuda.empty, { 2 ^ 32, 2 ^ 32 }, "u8")
    support.holds({ 1 }, cuda.ones(1))
  end)

  it("frees its own objects on reset, and no others", function()
    local buffer, array, stream, event = cuda.ones(9), cuda.texture_array(4), cuda.stream(), cuda.event()
    local objects =
      { buffer, buffer:flip(1), array, cuda.texture(array), stream, event, cuda.ones(1, { memory = "pinned" }) }
    local elsewhere, default = cuda.ones(1, { device = "cpu:2" }), cuda.current_stream()
    cuda.device():reset()
    for _, object in ipairs(objects) do
      assert.is_true(object.freed)
    end
    fails("freed", buffer.fill, buffer, 1)
    assert.equal(0, cuda.device():memory_info().used)
    assert.is_false(default.freed)
    support.holds({ 1 }, elsewhere:to(kind))
  end)
end)
