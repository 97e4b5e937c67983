-- The type that a CSV file's cells give their column.
local cuda = require("cuda")
local doubles = require("spec.support.doubles")
local frames = require("spec.support.frames")
local support = require("spec.support")

local fails = support.fails
local MARCH, DAY, NAN = 1772323200, 86400, 0 / 0 -- `date -ud 2026-03-01 +%s`

-- The cells are separated by |, and become the column x of a file of tabs.
local function file_of(cells)
  return "x\tother\n" .. (cells .. "|"):gsub("|", "\tword\n")
end

local function column_of(cells, options)
  local t, notice = frames.of_csv(file_of(cells), options)
  return t.x, notice
end

local function loads_as(type, values, cells, options)
  frames.holds({ { "x", type, values } }, cuda.frame({ { "x", (column_of(cells, options)) } }), cells)
end

local function as_typed(cells)
  local values = {}
  for cell in (cells .. "|"):gmatch("(.-)|") do
    values[#values + 1] = cell ~= "" and cell
  end
  return values
end

support.each_device("a column of a CSV file", function(kind)
  it("is of numbers, where one reading fits them all", function()
    loads_as("f64", { 4.5, 1200, NAN }, "4,5|1.200|")
    loads_as("f64", { 1234567.5, 1200, 1 / 0 }, "1,234,567.5|1,200|inf")
    loads_as("i64", { 1234567, -1200, 0 }, "1.234.567|-1.200|0")
    loads_as("f64", { 1234.5, 1234.5, 1234.5 }, "1 234,5|1\u{a0}234,5|1'234,5")
    loads_as("f64", { 1.2, 0.5, 5, 1e-320 }, "1.200|.5| 5. |1e-320")
    loads_as("i64", { 5, -3 }, "+5|\u{2212}3")
    loads_as("i64", { math.maxinteger, math.mininteger }, "9223372036854775807|-9223372036854775808")
    loads_as("u64", { -1, 7 }, "18446744073709551615|7")
    loads_as("i64", { 1200 }, "1,200", { decimal = "." })
    loads_as("f64", { 1.2 }, "1,200", { decimal = "," })
  end)

  it("has doubles exactly as the C library reads and prints them", function()
    doubles(kind == "gpu" and not os.getenv("SLOW_DEVICE") and 500000 or 30000, 0)
    local halfway = "9007199254740993"
    loads_as(
      "f64",
      { 2 ^ 53, 2 ^ 53 + 2, 1e23 },
      ("%s.0|%s.%s1|%s.9"):format(halfway, halfway, ("0"):rep(900), ("9"):rep(23))
    )
  end)

  it("has missing values among numbers, times and bools, which among words are text", function()
    local markers = "NA|n/a|NULL|None|nan|#N/A|-|?"
    loads_as("f64", { 1, NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN }, "1|" .. markers)
    loads_as("text", as_typed("Oslo||" .. markers), "Oslo||" .. markers)
    loads_as("time", { MARCH, NAN }, "2026-03-01|-")
    loads_as("bool", { true, false }, "TRUE|false")
    loads_as("text", { "true", false }, "true|NA")
    loads_as("f64", { NAN, NAN }, "n/a|")
    loads_as("nullable", { (1 << 53) + 1, false }, "9007199254740993|NA")
    loads_as("nullable", { 1, false }, "1|", { types = { x = "i64" } })
    loads_as("text", { false, "NA", "a", false }, 'NA|"NA"|a| -9 ', { missing = { "NA", x = { "-9" } } })
    loads_as("f64", { 1, -9 }, "1.0|-9", { missing = { other = "-9" } })
  end)

  it("is of times, in any usual form", function()
    for cell in
      (
        [[2026-03-01|2026-03-01T00:00Z|2026-3-1 4:30:00+04:30|2026-02-28 16:00:00-08|2026-03-01 02:00:00 +0200|]]
        .. [[2026-03-01 00:00:00.000 UTC|20260301T010000+01|2026.03.01|Mar 1 2026|1-MAR-2026 12:00 am|]]
        .. [[Sun, 01 Mar 2026 01:00:00 GMT+1|]]
      ):gmatch("(.-)|")
    do
      loads_as("time", { MARCH }, cell)
    end
    loads_as("time", { MARCH, MARCH + 13 * DAY }, "01/03/2026|14/03/2026")
    loads_as("time", { MARCH, MARCH + 13 * DAY }, "03.01.2026|03.14.2026")
    loads_as(
      "time",
      { -0.25, MARCH + 0.000001, 3e11 },
      "1969-12-31 23:59:59.75|2026-03-01 00:00:00.000001|11476-08-15 05:20"
    )
    loads_as("time", { MARCH + 13 * 3600 }, "060 of 26, 1 PM", { time_format = "%j of %y, %I %p" })
    loads_as("time", { MARCH }, "20260301", { time_format = "%Y%m%d", types = { x = "time" } })
    loads_as("i64", { 20260301 }, "20260301", { time_format = "%Y%m%d" })
  end)

  it("is text where numbers would lose something, or most cells are words", function()
    for _, cells in ipairs({
      "007|12",
      "003.1|1.5",
      "+4179|+4180",
      "192.168.0.1|192.168.100.200",
      "1.2.10|1.3.0",
      "18446744073709551616|1",
      "18446744073709551615|-1",
      "Oslo|Bern|5",
      "12A|1st|18-24|12:30",
    }) do
      loads_as("text", as_typed(cells), cells)
    end
  end)

  it("is otherwise unsettled, with advice that works when pasted", function()
    for cells, shown in pairs({
      ["12 kg|3 kg"] = "12 kg",
      ["41.5%|3"] = "41.5%",
      ["$5|€6"] = "$5",
      ["1_000|2.5"] = "1_000",
      ["1e999|2"] = "1e999",
      ["4|often|5"] = "often",
      ["1,200|950"] = "1,200",
      ["1,5|2.5"] = "1,5",
      ["9007199254740993|0.5"] = "9007199254740993",
      ["01/02/2026 10:30|"] = "01/02/2026 10:30",
      ["24/03/2026|25/03/26"] = "25/03/26",
      ["3/25/21 1:05:09 PM"] = "3/25/21 1:05:09 PM",
      ["31-Jan-26"] = "31-Jan-26",
      ["13/01/2026|01/13/2026"] = "01/13/2026",
      ["2026-03-01|2026-03-32"] = "2026-03-32",
      ["2026-03-01|5"] = "5",
      ["2026-03-01 10:00:00.123456789"] = "2026-03-01 10:00:00.123456789",
    }) do
      loads_as("unsettled", as_typed(cells), cells)
      local _, notice = column_of(cells)
      assert.matches('^lua%-cuda: the string has unsettled text in "x": [^\n]*\n$', notice)
      assert.is_truthy(notice:find(('has "%s"'):format(shown), 1, true), notice)
      local settled = 0
      for _, pattern in ipairs({ "%w+ = %b{}", 'time_format = %b""', 'decimal = %b""' }) do
        for option in notice:gsub("cuda%.text.*", ""):gmatch(pattern) do
          local column, again = column_of(cells, load("return {" .. option .. "}")())
          assert.same({ option, "", option:find('"text"') ~= nil }, { option, again, column.labels ~= nil })
          settled = settled + 1
        end
      end
      assert.is_true(settled > 0)
    end
    local prices, notice = column_of("$5|$1,200.5")
    local advice = load("local cuda, c = ... return " .. notice:match("cuda%.text.*"))
    support.holds({ 5, 1200.5 }, advice(cuda, prices))
    assert.is_nil(select(2, column_of("(5)|3")):find("cuda.text"))
    assert.matches('"1.500".* decimal = "."', (select(2, frames.of_csv("a;b\n1.500;x\n"))))
  end)

  it("names a long or odd name in full in its advice", function()
    for _, name in ipairs({ ("long name "):rep(9) .. "?", "end", "ä" }) do
      local contents = name .. ",b\n1,x\n2,x\noften,x\n"
      local _, notice = frames.of_csv(contents)
      assert.equal(
        "f64",
        frames.of_csv(contents, load("return {" .. notice:match("missing = %b{}") .. "}")())[name].dtype
      )
    end
  end)

  it("has the type that is asked for, if that rounds no whole number", function()
    loads_as("f16", { 1.5, NAN }, "1.5|", { types = { x = "half" } })
    loads_as("u8", { 1, 7, 200 }, "1.0|007|2e2", { types = { x = "u8" } })
    loads_as("bool", { true, false }, "1|FALSE", { types = { x = "bool" } })
    loads_as("text", { "1", "NA" }, "1|NA", { types = { x = "text" } })
    loads_as("f64", { 2 ^ 53 }, "9007199254740993", { types = { x = "f64" } })
    for _, case in ipairs({
      { "i32", "1.5" },
      { "i32", "" },
      { "u8", "256" },
      { "u64", "-1" },
      { "i64", "9223372036854775808" },
      { "f16", "70000.5" },
      { "f32", "16777217" },
      { "f64", "1e999" },
      { "bool", "2" },
      { "time", "soon" },
    }) do
      fails('line 2 of column "x" has', column_of, case[2], { types = { x = case[1] } })
    end
    fails('decimal = "."', column_of, "1,200", { types = { x = "f64" } })
    fails('time_format = "%d/%m/%Y"', column_of, "01/02/2026", { types = { x = "time" } })
  end)

  it("is judged by all its cells, however far down one is", function()
    local many = os.getenv("ASAN_OPTIONS") and 200000 or kind == "gpu" and 3000000 or 700000
    local t = frames.of_csv("n,x,code,day\n" .. ("1,n/a,5,01/03/2026\n"):rep(many) .. "2.5,7,007,03/14/2026\n")
    assert.same(
      { n = 1, x = "nan", code = "5", day = MARCH - 57 * DAY },
      { n = t.n[1], x = t.x[1] ~= t.x[1] and "nan", code = t.code[1], day = t.day[1] }
    )
    assert.same({ n = 2.5, x = 7, code = "007", day = MARCH + 13 * DAY }, t[-1])
  end)

  it("is unsettled if it is quoted as the last release quoted text, and looks like numbers", function()
    local t, notice = frames.of_csv('city,people,share\n"Oslo, NO","700",0.5\n')
    frames.holds({ { "people", "unsettled", { "700" } } }, t[{ "people" }])
    assert.matches('types = { people = "i64" }', notice)
    t = frames.of_csv('city,people,share\n"Oslo","1,700,000",0.5\n')
    frames.holds({ { "people", "i64", { 1700000 } } }, t[{ "people" }])
    t = frames.of_csv('city,people,share\nOslo,"700",0.5\n')
    frames.holds({ { "people", "i64", { 700 } } }, t[{ "people" }])
  end)

  it("is so with a space in it too, unless a name shows that spaces are quoted", function()
    local rows = '\n1,2,"2026-03-01 10:00"\n'
    local t, notice = frames.of_csv("id,n,when" .. rows)
    frames.holds({ { "when", "unsettled", { "2026-03-01 10:00" } } }, t[{ "when" }])
    assert.matches('types = { when = "time" }', notice)
    t = frames.of_csv('id,n,"made at"' .. rows)
    frames.holds({ { "made at", "time", { MARCH + 10 * 3600 } } }, t[{ "made at" }])
  end)
end)
