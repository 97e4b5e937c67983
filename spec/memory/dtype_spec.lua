local cuda = require("cuda")
local support = require("spec.support")

local fails, holds = support.fails, support.holds

describe("dtypes", function()
  it("have CUDA's sizes and alignments, under any of their names", function()
    local expected = {
      float3 = { "f32x3", 12, 4 },
      uchar4 = { "u8x4", 4, 4 },
      long2 = { "i64x2", 16, 16 },
      double4 = { "f64x4", 32, 16 },
      half = { "f16", 2, 2 },
      float1 = { "f32", 4, 4 },
      uint16 = { "u16", 2, 2 },
      short3 = { "i16x3", 6, 2 },
      bool = { "bool", 1, 1 },
    }
    for name, facts in pairs(expected) do
      local dtype = cuda.dtype(name)
      assert.same(facts, { dtype.name, dtype.size, dtype.alignment })
    end
    local dtype = cuda.dtype("u16x2")
    assert.same(
      { "ushort2", "unsigned", 2, { 16, 16, 0, 0 } },
      { dtype.ctype, dtype.kind, dtype.lanes, dtype.channels }
    )
    fails("unknown dtype", cuda.dtype, "boolx2")
  end)

  it("come from channel formats", function()
    assert.equal("u8x4", cuda.channel_format(8, 8, 8, 8, "unsigned"))
    assert.equal("f16", cuda.channel_format(16, 0, 0, 0, "float"))
    fails("equal bits", cuda.channel_format, 8, 0, 8, 0, "signed")
    fails("no float type of 8 bits", cuda.channel_format, 8, 0, 0, 0, "float")
  end)
end)

support.each_device("values", function()
  local nan, inf = 0 / 0, math.huge

  it("go into integer types only when whole and in range", function()
    holds({ 255, 3 }, cuda.from({ 255, 3.0 }, "u8"))
    holds({ -1, math.mininteger }, cuda.from({ -1, 2.0 ^ 63 }, "u64"))
    fails("256 is out of range for u8", cuda.full, 1, 256, "u8")
    fails("2.5 is not a whole number", cuda.full, 1, 2.5, "i32")
    fails("NaN", cuda.full, 1, nan, "i64")
    fails("must be a number", cuda.full, 1, "1")
    fails("16777217 would be rounded", cuda.from, { 16777217 })
    fails("16777217 would be rounded", cuda.full, 1, 16777217)
    holds({ 16777216 }, cuda.from({ 16777217 }, "f32"))
  end)

  it("keep all 64 bits of an integer", function()
    for _, value in ipairs({ (1 << 53) + 1, math.mininteger }) do
      local buffer = cuda.from({ value, 0 }, "i64")
      buffer[2] = value
      holds({ value, value }, buffer)
      assert.equal(value, cuda.zeros(3, "i64"):fill(value)[3])
      assert.equal("integer", math.type(buffer[1]))
    end
  end)

  it("truncate and saturate from floats to integers", function()
    for _, from in ipairs({ "f16", "bf16", "f32", "f64" }) do
      local floats = cuda.from({ nan, -inf, inf, -1.75, 1.75, 384 }, from)
      holds({ 0, 0, 255, 0, 1, 255 }, floats:astype("u8"))
      holds({ 0, -128, 127, -1, 1, 127 }, floats:astype("i8"))
      holds({ 0, -(1 << 31), (1 << 31) - 1, -1, 1, 384 }, floats:astype("i32"))
      holds({ 0, 0, (1 << 32) - 1, 0, 1, 384 }, floats:astype("u32"))
      holds({ 0, math.mininteger, math.maxinteger, -1, 1, 384 }, floats:astype("i64"))
      holds({ 0, 0, -1, 0, 1, 384 }, floats:astype("u64"))
      holds({ true, true, true, true, true, true }, floats:astype("bool"))
    end
  end)

  it("wrap between integers, and are true when not zero", function()
    local integers = cuda.from({ -1, 256, 65537, 0 }, "i32")
    holds({ 255, 0, 1, 0 }, integers:astype("u8"))
    holds({ -1, 256, 1, 0 }, integers:astype("i16"))
    holds({ 1, 1, 1, 0 }, integers:astype("bool"):astype("f32"))
    holds({ 2.0 ^ 64, 256, 65537, 0 }, integers:astype("u64"):astype("f64"))
    holds({ 1, 0 }, cuda.from("\7\0", "bool"):astype("u8"))
  end)

  it("round once, to nearest even", function()
    local tiny = 2.0 ^ -40
    local doubles =
      { 2049, 2049 + tiny, 2051, 65519.9, 65520, 2.0 ^ -25, 2.0 ^ -25 + tiny * tiny * 2 ^ 10, 3 * 2.0 ^ -25 }
    local halves = { 2048, 2050, 2052, 65504, inf, 0, 2.0 ^ -24, 2.0 ^ -23 }
    holds(halves, cuda.from(doubles, "f16"))
    holds(halves, cuda.from(doubles, "f64"):astype("f16"))
    holds({ 256, 258 }, cuda.from({ 257, 257 + tiny }, "f64"):astype("bf16"))
    holds({ 2.0 ^ 60 + 2.0 ^ 53 }, cuda.from({ (1 << 60) + (1 << 52) + 1 }, "i64"):astype("bf16"))
    holds({ 2.0 ^ 60 + 2.0 ^ 37 }, cuda.from({ (1 << 60) + (1 << 36) + 1 }, "i64"):astype("f32"))
  end)

  it("take every half to a float and back unchanged", function()
    local bits = cuda.arange(0, 0x7c00, "u16")
    local floats = bits:view("f16"):astype("f32")
    assert.same({ 2.0 ^ -24, 1, 65504, inf }, { floats[2], floats[0x3c01], floats[0x7c00], floats[0x7c01] })
    assert.equal(bits:bytes(), floats:astype("f16"):bytes())
  end)
end)
