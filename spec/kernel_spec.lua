local cuda = require("cuda")
local support = require("spec.support")

local fails, holds = support.fails, support.holds

local ARGUMENTS = [[
  #include <cuda_bf16.h>
  #include <cuda_fp16.h>
  enum class Mood : short { calm = -3 };
  struct Pair { char tag; double weight; };
  typedef float real;
  __global__ void numbers(double *out, long long *whole, float f, int i, long long l) {
    out[0] = f; out[1] = i; *whole = l;
  }
  extern "C" __global__ void mixed(char c, double4 d, bool b, __half h, uchar3 u, Pair p, Mood m, __nv_bfloat16 w,
                                   __half2 h2, unsigned long long big, short2 s, double *__restrict__ out) {
    double all[] = {double(c), d.w, double(b), __half2float(h), double(u.z), double(p.tag), p.weight, double(m),
                    __bfloat162float(w), __half2float(h2.y), double(big >> 60), double(s.y)};
    for (int i = 0; i < 12; i++) out[i] = all[i];
  }
  static __global__ void pointers(real *a, const float4 *b, void *c) { *a = (b ? b->y : -1) + (c ? *(char *)c : 0); }
  __global__ void volume(long long *out, cudaPitchedPtr p, cudaExtent e) {
    size_t all[] = {p.pitch, p.xsize, p.ysize, e.width, e.height, e.depth};
    for (int i = 0; i < 6; i++) out[i] = all[i];
  }
  __global__ void shape(uint3 *out) { out[0] = gridDim; out[1] = blockDim; }
  __global__ void twice(int *) {}
  __global__ void twice(float *) {}
  namespace ns { template <class T, int N> __global__ void scale(T *x) { x[threadIdx.x] *= N; } }
]]

support.each_device("a kernel's arguments", function()
  local function kernel(name)
    return cuda.compile(ARGUMENTS):kernel(name)
  end
  local ONE = { grid = 1, block = 1 }

  it("arrive exactly", function()
    local out, whole, numbers = cuda.zeros(12, "f64"), cuda.zeros(1, "i64"), kernel("numbers")
    for _, values in ipairs({ { 2.5, 3.0, 1 << 40 }, { 3, -1, (1 << 53) + 1 }, { 0, 0, math.mininteger } }) do
      numbers(ONE, out, whole, table.unpack(values))
      assert.same(values, { out[1], out[2], whole[1] })
    end
    local pair = string.pack("!bd", 5, 0.25)
    kernel("mixed")(ONE, -7, { 1, 2, 3, 4.5 }, true, 0.5, cuda.uchar3(9), pair, -3, 256, { 1, 1.5 }, -1, 6, out)
    holds({ -7, 4.5, 1, 0.5, 9, 5, 0.25, -3, 256, 1.5, 15, 6 }, out)
    assert.equal("kernel numbers(double*, long long*, float, int, long long)", tostring(numbers))
  end)

  it("are refused by name before the launch", function()
    local out, whole, k = cuda.zeros(2, "f64"), cuda.zeros(1, "i64"), kernel("numbers")
    fails("argument 4 of numbers is int: 2.5 is not a whole number", k, 1, out, whole, 1, 2.5, 0)
    fails("argument 4 of numbers is int: 1099511627776 is out of range", k, 1, out, whole, 1, 1 << 40, 0)
    fails("argument 5 of numbers is long long: it is missing", k, 1, out, whole, 1, 1)
    fails("takes 5 arguments", k, 1, out, whole, 1, 1, 1, 1)
    fails("argument 1 of numbers is double*: it takes a buffer or cuda.null, not 7", k, 1, 7, whole, 1, 1, 1)
    fails("argument 2 of numbers is long long*: it takes a buffer or cuda.null, not nil", k, 1, out, nil, 1, 1, 1)
    fails("is on cpu:1", k, 1, out, whole:to("cpu:1"), 1, 1, 1)
    fails("pinned memory", k, 1, out:to("pinned"), whole, 1, 1, 1)
    fails("string of 16 bytes", kernel("mixed"), 1, 0, 0, 0, 0, 0, "short", 0, 0, 0, 0, 0, out)
    holds({ 0, 0 }, out)
  end)

  it("point to the right type, contiguous and aligned", function()
    local k, a, floats = kernel("pointers"), cuda.zeros(1, "f32x2"), cuda.arange(1, 12)
    k(ONE, a, floats:view("f32x4"), cuda.from("\3"))
    assert.equal(5, a[1].x)
    k(ONE, floats:flip(1):unchecked(), cuda.null, cuda.null)
    assert.equal(-1, floats[12])
    fails(
      "argument 1 of pointers is float*: it takes a buffer of f32, not of f64",
      k,
      1,
      a:astype("f64x2"),
      cuda.null,
      cuda.null
    )
    fails("not contiguous", k, 1, floats:flip(1), cuda.null, cuda.null)
    fails("aligned to 16", k, 1, a, floats:slice({ 2, 5 }):view("f32x4"), cuda.null)
  end)

  it("describe pitched memory", function()
    local out, volume = cuda.zeros(6, "i64"), cuda.zeros({ 3, 5, 7 }, { pitched = true })
    kernel("volume")(ONE, out, volume:slice({}, { 2, 3 }), volume)
    holds({ 512, 28, 5, 7, 5, 3 }, out)
    kernel("volume")(ONE, out, volume[1], { width = 9 })
    holds({ 512, 28, 5, 9, 1, 1 }, out)
    fails("dense rows", kernel("volume"), 1, out, volume:transpose(), volume)
  end)

  it("follow a configuration, whose limits are named", function()
    local k, out = kernel("shape"), cuda.zeros(2, "u32x3")
    k(0, out)
    assert.equal(cuda.uint3(0), out[1])
    k(257, out)
    holds({ cuda.dim3(2), cuda.dim3(256) }, out)
    k:configure({ over = cuda.empty({ 3, 5, 9 }), block = cuda.dim3(4, 4) })(out)
    holds({ cuda.dim3(3, 2, 3), cuda.dim3(4, 4) }, out)
    fails("limit of 1024", k, { threads = 1, block = { 64, 32 } }, out)
    fails("along y is past the limit of 65535", k, { grid = { 1, 65536 } }, out)
    fails("shared memory", k, { grid = 1, shared = 1 << 20 }, out)
    fails("exactly one of", k, { block = 1 }, out)
    assert.is_true(k:attributes().max_threads_per_block == 1024 and k:occupancy(256) >= 1)
  end)

  it("belong to kernels that are found by their names", function()
    local module, x = cuda.compile(ARGUMENTS), cuda.ones(2)
    assert.same({ "mixed", "numbers", "pointers", "shape", "twice", "volume" }, module:kernels())
    module:kernel("ns::scale<float,4>")({ threads = 2, block = 2 }, x)
    holds({ 4, 4 }, x)
    fails("overloaded", module.kernel, module, "twice")
    fails("did you mean 'shape'", module.kernel, module, "shap")
    fails("name the one", cuda.kernel, ARGUMENTS)
    local shape, elsewhere = module:kernel("shape"), cuda.zeros(2, "u32x3", { device = "cpu:4" })
    cuda.device():reset()
    shape(1, elsewhere)
    shape(1, cuda.zeros(2, "u32x3"))
    assert.equal(256, elsewhere[2].x)
    module:free()
    fails("freed", shape, 1, elsewhere)
  end)
end)

support.each_device("a module", function(kind)
  it("shows the compiler's message at the user's line", function()
    local message =
      fails("oops", cuda.compile, "\xef\xbb\xbf\r\n__global__ void f() {\r\n  oops;\r\n}", { name = "my file.cu" })
    assert.matches("my file%.cu[:(]3", message)
    fails("zero byte", cuda.compile, "_\0_\0")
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
    holds({ { 1, 2 }, { 3, 4 } }, module:global("weights"))
    module:bind_texture("picture", texture)
    support.delay(slow)
    module:global("weights"):fill(5, { stream = slow })
    array:fill(10, { stream = slow })
    f(out)
    assert.same({ 15, 1, texture }, { out[1], module:global("calls")[1], module:texture("picture") })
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
    assert.same({ 0, new }, { module:global("t")[1], module:texture("t") })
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
    assert.same({ 0 }, { module:global("t65")[1], module:texture("t65") })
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

  it("prints, and loses its device to a fault", function()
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
    fails("no cooperative groups", cuda.compile, "#include <cooperative_groups.h>")
    fails("no inline PTX", cuda.compile, '__global__ void f(int *x) { asm("mov.u32 %0, %%laneid;" : "=r"(*x)); }')
    assert.matches(
      "need a C%+%+ compiler",
      (
        support.shell(
          "L=$(command -v lua5.4); PATH= LUA_CUDA_CXX= LUA_CUDA_DEVICE=cpu $L -l cuda -e 'cuda.compile[[]]'"
        )
      )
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
    assert.same({ "", 0 }, { support.shell(("nvcc -arch=native -%s %s -o %s"):format(format, folder / "k.cu", path)) })
    local module = cuda.load_module(path, { signatures = { add = "float*, float" } })
    module:global("bias", "f32"):fill(10)
    module:kernel("add")({ grid = 1, block = 1 }, x, 2)
    assert.equal(12, x[1])
    fails("the kernel has 2", module.kernel, cuda.load_module(path, { signatures = { add = "float*" } }), "add")
    fails("cannot run binaries", cuda.device("cpu").with, cuda.device("cpu"), cuda.load_module, path)
    fails("cut short", cuda.load_module, support.write(path, support.read(path):sub(1, format == "ptx" and 9 or -9)))
  end
end)

support.on_gpu("a cubin is compiled, and a failure to load it names both versions if NVRTC is newer", function()
  local compiler, nvrtc = require("cuda.compiler.init"), require("cuda.compiler.nvrtc")
  local artifact = compiler.build(require("cuda.compiler.job").new("__global__ void f() {}", {}), cuda.device())
  assert.equal("\x7fELF", artifact.image:sub(1, 4))
  local version = nvrtc.version
  nvrtc.version = load("return 99000")
  local _, message = pcall(compiler.load, { image = "not code" }, cuda.device())
  nvrtc.version = version
  assert.matches("NVRTC is version 99.0 and the driver is for CUDA " .. cuda.versions().driver, message, 1, true)
end)
