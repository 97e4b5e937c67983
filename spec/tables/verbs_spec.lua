-- What pandas_spec.lua cannot judge: errors, sharing, and sizes at which other methods take over.
local cuda = require("cuda")
local frames = require("spec.support.frames")
local support = require("spec.support")

local fails, holds, equals = support.fails, support.holds, support.equals

local function sample()
  return (frames.of_csv("city,n,at,odd\nOslo,1,2026-03-01,1\nBern,2,2026-03-02,2\nOslo,3,2026-03-02,3 kg\n"))
end

local function frame_of(columns)
  local frame = cuda.frame({})
  for name, column in pairs(columns) do
    frame[name] = column
  end
  return frame
end

support.each_device("the functions of frames", function(kind)
  it("are methods, unless a column has the name", function()
    local t = sample()
    t.sort = 1
    fails("call cuda.table.sort(t, ...)", t.sort, t, "n")
    holds({ 3, 2, 1 }, cuda.table.sort(t, "n", { descending = true }).n)
    fails("with a colon", t.head, 2)
    fails("cannot be called", t.n, 1)
    fails("must be a function", cuda.time, t.n)
  end)

  it("fill a column with one value", function()
    local t = sample()[{ "n" }]
    t.a = 1
    t.b = 0.5
    t.c = "x"
    t.d = false
    t.c[2] = "y"
    frames.holds({
      { "a", "i64", { 1, 1 } },
      { "b", "f64", { 0.5, 0.5 } },
      { "c", "text", { "x", "y" } },
      { "d", "bool", { false, false } },
    }, t:drop("n"):head(2))
    fails("no rows to fill", function()
      cuda.frame({}).a = 1
    end)
  end)

  it("give new buffers, but for those that choose ranges or columns", function()
    local t = sample()
    local keys, g = t:group_by("n")
    g:free()
    for _, result in ipairs({ keys, t:sort("n"), t:drop_missing("n"), t:join(t, "n"), t:join_asof(t, "at") }) do
      result.n[1] = 9
    end
    t:head(2):rename({ n = "m" }).m[2] = 7
    holds({ 1, 7, 3 }, t.n)
  end)

  it("name what is wrong", function()
    local t = sample()
    local g = cuda.group(t.city)
    fails("did you mean 'city'", t.sort, t, "ctiy")
    fails("at least one column", t.join, t, t, {})
    fails("named twice", t.rename, t, { n = "city" })
    fails("unsettled", t.sort, t, "odd")
    fails("unsettled", g.rank, g, t.odd)
    fails("unknown how 'outer'", t.join, t, t, "n", { how = "outer" })
    fails("'city' is text on the left and i64 on the right", t.join, t, t, "city", { right_on = "n" })
    fails("two columns named 'n_right'", t.join, t:join(t, "city"), t, "city")
    fails("no arithmetic on text", t.join_asof, t, t, "city")
    fails("0 or more", t.join_asof, t, t, "at", { tolerance = -1 })
    fails(
      'several rows have city = "Oslo" and odd = "x"',
      t.pivot,
      frame_of({ city = t.city, odd = cuda.from({ "x", "x", "x" }), n = t.n }),
      "city",
      "odd",
      "n"
    )
    fails("'value' is text in column 'city', and i64 in column 'n'", t.unpivot, t[{ "city", "n" }])
    fails("there are 3 rows, and the column has 2", g.median, g, cuda.ones(2))
    fails("no arithmetic on text", g.rolling, g, t.city, 2, "sum")
    fails("unknown reduction 'median'", t.n.rolling, t.n, 2, "median")
    fails("a column of times", cuda.date.part, t.n, "year")
    fails("whole number of microseconds", cuda.date.floor, t.at, 1 / 3)
    fails("infinite", cuda.date.part, t.at + math.huge, "year")
    fails("as cuda.text.from gives", cuda.text.concat, t.city, t.n)
    fails("for a single number", cuda.text.from, t.n, "%s")
    fails("is for whole numbers", cuda.text.from, t.n / 2, "%d")
    fails('element 1 is "Oslo", which is no time', cuda.text.time, t.city)
    fails("may be first or second", cuda.text.time, cuda.from({ "01/02/2026" }))
    fails("element 2 has its day first", cuda.text.time, cuda.from({ "01/13/2026", "13/01/2026" }))
    fails("gave a number and a string", cuda.text.map, t.city, function(s)
      return s == "Bern" and 1 or s
    end)
  end)

  it("say what to install for zones and cases, and need nothing for UTC and ASCII", function()
    local code = [[package.preload["cuda.libicu"] = error
      local at = cuda.text.time(cuda.text.upper(cuda.from({ "2026-03-01t00:00" })))
      print(cuda.date.part(at, "day", { zone = "UTC" })[1], select(2, pcall(cuda.text.upper, cuda.from({ "é" }))))
      cuda.date.part(at, "day", { zone = "Europe/Oslo" })]]
    assert.matches("^1\t[^\n]*libicu%-dev.*libicu%-dev", (support.run(kind, code)))
  end)

  local it_with_icu = pcall(require, "cuda.libicu") and it or pending
  it_with_icu("refuse an unknown zone, and a reading that its clocks skipped", function()
    fails('unknown zone "Europe/Olso"', cuda.date.floor, sample().at, "day", { zone = "Europe/Olso" })
    fails("skipped or showed twice", cuda.text.time, cuda.from({ "2026-03-29 02:30" }), { zone = "Europe/Oslo" })
  end)

  it("refuse a join that cannot fit, with its rows", function()
    local t = frame_of({ k = cuda.zeros(3000000, "u8") })
    fails("would have 9000000000000 rows", t.join, t, t, "k")
    assert.equal(3000000, #t:join(t, "k", { how = "semi" }))
  end)

  it("give no correlation for a constant, whose mean is rounded", function()
    local n = cuda.arange(1, 1000, "f64")
    local found = cuda.group(n % 2):correlation(cuda.where((n % 2):eq(0), 0.1, n), n + 1e9):totable()
    assert.is_true(found[1] ~= found[1] and math.abs(found[2] - 1) < 1e-12)
  end)
end)

support.each_device("many rows", function(kind)
  local count = support.many(kind) // 12 * 12

  it("are grouped alike by counting, hashing and sorting", function()
    local rows = support.shuffled(count)
    for _, size in ipairs({ 12, 12000, count // 2 }) do
      local expected = rows % size
      local sums = cuda.zeros(size, "i64"):put(expected + 1, rows, { combine = "add" })
      for _, factor in ipairs({ 1, 2, 1 << 35 }) do
        local g <close> = cuda.group(expected * factor - 5)
        equals(cuda.arange(0, size - 1, "i64") * factor - 5, g.keys)
        equals(sums, g:sum(rows))
        equals(expected + 1, g.inverse)
        equals(g.keys, expected[g.last] * factor - 5)
        assert.equal(count, g.counts:sum())
      end
    end
  end)

  it("are grouped with one key far from the others", function()
    for _, far in ipairs({ -9, 1 << 40 }) do
      local keys = cuda.zeros(1 << 17, "i64")
      keys[2] = far
      local g <close> = cuda.group(keys)
      holds({ math.min(far, 0), math.max(far, 0) }, g.keys)
      assert.equal(1, g.counts[g.inverse[2]])
    end
  end)

  it("are grouped by keys whose ranges have a product past 2^63", function()
    local rows = support.shuffled(count)
    local keys = { rows % 3 << 29, rows % 4 << 29, rows // 12 % 5 << 28, rows // 60 * 0.5 }
    local g <close> = cuda.group(keys)
    assert.equal(count, #g)
    equals(cuda.sort_order(keys), g.first)
  end)

  it("are joined in order, with skewed, equal and repeated keys", function()
    local rows = support.shuffled(count)
    local t = frame_of({ k = cuda.where((rows % 2):eq(0), 7, rows * 3), row = rows })
    local u = frame_of({ k = rows + 1, twice = 2 * (rows + 1) })
    local joined, is_matched = t:join(u, "k"), t.k:le(count)
    equals(rows[is_matched], joined.row)
    equals(2 * joined.k, joined.twice)
    equals(is_matched, ~t:join(u, "k", { how = "left" }).twice:ismissing())
    local turned = u:join(t, "k")
    equals(u.k[u.k:isin(t.k)], turned:distinct("k").k)
    equals(rows[t.k:eq(7)], turned[turned.k:eq(7)].row)
    t.k, u.k = cuda.text.from(t.k), cuda.text.from(u.k)
    equals(joined.twice, t:join(u, "k").twice)
  end)

  it("have windows of any length", function()
    local n = cuda.arange(1, count, "i64")
    local g <close> = cuda.group(n % 3)
    for _, size in ipairs({ 16, 17, 4097, 70000 }) do
      local first = cuda.maximum(n - size + 1, 1)
      equals((first + n) * (n - first + 1) // 2, n:rolling(size, "sum"))
      equals(first, n:flip(1):rolling(size, "min", { by = n:flip(1) }):flip(1))
      equals(cuda.minimum((n + 2) // 3, size), g:rolling(n, size, "count"))
    end
    equals((n + 2) // 3, g:rank(n))
    equals(g:cumsum(n), g:rolling(n, count, "sum"))
  end)
end)
