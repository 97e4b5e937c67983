-- numpy_spec checks each function's values. These are the rules that NumPy cannot tell.
local cuda = require("cuda")
local support = require("spec.support")

local fails, holds = support.fails, support.holds

-- Floats of every exponent, and then ordinary ones.
local function floats(seed)
  local any = (cuda.rand(20000, "f64", { seed = seed }) * 2 ^ 32):astype("u32"):view("f32")
  return cuda.concat({ any, cuda.randn(20000, { seed = seed }) * 3 })
end

describe("the CPU device's own functions of floats #cpu", function()
  local function check(name, found, exact)
    local nearest = exact:astype("f32")
    local step = (cuda.nextafter(nearest, found):eq(found) | (nearest:isnan() & found:isnan()))
    assert(step:all(), name .. " is off by more than a unit in the last place")
    assert(
      nearest:view("u32"):ne(found:view("u32")):lt(nearest:isnan() + 1):mean() > 0.98,
      name .. " is seldom the nearest"
    )
  end

  it("are within a unit of the C library's doubles", function()
    cuda.set_device("cpu")
    local x, y = floats(1), floats(2)
    local wide_x, wide_y = x:astype("f64"), y:astype("f64")
    for name in
      ("exp expm1 log log1p log2 log10 sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh"):gmatch("%S+")
    do
      check(name, x[name](x), x[name](wide_x))
    end
    for name, f in pairs({ atan2 = cuda.atan2, hypot = cuda.hypot, pow = x.pow }) do
      check(name, f(x, y), f(wide_x, wide_y))
    end
  end)
end)

support.each_device("a function", function()
  it("keeps the dtype where its values allow", function()
    local small, halves = cuda.from({ -7, 0, 100 }, "i8"), cuda.from({ 0 / 0, math.huge, 1 }, "f16")
    holds({ -4, 0, 50 }, small:shift_right(1))
    holds({ -1, 0, 0 }, small:shift_right(1000))
    holds({ 49, 0, 16 }, small:pow(2))
    holds({ 49, 0, 10000 }, small:pow(2.0))
    holds({ 0, 65504, 1 }, halves:nan_to_num())
    assert.same(
      { "i8", "i8", "f16" },
      { small:sign().dtype, small:nan_to_num(0.5).dtype, halves:nan_to_num(1e-9).dtype }
    )
    fails("use ^", small.pow, small, -1)
    fails("needs integers", halves.shift_right, halves, 1)
    fails("write cuda.atan2(a, b)", cuda.atan2, small)
  end)

  it("divides every pair of halves as doubles do", function()
    local halves = cuda.arange(0, 65535, "u16"):view("f16")
    local step = halves.device.kind == "gpu" and not os.getenv("SLOW_DEVICE") and 1 or 1021
    local count_wrong = cuda.fuse(function(a, b)
      local found, right = a / b, (a:astype("f64") / b):astype("f16")
      local is_same = found:eq(right) & found:signbit():eq(right:signbit())
      return (~(is_same | found:isnan() & right:isnan())):sum()
    end)
    assert.equal(0, count_wrong(halves:slice({ 1, -1, step }):unsqueeze(2), halves))
  end)

  it("can test closeness to a number", function()
    local x = cuda.from({ 0.1, 0.10001, 0 / 0 })
    holds({ true, false, false }, cuda.isclose(x, 0.1, { rtol = 0, atol = 0 }))
    holds({ true, true, false }, cuda.isclose(0.1, x, { rtol = 1e-3 }))
    fails("unknown option 'tol'", cuda.isclose, x, x, { tol = 1 })
  end)
end)

describe("cuda.promote", function()
  it("takes dtypes and operands", function()
    local bytes = cuda.ones(1, "u8", { device = "cpu" })
    assert.same({ "u8", "f32", "i64", "f16", "f16x3", "i16", "c64", "c128" }, {
      cuda.promote(bytes, 1),
      cuda.promote(bytes, 0.5),
      cuda.promote("bool", 1),
      cuda.promote("half", { 1, 2, 3 }),
      cuda.promote("f16x3", { 1, 2, 3 }),
      cuda.promote("uint8", "i8", true),
      cuda.promote("f16", cuda.complex(0, 1)),
      cuda.promote("complex64", "i32"),
    })
    fails("an operand must be", cuda.promote)
    fails("2 and 3 lanes", cuda.promote, "f32x2", "f32x3")
    fails("have no lanes", cuda.promote, "f32x2", "c64")
  end)
end)
