local cuda = require("cuda")
local support = require("spec.support")

local fails = support.fails

describe("the module", function()
  it("loads no driver, prints nothing and sets no global", function()
    local code = [[
      local before = {}
      for name in pairs(_G) do before[name] = true end
      assert(type(require("cuda")._VERSION) == "string")
      for name in pairs(_G) do assert(before[name], name) end
      assert(not io.open("/proc/self/maps"):read("a"):find("libcuda%."))]]
    support.prints("", support.shell("$LUA -e " .. support.quote(code)))
  end)

  it("falls back to the CPU device with one line that says why", function()
    local printed =
      support.run('""', "cuda.zeros(1) print(cuda.device().kind, #cuda.devices())", "CUDA_VISIBLE_DEVICES=")
    assert.matches("^lua%-cuda: using the CPU device, because [^\n]+\ncpu\t0\n$", printed)
  end)

  it("says what is missing when a GPU is asked for", function()
    local printed, status = support.run("gpu", "cuda.zeros(1)", "CUDA_VISIBLE_DEVICES=")
    assert.equal(1, status)
    assert.matches("LUA_CUDA_DEVICE: there is no gpu:0: .+ %[CUDA_ERROR_NO_DEVICE%]", printed)
    assert.matches("unknown device 'tpu'", (support.run("tpu", "cuda.zeros(1)")))
  end)

  it("raises at the user's line, from C and from Lua alike", function()
    for _, call in ipairs({
      "cuda.zeros(-1)",
      "cuda.arange(1, 2, 0)",
      "cuda.from({ 1, {} })",
      "cuda.load('x.npy')",
      "local _ = cuda.zero",
    }) do
      local chunk = load("local cuda = ...\n\n" .. call, "=script")
      assert.matches("^script:3: ", select(2, cuda.device("cpu"):with(pcall, chunk, cuda)))
    end
  end)

  it("suggests the nearest name", function()
    cuda.set_device("cpu")
    fails("did you mean 'zeros'", load("return (...).zeroes"), cuda)
    fails("did you mean 'shape'", load("return (...).shpae"), cuda.zeros(1))
    fails("did you mean 'total_memory'", load("return (...).totalmemory"), cuda.device())
    fails("did you mean 'pitched'", cuda.zeros, 1, { pitch = true })
    fails("did you mean 'memory'", cuda.from, { 1 }, { memroy = "pinned" })
    fails("did you mean 'float32'", cuda.zeros, 1, "flaot32")
    fails("with a colon", cuda.zeros(1).fill, 1)
  end)

  it("names the type of its objects", function()
    cuda.set_device("cpu")
    local array = cuda.texture_array(4)
    local objects =
      { device = cuda.device(), buffer = cuda.zeros(4):flip(1), vector = cuda.int2(1), stream = cuda.stream() }
    objects.event, objects.array, objects.texture = cuda.event(), array:flat(1, 2), cuda.texture(array)
    for name, object in pairs(objects) do
      assert.equal(name, cuda.type(object))
      assert.is_nil(tostring(object):find("cuda." .. name, 1, true))
    end
    assert.is_nil(cuda.type(io.stdout) or cuda.type({}) or cuda.type(nil) or cuda.type(array.shape))
  end)

  it("has eight CPU devices, one object for each", function()
    assert.equal(cuda.device("cpu"), cuda.device("cpu:0"))
    assert.equal(7, cuda.device("cpu:7").id)
    fails("[CUDA_ERROR_INVALID_DEVICE]", cuda.device, "cpu:8")
    assert.equal(cuda.device_count(), #cuda.devices())
    assert.equal(cuda._VERSION, cuda.versions().module)
  end)
end)
