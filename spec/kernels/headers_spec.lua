local cuda = require("cuda")
local support = require("spec.support")

local fails = support.fails

-- On a GPU the same files check the toolkit's own headers, which the CPU device's must agree with.
local FILES = { "c_library", "numerics", "maths", "groups", "helpers", "own_names" }
local LOAD = [[return cuda.load_module("spec/data/kernels/" .. ... .. ".cu", ... == "own_names" and {
  defines = { T = "float", N = 10, M_PI = 3 },
  options = { "-DSQUARE(v)=v*v", "-DGONE", "-UGONE" },
} or nil)]]
local load_file = load(LOAD, "=load_file", "t", { cuda = cuda })

local HOST_CODE = [[
/* main() and <<< >>> in a comment
   are no host code */
#include <iostream>
__global__ void f() {}
int main() {
  f<<<1, 1>>>();
}]]

support.each_device("a kernel file", function()
  for _, name in ipairs(FILES) do
    it("passes the checks of " .. name .. ".cu", function()
      local failed_line = cuda.zeros(1, "i32")
      load_file(name):kernel("check")({ grid = 2, block = { 16, 4 } }, failed_line)
      assert.equal(0, failed_line[1])
    end)
  end

  it("may name a kernel after a function of <helper_math.h>", function()
    local x = cuda.zeros(1)
    cuda.kernel("#include <helper_math.h>\n__global__ void reflect(float *x) { *x = fracf(1.5f); }")(1, x)
    assert.equal(0.5, x[1])
  end)

  it("loads as a .cuh", function()
    local folder <close> = support.folder()
    local path, x = folder / "k.CUH", cuda.zeros(1)
    cuda.load_module(support.write(path, "#pragma once\n__global__ void f(float *x) { *x = 7; }")):kernel("f")(1, x)
    assert.equal(7, x[1])
  end)

  it("is told first of all where its host code is", function()
    local first_line = fails("did not compile", cuda.compile, HOST_CODE):match("[^\n]*")
    assert.matches("its host code must go", first_line)
    assert.matches("(<iostream> at line 3, main at line 5, a <<< >>> launch at line 6)", first_line, 1, true)
    assert.matches("did not compile:\n", fails("oops", cuda.compile, "// main()\noops"))
  end)
end)

support.with_stand_in("NVRTC compiles those files, and lists only the user's globals", function()
  local code = ([[
    for name in ("%s"):gmatch("%%S+") do
      local module = load(%q)(name)
      io.write(module:kernel("check").signature, " ", driver.last_image(), "\n")
      if name == "groups" then print((select(2, pcall(module.variable, module, "x")):match("has no global"))) end
    end
    cuda.compile("#include <cstddef>\n#include <cuda/std/limits>\n#include <cmath>\n#include <cstdint>\n"
      .. "static_assert(cuda::std::numeric_limits<short>::max() == INT16_MAX, \"\");")]]):format(
    table.concat(FILES, " "),
    LOAD
  )
  local line = "int* cubin 90\n"
  support.prints(line:rep(4) .. "has no global\n" .. line:rep(2), support.run_on_stand_in("H100", code))
end)

support.each_device("the user's text in an expression", function()
  it("sees its own names, whatever ours are", function()
    local ones = cuda.ones(3)
    local sum = cuda.reduction("x, DEVICE", {
      map = "x * N + LANES + T + p + k + first_pass(DEVICE) + Index + plain(x)",
      reduce = "merge(a, b)",
      identity = "start",
      preamble = [[
        constexpr int N = 10, LANES = 100, T = 1000, p = 10000, k = 0, Index = 0, start = 0;
        __device__ float first_pass(float x) { return x; }
        __device__ float plain(float) { return 0; }
        __device__ float merge(float a, float b) { return a + b; }]],
    })
    assert.equal(3 * 11112, sum(ones, 2))
    for _, name in ipairs({ "N", "T", "Index", "KERNEL_THREADS" }) do
      fails(
        "did not compile",
        cuda.reduction("x", { map = "sizeof(" .. name .. ")", reduce = "a + b", identity = 0 }),
        ones
      )
    end
  end)

  it("may use the names of our macros", function()
    for _, name in ipairs({ "TILE_ROWS", "TILE_COLUMNS", "TILE_PITCH", "OPERAND_WORDS", "ARGUMENT_BYTES" }) do
      local preamble = ("__device__ float %s(float x) { return 2 * x; }"):format(name)
      support.holds({ 2, 2 }, cuda.elementwise("x", name .. "(x)", { preamble = preamble })(cuda.ones(2)))
    end
  end)

  it("has macros that touch none of our code", function()
    local macros = {}
    for name in ("N LANES T p k l first valid result total size data map as reduce Arguments count"):gmatch("%S+") do
      macros[#macros + 1] = ("#define %s 2\n"):format(name)
    end
    local preamble, x = table.concat(macros), cuda.arange(1, 3)
    support.holds({ 4, 8, 12 }, cuda.elementwise("x", "x * N * k", { preamble = preamble })(x))
    assert.equal(12, cuda.reduction("x", { map = "x * T", reduce = "a + b", identity = 0, preamble = preamble })(x))
  end)

  it("comes before vector_math.h, and may add to it", function()
    local function apply(expression, preamble, x)
      return cuda.elementwise("x", expression, { preamble = preamble })(x)[1]
    end
    local one, pair = cuda.ones(1), cuda.full(1, cuda.float2(3, 4))
    assert.equal(
      12,
      apply("lerp(x, 10.0f, 12.0f)", "template <class T> T lerp(T t, T a, T b) { return a + t * (b - a); }", one)
    )
    assert.equal(7, apply("clamp(x, 2.0f, 3.0f)", "float clamp(float, float, float) { return 7; }", one))
    assert.equal(cuda.float2(6, 8), apply("x * length", "constexpr float length = 2;", pair))
    assert.equal(
      cuda.float2(31),
      apply("dot(x, x) + dot(2.0f, 3.0f)", "float dot(float a, float b) { return a * b; }", pair)
    )
  end)
end)
