local cuda = require("cuda")
local support = require("spec.support")

local fails, holds = support.fails, support.holds

support.each_device("a module", function(kind)
  it("shows the compiler's message at the user's line", function()
    local message =
      fails("oops", cuda.compile, "\xef\xbb\xbf\r\n__global__ void f() {\r\n  oops;\r\n}", { name = "my file.cu" })
    assert.matches("my file%.cu[:(]3", message)
    fails("zero byte", cuda.compile, "_\0_\0")
    fails("line 2 of the source holds the byte 255", cuda.compile, "\n// \xff\n__global__ void f() {}")
  end)

  it("takes defines, headers and folders as plain text", function()
    local folder <close> = support.folder()
    local odd = folder / "it's $(odd); really"
    support.shell("mkdir " .. support.quote(odd))
    support.write(odd .. "/near.h", "#define NEAR 100")
    support.write(
      odd .. "/k.cu",
      '#include <stdio.h>\n#include "near.h"\n#include "my/own.h"\n'
        .. "__global__ void f(float *x) { *x = NEAR + OWN + A + sizeof(B) + uint8_t(257); }"
    )
    local x, options =
      cuda.zeros(1), { headers = { ["my/own.h"] = "#define OWN 20" }, defines = { A = 0.5, B = '"a b;"' } }
    cuda.load_module(odd .. "/k.cu", options):kernel("f")(1, x)
    assert.equal(126.5, x[1])
    fails("relative path", cuda.compile, "", { headers = { ["../x.h"] = "" } })
  end)

  it("has globals and bound textures, in program order", function()
    local module = cuda.compile([[
      __constant__ float weights[2][2] = {{1, 2}, {3, 4}};
      __device__ int calls;
      __device__ cudaTextureObject_t picture;
      template <class T> __global__ void unused(T *) {}
      __global__ void f(float *out) { calls++; *out = weights[1][0] + tex1D<float>(picture, 0); }]])
    local out, slow, array = cuda.zeros(1), cuda.stream(), cuda.texture_array(1):fill(0)
    local texture, f = cuda.texture(array), module:kernel("f"):configure({ grid = 1, block = 1 })
    holds({ { 1, 2 }, { 3, 4 } }, module:variable("weights"))
    module:bind_texture("picture", texture)
    support.delay(slow)
    module:variable("weights"):fill(5, { stream = slow })
    array:fill(10, { stream = slow })
    f(out)
    assert.same({ 15, 1, texture }, { out[1], module:variable("calls")[1], module:texture("picture") })
    array:free()
    fails("has been freed", f, out)
    assert.is_nil(module:bind_texture("picture", cuda.null):texture("picture"))
    fails("not a cudaTextureObject_t", module.bind_texture, module, "calls", cuda.null)
    fails("`instances`", module.kernel, module, "unused<int>")
  end)

  it("leaves no handle of a freed texture behind on another device", function()
    local module, old = cuda.compile("__device__ cudaTextureObject_t t;"), cuda.texture(cuda.ones(4))
    local new = cuda.texture(cuda.ones(4, { device = "cpu:1" }))
    module:bind_texture("t", old)
    old:free()
    module:bind_texture("t", new)
    assert.same({ 0, new }, { module:variable("t")[1], module:texture("t") })
  end)

  it("is unchanged by a texture past the limit", function()
    local lines, texture = {}, cuda.texture(cuda.ones(4))
    for i = 1, 65 do
      lines[i] = ("__device__ cudaTextureObject_t t%d;"):format(i)
    end
    local module = cuda.compile(table.concat(lines))
    for i = 1, 64 do
      module:bind_texture("t" .. i, texture)
    end
    fails("limit of 64", module.bind_texture, module, "t65", texture)
    assert.same({ 0 }, { module:variable("t65")[1], module:texture("t65") })
    assert.equal(texture, module:bind_texture("t1", texture):texture("t1"))
  end)

  it("has shared memory, barriers, votes, shuffles and atomics", function()
    local out = cuda.zeros({ 2, 64, 6 }, "i32")
    cuda.kernel([[
      __global__ void f(int (*out)[6], int last) {
        extern __shared__ int dynamic[];
        __shared__ int count;
        int t = threadIdx.y * 8 + threadIdx.x, *row = out[blockIdx.x * 64 + t];
        if (t == 0) count = 0;
        dynamic[last - t] = t;
        row[0] = __syncthreads_count(t % 4 == 0);
        row[1] = dynamic[last - (63 - t)];
        row[2] = __ballot_sync(~0U, t % 32 < 3);
        row[3] = __shfl_xor_sync(~0U, t, 1) * 100 + __shfl_up_sync(~0U, t, 2, 8);
        if (t % 32 < 16) row[4] = __shfl_sync(0xffff, t, 5);
        atomicAdd(&count, t);
        __syncthreads();
        row[5] = count;
      }]])({ grid = 2, block = { 8, 8 }, shared = 100000 }, out, 24999)
    holds({ 16, 63, 7, 100, 5, 2016 }, out[1][1])
    holds({ 16, 1, 7, 6360, 0, 2016 }, out[2][63])
  end)

  it("gives kernels the arithmetic of vectors", function()
    local out, a, b = cuda.zeros(4, "f32x3"), cuda.float3(1, -2, 2), cuda.float3(0.5, 4, -1)
    cuda.kernel([[
      #include <vector_math.h>
      __global__ void normalize(float3 *out, float3 a, float3 b) {
        int2 q = floor_divide(make_int2(-7, 7), 2);
        out[0] = cross(a, b) * 2 - a / 4;
        out[1] = lerp(a, abs(b), 0.5f) + clamp(floor(b), 0, 1);
        out[2] = normalize(make_float3(0, 0, 2)) * length(a) + dot(a, b);
        out[3] = make_float3(q.x, q.y, (make_uchar2(200, 0) + 100).x);
      }]])({ grid = 1, block = 1 }, out, a, b)
    holds({
      a:cross(b) * 2 - a / 4,
      a:lerp(b:abs(), 0.5) + b:floor():clamp(0, 1),
      cuda.float3(0, 0, 3) + a:dot(b),
      cuda.float3(-4, 3, 44),
    }, out)
  end)

  it("prints, and loses its device to a fault #faults", function()
    local printed, status = support.run(
      kind,
      [[
      local held = {}
      for i = 1, 100 do held[i] = cuda.ones(1000) end
      cuda.kernel('__global__ void f() { printf("%d\\n", 6 * 7); }')({ grid = 1, block = 1 })
      cuda.synchronize()
      cuda.kernel("__global__ void f() { __trap(); }")(1)
      print(select(2, pcall(cuda.synchronize)))
      print(select(2, pcall(cuda.zeros, 1)))
      held = nil
      collectgarbage()]]
    )
    local lost = "[^\n]*" .. kind .. ":0 is lost, and the process must restart[^\n]*%[CUDA_ERROR_[%u_]+%]\n"
    assert.matches("^42\n" .. lost .. lost .. "$", printed)
    assert.equal(0, status)
  end)
end)

describe("the CPU device's kernels", function()
  before_each(function()
    cuda.set_device("cpu")
  end)

  it("report a barrier that cannot complete, and go on", function()
    cuda.kernel("__global__ void f() { if (threadIdx.x) __syncthreads(); else __syncwarp(); }")(32)
    fails("cannot complete", cuda.synchronize)
    holds({ 1 }, cuda.ones(1))
  end)

  it("say what they lack", function()
    fails("no CUB", cuda.compile, "#include <cub/cub.cuh>")
    fails("no inline PTX", cuda.compile, '__global__ void f(int *x) { asm("mov.u32 %0, %%laneid;" : "=r"(*x)); }')
    assert.matches(
      "need a C%+%+ compiler",
      (support.shell("PATH= LUA_CUDA_CXX= LUA_CUDA_DEVICE=cpu $LUA -l cuda -e 'cuda.compile[[]]'"))
    )
  end)
end)

support.on_gpu("the toolkit's headers are found", function()
  local out = cuda.zeros(1, "i32")
  cuda.kernel([[
    #include <cooperative_groups.h>
    #include <cub/block/block_reduce.cuh>
    __global__ void f(int *out) {
      int sum = cub::BlockReduce<int, 64>().Sum(int(cooperative_groups::this_thread_block().thread_rank()));
      if (threadIdx.x == 0) *out = sum;
    }]])({ grid = 1, block = 64 }, out)
  assert.equal(2016, out[1])
end)

support.on_gpu("binaries load with their signatures", function()
  local folder <close> = support.folder()
  support.write(
    folder / "k.cu",
    'extern "C" { __device__ float bias = 1; __global__ void add(float *x, float a) { *x += a + bias; } }'
  )
  for _, format in ipairs({ "ptx", "cubin", "fatbin" }) do
    local path, x = folder / ("k." .. format), cuda.zeros(1)
    support.prints("", support.shell(("nvcc -arch=native -%s %s -o %s"):format(format, folder / "k.cu", path)))
    local module = cuda.load_module(path, { signatures = { add = "float*, float" } })
    module:variable("bias", "f32"):fill(10)
    module:kernel("add")({ grid = 1, block = 1 }, x, 2)
    assert.equal(12, x[1])
    fails("the kernel has 2", module.kernel, cuda.load_module(path, { signatures = { add = "float*" } }), "add")
    fails("cannot run binaries", cuda.device("cpu").with, cuda.device("cpu"), cuda.load_module, path)
    fails("cut short", cuda.load_module, support.write(path, support.read(path):sub(1, format == "ptx" and 9 or -9)))
  end
end)

support.on_gpu("a cubin is compiled, and a failure to load it names both versions if NVRTC is newer", function()
  local compiler, nvrtc = require("cuda.kernels.compiler.init"), require("cuda.kernels.compiler.nvrtc")
  local artifact = compiler.build(require("cuda.kernels.compiler.job").new("__global__ void f() {}", {}), cuda.device())
  assert.equal("\x7fELF", artifact.image:sub(1, 4))
  local version = nvrtc.version
  nvrtc.version = load("return 99000")
  local _, message = pcall(compiler.load, { image = "not code" }, cuda.device())
  nvrtc.version = version
  assert.matches("NVRTC is version 99.0 and the driver is for CUDA " .. cuda.versions().driver, message, 1, true)
end)
