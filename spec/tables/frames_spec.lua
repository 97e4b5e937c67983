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

local function words(column)
  return frames.listed(cuda.frame({ { "x", column } }))[1][3]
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
    other.n = other.n * 0.5
    fails("'n' is i64 in frame 1", cuda.concat, { t, other })
    fails("must be a frame", cuda.concat, { t, t.n })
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

support.each_device("a column of text", function()
  it("keeps its labels through slices, selection, order and groups", function()
    local x = text({ 3, 1, 0, 3 }, { "a", "b", "c" })
    collectgarbage()
    for expected, found in pairs({
      [{ "a", false }] = x:slice({ 2, 3 }),
      [{ "c", false, "a", "c" }] = x:flip(1):clone():to("pinned"),
      [{ "c", "c" }] = x[x:eq(3)],
      [{ "a" }] = x:take({ 2 }),
      [{ false, "a", "c", "c" }] = x:sort(),
      [{ false, "a", "c" }] = x:unique(),
      [{ false, "a", "c" }] = cuda.group(x).keys,
      [{ "c", "c", "a" }] = x[cuda.sort_order({ x }, { descending = true })]:slice({ 1, 3 }),
      [{ false, "a", "c" }] = cuda.group({ x, x }).keys[2],
    }) do
      assert.same(expected, words(found))
    end
    assert.same({}, { x:view("i32").labels, x:astype("i32").labels, x:argsort().labels, x.time })
    holds({ 30, 10 }, cuda.from({ 10, 20, 30 })[x:slice({ 1, 2 })])
    assert.matches('^{"c", "a", nil, "c"}\ni32 {4} buffer of text', tostring(x))
  end)

  it("is matched by label, and with strings", function()
    local x, y = text({ 1, 2, 0, 2 }, { "a", "b" }), text({ 2, 3, 0, 1 }, { "b", "a", "c" })
    holds({ true, false, true, true }, x:eq(y))
    holds({ true, false, true, false }, x:ne("b"))
    holds({ false, false, false, false }, x:eq("absent"))
    holds({ false, true, false, true }, x:isin({ "b", "absent" }))
    holds({ true, false, false, false }, x:isin(y:slice({ 1, 2 })))
    assert.is_true(cuda.equal(x, text({ 2, 1, 0, 1 }, { "b", "a" })))
    assert.same({ "z", "a", "b", false, "b", "c", "a" }, words(cuda.concat({ "z", x, { "c", "a" } })))
    assert.same({ "a", "b", "none", "b" }, words(cuda.where(x:eq(0), "none", x)))
    x[x:eq("b")] = "a"
    assert.same({ "a", "a", false, "a" }, words(x))
    fails('no label "c"', assign, x, x:eq(0), "c")
    fails("other labels", x.copy, x, y)
    assert.same({ "a", "b", "b", "a" }, words(x:set(cuda.from({ 2, 3 }, "i64"), "b")))
  end)

  it("has no arithmetic", function()
    local x = text({ 1, 2 }, { "a", "b" })
    for _, code in ipairs({
      "x + 1",
      "2 * x",
      "-x",
      "x:lt(x)",
      "x:sum()",
      "x:max()",
      "x:cumsum()",
      "x:median()",
      "x:dot(x)",
    }) do
      fails("no arithmetic on text", load("local x = ... return " .. code), x)
    end
    fails("no arithmetic on text", cuda.group(x).mean, cuda.group(x), x)
  end)
end)

support.each_device("a column of times", function()
  it("compares with dates, and stays times where its values are only moved", function()
    local when = sample().when
    holds({ true, false, false, true }, when:gt("2026-03-01"))
    holds({ false, false, false, true }, when:eq("2026-03-01T02:00:00.25+02:00"))
    holds({ true, true, false, false }, when:isin({ "2026-03-02", "2026-03-01 00:00" }))
    assert.same(
      { DAY, true, true, true },
      { (when - "2026-03-01")[1], when:sort().time, when:unique().time, cuda.group(when).keys.time }
    )
    assert.is_nil((when + 1).time)
    for _, wrong in ipairs({ "2026-02-29", "01/03/2026", "2026-03-01 24:00", "2026-13-01", "2026-03-01 10:00 PM" }) do
      fails("must be a date such as", when.lt, when, wrong)
    end
    fails("mixed with times", when.eq, when, sample().city)
  end)

  it("reads the dates that the C library writes", function()
    local seconds, dates = {}, {}
    math.randomseed(3)
    for i = 1, 500 do
      seconds[i] = math.random(-30000000000, 250000000000)
      dates[i] = os.date("!%Y-%m-%d %H:%M:%S", seconds[i])
    end
    local none = sample().when:slice({ 1, 0 })
    holds(seconds, cuda.concat({ none, dates }))
  end)
end)
