-- The GPU back end's use of the driver. Each script runs in a process of its own.
local support = require("spec.support")

local prints, run_on_stand_in = support.prints, support.run_on_stand_in

-- The stand-in is late by itself.
local START = [[
  local neighbour = require("spec.native.neighbour")
  local spin = cuda.kernel("__global__ void f() { for (long long t = clock64(); clock64() - t < 300000000;) {} }")
  local function delay() spin({ grid = 1, block = 1 }) end
]]

local function on_each_driver(title, code, expected)
  support.with_stand_in(title, function()
    prints(expected, run_on_stand_in("H100", START .. code))
  end)
  support.on_gpu(title, function()
    prints(expected, support.run("gpu", START .. code))
  end)
end

describe("beside a host program, the GPU back end", function()
  on_each_driver(
    "neither breaks another thread's capture nor reuses memory in flight",
    [[
    local function pinned() return cuda.empty(4, "u8", { memory = "pinned" }) end
    local target, spare, source = cuda.empty(4, "u8"), pinned(), pinned():copy("good")
    spare:free()
    delay()
    target:copy(source)
    source:free()
    local result = neighbour.during_capture(function()
      pinned():copy("EVIL")
      cuda.ones({ 999, 999 }):transpose():clone():to("pinned"):synchronize():free()
      cuda.device():trim()
    end)
    io.write(target:bytes(), " ", result, " ", neighbour.capture_mode())]],
    "good 0 0"
  )

  on_each_driver(
    "leaves the host's context current",
    [[
    local stream, theirs = cuda.stream(), neighbour.create_context()
    stream = nil
    collectgarbage()
    local after_collection = neighbour.current_context()
    local value = cuda.full({ 3, 3 }, 7, "i32"):transpose():clone():get(2, 2)
    print(value, after_collection == theirs, neighbour.current_context() == theirs)]],
    "7\ttrue\ttrue\n"
  )

  on_each_driver(
    "reads memory that its owner has locked before an upload returns",
    [[
    for _, bytes in ipairs({ 4, 1 << 18, 1 << 24 }) do
      local owner = cuda.empty(bytes, "u8", { memory = "pinned" }):fill(1):synchronize()
      local host = cuda.wrap(owner.ptr, bytes, "u8", { memory = "pageable", owner = owner })
      local target = cuda.empty(bytes, "u8")
      delay()
      target:copy(host)
      host:fill(2)
      io.write(target[1], target[bytes])
    end]],
    "111111"
  )

  on_each_driver(
    "gets back the memory of a freed stream's work #alone",
    [[
    local device = cuda.device()
    local bytes = device:memory_info().free * 6 // 10
    local function abandon()
      local stream <close> = cuda.stream()
      stream:with(function()
        local _ <close> = cuda.empty(bytes, "u8")
        delay()
      end)
    end
    abandon()
    cuda.empty(bytes, "u8"):free()
    device:trim()
    abandon()
    device:trim()
    print(device:memory_info().cached)]],
    "0\n"
  )
end)

describe("large blocks that were freed", function()
  support.with_stand_in("serve a loop on their own stream without the driver, even after a small temporary", function()
    local code = [[
      local function turn(value)
        local first <close>, second = cuda.full(70 << 20, value, "u8"), cuda.full(65 << 20, value, "u8")
        io.write(first[-1] + second[-1])
        second:free()
      end
      turn(1)
      cuda.empty(2 << 20, "u8"):free()
      driver.fail_named("MemAllocFromPoolAsync")
      turn(2)
      turn(3)
      local other = cuda.stream()
      io.write(" ", tostring((pcall(other.with, other, cuda.empty, 70 << 20, "u8"))))]]
    prints("246 false", run_on_stand_in("H100", code))
  end)

  on_each_driver(
    "make room for those of other sizes",
    [[
    for size = 128, 100, -4 do
      cuda.empty(size << 20, "u8"):fill(1):free()
    end
    print(cuda.device():memory_info().cached < 200 << 20)]],
    "true\n"
  )

  on_each_driver(
    "are left to the stream that still reads them",
    [[
    local source, target = cuda.full(64 << 20, 1, "u8"), cuda.empty(64 << 20, "u8")
    local other = cuda.stream()
    delay()
    target:copy(source)
    source:free()
    local later = other:with(cuda.full, 64 << 20, 2, "u8"):synchronize()
    io.write(target[-1], later[-1])]],
    "12"
  )
end)

describe("a driver that fails", function()
  support.with_stand_in("never makes memory in flight look finished", function()
    local code = [[
      local function pinned() return cuda.empty(4, "u8", { memory = "pinned" }) end
      local target, source = cuda.empty(4, "u8"), pinned():copy("good")
      target:copy(source)
      driver.fail_named("StreamQuery EventQuery StreamSynchronize EventSynchronize")
      source:free()
      local other = pinned()
      pcall(cuda.device().trim, cuda.device())
      driver.fail_named("")
      other:copy("EVIL")
      io.write(target:bytes())]]
    prints("good", run_on_stand_in("H100", code))
  end)

  for _, card in ipairs({ "H100", "vGPU" }) do
    support.with_stand_in("at any call gives an error or the right result, on the " .. card, function()
      local folder <close> = support.folder()
      local code = ("require('spec.abuse.driver_failures')(driver, %q)"):format(folder.path)
      local printed, status = run_on_stand_in(card, code)
      if card == "vGPU" then -- without pools, a block whose wait failed is kept, since its work may still run
        printed = printed:gsub("^%d%d? objects of the stand%-in driver were leaked\n", "")
      end
      prints("", printed, status)
    end)
  end
end)

describe("on another card, the prebuilt kernels", function()
  local LAYOUTS = [[
    local x = cuda.arange(1, 300 * 500, "i32"):reshape({ 300, 500 })
    local turned = x:transpose():astype("f64"):to("pinned")
    cuda.device():trim()
    io.write(math.tointeger(turned:get(7, 300)), " ", driver.last_image())]]

  support.with_stand_in("load and work", function()
    local built = support.read(package.searchpath("cuda.core", package.cpath):gsub("cuda/core%.so$", "cuda.settings"))
    if not (built:find("sm_75") and built:find("sm_80") and built:find("sm_90")) then
      return pending("CUDA_ARCHS has narrowed this build")
    end
    local images = { H100 = "cubin 90", T4 = "cubin 75", ["RTX 4090"] = "cubin 80", vGPU = "cubin 80", Orin = "ptx 80" }
    for card, image in pairs(images) do
      prints("149507 " .. image, run_on_stand_in(card, LAYOUTS))
    end
    assert.matches("^149507 ptx %d+$", (run_on_stand_in("future", LAYOUTS)))
  end)
end)

describe("on the stand-in", function()
  support.with_stand_in("random programs give what the model gives, with and without pools", function()
    for seed, card in ipairs({ "H100", "vGPU" }) do
      local code = ("require('spec.abuse.model')('gpu', %d, 3000)"):format(seed)
      prints("", run_on_stand_in(card, code))
    end
  end)

  support.with_stand_in("a texture over a 1-D buffer has the limit of its format", function()
    local code = "cuda.texture(cuda.empty(1 << 19, 'f32x2')) cuda.texture(cuda.empty(1 << 19, 'f32x4'))"
    assert.matches(
      "past the limit of 262144 on gpu:0, for a texture over 1-D f32x4",
      run_on_stand_in("H100", code),
      1,
      true
    )
  end)
end)
