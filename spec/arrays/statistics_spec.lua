local cuda = require("cuda")
local support = require("spec.support")

local counting, equals, fails, holds = support.counting, support.equals, support.fails, support.holds

support.each_generator("running totals", function(kind)
  local count = math.max(support.many(kind), 300007) -- so that tiles pass totals on through two levels

  it("of many elements are the triangular numbers", function()
    local x = counting(count, "i64")
    equals(x * (x + 1) // 2, x:cumsum())
  end)

  it("start again with each row, and with each column", function()
    for _, length in ipairs({ 5, 90, 4096, count // 70, count // 2 }) do
      local rows = count // length
      local steps = counting({ rows, 1 }) % 7
      equals(steps * counting(length), steps:broadcast({ rows, length }):cumsum(2))
      equals(steps:transpose() * counting({ length, 1 }), steps:transpose():broadcast({ length, rows }):cumsum(1))
    end
  end)

  it("of floats repeat to the last bit, and do not stop growing", function()
    local x = cuda.rand(count, { seed = 1 })
    local totals = x:cumsum()
    for _ = 1, kind == "gpu" and 10 or 1 do
      equals(totals, x:cumsum())
    end
    assert.near(1, totals[-1] / x:sum({ dtype = "f64" }), 1e-6)
  end)
end)

support.each_generator("variances", function()
  it("of short rows are those of evenly spaced numbers", function()
    for _, length in ipairs({ 1, 7, 9, 33, 255, 257, 4096, 4097 }) do
      local steps = counting({ 77, 1 }, "f64")
      local x = steps * counting(length, "f64") + 1e6
      local expected = steps:reshape(-1) ^ 2 * ((length * length - 1) / 12)
      assert.is_true(cuda.allclose(expected, x:var(2), { rtol = 1e-13, atol = 0 }))
      assert.is_true(cuda.allclose(expected:sqrt(), x:astype("f32"):std(2), { rtol = 1e-6, atol = 0 }))
    end
  end)

  it("overflow as NumPy's do: to an infinity, and no sooner", function()
    for _, length in ipairs({ 2, 40, 5000 }) do
      local signs = counting(length, "f64") % 2 * 2 - 1
      assert.same({ math.huge, math.huge }, { (signs * 1e200):std(), (signs * 1e200):var({ skip_nan = true }) })
      assert.near(1, (signs * 1.3e154 / length ^ 0.5):std() * length ^ 0.5 / 1.3e154, 1e-12)
    end
    assert.equal(math.huge, cuda.from({ 1e308, -1e308 }, "f64"):var())
    assert.equal(0, cuda.full(2, 8e307, "f64"):var())
    holds({ true }, cuda.from({ { 1, math.huge } }, "f64"):std(2):isnan())
  end)

  it("take nothing from the elements round a row, wherever it starts", function()
    for dtype, round in pairs({ u8 = 255, f16 = 0 / 0, f32 = math.huge }) do
      for skipped, length in ipairs({ 3, 12, 27, 33, 75, 108, 147, 255, 48, 192 }) do
        local count = 70000 // length * 2 + 1 -- so many that teams of threads take them
        local rows = cuda.full(count * length + 16, round, dtype):slice({ skipped + 1, skipped + count * length })
        rows = rows:reshape({ count, -1 })
        rows[{ { 2, -1, 2 } }] = counting(length)
        local expected, between = (length * length - 1) / 12, { 2, -1, 2 }
        assert.is_true(cuda.allclose(rows:var(2):slice(between), cuda.full(1, expected), { rtol = 1e-3 }))
        assert.near(expected, rows:slice({ 1, 3 }):var(2)[2], expected / 1000) -- few rows take another kernel
        local least = cuda.fuse(rows.argmin)(rows:flip(1), 2):slice(between)
        assert.same({ 1, 1 }, { least:min(), least:max() })
      end
    end
  end)
end)

support.each_device("statistics", function()
  it("take the options of reductions", function()
    local x = cuda.from({ { 1, 3 }, { 5, 11 } })
    holds({ { 1 }, { 9 } }, x:var(2, { keepdims = true }))
    assert.equal("f64", x:norm(1, { dtype = "f64" }).dtype)
    local out = cuda.zeros({ 2, 2 })
    x:std(1, { out = out:slice({}, 1) })
    x:median(1, { out = out:slice({}, 2) })
    holds({ { 2, 3 }, { 4, 7 } }, out)
    holds({ 4, 16 }, x:var(1, { out = x[1] }))
    fails("the result has shape {2}, and the destination has shape {2, 2}", x.var, x, 1, { out = out })
    fails("ddof", x.var, x, { ddof = -1 })
    fails("axis", x.cumsum, x)
  end)

  it("go into a graph", function()
    local x, spread, totals = cuda.zeros(20000), cuda.zeros(1), nil
    local graph = cuda.graph(function()
      totals = x:cumsum({ initial = true })
      x:var({ out = spread })
    end)
    for step = 1, 2 do
      x:slice({ 1, -1, 2 }):fill(2 * step)
      graph:launch()
      assert.same({ 0, 20000 * step, step * step }, { totals[1], totals[20001], spread[1] })
    end
  end)
end)
