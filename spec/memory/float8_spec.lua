-- The 8-bit floats. The oracle lists each format's values from its definition, and finds the nearest by a search.
local cuda = require("cuda")
local support = require("spec.support")
local with_formats = require("spec.support.formats")

local FORMATS =
  { f8e4m3 = { fraction_bits = 3, bias = 7, most = 0x7e }, f8e5m2 = { fraction_bits = 2, bias = 15, most = 0x7b } }
local NAN = 0 / 0

local function magnitude_of(code, format)
  local exponent, fraction =
    code >> format.fraction_bits, code % (1 << format.fraction_bits) / (1 << format.fraction_bits)
  return (exponent == 0 and 2 * fraction or 1 + fraction) * 2 ^ (exponent - format.bias)
end

local function value_of(code, format)
  local magnitude = code & 127 <= format.most and magnitude_of(code & 127, format)
    or code & 127 == 0x7c and math.huge
    or NAN
  return code > 127 and -magnitude or magnitude
end

local function rounded(value, format)
  local code = 0
  while code <= format.most do
    local middle = (magnitude_of(code, format) + magnitude_of(code + 1, format)) / 2
    if math.abs(value) < middle or math.abs(value) == middle and code % 2 == 0 then
      break
    end
    code = code + 1
  end
  return value ~= value and NAN or value_of(code + (value < 0 and 128 or 0), format)
end

local function same(expected, found, message)
  local is_same, problem = pcall(cuda.assert_close, found, expected, { rtol = 0, atol = 0 })
  assert(is_same, ("%s: %s"):format(message, problem))
end

local function every_value(name)
  return cuda.arange(0, 255, "u8"):view(name)
end

-- Each gets 256 values of every kind and 64 small ones.
local CALLS = [[
  all + all:flip(1)
  all / 1024
  all:lt(math.huge)
  all:sqrt():clamp(1, 2)
  cuda.where(all:isnan(), 1, -all)
  cuda.fuse(function(x) return cuda.maximum(x:abs(), 1) end)(all)
  cuda.elementwise("x", "x * 2")(all)
  all:sort({ descending = true })
  all:argsort()
  all:topk(9)
  all:unique()
  all[all:gt(1)]
  all:reshape({ 16, 16 }):transpose():clone():max(2)
  all:reshape({ 16, 16 }):argmin(1)
  all:reshape({ 16, 16 }):median(2)
  all:sort():searchsorted(small)
  all:reshape({ 16, 16 }):cummax(2)
  (-small:abs()):cummax()
  small:reshape({ 8, 8 }):min(1)
  small:reshape({ 8, 8 }):sum(2)
  small:cumsum()
  small:histogram(4)
  small:pad(2):tile(2)
  small:clone():put(cuda.from({ 1, 1 }, "i32"), 2, { combine = "max" })
  cuda.group(cuda.arange(1, 64, "i32") % 5):max(small)
  cuda.group(cuda.arange(1, 64, "i32") % 5):min(small)
  small:reshape({ 8, 8 }):matmul(small:reshape({ 8, 8 }))
  cuda.image.maximum(small, 3)
  cuda.image.median(small, 3)
  small:correlate({ 1, 2 }, { mode = "full" })
]]

support.each_device("an 8-bit float", function()
  for name, format in pairs(FORMATS) do
    it(name .. " has its format's values, and rounds others to nearest even", function()
      local values, inputs, expected = {}, { math.huge, -1e30, NAN, 1e-40 }, {}
      for code = 0, 255 do
        values[code + 1] = value_of(code, format)
        local middle = (magnitude_of(code & 127, format) + magnitude_of((code & 127) + 1, format))
          / (code > 127 and -2 or 2)
        table.move({ middle, middle * (1 + 2 ^ -40), middle * (1 - 2 ^ -40) }, 1, 3, #inputs + 1, inputs)
      end
      for i, input in ipairs(inputs) do
        expected[i] = rounded(input, format)
      end
      same(values, every_value(name):astype("f64"), "reading")
      same(expected, cuda.from(inputs, "f64"):astype(name):astype("f32"), "a copy")
      same(expected, cuda.from(inputs, name), "a list")
      support.holds({ 96, -2 }, cuda.from({ 97, -2 }, "i8"):astype(name):astype("i16"))
      local limits = cuda.dtype(name)
      assert.same({ values[format.most + 1], values[(1 << format.fraction_bits) + 1] }, { limits.max, limits.tiny })
    end)

    it(name .. " gives what f32 gives, rounded", function()
      local all, small = every_value(name), (support.shuffled(64) % 13 - 6):astype(name)
      for code in CALLS:gmatch("%S[^\n]*") do
        local call = assert(load("local cuda, all, small = ... return " .. code))
        local found, expected = call(cuda, all, small), call(cuda, all:astype("f32"), small:astype("f32"))
        same(expected.dtype == "f32" and expected:astype(name) or expected, found, code)
        assert.equal(expected.dtype == "f32" and name or expected.dtype, found.dtype, code)
      end
    end)

    it(name .. " reaches kernels as CUDA's type, which saturates", function()
      local kernel = cuda.kernel(
        [[#include <cuda_fp8.h>
        __global__ void f(T *x, T by) { x[threadIdx.x] = T(float(x[threadIdx.x]) * float(by)); }]],
        { defines = { T = cuda.dtype(name).ctype } }
      )
      local x = cuda.from({ 1.5, -cuda.dtype(name).max }, name)
      kernel({ grid = 1, block = 2 }, x, 2)
      support.holds({ 3, -cuda.dtype(name).max }, x)
      support.fails("not of u8", kernel, 1, x:view("u8"), 2)
    end)
  end

  it("promotes to a type that holds both", function()
    assert.same({ "f16", "f16", "bf16", "f32", "f8e5m2" }, {
      cuda.promote("f8e4m3", "f8e5m2"),
      cuda.promote("f8e4m3", "u8"),
      cuda.promote("f8e5m2", "bf16"),
      cuda.promote("f8e4m3", "i16"),
      cuda.promote("f8e5m2", 0.5),
    })
  end)

  with_formats("safetensors", it)("is saved in safetensors under the format's names", function()
    local bytes = cuda.encode({ a = every_value("f8e4m3"), b = every_value("f8e5m2") }, { format = "safetensors" })
    assert.matches('"F8_E4M3".*"F8_E5M2"', bytes)
    local loaded = cuda.decode(bytes, { format = "safetensors" })
    assert.same({ "f8e4m3", "f8e5m2", every_value("u8"):bytes() }, { loaded.a.dtype, loaded.b.dtype, loaded.b:bytes() })
  end)
end)
