local cuda = require("cuda")
local support = require("spec.support")

local fails, NAN, INFINITY = support.fails, 0 / 0, math.huge

support.each_device("assert_close", function()
  it("gives the count, and the element that is furthest past its tolerance", function()
    local a = cuda.from({ { 1, 2.5, 1000 }, { 4.25, 5, 6 } })
    local message = "2 of 6 elements are not within rtol = 0.01 and atol = 1e-05; the worst, at {1, 2}, is 2.5 where 2 "
    fails(message, cuda.assert_close, a, { { 1, 2, 1005 }, { 4, 5, 6 } }, { rtol = 0.01 })
    fails("at {2}, is nan where 1 is", cuda.assert_close, cuda.from({ 9, NAN }), 1)
    fails("at {1, 2}", cuda.assert_close, cuda.from({ { 1, 2 } }, "u8x2"), cuda.ones(1, "u8x2"))
    fails("the shapes differ: f32 {2, 3} and f32 {3}", cuda.assert_close, a, a[1])
    fails("0 or more", cuda.assert_close, a, a, { atol = -1 })
  end)

  it("has the tolerances of the coarser dtype", function()
    for name, rtol in pairs({ f64 = 1e-7, f32 = 1.3e-6, c64 = 1.3e-6, f16 = 1e-3, bf16 = 1.6e-2 }) do
      local a = cuda.full(3, 1024, name)
      cuda.assert_close(a, cuda.full(3, 1024 * (1 + 0.9 * rtol), "f64", { device = "cpu:1" }))
      fails("3 of 3", cuda.assert_close, a, 1024 * (1 + 1.1 * rtol))
    end
    fails("is 9007199254740993 where", cuda.assert_close, cuda.full(1, (1 << 53) + 1, "i64"), 1 << 53)
    fails("1 of 1", cuda.assert_close, cuda.full(1, 1, "i32"), 1.5)
  end)

  it("takes NaN, infinities, text and nothing as equal only to themselves", function()
    cuda.assert_close(cuda.from({ NAN, INFINITY, -INFINITY }), { NAN, INFINITY, -INFINITY })
    fails("2 of 2", cuda.assert_close, cuda.from({ 1, INFINITY }), { INFINITY, -INFINITY })
    fails("is b where c is", cuda.assert_close, cuda.from({ "a", false, "b" }), cuda.from({ "a", false, "c" }))
    cuda.assert_close(cuda.zeros(0), cuda.zeros(0))
  end)
end)
