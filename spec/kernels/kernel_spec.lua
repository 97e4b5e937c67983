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

  it("are taken and refused alike by a kernel that has run before", function()
    local source = [[__global__ void f(double *out, const float4 *v, float f, double d, int i, unsigned u, size_t s) {
      double all[] = {f, d, double(i), double(u), double(s >> 32), double(s & 0xffffffff)};
      for (int k = 0; k < 6; k++) out[k] = all[k];
    }]]
    local out, v, freed = cuda.zeros(6, "f64"), cuda.zeros(2, "f32x4"), cuda.zeros(2, "f32x4")
    local module, right = cuda.compile(source), { out, v, 1, 2, 3, 4, 5 }
    freed:free()
    local numbers =
      { 0.1, -1, -0.0, 1 << 31, -1 << 31, 1 << 32, (1 << 53) + 1, (1 << 60) + (1 << 36) + 1, 1 / 0, "1", true }
    local misaligned = v:view("f32"):slice({ 2, 5 })
    local buffers =
      { v:flip(1), v:to("pinned"), v:to("cpu:1"), out, freed, misaligned, misaligned:view("f32x4"), {}, "" }
    local function outcome(k, place, value)
      local arguments = { table.unpack(right) }
      arguments[place] = value
      out:fill(0)
      return { select(2, pcall(k, ONE, table.unpack(arguments))) or out:bytes() }
    end
    for place = 2, #right do
      for _, value in ipairs(place == 2 and buffers or numbers) do
        local k <close> = module:kernel("f")
        local at_first = outcome(k, place, value)
        k(ONE, table.unpack(right))
        assert.same(at_first, outcome(k, place, value))
      end
    end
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
