local cuda = require("cuda")
local support = require("spec.support")

local fails, holds = support.fails, support.holds

support.each_device("a Lua number", function(kind)
  local it_with_locales = support.has_locales and it or pending

  it_with_locales("reaches source, files and printing exactly, in another locale", function()
    local folder <close> = support.folder()
    local code = ([[
      assert(os.setlocale("tr_TR"))
      local x = cuda.zeros(1)
      cuda.kernel("__global__ void f(float *x) { x[0] = 2 * (S) + 0.25; }", { defines = { S = 1.5 } })(1, x)
      print(tostring(x):match("[^\n]*"), cuda.float2(0.5, 1e-7))
      print(cuda.reduction("x", { reduce = "a > b ? a : b", identity = 7.5 })(x) == 7.5)
      print(select(2, pcall(cuda.full, 1, 2.5, "i8")):match("%%S+ is not"), #cuda.help("cuda.info") > 0)
      cuda.save(%q, x)
      print(cuda.load(%q)[1] == 3.25)]]):format(folder / "X.NPY", folder / "X.NPY")
    local expected = "{3.25}\tfloat2(0.5, 1e-07)\ntrue\n2.5 is not\ttrue\ntrue\n"
    local environment = support.make_turkish(folder) .. " LUA_CUDA_CACHE_DIR=" .. folder.path
    support.prints(expected, support.run(kind, code, environment))
  end)

  it("keeps every digit, and its limits, in source", function()
    local x, n = cuda.zeros(1, "f64"), cuda.zeros(1, "i64")
    local source = "__global__ void f(double *x, long long *n) { *x = 1 -THIRD; *n = LEAST / 2; }"
    cuda.kernel(source, { defines = { THIRD = -1 / 3, LEAST = math.mininteger } })(1, x, n)
    assert.same({ 1 + 1 / 3, math.mininteger // 2 }, { x[1], n[1] })
    for _, identity in ipairs({ 0.1 + 0.2, -math.huge }) do
      local greatest = cuda.reduction("x", { reduce = "a > b ? a : b", identity = identity })
      assert.equal(identity, greatest(cuda.full(3, -math.huge, "f64")))
    end
  end)

  it("prints with the digits that give it back", function()
    math.randomseed(11)
    for _, dtype in ipairs({ "f16", "bf16", "f32", "f64" }) do
      for _ = 1, 200 do
        local x = cuda.full(1, math.random() * 10 ^ math.random(-4, 4), dtype)
        assert.equal(x[1], cuda.full(1, tonumber(tostring(x):match("^{(.-)}")), dtype)[1])
      end
    end
  end)

  it("is not lost in a type that cannot hold it", function()
    local half = cuda.full(1, 3388, "f16")
    local function as_half(value)
      return { cuda.full(1, value, "f16")[1], "f16" }
    end
    local results = { [3388 / 524288] = half / 524288, [3388e-8] = half * 1e-8, [3388 - 66000] = half - 66000 }
    for value, got in pairs(results) do
      assert.same(as_half(value), { got[1], got.dtype })
    end
    holds({ false }, cuda.full(1, math.huge, "f16"):le(1e6))
    holds({ true }, cuda.zeros(1):lt(1e-60))
    holds({ 2 ^ -100 }, cuda.full(1, 2 ^ 100) / 2 ^ 200)
    assert.same(as_half(3388 / 524288)[1], cuda.elementwise("x, k", "x / k")(half, 524288)[1])
  end)

  it("may bound integers from beyond their range", function()
    local x = cuda.from({ -128, 5, 127 }, "i8")
    holds({ -128, 5, 127 }, x:clamp(-1000, 1000))
    holds({ 0, 5, 127 }, x:clamp(0, 1000))
    holds({ -128, 5, 127 }, cuda.minimum(1000, cuda.maximum(x, -1000)))
    fails("1000", x.clamp, x, 1000, 2000)
  end)
end)

support.each_device("a power", function()
  it("is exact wherever the dtype can hold it", function()
    for dtype, digits in pairs({ i32 = 24, i64 = 53 }) do
      local bases, exponents, powers = {}, {}, {}
      for base = -40, 40 do
        local power = 1
        for exponent = 0, 60 do
          if math.abs(power) < 2 ^ digits then
            bases[#bases + 1], exponents[#exponents + 1], powers[#powers + 1] = base, exponent, power
            power = power * base
          end
        end
      end
      holds(powers, cuda.from(bases, dtype) ^ cuda.from(exponents, dtype))
    end
    local bases, exponents = { 2, 0.5, 10, 9, 81, 1.5, -2, 625 }, { -1074, -1023, -3, 1.5, 0.25, 20, -3, -0.75 }
    local powers = { 0x1p-1074, 0x1p1023, 0.001, 27, 3, 3486784401 / 2 ^ 20, -0.125, 0.008 }
    holds(powers, cuda.from(bases, "f64") ^ cuda.from(exponents, "f64"))
  end)
end)

support.each_device("a range", function()
  it("keeps an end that rounding would lose, as its last value", function()
    holds({ 0, 0.1, 0.2, 0.3 }, cuda.arange(0, 0.3, 0.1, "f64"))
    assert.equal(3, #cuda.arange(0, 0.2999999, 0.1))
    for tenths = 1, 200 do
      for _, first in ipairs({ 0, 10, -7, 10000 }) do
        local range = cuda.arange(first / 10, (first + tenths) / 10, 0.1, "f64")
        assert.same({ tenths + 1, (first + tenths) / 10 }, { #range, range[-1] })
      end
    end
  end)

  it("of integers never wraps", function()
    local most, least = math.maxinteger, math.mininteger
    holds({ most - 2, most }, cuda.arange(most - 2, most, 2, "i64"))
    holds({ least, -1, most - 1 }, cuda.arange(least, most, most, "i64"))
    holds({ most, -1 }, cuda.arange(most, least, least, "i64"))
    holds({}, cuda.arange(most, least, "i64"))
    holds({ least, -1, most - 1 }, cuda.linspace(least, most - 1, 3, "i64"))
    fails("too large", cuda.arange, least, most, "i64")
    fails("range", cuda.arange, most - 1, 2.0 ^ 64, 1 << 62, "i64")
    fails("would wrap", cuda.arange, -1, 1, "u64")
    fails("range", cuda.arange, 250, 260, "u8")
  end)
end)
