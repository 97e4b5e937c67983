local cuda = require("cuda")
local emulator = require("spec.native.emulator")

-- Planning touches no memory, so these are views of nothing.
local function nothing(shape, dtype)
  return cuda.wrap(1 << 40, shape, dtype, { device = "cpu" })
end

local function plan(src, dtype)
  return (emulator.copy(nothing(src.shape, dtype or src.dtype), src, false))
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

  it("sizes tiles so that four blocks fit a multiprocessor, and they stay right", function()
    for card, kib in pairs({ T4 = 64, ["RTX 4090"] = 100, H100 = 228 }) do
      for _, case in ipairs({
        { { 1001, 999 }, "f32", { 2, 1 } },
        { { 1001, 999 }, "u8", { 2, 1 } },
        { { 499, 499, 3 }, "u8", { 3, 1, 2 } },
        { { 67, 65, 63 }, "f64", { 3, 2, 1 } },
        { { 29999, 3, 3 }, "f16", { 1, 3, 2 } },
      }) do
        local whole = cuda.empty(case[1], case[2], { device = "cpu", memory = "pageable" })
        local src = whole:copy(("0123456789abcdefg"):rep(whole.nbytes // 17 + 1):sub(1, whole.nbytes))
        src = src:permute(table.unpack(case[3]))
        local dst = cuda.empty_like(src)
        local kernel, bytes = emulator.copy(dst, src, true, kib << 10)
        assert.matches("^tile", kernel)
        assert(4 * (bytes + 1024) <= kib << 10, card .. ": too few blocks fit")
        assert(3 * bytes >= math.min(kib // 4, 48) << 10, card .. ": the tiles are needlessly small")
        assert(dst:bytes() == src:bytes(), card .. ": wrong values")
      end
    end
  end)

  it("goes element by element where the destination has gaps, or the copy is tiny", function()
    assert.equal(
      "general_4_4",
      (emulator.copy(nothing({ 99999, 2 }, "f32"):slice({}, 1), nothing(99999, "f32"), false))
    )
    assert.equal("general_2_2", plan(nothing({ 3, 5 }, "f16"):transpose()))
  end)

  it("keeps to rows where the destination's short rows have gaps between them", function()
    local function into(dtype, width)
      local dst = nothing({ 99999, width }, dtype):slice({}, { 2, -2 })
      return (emulator.copy(dst, nothing(dst.shape, dtype), false))
    end
    assert.same({ "rows_bytes", "rows_bytes", "general_4_4" }, { into("u8", 21), into("f32", 41), into("f32", 9) })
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
