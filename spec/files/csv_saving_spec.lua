-- How a frame is spelled as CSV. tables_spec.lua has what CSV and Parquet share.
local cuda = require("cuda")
local frames = require("spec.support.frames")
local support = require("spec.support")

local fails, NAN = support.fails, 0 / 0
local MARCH, DAY = 1772323200, 86400 -- `date -ud 2026-03-01 +%s`

local function encode(frame, options)
  options = options or {}
  options.format = "csv"
  return cuda.encode(frame, options)
end

local function comes_back(list, options)
  local saved = cuda.frame(list)
  local bytes = encode(saved, options)
  local loaded, notice = frames.of_csv(bytes, options)
  frames.holds(frames.listed(saved), loaded, bytes)
  assert.equal("", notice)
  return bytes
end

local function times(list)
  return cuda.frame({ { "t", cuda.from(list, "f64"), time = true } }).t
end

support.each_device("a frame as CSV", function()
  it("has its text quoted, and the fewest digits", function()
    local list = {
      { "id", cuda.from({ 1, -2 }, "i64") },
      { "day", times({ MARCH, MARCH + DAY }) },
      { "at", times({ MARCH + 0.25, MARCH }) },
      { "a, b", cuda.from({ "south", 'say "x"' }) },
      { "value", cuda.from({ 1200, NAN }, "f64") },
    }
    local expected = 'id,day,at,"a, b",value\n1,2026-03-01,2026-03-01 00:00:00.25,"south",1200.0\n'
      .. '-2,2026-03-02,2026-03-01 00:00:00,"say ""x""",\n'
    assert.equal(expected, comes_back(list))
    local doubles = cuda.from({ 0.1, -0.0, 1e16, 123456789012345.6, 1e-4, 1.5e-5, -1 / 0, 5e-324 }, "f64")
    assert.equal(
      "x\n0.1\n-0.0\n1e+16\n123456789012345.6\n0.0001\n1.5e-05\n-inf\n5e-324\n",
      comes_back({ { "x", doubles } })
    )
  end)

  it("takes the options that loading does", function()
    local t = cuda.frame({ { "day", times({ MARCH, NAN }) }, { "x", cuda.from({ NAN, -2.25 }, "f64") } })
    local options = { decimal = ",", header = false, time_format = "%d.%m.%y", missing = "NA" }
    assert.equal("01.03.26;NA\nNA;-2,25\n", encode(t, options))
    comes_back({ { "x", cuda.from({ 1.125, 2.375 }, "f64") }, { "y", t.x } }, { separator = ";" })
    comes_back({ { "day", t.day }, { "x", t.x } }, { time_format = "%b %d, %Y" })
    fails("would also be in numbers", encode, t, { separator = "." })
    fails("not a table by column", encode, t, { missing = { x = "NA" } })
  end)

  it("has the times that the C library writes", function()
    local seconds, lines, format = {}, { "t" }, "%a %A %b %B %d %F %H %I %j %m %M %p %S %T %u %w %y %Y %%"
    math.randomseed(5)
    for i = 1, 500 do
      seconds[i] = math.random(-30000000000, 250000000000)
      lines[i + 1] = os.date("!" .. format, seconds[i])
    end
    assert.equal(table.concat(lines, "\n") .. "\n", comes_back({ { "t", times(seconds) } }, { time_format = format }))
  end)

  it("gives back times to their last bit, and any year", function()
    comes_back({ { "t", times({ MARCH + 2 ^ -22, -1e-300, 1e-7, 3e11, -7e10, -2.5e13 }) } })
    comes_back({ { "t", times((cuda.randn(2000, "f64", { seed = 4 }) * 1e9):totable()) } })
  end)

  it("guards formulas with an apostrophe, which loading takes off", function()
    local words = { "=1", "+1", "-1.5", "-", "-a", "@bob", "\tx", "a=", "'=1", "'-1", "'a" }
    local expected = { "'=a", "'=1", "+1", "-1.5", "-", "'-a", "'@bob", "'\tx", "a=", "''=1", "''-1", "'a" }
    local lines = table.concat(expected, '"\n"', 2)
    assert.equal(('\'=a\n"%s"\n'):format(lines), comes_back({ { "=a", cuda.from(words) } }))
    assert.matches('^=a\n"=1"\n', comes_back({ { "=a", cuda.from(words) } }, { formulas = true }))
  end)

  it("gives back text that looks like something else, under any names", function()
    for _, words in ipairs({
      { "200", "404" },
      { "1.50", "NA" },
      { "2026-03-01 10:00", false },
      { "true", "" },
      { "1,5", "12 kg" },
    }) do
      for _, names in ipairs({
        { "a", "b" },
        { "a b", "c d" },
        { "#a", "2", "b", "c" },

        { "1.5", "x", "y" },
      }) do
        local list = {}
        for i, name in ipairs(names) do
          list[i] = { name, cuda.from(words) }
        end
        comes_back(list)
        list[#list + 1] = { "n", cuda.from({ 1, 2 }, "i64") }
        comes_back(list)
      end
    end
  end)

  it("gives back such text under too few plain names to quote one for it", function()
    assert.equal('code\n"200"\n"404"\n', comes_back({ { "code", cuda.from({ "200", "404" }) } }))
    comes_back({ { "share", cuda.from({ "1,5", "2,5" }) } })
    comes_back({ { "2020", cuda.from({ "1", "2" }) }, { "1.5", cuda.from({ 0 / 0, 0 / 0 }, "f64") } })
    comes_back({ { "column1", cuda.from({ "2026-03-01 10:00" }) } }, { header = false })
    comes_back({ { "a, b", cuda.from({ "1.50" }) }, { "n", cuda.from({ 1 }, "i64") } })
  end)

  it("gives back a last row of missing values", function()
    local words, ids = cuda.from({ "a", false }), frames.of_csv("n,x\n9007199254740993,a\n,a\n").n
    for _, other in ipairs({ words, ids, times({ MARCH, NAN }), cuda.from({ 1.5, NAN }, "f64") }) do
      comes_back({ { "s", words }, { "x", other } })
      comes_back({ { "x", other } })
    end
  end)

  it("is read as the last release wrote it", function()
    frames.holds({
      { "n", "i64", { 1, math.mininteger, 3 } },
      { "x, y", "f64", { 0.1, 1 / 0, NAN } },
      { "t", "time", { MARCH + 0.000001, -7e10, NAN } },
      { "=s", "text", { "@bob", "-1", false } },
      { "mixed", "text", { "12", "two\nlines", "NA" } },
      { "code", "text", { "007", "", "1" } },
      { "b", "bool", { true, false, true } },
    }, cuda.load("spec/data/files/release-0.2.csv"))
  end)
end)
