-- The ready-made kernels serve every everyday call, and give the bits that tuned ones do.
local cuda = require("cuda")
local fused_draws = require("spec.support.fused_draws")
local repeats = require("spec.support.repeats")
local same_bits = require("spec.support.same_bits")
local support = require("spec.support")
local sweep = require("bench.everyday.sweep")
local text = require("cuda.support.text")

local DTYPES = { "text", "times", "c64", "c128", table.unpack(support.SCALARS) }
local ROUNDED = { "i32", "f16", "f32", "f64" }
local NANS = {
  f16 = { "u16", 0x7e01, 0xfe02 },
  f32 = { "u32", 0x7fc00001, 0xffc00002 },
  f64 = { "i64", 0x7ff9 << 48, 0xfffa << 48 },
}

support.each_device("ready-made kernels give the bits of tuned ones", function(kind)
  local function check(draws)
    local problems, computed = same_bits(draws)
    assert.same({}, problems)
    assert.is_true(computed > #draws * 2 // 3, "most calls were refused")
  end

  it("in a sweep of calls, dtypes and layouts", function()
    local draws = {}
    for _, draw in ipairs(sweep(1, 1, 70000, DTYPES)) do
      draws[#draws + 1] = repeats(draw.name) and draw or nil
    end
    check(draws)
  end)

  it("where a total is rounded to another dtype", function()
    local draws = {}
    for _, words in ipairs(text.combinations({ { "sum", "cumsum" }, { 1, 2 }, ROUNDED, ROUNDED })) do
      local method, axis, from, to = table.unpack(words)
      local function bind()
        local m = (cuda.randn({ 900, 40 }, { seed = 1, dtype = "f64" }) * 300):astype(from)
        return function()
          return m[method](m, axis, { dtype = to })
        end
      end
      table.insert(draws, { name = table.concat(words, " "), bind = bind })
    end
    check(draws)
  end)

  it("where NaNs of other signs and payloads meet", function()
    local calls = {
      add = function(a, b)
        return a + b
      end,
      multiply = function(a, b)
        return a:flip(2) * b
      end,
      by_number = function(a)
        return a * (0 / 0)
      end,
      sum = function(a, b)
        return cuda.concat({ a, b }):sum(1)
      end,
      product = function(a, b)
        return cuda.concat({ a, b }):prod({ keepdims = true })
      end,
      cumsum = function(a, b)
        return cuda.concat({ a, b }):cumsum(1)
      end,
      matmul = function(a, b)
        return a:reshape({ -1, 2, 2 }):matmul(b:reshape({ -1, 2, 2 }))
      end,
      blur = function(a, b)
        return cuda.image.gaussian(cuda.concat({ a, b }), 1)
      end,
      negated = cuda.fuse(function(a, b)
        return 1 + -a, -(a * b)
      end),
      moved = cuda.fuse(function(a, b)
        return (-a):clone(), b:clone(), cuda.where(a:lt(0), a, b):astype("f32")
      end),
      signs = cuda.fuse(function(a, b)
        return (a + b):signbit(), cuda.copysign(1, b + a)
      end),
    }
    local draws = {}
    for _, words in ipairs(text.combinations({ text.sorted_keys(calls), { "f16", "f32", "f64" } })) do
      local function bind()
        local whole, first, second = table.unpack(NANS[words[2]])
        local a, b =
          cuda.full({ 9, 68 }, first, whole):view(words[2]), cuda.full({ 9, 68 }, second, whole):view(words[2])
        return function()
          return calls[words[1]](a, b)
        end
      end
      table.insert(draws, { name = table.concat(words, " "), bind = bind })
    end
    check(draws)
  end)

  it("in fused functions, float reductions included", function()
    check(fused_draws(1, kind == "gpu" and 6 or 2, { "u8", "i64", "f16", "f32", "f32", "f64", "c64" }))
  end)
end)
