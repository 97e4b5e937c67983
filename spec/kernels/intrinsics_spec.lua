-- The CPU device imitates CUDA's intrinsics and its compiler's errors. A GPU is the oracle for both.
local cuda = require("cuda")
local support = require("spec.support")

local fails = support.fails

---Calls of the intrinsics on the words a, b and c. Each gives bits that every device must agree on.
local function list_calls()
  local calls = {}
  local function add(form, names, suffixes)
    for name in names:gmatch("%S+") do
      for suffix in suffixes:gmatch("%S+") do
        calls[#calls + 1] = form:format(name .. suffix)
      end
    end
  end
  add("__v%s(a)", "abs absss neg negss", "2 4")
  add("__v%s(a, b)", "add addss addus sub subss subus haddu cmpeq cmpne seteq setne", "2 4")
  add("__v%s(a, b)", "absdiff avg min max sad cmplt cmple cmpgt cmpge setlt setle setgt setge", "s2 s4 u2 u4")
  add("__vi%s(a, b, c)", "min3 max3 addmin addmax", "_s32 _u32 _s16x2 _u16x2 _s32_relu _s16x2_relu")
  add("__vi%s(a, b)", "min max", "_s32_relu _s16x2_relu")
  add("(r = __vib%s(a, b, &p), 2 * r + p)", "min max", "_s32 _u32")
  add("(r = __vib%s(a, b, &p, &q), 4 * r + 2 * p + q)", "min max", "_s16x2 _u16x2")
  add("__%s(a, b, c)", "dp", "4a 2a_lo 2a_hi")
  add("__%s(int(a), int(b), int(c))", "dp", "4a 2a_lo 2a_hi")
  add("__%s(int(a), int(b))", "h uh rh urh", "add")
  add("__%s(a, b, c %% 64)", "funnelshift_", "l r lc rc")
  add("__%s(a, b %% 32, int(c %% 13) - 6)", "f", "ns")
  local modes = "_rn _rd _ru _rz"
  add("__float_as_uint(__f%s(x, y))", "add sub mul div", modes)
  add("__float_as_uint(__f%s(x * x))", "rcp sqrt", modes)
  add("__float_as_uint(__%s(x, y, x))", "fmaf", modes)
  add("__float_as_uint(__%s(a))", "int2float uint2float", modes)
  add("__float_as_uint(__%s(w))", "ll2float ull2float double2float", modes)
  add("__double2loint(__d%s(w, 1.0 / y))", "add sub mul div", modes)
  add("__double2loint(__%s(w))", "drcp dsqrt ll2double ull2double", modes)
  return calls
end

describe("the intrinsics", function()
  support.on_gpu("give the same bits on the CPU device as on a GPU", function()
    local calls, statements = list_calls(), {}
    for k, call in ipairs(calls) do
      statements[k] = ("out[%d * 4096 + i] = %s;"):format(k - 1, call)
    end
    local source = [[__global__ void all(unsigned *out, const unsigned *in) {
      unsigned i = blockIdx.x * blockDim.x + threadIdx.x, a = in[i], b = in[i + 4096], c = in[i + 8192], r;
      unsigned long long w = (unsigned long long)a << 32 | b | 1;
      float x = int(a | 1), y = int(b | 1);
      bool p, q;]] .. table.concat(statements, "\n") .. "}"
    math.randomseed(1)
    local bytes, edges, results = {}, { 0, 1, 127, 128, 255 }, {}
    for i = 1, 4 * 3 * 4096 do
      bytes[i] = math.random(2) == 1 and edges[math.random(#edges)] or math.random(0, 255)
    end
    local kernel = cuda.kernel(source)
    for _, device in ipairs({ "cpu", "gpu" }) do
      local out = cuda.zeros({ #calls, 4096 }, "u32", { device = device })
      kernel(4096, out, cuda.from(bytes, "u8", { device = device }):view("u32"))
      results[device] = out:totable()
    end
    for k, call in ipairs(calls) do
      assert.same(results.gpu[k], results.cpu[k], call)
    end
  end)
end)

local REFUSED = {
  ["too much shared data"] = "__global__ void f(float *x) { __shared__ float s[16384]; s[threadIdx.x] = *x; "
    .. "__syncthreads(); *x = s[int(x[1])]; }",
  ["has no __managed__ variables"] = "__managed__ float m; __global__ void f() { m = 1; }",
  ["did not compile"] = "__global__ void f(float *x, int n) { float t[n]; t[0] = *x; *x = t[n - 1]; }",
}

support.each_device("a kernel that a GPU cannot run", function()
  it("does not compile", function()
    for message, source in pairs(REFUSED) do
      fails(message, cuda.kernel, source)
    end
  end)

  it("is told from one whose instances each fit", function()
    local module = cuda.compile(
      [[template <int N> __global__ void f(float *x) {
      __shared__ float s[N]; extern __shared__ float more[];
      s[threadIdx.x] = more[0] = N; __syncthreads(); *x = s[int(*x)]; }
      __global__ void g(float *x) { __shared__ float s[12288]; s[threadIdx.x] = 1; __syncthreads(); *x = s[int(*x)]; }]]
    )
    local x = cuda.zeros(1)
    module:kernel("f<12288>")({ grid = 1, block = 1, shared = 4 }, x)
    assert.equal(12288, x[1])
  end)

  it("has more threads than its __launch_bounds__", function()
    local module =
      cuda.compile([[template <int N> __global__ void __launch_bounds__(N, 2) f(int *x) { atomicAdd(x, 1); }
      __launch_bounds__(64) __global__ void g(int *x) { atomicAdd(x, 1); }
      __global__ void h(int *x) { atomicAdd(x, 1); }]])
    if cuda.device().kind == "cpu" and require("cuda.kernels.compiler.host").family() == "clang" then
      pending("clang cannot tell the bounds")
    end
    local x = cuda.zeros(1, "i32")
    for name, bound in pairs({ ["f<33>"] = 33, g = 64 }) do
      module:kernel(name)({ grid = 1, block = bound }, x)
      fails("past this kernel's limit of " .. bound, module:kernel(name), { grid = 1, block = bound + 1 }, x)
    end
    module:kernel("h")({ grid = 1, block = 1024 }, x)
    assert.equal(33 + 64 + 1024, x[1])
  end)
end)

support.with_stand_in("NVRTC refuses the kernels that the CPU device refuses", function()
  for message, source in pairs(REFUSED) do
    local code = ("print((select(2, pcall(cuda.kernel, %q)):match(%q)))"):format(source, message)
    support.prints(message .. "\n", support.run_on_stand_in("H100", code))
  end
end)
