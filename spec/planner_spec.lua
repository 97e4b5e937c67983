local cuda = require("cuda")
local emulator = require("spec.native.emulator")

-- Planning touches no memory, so these are views of nothing.
local function nothing(shape, dtype)
  return cuda.wrap(1 << 40, shape, dtype, { device = "cpu" })
end

local function plan(src, dtype)
  return emulator.copy(nothing(src.shape, dtype or src.dtype), src, false)
end

describe("the GPU's planner", function()
  it("copies dense rows as bytes, whatever their type and alignment", function()
    assert.equal("rows_bytes", plan(nothing(1 << 20, "f32")))
    assert.equal("rows_bytes", plan(nothing({ 999, 5001 }, "u8"):slice({ 2, -2 }, { 2, -2 })))
    assert.equal("rows_bytes", plan(nothing({ 999, 5001 }, "u8x3"):flip(1)))
    assert.equal("rows_bytes", plan(nothing(1 << 20, "i32"), "u32"))
  end)

  it("specialises conversions on the sizes of the types", function()
    assert.equal("rows_2_4", plan(nothing(1 << 20, "f32"), "f16"))
    assert.equal("rows_2_4", plan(nothing(1 << 20, "u32"), "i16"))
    assert.equal("rows_4_1", plan(nothing({ 999, 5001 }, "u8x3"), "f32x3"))
  end)

  it("uses tiles where the two sides run along different axes, or rows are short", function()
    assert.equal("tile_4", plan(nothing({ 1001, 999 }, "f32"):transpose()))
    assert.equal("tile_4", plan(nothing({ 1001, 999 }, "u8x4"):transpose()))
    assert.equal("tile_1", plan(nothing({ 999, 999, 3 }, "u8"):permute(3, 1, 2)))
    assert.equal("tile_convert", plan(nothing({ 999, 999, 3 }, "u8"):permute(3, 1, 2), "f32"))
    assert.equal("tile_8", plan(nothing({ 99999, 3, 3 }, "f64"):transpose(2, 3)))
    assert.equal("tile_1", plan(nothing({ 99999, 21 }, "u8"):slice({}, { 2, -2 })))
  end)

  it("goes element by element where the destination has gaps, or the copy is tiny", function()
    assert.equal("general_4_4", emulator.copy(nothing({ 99999, 2 }, "f32"):slice({}, 1), nothing(99999, "f32"), false))
    assert.equal("general_2_2", plan(nothing({ 3, 5 }, "f16"):transpose()))
  end)

  it("fills with the widest store that short rows allow", function()
    assert.equal("fill_16", emulator.fill(nothing({ 999, 999 }, "u8x3"), "abc", false))
    assert.equal("fill_4", emulator.fill(nothing({ 999, 999 }, "f32"):slice({}, 2), "abcd", false))
  end)

  it("splits work that is too large for 32-bit indices", function()
    assert.matches("^rows_bytes rows_bytes rows_bytes rows_bytes rows_bytes", plan(nothing((1 << 32) + 5, "u8")))
    assert.matches("^fill_16 fill_16", emulator.fill(nothing((1 << 32) + 5, "u8"), "a", false))
  end)
end)
