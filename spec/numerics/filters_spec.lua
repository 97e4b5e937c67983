local cuda = require("cuda")
local spectral = require("cuda.numerics.spectral")
local support = require("spec.support")
local with_libraries = require("spec.support.libraries")

local fails, holds, image = support.fails, support.holds, cuda.image

local FILTERS = {
  correlate = function(x)
    return x:correlate({ { 1, 2, 3 }, { 4, 5, 6 } }, { edge = "constant", value = 1 })
  end,
  blur = function(x)
    return image.blur(x, 0.7)
  end,
  median = function(x)
    return image.median(x, { 3, 3 })
  end,
  minimum = function(x)
    return image.minimum(x, 3)
  end,
  resize = function(x)
    return image.resize(x, { 9, 50, 301 })
  end,
  nearest = function(x)
    return image.resize(x, { 50, 301 }, { filter = "nearest" })
  end,
  warp = function(x)
    return image.warp(x, { { 0.9, 0.1, 2 }, { -0.1, 0.9, 3 } })
  end,
}

support.each_device("a filter", function(kind)
  for name, filter in pairs(FILTERS) do
    it(name .. " gives the same in a graph, of a pitched or flipped volume, and of nothing", function()
      local values, out = cuda.rand({ 5, 110, 330 }, { seed = 3 }), nil
      local expected = filter(values)
      for _, x in ipairs({ cuda.zeros(values.shape, { pitched = true }), cuda.zeros(values.shape):flip(1):flip(2) }) do
        local graph = cuda.graph(function()
          out = filter(x)
        end)
        x:copy(values)
        graph:launch()
        support.equals(expected, out)
      end
      assert.equal(0, filter(cuda.zeros({ 0, 5, 110, 330 })[{ {}, name == "resize" and {} or 1 }]).size)
    end)
  end

  with_libraries(kind, it)(
    "by Fourier transforms can be in a graph, and keeps NaN and infinities within their windows",
    function()
      local x, weights, out = cuda.ones(kind == "gpu" and 3000000 or 40000), cuda.ones(2001), nil
      local graph = cuda.graph(function()
        out = x:convolve(weights, { mode = "same" })
      end)
      x:set(5000, 0 / 0):set(30000, math.huge)
      graph:launch()
      support.equals(cuda.arange(4000, 6000), out:isnan():nonzero())
      support.equals(cuda.arange(29000, 31000), out:eq(math.huge):nonzero())
      assert.is_true((out[out:isfinite()] - 2001):abs():max() < 0.01)
    end
  )

  with_libraries(kind, it)("gives the same either way, in many blocks along each axis", function()
    local is_quicker = spectral.is_quicker
    finally(function()
      spectral.is_quicker = is_quicker
    end)
    for _, case in ipairs({
      { { 2, 13001 }, "f32", { 9 }, { mode = "same", edge = "wrap" } },
      { { 801, 779 }, "f32", { 4, 3 }, { mode = "full" } },
      { { 2, 30, 800 }, "f32x2", { 5, 6 }, { edge = "constant", value = { 1, 2 } } },
      { { 200, 5, 210 }, "f32", { 3, 2, 4 }, { mode = "valid" } },
      { { 790, 7 }, "f32", { 3, 1 }, { edge = "mirror" } },
    }) do
      local shape, name, sizes, options = table.unpack(case)
      local x, weights, results = cuda.rand(shape, name, { seed = 4 }), cuda.rand(sizes, { seed = 5 }), {}
      for _, by_transforms in ipairs({ false, true }) do
        function spectral.is_quicker()
          return by_transforms
        end
        results[by_transforms] = x:convolve(weights, options)
      end
      assert.is_false(cuda.equal(results[true], results[false])) -- or it was mended
      assert.is_true(cuda.allclose(results[true], results[false], { atol = 1e-5 }))
    end
  end)

  it("rounds and saturates once", function()
    local steps = cuda.from({ 0, 0, 255, 255 }, "u8")
    holds({ 0, 0, 0, 52, 203, 255, 255, 255 }, image.resize(steps, 8, { filter = "cubic" }))
    holds({ { 255, 255 }, { 255, 255 } }, image.blur(cuda.full({ 2, 2 }, 255, "u8"), 3))
    holds({ 54, 255 }, image.grey(cuda.from({ { 255, 0, 0 }, { 255, 255, 255 } }, "u8x3")))
  end)

  it("gives floats of correlated integers", function()
    local found = cuda.from({ 200, 0, 100 }, "u8"):convolve({ 1, -2 }, { mode = "full" })
    assert.same({ "f32", { 200, -400, 100, -200 } }, { found.dtype, found:totable() })
  end)

  it("names what does not fit", function()
    local x = cuda.ones({ 4, 5 })
    fails("a 1-D buffer must name its mode", x.convolve, x[1], { 1 })
    fails('write "symmetric" for b a | a b, or "mirror"', image.blur, x, 1, { edge = "reflect" })
    fails('edge and value go with mode = "same"', x.correlate, x, { 1 }, { mode = "full", edge = "wrap" })
    fails('value goes with edge = "constant"', image.median, x, 3, { value = 1 })
    fails("must fit within the other", x.correlate, x, cuda.ones({ 5, 4 }), { mode = "valid" })
    fails("no more than the data", x.correlate, x, cuda.ones({ 1, 1, 1 }))
    fails("give a list of sigmas for the last ones", image.blur, cuda.ones({ 1, 1, 1, 1 }), 1)
    fails("lanes are not an axis", image.resize, x, { 4, 5, 3 })
    fails("have no order", image.maximum, x:astype("c64"), 3)
    fails("limit of 2^17", image.blur, x, 1e9)
    fails("limit of 2^20", image.median, x, 2000)
    fails("zeros and a 1", image.warp, x, { { 1, 0, 0 }, { 0, 1, 0 }, { 1, 0, 1 } })
    fails("must be finite", image.warp, x, { { 1, 0 }, { 0, 0 / 0 } })
    fails("use its :join_lanes()", image.grey, cuda.ones({ 4, 5, 3 }))
  end)
end)

support.each_generator("a filter by Fourier transforms", function(kind)
  local it, is_quicker = with_libraries(kind, it), spectral.is_quicker

  local function convolve(x, weights, options, by_transforms)
    function spectral.is_quicker()
      return by_transforms
    end
    return x:convolve(weights, options)
  end

  after_each(function()
    spectral.is_quicker = is_quicker
  end)

  it("keeps an outlier out of the windows that do not hold it", function()
    local x, weights = cuda.ones(5000):set(2500, 1e12), cuda.ones(1001)
    for _, sums in ipairs({
      convolve(x, weights, { mode = "valid" }, true),
      convolve(weights, x, { mode = "valid" }, true),
    }) do
      assert.is_true((cuda.concat({ sums:slice({ 1, 1499 }), sums:slice({ 2501, -1 }) }) - 1001):abs():max() < 0.01)
      assert.is_true((sums:slice({ 1500, 2500 }) / 1e12 - 1):abs():max() < 1e-5)
    end
  end)

  it("gives the few small results where a full convolution starts and ends", function()
    for _, case in ipairs({
      { { 6000 }, { 700 }, "c64" },
      { { 90, 70 }, { 9, 12 }, "f32" },
      { { 5000 }, { 99 }, "f32x2" },
    }) do
      local shape, sizes, name = table.unpack(case)
      local x, weights = cuda.rand(shape, { seed = 1 }) + 1, cuda.rand(sizes, { seed = 2 }) + 1
      x:reshape(-1):slice({ 1, 3 }):fill(1e-9)
      weights:slice({ -2, -1 }):fill(1e-8)
      x = name == "f32x2" and x * cuda.float2(1, 3) or x:astype(name)
      local function reals(by_transforms)
        return convolve(x, weights, { mode = "full" }, by_transforms):reshape(-1):view(name == "c64" and name or "f32")
      end
      assert.is_true(cuda.allclose(reals(true), reals(false), { rtol = 2e-3, atol = 0 }))
    end
  end)

  it("is within rounding of each window's own values, beside spikes, steps and zeros", function()
    for _, case in ipairs({
      { { 2, 13001 }, "f32", { 77 }, { mode = "same", edge = "wrap" } },
      { { 3000 }, "c64", { 600 }, { mode = "full" } },
      { { 150, 133 }, "f64", { 9, 12 }, { mode = "full" } },
      { { 20, 15, 30 }, "f32", { 3, 2, 4 }, { mode = "valid" } },
    }) do
      local shape, name, sizes, options = table.unpack(case)
      local x, weights = cuda.rand(shape, "f64", { seed = 6 }) + 1, cuda.rand(sizes, { seed = 7 }) + 1
      local flat = x:reshape(-1)
      flat:slice({ 1, #flat // 4 }):fill(0)
      flat[{ { -#flat // 5, -1 } }] = flat:slice({ -#flat // 5, -1 }) * 1e-20
      flat:set(#flat // 2, 1e25):set(#flat // 8, 3)
      local expected = convolve(x, weights:astype("f64"), options, false)
      assert.is_true(
        cuda.allclose(convolve(x:astype(name), weights, options, true), expected, { rtol = 1e-4, atol = 0 })
      )
    end
  end)
end)
