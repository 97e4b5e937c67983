local cuda = require("cuda")
local support = require("spec.support")

local counting, fails, holds = support.counting, support.fails, support.holds

-- Folds nested tables along a set of axes, into a flat list in row-major order.
local function fold(view, axes, f)
  local results, shape, values = {}, view.shape, view:clone():reshape(-1):totable()
  for index, value in ipairs(values) do
    local rest, output, position, outputs, positions = index - 1, 1, 1, 1, 1
    for axis = #shape, 1, -1 do
      if axes[axis] then
        position, positions = position + rest % shape[axis] * positions, positions * shape[axis]
      else
        output, outputs = output + rest % shape[axis] * outputs, outputs * shape[axis]
      end
      rest = rest // shape[axis]
    end
    results[output] = f(results[output], value, position)
  end
  return results
end

support.each_generator("a reduction", function()
  it("agrees with a loop for rows, columns and several axes", function()
    local shapes = { { 70001 }, { 9000, 3 }, { 3, 40000 }, { 1300, 64 }, { 700, 33 }, { 12, 20, 36 } }
    for number, shape in ipairs(shapes) do
      local base = (cuda.rand(shape, { seed = number }) * 1000):astype("i32")
      for _, view in ipairs({ base, number % 2 == 1 and base:flip(-1) or base:transpose() }) do
        for mask = 1, (1 << #shape) - 1, #shape == 3 and 2 or 1 do
          local set, list = {}, {}
          for axis = 1, #shape do
            set[axis] = mask >> (axis - 1) & 1 == 1
            list[#list + 1] = set[axis] and axis or nil
          end
          holds(
            fold(view, set, function(sum, value)
              return (sum or 0) + value
            end),
            view:sum(list, { keepdims = true }):reshape(-1)
          )
          if view == base or number == 4 then
            local best = fold(view, set, function(so_far, value, position)
              return so_far and so_far[1] >= value and so_far or { value, position }
            end)
            for i, position in ipairs(view:argmax(list, { keepdims = true }):reshape(-1):totable()) do
              assert(position == best[i][2])
            end
          end
        end
      end
    end
  end)

  it("reads long rows of small elements from any address", function()
    local function add(sum, value)
      return (sum or 0) + value
    end
    for _, dtype in ipairs({ "u8", "i16" }) do
      local view = (cuda.rand({ 9, 2101 }, { seed = 2 }) * 100):astype(dtype):slice({ 2, -2 }, { 2, -3 })
      holds(fold(view, { false, true }, add), view:sum(2))
      assert.equal(fold(view, { true, true }, add)[1], view:sum())
      view:set(5, 1000, 101)
      assert.equal(4 * 2098 + 1000, view:argmax())
    end
  end)

  it("gives Lua values of the right kind", function()
    local x = cuda.from({ 200, 100, 200, 7 }, "u8")
    assert.same(
      { 507, 28000000, 126.75, 7, 200, 4, 1 },
      { x:sum(), x:prod(), x:mean(), x:min(), x:max(), x:argmin(), x:argmax() }
    )
    assert.same({ true, true, false }, { x:any(), x:all(), (x - 7):all() })
    assert.equal("integer", math.type(x:sum(1)))
    assert.equal(cuda.float2(4, 6), cuda.from({ { 1, 2 }, { 3, 4 } }, "f32x2"):sum())
    assert.equal(4096, cuda.ones(4096, "f16"):sum())
    local holed = cuda.from({ 1, 0 / 0, 9, 0 / 0 })
    assert.is_true(holed:max() ~= holed:max() and holed:argmin() == 2)
  end)

  it("writes to any `out`, even its own input", function()
    local x = counting({ 2, 3 }, "f32")
    x:sum(1, { out = x[1]:flip(1) })
    holds({ { 9, 7, 5 }, { 4, 5, 6 } }, x)
    holds({ 36 }, x:sum({ out = cuda.empty(1, "f64") }))
    fails("the result has shape {2}", x.sum, x, 2, { out = x[1] })
    fails("named twice", x.sum, x, { 1, -2 })
  end)

  it("of nothing is the identity, or an error", function()
    local empty = cuda.ones({ 3, 0 })
    holds({ 1, 1, 1 }, empty:prod(2))
    holds({}, empty:max(1))
    for _, name in ipairs({ "min", "max", "argmax" }) do
      fails("of nothing", empty[name], empty)
    end
  end)

  it("can be written by the user", function()
    local dot, x =
      cuda.reduction("x, y", { map = "x * y", reduce = "a + b", identity = "0" }), counting({ 2, 3 }, "f32")
    assert.equal(91, dot(x, x))
    holds({ 14, 32 }, dot:along(2, x, x[1]))
    holds({ { 12 }, { 30 } }, dot:into(cuda.empty({ 2, 1 }), x, 2))
    holds({ 91 }, dot:into(cuda.empty(1), x, x))
  end)

  it("compares whole buffers", function()
    local x = counting({ 2, 3 }, "f32")
    assert.same(
      { true, false, false },
      { cuda.equal(x, x:astype("u8")), cuda.equal(x, x[1]), cuda.equal(x, x:flip(1)) }
    )
    assert.same({ true, false }, { cuda.allclose(x, x + 1e-6), cuda.allclose(x, x + 1e-3, { rtol = 0, atol = 1e-4 }) })
  end)
end)

support.each_device("a long reduction", function(kind)
  it("sums 2^28 floats to a millionth, the same each time", function()
    local x <close> = cuda.empty({ 256, 1 << 20 }):copy(cuda.rand(1 << 20, { seed = 1 }))
    local sum = x:sum()
    assert.near(1, sum / x:sum({ dtype = "f64" }), 1e-6)
    assert.equal(sum, x:sum())
  end)

  it("is right past 2^32 elements", function()
    local ones <close> = cuda.full((1 << 32) + 5, 1, "u8")
    assert.equal(4294967301, ones:sum())
    if kind == "gpu" then
      ones[-2] = 9
      local next <close> = ones + 1
      assert.same({ 4294967300, 10, 2 }, { next:argmax(), next[-2], next[-1] })
    end
  end)
end)
