local cuda = require("cuda")
local frames = require("spec.support.frames")
local support = require("spec.support")
local with_formats = require("spec.support.formats")

local fails, holds = support.fails, support.holds
local MARCH, DAY, NAN = 1772323200, 86400, 0 / 0 -- `date -ud 2026-03-01 +%s`
local CLEAN = "id,day,place,value\n1,2026-03-01,south,1.5\n2,2026-03-14,north,-2.25\n3,2026-03-02,south,1200\n"

local function clean_values()
  return {
    { "id", "i64", { 1, 2, 3 } },
    { "day", "time", { MARCH, MARCH + 13 * DAY, MARCH + DAY } },
    { "place", "text", { "south", "north", "south" } },
    { "value", "f64", { 1.5, -2.25, 1200 } },
  }
end

local function read(contents, options)
  options = options or {}
  options.format = "csv"
  return cuda.decode(contents, options)
end

local function changed(pattern, replacement)
  return (CLEAN:gsub(pattern, replacement))
end

local DATE, EUROPEAN = "(%d+)%-(%d+)%-(%d+)", changed(",", ";"):gsub("%.", ",")

support.each_device("a CSV file", function()
  local it = with_formats("csv", it)

  it("keeps apart many labels that are alike, short and long", function()
    local cells, forms = {}, { "n%d", "same start, " .. ("x"):rep(40) .. "%d", "name%d and the same end" }
    for row = 1, 20000 do
      local number = row * 7919 % 3001
      cells[row] = forms[number % 3 + 1]:format(number)
    end
    local column = read('s\n"' .. table.concat(cells, '"\n"') .. '"\n').s
    local labels, found = column.labels, {}
    for row, code in ipairs(column:totable()) do
      found[row] = labels[code]
    end
    assert.equal(3001, #labels)
    assert.same(cells, found)
  end)

  it("has whole numbers, decimals, dates and text", function()
    local t = read(CLEAN)
    frames.holds(clean_values(), t)
    assert.same({ { "north", "south" }, { 2, 1, 2 } }, { t.place.labels, t.place:totable() })
    local folder <close> = support.folder()
    assert.same({
      format = "csv",
      rows = 3,
      columns = { "id", "day", "place", "value" },
      types = { id = "i64", day = "time", place = "text", value = "f64" },
    }, cuda.info(support.write(folder / "x.CSV", CLEAN)))
    frames.holds(
      clean_values(),
      cuda.load(support.write(folder / "x.tsv", changed(",", "\t")), { memory = "pageable" })
    )
  end)

  it("gives the same values however it was saved", function()
    for _, contents in ipairs({
      changed("\n", "\r\n"),
      changed("\n", "\r"),
      "\xef\xbb\xbf" .. CLEAN:sub(1, -2),
      "\n\n" .. changed("5\n", "5\n\n") .. "\n\n",
      CLEAN .. ",,,\n,,,\n",
      changed("\n", ",\n"),
      changed(",", ";"),
      changed(",", "\t"),
      changed(",", "|"),
      changed(",", ", "),
      changed("[^,\n]+", '"%0"') .. '"","","",""\n',
      changed("1200", "+1.2E3"),
      changed(DATE, "%3/%2/%1"),
      changed(DATE, "%2/%3/%1 12:00 AM"),
      changed(DATE, "%3.%2.%1"),
      changed(DATE, "%1/%2/%3"),
      changed(DATE, "%3 Mar %1"),
      changed(DATE, "%0T02:00:00+02:00"),
    }) do
      frames.holds(clean_values(), read(contents))
    end
  end)

  it("otherwise shows the cell, and names the option that settles it", function()
    for _, case in ipairs({
      { EUROPEAN, '"1,5".* decimal = ","', { decimal = "," } },
      { "Readings\n\n" .. CLEAN, "id,day,place,value.* skip", { skip = 2 } },
      { "Readings,,,\n,,,\n" .. CLEAN, "no name for column 2.* skip", { skip = 2 } },
      { "sep=,\n" .. CLEAN, "skip", { skip = 1 } },
      { changed(",", ":"), nil, { separator = ":" } },
      { changed(DATE, "%3/%2/26"), '"01/03/26".* time_format', { time_format = "%d/%m/%y" } },
      { changed(DATE, "%1%2%3"), nil, { time_format = "%Y%m%d", types = { day = "time" } } },
      { changed("\n(%d)", "\n0%1"), '"01".*leading zeros.* types', { types = { id = "i64" } } },
    }) do
      if case[2] then
        assert.matches(case[2], fails("cannot read the string", read, case[1]))
      end
      frames.holds(clean_values(), read(case[1], case[3]))
    end
    for contents, message in pairs({
      [changed("1%.5", "n/a")] = 'row 1 of column "value" has "n/a".* missing = "n/a"',
      [changed("1200", '"1,200"')] = '"1,200".*thousands',
      [changed("1200", "1_200")] = '"1_200".* types',
      [changed("1200", "1e999")] = '"1e999"',
      [changed("1200", "9007199254740993")] = "rounded.* types",
      [changed("[%d.]+\n", "$%0"):gsub("%-%$", "$-")] = '"%$1.5".* types',
      [changed("1%.5", "1.500"):gsub("%-2%.25", "7"):gsub(",", ";")] = '"1.500".* decimal = "."',
      [changed("14", "04"):gsub(DATE, "%3/%2/%1")] = '"04/03/2026".*either way.* time_format = "%%d/%%m/%%Y"',
      [changed("14", "32")] = 'row 2 .*"2026%-03%-32".* time_format',
      [changed("14", "14 10:00:00.1234567")] = "would round it.* types",
      [CLEAN .. "Total,,,1199.25\n"] = '"Total".*row of totals',
      [changed("value\n", "value\n,,,kg\n")] = '"kg".* skip',
      [changed("^[^\n]*\n", "")] = "looks like a value.* header = false",
      [changed(",value", "")] = "line 2.*more than the table's 3 cells.* skip",
      [changed("day", "id")] = 'two of its columns are named "id"',
      [CLEAN:sub(1, -12)] = "line 4.*fewer",
      [changed("north", '"north')] = "quote",
      [changed("north", "n\xf6rth")] = "not UTF%-8",
      [changed("5\n", "5\r\n")] = "lines end in two ways",
      ["\xff\xfei\0d\0"] = "UTF%-16",
      ["PK\3\4 a spreadsheet"] = "it is a zip",
      [""] = "it is empty",
    }) do
      assert.matches(message, fails("cannot read the string", read, contents))
    end
  end)

  it("has missing values, which make numbers f64", function()
    frames.holds({
      { "n", "f64", { 1, NAN, NAN, 4 } },
      { "s", "text", { false, "x", false, "" } },
      { "t", "time", { MARCH, NAN, NAN, NAN } },
    }, read('n,s,t\n1,,2026-03-01\nNA,x,-\n,,\n4,"",\n', { missing = { "NA", "-" } }))
    frames.holds({ { "x", "f64", { 1.5, NAN, 2 } } }, read("x\n1,5\n\n2\n\n", { decimal = "," }))
    frames.holds({ { "a", "f64", {} }, { "b", "f64", {} } }, read("a,b\n"))
  end)

  it("takes columns, types and header", function()
    frames.holds(
      { { "value", "f16", { 1.5, -2.25, 1200 } }, { "id", "text", { "1", "2", "3" } } },
      read(CLEAN, { columns = { "value", "id" }, types = { value = "half", id = "text" } })
    )
    frames.holds(
      { { "column1", "u8", { 1, 0 } }, { "column2", "bool", { true, false } } },
      read("1.0,TRUE\n0,false\n", { header = false, types = { column1 = "u8" } })
    )
    frames.holds({ { "2025", "i64", { 1 } }, { "2026", "i64", { 2 } } }, read("2025,2026\n1,2\n", { header = true }))
    for name, cell in pairs({
      i32 = "1.5",
      u8 = "256",
      i64 = "",
      f16 = "70000",
      f32 = "1e39",
      bool = "2",
      time = "soon",
    }) do
      fails("does not fit", read, ("x,y\n%s,a\n"):format(cell), { types = { x = name } })
    end
    frames.holds({ { "column2", "f64", { NAN } } }, read("a,\n1,\n", { columns = { "column2" } }))
    fails("did you mean 'value'", read, CLEAN, { columns = { "valeu" } })
    fails("did you mean 'value'", read, CLEAN, { types = { valeu = "f32" } })
    fails("time_format is wrong", read, CLEAN, { time_format = "%Q" })
    fails("not for a table", read, CLEAN, { dtype = "f32" })
  end)

  it("is judged by all its rows, however far down a value is", function()
    local many = "n,x\n" .. ("1,\n"):rep(os.getenv("ASAN_OPTIONS") and 9999 or 999999)
    local t = read(many .. "2.5,word\n")
    assert.same({ "f64", 2.5, { "word" } }, { t.n.dtype, t.n[-1], t.x.labels })
    fails(('row %d of column "n" has "oops"'):format(#t), read, many .. "oops,\n")
    fails('has "0x10"', read, many .. "0x10,\n")
    local decimals = "x\n" .. ("0.5\n"):rep(3000)
    assert.same({ 1e300, 1 / 0 }, read(decimals .. "1e300\ninf\n").x:slice({ -2, -1 }):totable())
    for _, cell in ipairs({ "1.5kg", "9007199254740993", "1e999" }) do
      fails(('row 3001 of column "x" has %q'):format(cell), read, decimals .. cell .. "\n")
    end
    fails('has "n/a"', read, "x\n" .. ("n/a\n"):rep(3000) .. ("1\n"):rep(9))
    local days = read("d\n" .. ("01/03/2026\n"):rep(3000) .. "14/03/2026\n").d
    assert.same({ MARCH, MARCH + 13 * DAY }, { days[1], days[-1] })
  end)

  it("may have lines inside quotes, and is refused when cut there", function()
    for _, rows in ipairs({ 2, 400000 }) do
      local whole = "a,b\n" .. ('1,"one, two\nthree"\n'):rep(rows)
      local t = read(whole)
      assert.same({ rows, { "one, two\nthree" } }, { #t, t.b.labels })
      for _, lost in ipairs({ 2, 7, 8, 16 }) do
        fails("quote", read, whole:sub(1, -1 - lost))
      end
    end
  end)

  it("comes in chunks, whose types the first one fixes", function()
    local folder <close> = support.folder()
    local path, seen, reports = support.write(folder / "x.csv", "n,s\n1,m\n2,k\n3,a\n4,m\n5.5,m\n"), {}, {}
    local step = cuda.chunks(path, { rows = 2 })
    for _ = 1, 2 do
      local chunk, first = step()
      seen[#seen + 1] =
        { first, chunk.n:totable(), chunk.s:totable(), { table.unpack(chunk.s.labels, 1, 2) }, chunk.s.labels[3] }
    end
    assert.same({ 3, { 3, 4 }, { 3, 2 }, { "k", "m" }, "a" }, seen[2])
    for _ = 1, 2 do
      fails('row 5 of column "n" has "5.5", which does not fit i64: give types = { n = "f64" }', step)
    end
    local last
    local options = { rows = 2, types = { n = "f64" } }
    function options.progress(done, total)
      reports[#reports + 1] = done .. "/" .. total
    end
    for chunk in cuda.chunks(path, options) do
      last = chunk.n
      holds(({ { 1, 2 }, { 3, 4 }, { 5.5 } })[#reports + 1], last)
    end
    assert.same({ { "2/5", "4/5", "5/5" }, true }, { reports, last.freed })
  end)

  it("is saved with text quoted, and formulas disarmed", function()
    local t = read(CLEAN)
    assert.equal(changed("%a+th", '"%0"'):gsub("1200", "1200.0"), cuda.encode(t, { format = "csv" }))
    local options = { format = "csv", decimal = ",", header = false, time_format = "%d.%m.%y", missing = "NA" }
    t.value[1] = NAN
    assert.matches('^1;01.03.26;"south";NA\n2;14.03.26;"north";%-2,25\n', cuda.encode(t, options))
    options = { format = "csv", time_format = "%b %d, %Y" }
    frames.holds(frames.listed(t), read(cuda.encode(t, options), options))
    local risky = cuda.frame({ { "=a", cuda.arange(1, 6, "i32"), labels = { "=1", "+1", "-1", "@x", "\tx", "a=" } } })
    assert.equal('\'=a\n"\'=1"\n"\'+1"\n"\'-1"\n"\'@x"\n"\'\tx"\n"a="\n', cuda.encode(risky, { format = "csv" }))
    assert.matches('^=a\n"=1"\n', cuda.encode(risky, { format = "csv", formulas = true }))
  end)
end)
