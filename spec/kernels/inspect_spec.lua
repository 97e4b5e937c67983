-- Looking at what the compiler made.
local cuda = require("cuda")
local support = require("spec.support")

local fails = support.fails

local SOURCE = [[
  #warning "look here"
  __global__ void root(float *x) { __shared__ float s[8]; s[threadIdx.x] = *x; __syncthreads(); *x = sqrtf(s[3]); }
  __global__ void __launch_bounds__(1024, 2) crowded(double *x) {
    double held[40];
    _Pragma("unroll") for (int i = 0; i < 40; i++) held[i] = ((volatile double *)x)[i];
    _Pragma("unroll") for (int i = 0; i < 40; i++) ((volatile double *)x)[i] = held[39 - i];
  }
  template <int N> __global__ void store(int *x) { *x = N; }]]

local with_nvrtc = require("cuda.kernels.compiler.nvrtc").is_installed() and it or pending

support.each_device("a module that is compiled for an architecture", function()
  local it = with_nvrtc == pending and pending or it

  it("shows each kernel's own PTX, its registers and spills, and the log", function()
    local module = cuda.compile(SOURCE, { arch = "sm_80" })
    local root, crowded = module:kernel("root"), module:kernel("crowded")
    assert.matches("%.target sm_80.*%.entry _Z4rootPf.*sqrt%.rn%.f32.*}\n", root:ptx())
    assert.same({ 1, 1 }, { select(2, root:ptx():gsub("%.entry", "")), select(2, crowded:ptx():gsub("%.entry", "")) })
    assert.matches("1234567", module:kernel("store<1234567>"):ptx())
    assert.same(
      { 0, 32, 32 },
      { root:attributes().spills, root:attributes().shared_size_bytes, crowded:attributes().num_regs }
    )
    assert.is_true(crowded:attributes().spills > 100)
    assert.matches("look here.*Used 32 registers", module.log)
    assert.equal(module.log, cuda.compile(SOURCE, { arch = "sm_80" }).log)
    local x = cuda.full(1, 9)
    root({ grid = 1, block = 8 }, x)
    assert.equal(3, x[1])
    fails('such as "sm_90"', cuda.compile, SOURCE, { arch = "hopper" })
  end)

  it("shows each kernel's own machine code", function()
    local module = cuda.compile(SOURCE, { arch = "sm_90a" })
    local has_sass, sass = pcall(module:kernel("root").sass, module:kernel("root"))
    if not has_sass and sass:find("install the CUDA toolkit, or conda-forge's cuda-nvdisasm", 1, true) then
      return pending("nvdisasm is not installed")
    end
    assert.matches("MUFU.RSQ.*EXIT", sass)
    assert.same({ false, true }, { sass:find("STL") ~= nil, module:kernel("crowded"):sass():find("STL") ~= nil })
  end)
end)

support.each_device("a module", function(kind)
  it("has the compiler's log, and on a GPU its PTX and spills", function()
    local module = cuda.compile(SOURCE)
    local crowded = module:kernel("crowded")
    assert.matches("look here", module.log)
    if kind == "cpu" then
      assert.equal(0, crowded:attributes().spills)
      fails('compile with {arch = "sm_90"}', crowded.ptx, crowded)
    else
      assert.is_true(crowded:attributes().spills > 100)
      assert.matches("ld%.volatile", crowded:ptx())
    end
  end)
end)
