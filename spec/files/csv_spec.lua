-- How a CSV file is laid out: its header, its rows and its encoding. csv_types_spec.lua has the cells.
local cuda = require("cuda")
local frames = require("spec.support.frames")
local support = require("spec.support")

local fails, read = support.fails, frames.of_csv
local MARCH, DAY, NAN = 1772323200, 86400, 0 / 0 -- `date -ud 2026-03-01 +%s`
local CLEAN = "id,day,place,value\n1,2026-03-01,south,1.5\n2,2026-03-14,north,-2.25\n3,2026-03-02,south,1200\n"
local DATE = "(%d+)%-(%d+)%-(%d+)"

local function clean_values()
  return {
    { "id", "i64", { 1, 2, 3 } },
    { "day", "time", { MARCH, MARCH + 13 * DAY, MARCH + DAY } },
    { "place", "text", { "south", "north", "south" } },
    { "value", "f64", { 1.5, -2.25, 1200 } },
  }
end

local function changed(pattern, replacement)
  return (CLEAN:gsub(pattern, replacement))
end

local function names_of(contents, options)
  local frame, names = read(contents, options), {}
  for name in pairs(frame) do
    names[#names + 1] = name
  end
  return table.concat(names, "|") .. " " .. #frame
end

support.each_device("a CSV file", function()
  it("has whole numbers, decimals, dates and text", function()
    local t = read(CLEAN)
    frames.holds(clean_values(), t)
    assert.same({ { "north", "south" }, { 2, 1, 2 } }, { t.place.labels, t.place:view("i32"):totable() })
    local folder <close> = support.folder()
    assert.same({
      format = "csv",
      rows = 3,
      columns = { "id", "day", "place", "value" },
      types = { id = "i64", day = "time", place = "text", value = "f64" },
    }, cuda.info(support.write(folder / "x.CSV", CLEAN)))
    local on_host = cuda.load(support.write(folder / "x.tsv", changed(",", "\t")), { memory = "pageable" })
    frames.holds(clean_values(), on_host)
    assert.same({ "pageable", "pageable" }, { on_host.id.memory, on_host.place.memory })
  end)

  it("gives the same values however it was saved", function()
    for _, contents in ipairs({
      changed("\n", "\r\n"),
      changed("\n", "\r"),
      changed("5\n", "5\r\n"),
      "\xef\xbb\xbf" .. CLEAN:sub(1, -2),
      "\n\n" .. changed("5\n", "5\n\n") .. "\n\n",
      changed("5\n", "5\n   \r\n") .. "  ",
      CLEAN .. ",,,\n,,,\n",
      changed("\n", ",\n"),
      changed("(%d)\n", "%1,,\n"),
      ",,,,\n" .. changed("[^\n]+", ",%0"),
      changed(",", ";"),
      changed(",", ";"):gsub("%.", ","),
      changed(",", "\t"),
      changed(",", "|"),
      changed(",", ", "),
      changed(",(%a+th)", ', "%1" '),
      changed("[^,\n]+", '"%0"') .. '"","","",""\n',
      "id,day,place,value\n" .. changed("[^,\n]+", '"%0"'):gsub("^[^\n]*\n", ""),
      "sep=:\n" .. changed(",", ":"),
      '# It has "commas, and a quote\n#\n\n# a,b,c,d\n' .. CLEAN,
      "Readings\n" .. CLEAN,
      "Readings, by day\nStation,7\n\n" .. CLEAN,
      "Readings,,,\n,,,\n" .. CLEAN,
      "Rain, wind, sun, snow and hail, by day\n\n" .. CLEAN,
      changed("1200", "+1.2E3"),
      changed("1200", '"1,200.0"'),
      changed("%-2%.25", "\u{2212}2.25"),
      changed(DATE, "%3/%2/%1"),
      changed(DATE, "%2/%3/%1 12:00 AM"),
      changed(DATE, "%3.%2.%1"),
      changed(DATE, "%1/%2/%3"),
      changed(DATE, "%3 Mar %1"),
      changed(DATE, '"March %3, %1"'),
      changed(DATE, "%0T02:00:00+02:00"),
    }) do
      local t, notice = read(contents)
      frames.holds(clean_values(), t, contents)
      assert.equal("", notice)
    end
  end)

  it("tells names from values", function()
    for contents, expected in pairs({
      ["a,a,,a,a_2\n1,2,3,4,5\n"] = "a|a_3|column3|a_4|a_2 1",
      ["region,2021,2022\nnorth,1,2\n"] = "region|2021|2022 1",
      ["place,1/22/20,1/23/20\nOslo,0,1\n"] = "place|1/22/20|1/23/20 1",
      [",0,1\n0,5,6\n"] = "column1|0|1 1",
      ['"a","b"\n"r1",1,2\n"r2",3,4\n'] = "column1|a|b 2",
      ["1.5,2\n3.5,4\n"] = "column1|column2 2",
      ["Oslo,2026-03-01,4\nBern,2026-03-02,5\n"] = "column1|column2|column3 2",
      ["5,1,1\n6,2,3\n"] = "column1|column2|column3 2",
      ["#,name\n1,a\n"] = "#|name 1",
      ["# made by hand\n# x,y\n1,2\n"] = "# x|y 1",
      ["#f00,red\n#0f0,green\n"] = "#f00|red 1",
      ["name,town,\nAda,,x\nBo,Oslo,y\n"] = "name|town|column3 2",
      ["rain\n4,5\n0,25\n"] = "rain 2",
      ["tags\na;b;c\nd\ne;f;g\n"] = "tags 3",
      ["Rain\ncity;mm\nOslo;4,5\n"] = "city|mm 1",
      ['"a,b","c;d"\n'] = "a,b|c;d 0",
      ['2020\n"007"\n'] = "2020 1",
      ['950,1.5\n"1,200,000",2.5\n'] = "column1|column2 2",
      ["a,b\n"] = "a|b 0",
    }) do
      assert.equal(expected, names_of(contents), contents)
    end
    for _, contents in ipairs({ "2025,2026\n1,2\n", "Oslo,5\nBern,7\n" }) do
      fails("give header = false, or header = true", read, contents)
      assert.equal("x|y 2", names_of(contents, { names = { "x", "y" } }))
    end
    assert.equal("2025|2026 1", names_of("2025,2026\n1,2\n", { header = true }))
    assert.equal("w|x|y|z 3", names_of(CLEAN, { names = { "w", "x", "y", "z" } }))
    assert.equal("column1|column2|column3|column4 4", names_of(CLEAN, { header = false }))
    assert.equal("a|b 1", names_of("x,y\r\n\r\na,b\n1,2\n", { skip = 2 }))
    fails("it has 4 columns, and names has 1", read, CLEAN, { names = { "x" } })
  end)

  it("gives a short row missing cells, and keeps odd quotes as they were typed", function()
    frames.holds(
      { { "a", "text", { '5" disk', '"Al" Jones', false, 'x"y' } }, { "b", "f64", { 1, NAN, NAN, 4 } } },
      (read('a,b\n5" disk,1\n"Al" Jones\n,\n"x""y",4\n'))
    )
    frames.holds({ { "x", "f64", { 1.5, NAN, 2 } } }, (read("x\r\n1,5\r\n\r\n2\r\n\r\n", { decimal = "," })))
  end)

  it("is refused for a fault at any cell of a wide row", function()
    local row = ("1.5,"):rep(49) .. "1.5\n"
    local top = ("x,"):rep(49) .. "x\n" .. row:rep(50)
    for before = 0, 48 do
      local stray = ("1.5,"):rep(before) .. '"' .. ("1.5,"):rep(49 - before) .. "1.5\n"
      fails("line 52 has a quote that is not closed", read, top .. stray .. stray .. row)
      fails("line 52 has more than the table's 50", read, top .. row:gsub("\n", (","):rep(before) .. ",7\n") .. row)
    end
  end)

  it("is otherwise refused, with the line and the cause", function()
    for contents, message in pairs({
      [changed("25\n", "25,7\n")] = "line 3 has more than the table's 4 cells",
      [changed("25\n", "25,7\n"):gsub("\n", "\r")] = "line 3 has more",
      [CLEAN:sub(1, -12)] = "cut short: its last line, 4,",
      [changed("north", '"north')] = "line 3 has a quote that is never closed",
      [changed("south", '"south')] = "line 2 has a quote that is not closed at the end of a cell",
      ['"' .. CLEAN] = "quote that is never closed",
      [changed("north", "n\xf6rth")] = "line 3 is not UTF%-8.* encoding",
      [changed("day", "d\xe4y")] = "header is not UTF%-8.* encoding",
      ["\xff\xfei\0d\0"] = 'encoding = "UTF%-16"',
      ["PK\3\4 a spreadsheet"] = "it is a zip",
      [" \n"] = "it is empty",
      [("a,"):rep(70000) .. "\n"] = "the limit is 65535",
    }) do
      assert.matches(message, fails("cannot read the string", read, contents))
    end
  end)

  it("opens or names a cause, whatever is done to it, and what opens comes back from saving", function()
    local scraps =
      { ",", ";", "\t", '"', "\n", "\r", " ", "#", "'", "=", "-", ".", "0", "NA", "sep=", "\xff", "é", "" }
    local opened, rounds = 0, os.getenv("SLOW_DEVICE") and 20 or tonumber(os.getenv("ROUNDS")) or 300
    math.randomseed(8)
    for _ = 1, rounds do
      local contents = CLEAN
      for _ = 1, math.random(6) do
        local at = math.random(0, #contents)
        contents = contents:sub(1, at) .. scraps[math.random(#scraps)] .. contents:sub(at + math.random(4) ^ 3 // 4 + 1)
      end
      local is_open, t = pcall(read, contents)
      if is_open then
        local expected, again = frames.listed(t), frames.listed((read(cuda.encode(t, { format = "csv" }))))
        for i, column in ipairs(expected) do
          assert.same({ column[1], column[3] }, { again[i][1], again[i][3] }, contents)
        end
        opened = opened + 1
      else
        assert.matches("cannot read the string: ", t, contents)
      end
    end
    assert.is_true(opened > rounds // 4)
  end)

  it("is converted from the encoding that is named", function()
    frames.holds({ { "é", "text", { "Zürich" } } }, (read("\xe9\nZ\xfcrich\n", { encoding = "latin1" })))
    local long = CLEAN .. ("\n"):rep(20000)
    frames.holds(clean_values(), (read("\xff\xfe" .. long:gsub(".", "%0\0"), { encoding = "UTF-16" })))
    fails("byte 3 is not ASCII", read, "a\n\xfc\n", { encoding = "ASCII" })
    fails("byte 5 is not UTF-16LE", read, "a\0\n\0b", { encoding = "UTF-16LE" })
    fails("unknown encoding 'klingon'", read, CLEAN, { encoding = "klingon" })
  end)

  it("takes columns and rows", function()
    frames.holds(
      { { "value", "f64", { 1.5, -2.25 } }, { "id", "i64", { 1, 2 } } },
      (read(CLEAN .. "oops,,,,,\xff\n", { columns = { "value", "id" }, rows = 2 }))
    )
    assert.equal("id|day|place|value 0", names_of(CLEAN, { rows = 0 }))
    frames.holds({ { "column2", "f64", { NAN } } }, (read("a,\n1,\n", { columns = { "column2" } })))
    fails("did you mean 'value'", read, CLEAN, { columns = { "valeu" } })
    fails("did you mean 'value'", read, CLEAN, { types = { valeu = "f32" } })
    fails("did you mean 'value'", read, CLEAN, { missing = { valeu = "x" } })
    fails("time_format is wrong", read, CLEAN, { time_format = "%Q" })
    fails("not for a table", read, CLEAN, { dtype = "f32" })
    fails("rows is for csv, jsonl, parquet, tsv", cuda.decode, "", { format = "npy", rows = 1 })
  end)

  it("may have lines inside quotes, and is refused when cut there", function()
    for _, rows in ipairs({ 2, 300000 }) do
      local whole = "a,b\n" .. ('1,"one, two\nthree"\n'):rep(rows)
      local t = read(whole)
      assert.same({ rows, { "one, two\nthree" } }, { #t, t.b.labels })
      for _, lost in ipairs({ 2, 7, 8, 16 }) do
        fails(("line %d has a quote"):format(2 * rows), read, whole:sub(1, -1 - lost))
      end
    end
  end)

  it("may have a row that is far longer than the others, or very many columns", function()
    local long = ("x"):rep(os.getenv("SLOW_DEVICE") and 50000 or 5000000)
    local t = read("n,s\n" .. ("1,a\n"):rep(5000) .. "2," .. long)
    assert.same({ 5001, 2, true }, { #t, t.n[-1], t.s[-1] == long })
    local names, cells = {}, {}
    for i = 1, 16000 do
      names[i], cells[i] = "c" .. i, i % 2 == 0 and i or "w" .. i
    end
    t = read(table.concat(names, ",") .. ("\n" .. table.concat(cells, ",")):rep(3))
    assert.same({ { "w15999" }, { 16000, 16000, 16000 } }, { t.c15999.labels, t.c16000:totable() })
    t.c15999, t.c16000 = t.c2, t.c4
    local again = read(cuda.encode(t, { format = "csv" }))
    assert.same({ "w15997", 15998, 2, 4 }, { again.c15997[3], again.c15998[3], again.c15999[3], again.c16000[3] })
  end)
end)
