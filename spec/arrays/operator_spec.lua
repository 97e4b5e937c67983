local cuda = require("cuda")
local support = require("spec.support")

local counting, fails, holds = support.counting, support.fails, support.holds

local function same_number(a, b)
  return a == b or (a ~= a and b ~= b)
end

-- Lua's own result, with our two differences: division by zero, and shifts in the element's width.
local function model(symbol, dtype)
  local lua = load("local a, b = ... return a " .. symbol .. " b")
  local bits, unsigned = 8 * cuda.dtype(dtype).size, dtype:find("^u")
  if dtype:find("f") then
    return function(a, b)
      local rounded = cuda.full(
        1,
        symbol == "//" and a / b or lua(a, b),
        dtype == "f16" and symbol == "//" and "f32" or dtype,
        { device = "cpu" }
      )[1]
      return symbol == "//" and cuda.full(1, rounded // 1, dtype, { device = "cpu" })[1] or rounded
    end
  end
  return function(a, b)
    local mask = (1 << bits) - 1
    local result = (symbol == "//" or symbol == "%") and b == 0 and 0
      or lua(symbol:find("[<>]") and a & mask or a, b) & mask
    return not unsigned and bits < 64 and result >> (bits - 1) == 1 and result - mask - 1 or result
  end
end

local EDGES = {
  i8 = { -128, 127, -1, 0, 1, 3, -7, 8 },
  u16 = { 65535, 0, 1, 2, 15, 16, 300, 32768 },
  i64 = { math.mininteger, math.maxinteger, -1, 0, 1, 63, -64, 5 },
  f16 = { 0, -1.5, 65504, 2 ^ -24, 3, math.huge, 0 / 0, -7 },
  f32 = { 0, -1.5, 2 ^ 127, 2 ^ -149, 3, -math.huge, 0 / 0, 0.1 },
  f64 = { 0, -1.5, 1e308, 5e-324, 3, math.huge, 0 / 0, -0.1 },
}

support.each_device("an operator", function()
  for dtype, edges in pairs(EDGES) do
    it("agrees with Lua on " .. dtype, function()
      math.randomseed(#dtype)
      local values = { table.unpack(edges) }
      for i = #values + 1, 16 do
        values[i] = dtype:find("f") and math.random() * 200 - 100 or math.random(dtype == "u16" and 0 or -100, 100)
      end
      local row = cuda.from(values, dtype)
      values = row:totable()
      for symbol in (dtype:find("f") and "+ - * / // %" or "+ - * // % & | ~ << >>"):gmatch("%S+") do
        local expected, found =
          model(symbol, dtype), load("local a, b = ... return a " .. symbol .. " b")(row:reshape({ -1, 1 }), row)
        assert.equal(dtype, found.dtype)
        for i, line in ipairs(found:totable()) do
          for j, value in ipairs(line) do
            local wanted = expected(values[i], values[j])
            assert(
              same_number(wanted, value),
              ("%s %s %s is %s, not %s"):format(values[i], symbol, values[j], wanted, value)
            )
          end
        end
      end
    end)
  end

  it("promotes as NumPy 2 does, but to f32", function()
    local cases = "u8 i8 i16, u32 i64 i64, u64 i8 f64, i32 f32 f64, i16 f16 f32, u8 f16 f16, f16 bf16 f32, bool u16 u16"
    for a, b, c in cases:gmatch("(%w+) (%w+) (%w+)") do
      assert.same({ c, c }, { cuda.promote(a, b), cuda.promote(b, a) })
    end
    local bytes = cuda.from({ 1, 200 }, "u8")
    holds({ 101, 44 }, bytes + 100)
    assert.same(
      { "f32", "f32", "f64" },
      { (0.5 * bytes).dtype, (bytes / bytes).dtype, (bytes:astype("i64") ^ 2).dtype }
    )
    holds({ 2, 0 }, (bytes >> -1) & (bytes << 300 | 2))
    fails("300 is out of range for u8", load("return ... + 300"), bytes)
    fails("needs integers", load("return ... & 1"), cuda.ones(1))
    fails("cannot broadcast shapes {2} and {3}", load("local a, b = ... return a + b"), bytes, cuda.ones(3))
    fails("two devices", load("local a, b = ... return a + b"), bytes, bytes:to("cpu:1"))
    fails("pinned memory", load("return -..."), bytes:to("pinned"))
  end)

  it("works lane by lane", function()
    local pixels = cuda.from({ { 1, 2, 3 }, { 4, 5, 6 } }, "u8x3")
    holds({ cuda.uchar3(1, 4, 9), cuda.uchar3(4, 10, 18) }, cuda.uchar3(1, 2, 3) * pixels)
    holds({ cuda.float3(0.5, 2, 3), cuda.float3(2, 5, 6) }, pixels * { 0.5, 1, 1 })
    fails("have no lanes", pixels.lt, pixels, 1)
  end)

  it("takes a list as a buffer, unless another operand has lanes", function()
    local x = cuda.from({ 10, 20, 30 })
    local function gives(dtype, values, result)
      assert.same({ dtype, values }, { result.dtype, result:totable() })
    end
    gives("f32", { 11, 22, 33 }, x + { 1, 2, 3 })
    gives("i32", { { 9, 19, 29 }, { 8, 18, 28 } }, x:astype("i32") - { { 1 }, { 2 } })
    gives("f32", { 5, 20, 60 }, { 0.5, 1, 2 } * x:astype("i32"))
    gives("u8", { 10, 25, 5 }, x:astype("u8"):clamp({ -5, 25, 0 }, { 300, 300, 5 }))
    gives("bool", { true, false }, cuda.from({ 0.1, 0.2 }):eq({ 0.1, 0.3 }))
    gives("f32", { 10, 0, 30 }, cuda.where({ true, false, true }, x, 0))
    gives("f32", { 10, 40, 90 }, cuda.elementwise("a, b", "a * b")(x, { 1, 2, 3 }))
    local fused = cuda.fuse(function()
      return (x + { 1, 2, 3 }) ^ { 2, 1, 0 }
    end)
    gives("f32", { 121, 22, 1 }, fused())
    gives("f32x3", { cuda.float3(11, 12, 13) }, x:slice({ 1, 1 }) + cuda.float3(1, 2, 3))
    assert.same({ "i32", "u8x2" }, { cuda.promote("i32", { 1, 2 }), cuda.promote("u8x2", { 1, 2 }) })
    support.fails("shapes {3} and {2}", x.lt, x, { 1, 2 })
    support.fails("ragged", x.lt, x, { { 1 }, { 1, 2 } })
    support.fails("300 is out of range for u8", cuda.where, x, x:astype("u8"), { 1, 2, 300 })
  end)

  it("has methods for functions and comparisons", function()
    local x = cuda.from({ 0.5, 1.5, 2.5, 100 }, "f64")
    local lua = {
      sqrt = math.sqrt,
      exp = math.exp,
      log = math.log,
      sin = math.sin,
      cos = math.cos,
      floor = math.floor,
      ceil = math.ceil,
    }
    for name, f in pairs(lua) do
      assert.near(f(1.5), x[name](x)[2], 1e-14)
    end
    assert.near(2 ^ 1.5, (2 ^ x)[2], 1e-14)
    assert.near(0.46211715726001, x:tanh()[1], 1e-13)
    holds({ 1, 2, 2, 3 }, (-x):abs():round():clamp(1, 3))
    holds({ 0.5, 1.5, -1, -1 }, cuda.where(x:lt(2), x, -1))
    holds({ true, false }, cuda.from({ -1, 5 }, "i64"):lt(cuda.from({ 0, 5 }, "u64")))
    holds({ true }, cuda.ones(1, "u8"):gt(-1))
    assert.equal("nan", tostring(cuda.maximum(x, 0 / 0)):sub(2, 4))
    fails(":lt", load("return ... < 1"), x)
  end)

  it("does nothing to nothing", function()
    for _, shape in ipairs({ { 0 }, { 3, 0 } }) do
      assert.same({ shape, 0 }, { (cuda.ones(shape) + 1).shape, cuda.ones(shape):sum() })
    end
  end)

  it("runs no Lua when it is repeated, whatever the sizes and values", function()
    local x, y, calls = cuda.ones(8), cuda.ones(1000), 0
    assert.equal(16, (x * 2):sum())
    local debug = debug -- busted looks globals up in Lua
    collectgarbage() -- so that no finalizer runs below
    debug.sethook(function()
      calls = calls + (debug.getinfo(2, "S").what == "Lua" and 1 or 0)
    end, "c")
    local sum = (y * 3):sum()
    debug.sethook()
    assert.same({ 3000, 0 }, { sum, calls })
  end)
end)

support.each_generator("a fused expression", function()
  it("gives a new buffer, or fills any view", function()
    local f, x =
      cuda.elementwise(
        "x, y, a",
        "a * x + twice(y) + i",
        { preamble = "template <class T> T twice(T v) { return 2 * v; }" }
      ),
      counting(4, "f32")
    holds({ 4, 9, 14, 19 }, f(x, x, 2))
    holds({ 14, 9, 4, 1 }, f:into(x:slice({ 3, 1, -1 }), x:slice({ 1, 3 }), x:slice({ 1, 3 }), 2).base:set(4, 1))
    holds(
      { { 0, 255 }, { 200, 255 } },
      cuda.elementwise("", "i * 200.5"):into(cuda.empty({ 2, 2 }, "u8"):transpose()).base
    )
    holds({ 5 }, cuda.elementwise("v", "length(v)", { dtype = "f16" })(cuda.from({ { 3, 4 } }, "f32x2")))
    fails("takes 3 operands", f, x)
    fails("reserved", cuda.elementwise, "i", "i")
    assert.matches("expression[:(]1", fails("oops", cuda.elementwise("x", "oops"), x))
  end)

  it("can take its dtype from its C++ type", function()
    local bytes = cuda.from({ 1, 200 }, "u8")
    local function auto(expression, x)
      local found = cuda.elementwise("x", expression, { dtype = "auto" })(x)
      return { found.dtype, found[2] }
    end
    holds({ 1, 64 }, cuda.elementwise("x", "x * x")(bytes))
    assert.same({ "i32", 40000 }, auto("x * x", bytes))
    assert.same({ "f64", 100 }, auto("x * 0.5", bytes))
    assert.same({ "bool", true }, auto("x > 5", bytes))
    assert.same({ "f32x2", cuda.float2(200, 1) }, auto("make_float2(x, 1)", bytes))
    assert.same({ "c64", cuda.complex(0, 400) }, auto("x * 2", cuda.complex(0, bytes)))
    fails(
      "gives a number or a vector",
      cuda.elementwise("x", "S{}", { dtype = "auto", preamble = "struct S { int a; };" }),
      bytes
    )

    local count = cuda.reduction("x", { map = "x > 0", reduce = "a + b", identity = 0, dtype = "auto" })
    local counts = count:along(2, cuda.ones({ 1, 300 }, "u8"))
    assert.same({ "i64", 300 }, { counts.dtype, counts[1] })
  end)
end)

support.each_generator("an elementwise kernel", function()
  it("takes any layouts", function()
    math.randomseed(3)
    local function side(rows, columns)
      local kind = math.random(6)
      local base = counting(kind == 1 and { columns, rows } or { rows, 2 * columns + 4 })
      return kind == 1 and base:transpose()
        or kind == 2 and base:slice({}, { 1, 2 * columns, 2 })
        or kind == 3 and base:slice({ 1, 1 }, { 1, columns })
        or kind == 4 and base:slice({ -1, 1, -1 }, { 2, columns + 1 })
        or kind == 5 and base:slice({}, { 1, columns })
        or counting({ rows, columns })
    end
    local shapes = { { 3, 8 }, { 5, 7 }, { 1, 1027 }, { 300, 260 }, { 9, 1 }, { 4, 8 }, { 6, 3 }, { 280, 251 } }
    for _, shape in ipairs(shapes) do
      local a, b = side(table.unpack(shape)), side(table.unpack(shape))
      local found = a - b
      local x, y = a:broadcast(found.shape):totable(), b:broadcast(found.shape):totable()
      for i, line in ipairs(found:totable()) do
        for j, value in ipairs(line) do
          assert(value == x[i][j] - y[i][j], tostring(a.strides) .. tostring(b.strides))
        end
      end
    end
  end)

  it("reads a transposed input in tiles, up to its edges", function()
    local shapes = { i32 = { 1, 131, 200 }, f64 = { 3, 70, 68 }, f32 = { 2, 65, 131 }, i16 = { 1, 99, 72 } }
    for dtype, shape in pairs(shapes) do
      local turned = counting({ shape[1], shape[3], shape[2] }, dtype):permute(1, 3, 2)
      local guarded = cuda.zeros({ shape[1], shape[2] + 1, shape[3] + 4 }, dtype)
      local window = { {}, { 1, -2 }, { 1, -5 } }
      local expected = guarded:clone()
      expected[window]:copy(turned)
      cuda.elementwise("x, y", "x + y"):into(guarded[window], guarded[window], turned)
      assert.equal(expected:bytes(), guarded:bytes())
    end
  end)

  it("reads more transposed inputs than shared memory holds, of any element and direction", function()
    local f = cuda.elementwise("a, b, c, d", "a + b * 2 + c * 3 + d * 4 + float(i % 7)")
    for dtype, columns in pairs({ f32 = 72, f16 = 72, c64 = 66, f32x3 = 68, f64x4 = 65 }) do
      local lanes = cuda.dtype(dtype).lanes
      local base = (cuda.rand({ columns, 70, lanes }, { seed = 3 }) * 50):floor()
      local turned = (lanes > 1 and base:join_lanes() or base:slice({}, {}, 1)):astype(dtype):transpose()
      local inputs = { turned, turned:flip(1), turned:flip(2), turned:flip(1):flip(2) }
      local packed = {}
      for k, input in ipairs(inputs) do
        packed[k] = input:clone()
      end
      assert.equal(f(table.unpack(packed)):bytes(), f(table.unpack(inputs)):bytes())
    end
  end)

  it("reads long rows of small elements from any address", function()
    for _, dtype in ipairs({ "u8", "i16" }) do
      local base = (cuda.rand({ 5, 1101 }, { seed = 2 }) * 100):astype(dtype)
      for _, view in ipairs({
        base:slice({}, { 2, -3 }),
        base:slice({}, { 6, 1093 }),
        base:reshape(-1):slice({ 4, -1 }),
      }) do
        assert.equal(view:bytes(), (view + 0):bytes())
      end
    end
  end)
end)
