local cuda = require("cuda")
local support = require("spec.support")

local counting, fails, holds = support.counting, support.fails, support.holds

support.each_device("an array", function()
  it("holds every kind of texel in every kind of shape", function()
    for _, dtype in ipairs({ "u8", "i8x2", "u16x4", "i32", "f16x2", "f32x4" }) do
      for i, shape in ipairs({ { 7 }, { 3, 5 }, { 2, 3, 5 }, { 1, 1, 3 }, { 4, 1 }, { 3, 5 }, { 2, 3, 5 } }) do
        local array = cuda.texture_array(shape, dtype, { layered = i > 5 })
        local bytes = require("spec.native.oracle").noise(array.nbytes, i)
        assert.equal(bytes, array:copy(bytes):bytes())
        assert.equal(bytes, cuda.from(array, { pitched = true, memory = i % 2 == 0 and "pinned" or "device" }):bytes())
      end
    end
  end)

  it("is copied and filled by boxes and by runs", function()
    for _, layered in ipairs({ false, true }) do
      local array, model =
        cuda.texture_array({ 3, 4, 5 }, "i32", { layered = layered }):fill(0), cuda.zeros({ 3, 4, 5 }, "i32")
      for i, key in ipairs({ { 2 }, { {}, 3 }, { {}, {}, 4 }, { { 2, 3 }, { 1, 2 }, { 2, 5 } }, { 1, 1, { 3, 2 } } }) do
        local values = counting(model[key].shape, i % 2 == 0 and "f32" or "i32", { pitched = true })
        model[key] = values
        holds(values:totable(), array:slice(table.unpack(key)):copy(values))
      end
      array:flat(4, 53):copy(array:flat(8, 57))
      model:reshape(60)[{ { 4, 53 } }] = model:reshape(60)[{ { 8, 57 } }]
      array:flat(19, 22):fill(-1)
      model:reshape(60)[{ { 19, 22 } }] = -1
      holds(model:totable(), array)
      holds(model:totable(), cuda.texture_array(model.shape, "f32", { device = "cpu:1" }):copy(array))
    end
  end)

  it("refuses what the hardware cannot hold", function()
    fails("use u8x4", cuda.texture_array, 4, "u8x3")
    fails("not f64", cuda.texture_array, 4, "f64")
    fails("1 to 3 axes", cuda.texture_array, { 1, 1, 1, 1 })
    fails("past the limit", cuda.texture_array, { 1 << 20, 1 })
    fails("step 1", cuda.texture_array(4).slice, cuda.texture_array(4), { 1, 4, 2 })
  end)
end)

support.each_device("a texture", function()
  it("reads what an H100 recorded", function()
    for _, case in ipairs(require("spec.data.texture_reads")) do
      local array = cuda.texture_array(cuda.from(case.texels, case.dtype, { shape = case.shape }))
      local options = { filter = case.filter, normalized = case.normalized, address = case.address }
      options.read = case.dtype == "u8" and "normalized" or nil
      local points = cuda.from(case.coords):view(#case.shape == 1 and "f32" or "f32x" .. #case.shape)
      local values = cuda.texture(array, options):sample(points):totable()
      assert.equal(#case.values, #values)
      for i, expected in ipairs(case.values) do
        assert.near(expected, values[i], case.filter == "nearest" and 1e-6 or 0.005)
      end
    end
  end)

  it("reads integers, halves, vectors and layers", function()
    for dtype, value in pairs({
      i8 = -3,
      u16 = 65535,
      u32 = (1 << 32) - 1,
      i32 = -(1 << 31),
      f16 = 0.5,
      i16x2 = cuda.short2(-1, 2),
    }) do
      assert.equal(value, cuda.texture(cuda.texture_array({ 2, 2 }, dtype):fill(value)):sample(1, 1))
      assert.equal(value, cuda.texture(cuda.full(2, value, dtype)):sample(1))
    end
    assert.equal(-1, cuda.texture(cuda.full(1, -128, "i8"), { read = "normalized" }):sample(0))
    local rows, planes =
      cuda.texture_array(counting({ 3, 2 }), { layered = true }),
      cuda.texture_array(counting({ 3, 2, 2 }), { layered = true })
    assert.equal(4, cuda.texture(rows):sample(1.5, { layer = 2 }))
    assert.equal(11, cuda.texture(planes):sample(0, 1, { layer = -1 }))
    fails("needs {layer", cuda.texture(rows).sample, cuda.texture(rows), 0)
  end)

  it("reads the border colour outside", function()
    local function outside(dtype, border, read)
      return cuda
        .texture(cuda.texture_array({ 2, 2 }, dtype):fill(1), { address = { "border" }, border = border, read = read })
        :sample(-1, 9)
    end
    assert.equal(cuda.float2(0.25, -3), outside("f32x2", { 0.25, -3 }))
    assert.equal(200, outside("u8", 200))
    assert.equal(-7, outside("i32", -7))
    assert.near(0.3, outside("u8", 0.3, "normalized"), 0.002)
    holds({ 0, 1, 2, 0 }, cuda.texture(counting(2, "f32")):sample(cuda.from({ -0.5, 0.5, 1.9, 2 })))
  end)

  it("needs aligned rows, and says how to get them", function()
    local pitched = counting({ 4, 13 }, "f32", { pitched = true })
    local texture = cuda.texture(pitched, { filter = "linear" })
    assert.same({ 1, 52, 8 }, { texture:sample(0.5, 0.5), texture:sample(12.5, 3.5), texture:sample(1, 1) })
    assert.matches("pitched = true", fails("aligned to 32 bytes", cuda.texture, pitched:clone()))
    assert.matches("pitched = true", fails("aligned to 512 bytes", cuda.texture, pitched:slice({}, { 2, -1 })))
  end)

  it("is ordered after writes to its source", function()
    local array, slow, quick = cuda.texture_array(4):fill(0), cuda.stream(), cuda.stream()
    local texture, points = cuda.texture(array), cuda.zeros({ 2, 2 }):transpose()
    support.delay(slow)
    array:fill(3, { stream = slow })
    holds({ { 3, 3 }, { 3, 3 } }, texture:sample(points, { stream = quick }))
    assert.equal(array, texture.source)
    assert.same({ filter = "nearest", address = "clamp", read = "element", normalized = false }, texture:options())
  end)

  it("refuses settings that the hardware would ignore", function()
    local floats, bytes = cuda.texture_array({ 2, 2 }), cuda.texture_array({ 2, 2 }, "u8")
    fails("needs normalized = true", cuda.texture, floats, { address = "wrap" })
    fails("needs float results", cuda.texture, bytes, { filter = "linear" })
    fails("8-bit or 16-bit", cuda.texture, floats, { read = "normalized" })
    fails("would be ignored", cuda.texture, floats, { border = 1 })
    fails("3 modes", cuda.texture, floats, { address = { "clamp", "clamp", "clamp" } })
    fails("ignores filter", cuda.texture, cuda.ones(4), { filter = "linear" })
    fails("device memory", cuda.texture, cuda.ones(4, { memory = "pinned" }))
    fails("takes 2 coordinates", cuda.texture(floats).sample, cuda.texture(floats), 1)
  end)
end)
