local cuda = require("cuda")
local frames = require("spec.support.frames")
local support = require("spec.support")

local fails, holds = support.fails, support.holds
local MARCH, DAY = 1772323200, 86400 -- `date -ud 2026-03-01 +%s`

local function sample()
  return cuda.frame({
    { "n", cuda.from({ 10, 20, 30, 40 }, "i64") },
    { "city", cuda.from({ 2, 0, 1, 2 }, "i32"), labels = { "Bern", "Oslo" } },
    { "when", cuda.from({ MARCH + DAY, MARCH, 0 / 0, MARCH + 0.25 }, "f64"), time = true },
  })
end

local function text(codes, labels)
  return cuda.frame({ { "x", cuda.from(codes, "i32"), labels = labels } }).x
end

local function index(object, key)
  return object[key]
end

local function assign(object, key, value)
  object[key] = value
end

support.each_device("a frame", function()
  it("has columns of any name, in order, which it does not own", function()
    local x = cuda.zeros(2)
    local t = cuda.frame({ { "free", x }, { "shape", x }, { "a b", x } })
    assert.same({ "frame", 2, true }, { cuda.type(t), #t, rawequal(x, t.free) })
    t.last, t.free = x + 1, cuda.from({ 5, 6 }, "u8")
    for name in pairs(t) do
      t[name] = name ~= "shape" and t[name] or nil
    end
    frames.holds({ { "free", "u8", { 5, 6 } }, { "a b", "f32", { 0, 0 } }, { "last", "f32", { 1, 1 } } }, t)
    assert.is_false(x.freed)
    assert.equal(0, #cuda.frame({}))
  end)

  it("refuses wrong columns and keys, and stays as it was", function()
    local t, x = sample(), cuda.zeros(4)
    fails("did you mean 'city'", index, t, "ctiy")
    fails("did you mean 'city'", assign, t, "ctiy", nil)
    fails("has 4 rows, and column 'n' has 3", assign, t, "n", cuda.zeros(3))
    fails("1-D", assign, t, "m", cuda.zeros({ 4, 1 }))
    fails("list of names", index, t, { 1, 2 })
    fails("a mask of 4", index, t, cuda.zeros(3, "bool"))
    fails("out of range", index, t, cuda.from({ 5 }, "i32"))
    fails("named twice", cuda.frame, { { "a", x }, { "a", x } })
    fails("keeps their order", cuda.frame, { a = x })
    fails("positions in its labels", cuda.frame, { { "a", x, labels = { "b" } } })
    fails("given twice", cuda.frame, { { "a", t.n, labels = { "b", "b" } } })
    fails("f64 seconds", cuda.frame, { { "a", x, time = true } })
    frames.holds(frames.listed(sample()), t)
  end)

  it("gives rows, ranges and columns", function()
    local t = sample()
    local ends = { { "n", "i64", { 10, 40 } }, { "city", "text", { "Oslo", "Oslo" } } }
    ends[3] = { "when", "time", { MARCH + DAY, MARCH + 0.25 } }
    for _, key in ipairs({ t.city:eq("Oslo"), cuda.from({ 1, -1 }, "i32"), { { 1, 4, 3 } } }) do
      frames.holds(ends, t[key])
    end
    frames.holds({ { "city", "text", {} }, { "n", "i64", {} } }, t[t.n:lt(0)][{ "city", "n" }])
    assert.same({ { n = 20, when = MARCH }, "Oslo" }, { t[2], t[-1].city, t[5] })
    t[{ { 2, 3 } }].n:fill(0)
    holds({ 10, 0, 0, 40 }, t.n)
  end)

  it("is joined to others by name and by label", function()
    local t = sample()[{ "n", "city" }]
    local other = cuda.frame({ { "city", text({ 1, 2 }, { "Rome", "Bern" }) }, { "n", t.n:slice({ 1, 2 }) } })
    local joined = cuda.concat({ t, other })
    frames.holds({
      { "n", "i64", { 10, 20, 30, 40, 10, 20 } },
      { "city", "text", { "Oslo", false, "Bern", "Oslo", "Rome", "Bern" } },
    }, joined)
    assert.same({ "Bern", "Oslo", "Rome" }, joined.city.labels)
    fails("has the column 'when'", cuda.concat, { t, sample() })
    other.n = other.city
    fails("'n' is i64 in frame 1, and text in frame 2", cuda.concat, { t, other })
    fails("must be a frame", cuda.concat, { t, t.n })
  end)

  it("is widened by joining as one file would have been", function()
    local function joined(...)
      local parts = {}
      for i, column in ipairs({ ... }) do
        parts[i] = cuda.frame({ { "x", column } })
      end
      return cuda.concat(parts)
    end
    local t, big, none = sample()[{ { 1, 1 } }], cuda.from({ (1 << 60) + 1 }, "i64"), cuda.from({ 0 / 0 }, "f64")
    frames.holds({ { "x", "f64", { 10, 0.5 } } }, joined(t.n, cuda.from({ 0.5 })))
    frames.holds({ { "x", "i64", { -1, 10 } } }, joined(cuda.from({ -1 }, "i8"), t.n, none:slice({ 1, 0 })))
    frames.holds({ { "x", "u64", { 10, -1 } } }, joined(t.n, cuda.from({ -1 }, "i64"):view("u64")))
    frames.holds({ { "x", "nullable", { false, big[1], 2 } } }, joined(none, big, cuda.from({ 2 }, "f64")))
    frames.holds({ { "x", "text", { false, "Oslo" } } }, joined(none, t.city))
    frames.holds({ { "x", "time", { MARCH + DAY, 0 / 0 } } }, joined(t.when, none))
    frames.holds({ { "x", "text", { "true", false } } }, joined(t.n:gt(0), none))
    fails("no dtype holds", joined, big, cuda.from({ 0.5 }))
    fails("no dtype holds", joined, -t.n, cuda.from({ -1 }, "i64"):view("u64"))
  end)

  it("keeps its order as columns are dropped and come back", function()
    local t = sample()
    local n = t.n
    t.n, t.when = nil, nil
    t.n = n
    assert.same({ "city", "n" }, { frames.listed(t)[1][1], frames.listed(t)[2][1], frames.listed(t)[3] })
  end)

  it("prints as an aligned table, elided when large", function()
    local expected = [[
     n    city                    when
   i64    text                    time
1   10  "Oslo"              2026-03-02
2   20     nil              2026-03-01
3   30  "Bern"                     nan
4   40  "Oslo"  2026-03-01 00:00:00.25
frame of 4 rows and 3 columns]]
    assert.equal(expected, tostring(sample()))
    local large = cuda.frame({})
    for i = 1, 30 do
      large["c" .. i] = cuda.arange(1, 1000, "i32")
    end
    assert.matches("c5 +%.%.%. +c26.*\n +5 .*\n +%.%.%. .*\n 996 .*1000 rows and 30 columns$", tostring(large))
    large.c1:free()
    assert.matches("no values: .*freed", tostring(large))
  end)

  it("keeps what a fused function puts in it", function()
    local t = cuda.fuse(function(u)
      u.next = u.n + 1
      return cuda.frame({ { "late", u.when:gt("2026-03-01") & u.city:ne("Bern") }, { "next", u.next } })
    end)(sample())
    frames.holds({ { "late", "bool", { true, false, false, true } }, { "next", "i64", { 11, 21, 31, 41 } } }, t)
  end)
end)
