local cuda = require("cuda")
local support = require("spec.support")

local counting, equals, fails, holds = support.counting, support.equals, support.fails, support.holds

support.each_generator("of many elements,", function(kind)
  local count = support.many(kind)

  for _, dtype in ipairs({ "f32", "i64" }) do
    it("a sort of " .. dtype .. " keeps equals in their order, in both directions", function()
      local x = (support.shuffled(count) // 3 - 1000):astype(dtype)
      local rising = (cuda.arange(0, count - 1, "i64") // 3 - 1000):astype(dtype)
      for descending, expected in pairs({ [false] = rising, [true] = rising:flip(1) }) do
        local order = x:argsort({ descending = descending })
        equals(expected, x:sort({ descending = descending }))
        equals(expected, x[order])
        assert.is_true((expected:diff():ne(0) | order:diff():gt(0)):all())
      end
    end)
  end

  it("each long row is sorted by itself", function()
    local length = count // 3
    local starts = cuda.from({ { 1 << 20 }, { 0 }, { -5 } }, "i64")
    equals(cuda.arange(0, length - 1, "i64") + starts, (support.shuffled(length) + starts):astype("i32"):sort())
  end)

  it("the greatest are found, and the first among equals", function()
    local x = support.shuffled(count):astype("i32")
    local values, positions = x:topk(100)
    equals(cuda.arange(count - 1, count - 100, -1, "i32"), values)
    equals(values, x[positions])
    equals(counting(70), select(2, cuda.zeros(count):topk(70, { smallest = true })))
  end)

  it("quantiles are exact", function()
    local x = support.shuffled(count):astype("f64")
    assert.equal((count - 1) / 2, x:median())
    holds({ 0, (count - 1) / 4, count - 1 }, x:astype("i32"):quantile({ 0, 0.25, 1 }))
    x[x:ge(count - 1)] = 0 / 0
    assert.equal((count - 2) / 2, x:median({ skip_nan = true }))
    assert.not_equal(x:median(), x:median())
  end)

  it("each finds its place, where the sorted ones crowd together or repeat", function()
    local values, roots = support.shuffled(count), cuda.arange(0, 999, "i64")
    local floors = cuda.minimum(values:astype("f64"):sqrt():floor(), 999)
    equals(floors + 2, (roots * roots):searchsorted(values, { side = "right" }))
    equals(values:eq(floors * floors), values:isin(roots * roots))
    equals(cuda.minimum(4 * values + 1, 1001), (roots // 4):astype("f32"):searchsorted(values:astype("f32")))
  end)

  it("a search in what is not sorted still gives positions in range", function()
    local found = support.shuffled(1000):searchsorted(support.shuffled(count) % 1000)
    assert.is_true(found:min() >= 1 and found:max() <= 1001)
  end)
end)

support.each_device("sorting", function()
  it("leaves its operand as it was", function()
    local x = cuda.from({ 3, 1, 2 })
    holds({ 1, 2, 3 }, x:sort())
    assert.equal(2, x:median())
    holds({ 3, 1, 2 }, x)
  end)

  it("goes into a graph, with top-k, searches and quantiles", function()
    local x, middle, order, best, places = cuda.zeros(9001, "i32"), cuda.zeros(1, "f64"), nil, nil, nil
    local graph = cuda.graph(function()
      order, best, places = x:argsort(), x:topk(2), x:sort():searchsorted({ 5 })
      x:median({ out = middle })
      fails("give the reduction an `out`", x.median, x)
    end)
    for _, first in ipairs({ 0, -70000 }) do
      x:copy(support.shuffled(9001) + first)
      graph:launch()
      equals(counting(9001) + first - 1, x[order])
      holds({ 9000 + first, 8999 + first }, best)
      holds({ math.min(6 - first, 9002) }, places)
      holds({ 4500 + first }, middle)
    end
  end)

  it("says what is wrong", function()
    local x = counting({ 2, 3 })
    fails("which have no order", x.sort, cuda.zeros(1, "c64"))
    fails("does not take vectors", x.argsort, cuda.zeros(1, "f32x2"))
    fails("k is 4, and axis 2 of shape {2, 3} has fewer", x.topk, x, 4)
    fails("from 0 to 1", x.quantile, x, 50)
    fails("1-D", x.searchsorted, x, 1)
    fails("key 2 has shape {2}", cuda.sort_order, { x[1], x:slice({}, 1) })
    fails("a list of as many", cuda.sort_order, { x[1], x[2] }, { descending = { true } })
    fails(":to(device)", x.sort, x:to("pinned"))
  end)
end)
