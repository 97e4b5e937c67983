local cuda = require("cuda")
local support = require("spec.support")

local prints = support.prints

describe("NVRTC", function()
  local function image_on(card, options)
    local code = 'cuda.compile("__global__ void f() {}", { options = { %s } }) io.write(driver.last_image())'
    return support.run_on_stand_in(card, code:format(options or ""))
  end

  support.with_stand_in("gives a card its cubin, or the PTX of the greatest architecture below it", function()
    prints("cubin 75", image_on("T4"))
    prints("cubin 87", image_on("Orin"))
    assert.matches("^ptx 1?[09]%d$", (image_on("unlisted")))
    assert.matches("^ptx %d+$", (image_on("future")))
    assert.matches("too new for a GPU of architecture sm_35", (image_on("too old")))
  end)

  support.with_stand_in("takes the user's architecture as nvcc does", function()
    prints("ptx 80", image_on("H100", '"-arch=sm_80"'))
    prints("ptx 80", image_on("H100", '"--gpu-architecture", "compute_80"'))
    prints("cubin 90", image_on("H100", '"-arch=sm_90a"'))
    prints("cubin 80", image_on("RTX 4090", '"-arch sm_80"'))
    prints("ptx 80", image_on("Orin", '"-arch=sm_80"'))
    assert.matches("NO_BINARY_FOR_GPU", (image_on("T4", '"-arch=sm_80"')))
    assert.matches('"hopper" is not an architecture', (image_on("H100", '"-arch=hopper"')))
  end)

  support.on_gpu("runs code for an older architecture", function()
    local x = cuda.zeros(1, "i32")
    cuda.kernel("__global__ void f(int *x) { *x = __CUDA_ARCH__; }", { options = { "-arch=sm_75" } })(1, x)
    assert.equal(750, x[1])
  end)

  support.with_stand_in("declares textures and CUDA's own names for the expressions that use them", function()
    local code = [[
      local handle = cuda.zeros(1, "u64")
      for _, expression in ipairs({ "tex1Dfetch<int>(h, 0)", "surf1Dread<int>(h, 0)", "h + cudaSuccess", "h + 1" }) do
        io.write(#cuda.elementwise("h", expression)(handle))
      end
      io.write(#cuda.elementwise("h", "FETCH(h, 0)", { preamble = "#define FETCH tex1Dfetch<int>" })(handle))]]
    prints("11111", support.run_on_stand_in("H100", code))
  end)

  support.with_stand_in("is not loaded for a kernel that the cache has", function()
    local cache <close> = support.folder()
    local code = [[
      local h = cuda.zeros(1)
      cuda.elementwise("h", "h + 1")(h)
      io.write(io.open("/proc/self/maps"):read("a"):find("libnvrtc") and "loaded" or "not loaded")]]
    prints("loaded", support.run_on_stand_in("H100", code, "LUA_CUDA_CACHE_DIR=" .. cache.path))
    prints("not loaded", support.run_on_stand_in("H100", code, "LUA_CUDA_CACHE_DIR=" .. cache.path))
  end)

  support.with_stand_in("tells the cache what it read", function()
    local folder <close> = support.folder()
    local code = ([[
      local compiled = require("spec.support.compiled")
      local source = '#include <cuda_fp16.h>\n# /* c */ include /* d */ "v.h"\n__global__ void f(TYPE) {}'
      local kernel = cuda.kernel(source, { include_dirs = { %q } })
      io.write(kernel.signature, compiled[1] and " compiled" or " cached")]]):format(folder.path)
    for _, ctype in ipairs({ "int", "float" }) do
      support.write(folder / "v.h", "#define TYPE " .. ctype)
      prints(ctype .. " compiled", support.run_on_stand_in("H100", code))
      prints(ctype .. " cached", support.run_on_stand_in("H100", code))
    end
  end)

  it("is found with its headers, wherever its packages keep them", function()
    local folder <close> = support.folder()
    local pip = "venv/lib/python3.12/site-packages/nvidia/"
    for _, path in ipairs({
      "conda/lib/libnvrtc.so.12",
      pip .. "cuda_nvrtc/lib/libnvrtc.so.12",
      pip .. "cuda_runtime/include/cuda_fp16.h",
      pip .. "cuda_cccl/include/cub.cuh",
      pip .. "curand/include/curand_kernel.h",
    }) do
      support.shell("install -D /dev/null " .. folder / path)
    end
    local printed = support.run(
      "cpu",
      "local found = require('cuda.kernels.compiler.toolkit').find() print(found.library, table.unpack(found.folders))",
      ("CUDA_HOME= CUDA_PATH= CONDA_PREFIX=%s VIRTUAL_ENV=%s"):format(folder / "conda", folder / "venv")
    )
    local expected = "cuda_nvrtc/lib/libnvrtc.so.12\tcuda_runtime/include\tcuda_cccl/include\tcurand/include\n"
    assert.equal(expected, (printed:gsub("%S*/nvidia/", "")))
  end)
end)

describe("the build", function()
  local function toolkit_in(folder, version)
    support.shell(("install -D /dev/null %s/bin/nvcc; mkdir -p %s/include"):format(folder, folder))
    support.write(folder .. "/include/cuda.h", ("#define CUDA_VERSION %d\n"):format(version))
    return folder
  end

  local function plan(settings)
    return (support.shell("env -u MAKEFLAGS -u TOOLKIT make -n all BUILD=build/absent CUDA_ARCHS=90 " .. settings))
  end

  it("passes over an old toolkit, and says so", function()
    local folder <close> = support.folder()
    local old, new = toolkit_in(folder / "old", 11080), toolkit_in(folder / "new", 12040)
    local planned = plan(("CUDA_HOME=%s CUDA_PATH=%s"):format(old, new))
    assert.matches(new .. "/bin/nvcc", planned, 1, true)
    assert.not_matches(old .. "/bin/nvcc", planned, 1, true)
    assert.matches(old .. " is older than 12.0, and was passed over", planned, 1, true)
  end)

  it("leaves the system's headers in their order when the toolkit's are among them", function()
    assert.not_matches("-isystem /usr/include ", plan("TOOLKIT=/usr CUDA_INCLUDE=/usr/include"), 1, true)
  end)
end)
