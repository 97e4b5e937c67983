-- Arrays with levels and faces, and the textures and surfaces over them.
local cuda = require("cuda")
local support = require("spec.support")

local counting, fails, holds = support.counting, support.fails, support.holds

-- The mean of each result's share of the list, where every value is cut into as many parts as there are results.
local function averaged(values)
  local count, results = math.max(#values // 2, 1), {}
  for part = 0, #values * count - 1 do
    local i = part // #values + 1
    results[i] = (results[i] or 0) + values[part // count + 1] / #values
  end
  return results
end

support.each_device("an array with mipmaps", function()
  it("halves all but its layers and faces, and keeps each level apart", function()
    for _, case in ipairs({
      { { 9 }, {}, 4, { 4 } },
      { { 5, 16 }, {}, 5, { 2, 8 } },
      { { 8, 3, 1 }, {}, 4, { 4, 1, 1 } },
      { { 20, 4 }, { layered = true }, 3, { 20, 2 } },
      { { 9, 4, 6 }, { layered = true }, 3, { 9, 2, 3 } },
      { { 6, 5, 5 }, { cubemap = true }, 3, { 6, 2, 2 } },
      { { 2, 6, 4, 4 }, { cubemap = true }, 3, { 2, 6, 2, 2 } },
    }) do
      case[2].levels = true
      local array = cuda.texture_array(case[1], "i16x2", case[2])
      assert.same({ case[3], case[4] }, { array.levels, array:level(2).shape })
      for i = 1, array.levels do
        array:level(i):copy(require("spec.native.oracle").noise(array:level(i).nbytes, i))
      end
      for i = 1, array.levels do
        assert.equal(require("spec.native.oracle").noise(array:level(i).nbytes, i), array:level(i):bytes())
      end
      assert.equal(array:level(1):bytes(), array:bytes())
    end
  end)

  it("is copied and filled by boxes and runs of a layered cubemap's level", function()
    local level = cuda.texture_array({ 3, 6, 8, 8 }, "i32", { cubemap = true, levels = 2 }):level(2):fill(0)
    local model = cuda.zeros(level.shape, "i32")
    for i, key in ipairs({
      { {} },
      { 2 },
      { {}, 3 },
      { { 2, 3 }, { 2, 5 }, 2 },
      { {}, 1, 1, 1 },
      { {}, {}, {}, { 2, 3 } },
    }) do
      model[key] = counting(model[key].shape) * i
      holds(model[key]:totable(), level:slice(table.unpack(key)):copy(model[key]:clone({ pitched = i % 2 == 0 })))
    end
    level:flat(7, 200):fill(-1)
    model:reshape(-1)[{ { 7, 200 } }] = -1
    holds(model:totable(), level)
  end)

  it("averages each level from the one before, with no texel left out", function()
    local values = cuda.rand(23, { seed = 1 }):totable()
    local rows = cuda.from(values):broadcast({ 3, 23 })
    local line, plane =
      cuda.texture_array(rows, { levels = true, layered = true }),
      cuda.texture_array(rows:transpose(), { levels = true })
    for i = 2, 5 do
      values = averaged(values)
      assert(cuda.allclose(cuda.from(values), cuda.from(line:level(i))[3]))
      assert(cuda.allclose(cuda.from(values), cuda.from(plane:level(i)):reshape(-1)))
    end
    local pixels = cuda
      .texture_array({ 2, 2 }, "u8x2", { levels = true })
      :copy({ { { 255, 0 }, { 255, 1 } }, { { 255, 1 }, { 255, 1 } } })
    holds({ { cuda.uchar2(255, 1) } }, pixels:make_mipmaps():level(2))
    holds({ (1 << 30) + 1 }, cuda.texture_array(cuda.from({ 1 << 30, (1 << 30) + 2 }, "i32"), { levels = 2 }):level(-1))
  end)

  it("is sampled at a lod, with a number or a buffer for each coordinate", function()
    local array = cuda.texture_array(counting({ 2, 4 }, "f32"), { levels = true })
    local texture = cuda.texture(array, { mip_filter = "linear" })
    assert.same({ 1, 3.5, 4, 4.5 }, {
      texture:sample(0, 0),
      texture:sample(0, 0, { lod = 1 }),
      texture:sample(0, 0, { lod = 1.5 }),
      texture:sample(0, 0, { lod = 9 }),
    })
    holds({ { 1, 4 }, { 5, 8 } }, texture:sample(cuda.from({ 0.1, 0.9 }, "f64"), cuda.from({ { 0 }, { 1 } }, "i32")))
    holds({ 8, 5.5 }, texture:sample(0.9, 0.9, { lod = cuda.from({ 0, 1 }) }))
    holds({ 3.5, 4.5 }, texture:sample(cuda.zeros(1, "f32x2"), { lod = cuda.from({ 1, 2 }) }))
    assert.equal(5.5, cuda.texture(array:level(2)):sample(1.5, 0))
    assert.same({ 8, 2 }, { texture:sample({ 0.9, 0.9 }), cuda.texture(counting(2, "f32")):sample({ 1 }) })
    assert.same(
      { "linear", 1, true },
      { texture:options().mip_filter, texture:options().anisotropy, texture:options().normalized }
    )
  end)

  it("is written through a surface over a level, and by a graph", function()
    local array = cuda.texture_array({ 2, 6, 4, 4 }, { cubemap = true, levels = true, surface = true }):fill(0)
    local write = cuda.kernel([[__global__ void f(cudaSurfaceObject_t s, float value) {
      surfCubemapLayeredwrite(value * blockIdx.x, s, 4 * threadIdx.x, threadIdx.y, blockIdx.x); }]])
    local texture, first, read = cuda.texture(array), cuda.surface(array), cuda.zeros(1)
    local graph = cuda.graph(function()
      write({ grid = 12, block = { 4, 4 } }, first, 2)
      array:make_mipmaps()
      read:copy(texture:sample(cuda.zeros(1), -1, 0, { layer = 2, lod = 2 }))
    end)
    graph:launch()
    holds({ 18 }, read)
    write({ grid = 12, block = { 2, 2 } }, cuda.surface(array:level(2)), 3)
    assert.same(
      { 27, 18 },
      { texture:sample(0, -1, 0, { layer = 2, lod = 1 }), texture:sample(0, -1, 0, { layer = 2 }) }
    )
  end)

  it("reads a cubemap's faces by direction, and blends them only if it is seamless", function()
    local array = cuda.texture_array(counting({ 6, 1, 1 }, "f32"):broadcast({ 6, 2, 2 }), { cubemap = true })
    local directions =
      cuda.from({ { 2, 0, 1 }, { -1, 0, 0 }, { 0, 1, 0 }, { 0, -1, 0 }, { 0, 0, 1 }, { 0, 0, -1 } }, "f32x3")
    holds({ 1, 2, 3, 4, 5, 6 }, cuda.texture(array, { filter = "linear" }):sample(directions))
    local seamless = cuda.texture(array, { filter = "linear", seamless = true })
    assert.near(2, seamless:sample(1, 0.999, 0), 0.01)
    assert.near(3, seamless:sample(1, 0.999, 0.999), 0.02)
  end)

  it("reads what an H100 recorded, within the manual's bounds", function()
    local cases, recorded = require("spec.support.texture_cases"), require("spec.data.mipmap_reads")
    for _, case in ipairs(cases) do
      local found = cases.read(case, cases.POINTS)
      local errors = (found - cuda.from(recorded[case.name]):reshape(found.shape)):abs()
      local values, levels = errors[{ {}, 1 }], errors[{ {}, { 2, -1 } }]
      if case.has_gradients and case.shape.cubemap then -- Some of those gradients cross an edge.
        assert.is_true(levels:max() < 0.5 and values:quantile(0.8) < 0.01, case.name)
      else
        assert.is_true(levels:max() < 1 / 64 and values:max() < (case.options.anisotropy and 0.1 or 0.01), case.name)
      end
    end
  end)

  it("decodes sRGB, but not its alpha", function()
    local texel = cuda.texture(cuda.texture_array(1, "u8x4"):fill({ 255, 128, 10, 128 }), { srgb = true }):sample(0)
    for lane, expected in ipairs({ 1, 0.21586, 0.003035, 128 / 255 }) do
      assert.near(expected, texel[lane], 0.001)
    end
    assert.near(0.21586, cuda.texture(cuda.full(1, 128, "u8"), { srgb = true }):sample(0), 0.001)
  end)

  it("refuses what the hardware cannot do, or would ignore", function()
    local plain, mipmaps = cuda.texture_array({ 4, 4 }), cuda.texture_array({ 4, 4 }, "u8", { levels = true })
    fails("from 1 to 3 for this shape, not 4", cuda.texture_array, { 4, 4 }, { levels = 4 })
    fails("{6, w, w}", cuda.texture_array, { 6, 2, 3 }, { cubemap = true })
    fails("{layers, 6, w, w}", cuda.texture_array, { 6, 2, 2 }, { cubemap = true, layered = true })
    fails("past the limit", cuda.texture_array, { 400, 6, 1, 1 }, { cubemap = true })
    fails("out of range 1 to 3", mipmaps.level, mipmaps, 4)
    fails("levels = true", plain.make_mipmaps, plain)
    fails("levels = true", cuda.texture, plain, { mip_filter = "linear" })
    fails("levels = true", cuda.texture(plain).sample, cuda.texture(plain), 0, 0, { lod = 1 })
    fails("needs normalized = true", cuda.texture, mipmaps, { normalized = false })
    fails("needs float results", cuda.texture, mipmaps, { mip_filter = "linear" })
    fails("from 1 to 16", cuda.texture, mipmaps, { anisotropy = 17 })
    fails("cubemap = true", cuda.texture, plain, { seamless = true })
    fails("srgb needs texels of u8", cuda.texture, plain, { srgb = true })
    fails("whole level", cuda.texture, mipmaps:level(2):slice(1))
  end)
end)
