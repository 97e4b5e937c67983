-- Parquet's types, and JSON Lines. DuckDB's SQL writes the files, and says what a saved one holds.
local Reader = require("cuda.files.duckdb.reader")
local cuda = require("cuda")
local frames = require("spec.support.frames")
local sql = require("spec.support.sql")
local support = require("spec.support")
local with_formats = require("spec.support.formats")

local fails, NAN = support.fails, 0 / 0

local function write(path, query, settings)
  sql(("COPY (%s) TO '%s' (FORMAT parquet%s)"):format(query, path, settings or ""))
  return path
end

local function contents(path)
  return sql(("SELECT COLUMNS(*)::VARCHAR || ' ' || typeof(COLUMNS(*)) FROM '%s'"):format(path))
end

local function load(path, options)
  return (select(2, frames.noting(cuda.load, path, options)))
end

-- Each is a value in SQL, and the type and the value that it loads as beside a null.
local VALUES = {
  { "true", "f64", 1 },
  { "(-5)::TINYINT", "f64", -5 },
  { "7::INTEGER", "f64", 7 },
  { "4000000000::UINTEGER", "f64", 4e9 },
  { "9007199254740993", "nullable", (1 << 53) + 1 },
  { "18446744073709551615::UBIGINT", "unsettled", "18446744073709551615" },
  { "0.1::FLOAT", "f64", string.unpack("f", string.pack("f", 0.1)) },
  { "(-12.34)::DECIMAL(9, 2)", "f64", -12.34 },
  { "123456.1::DECIMAL(38, 18)", "f64", 123456.1 },
  { "90071992547409.93::DECIMAL(18, 2)", "unsettled", "90071992547409.93" },
  { "9007199254740993::DECIMAL(20, 0)", "nullable", (1 << 53) + 1 },
  { "DATE '1969-12-30'", "time", -172800 },
  { "TIMESTAMPTZ '2026-03-01 01:00:00.000001+01'", "time", 1772323200.000001 },
  { "TIMESTAMP_MS '2026-03-01 00:00:00.25'", "time", 1772323200.25 },
  { "TIMESTAMP_NS '2026-03-01 00:00:00.000001'", "time", 1772323200.000001 },
  { "TIMESTAMP_NS '2026-03-01 00:00:00.000000123'", "unsettled", "2026-03-01 00:00:00.000000123" },
  { "TIMESTAMP '9999-12-31 23:59:59.999999'", "unsettled", "9999-12-31 23:59:59.999999" },
  { "'infinity'::DATE", "unsettled", "infinity" },
  { "encode('é')", "text", "é" },
  { "'\\xFF'::BLOB", "unsettled", "\\xFF" },
}

support.each_device("a Parquet column", function()
  local it = with_formats("parquet", it)

  it("loads exactly, and is saved with its type after it is selected, sorted and joined", function()
    local folder <close> = support.folder()
    local selected, expected = { "n" }, { { "n", "i64", { 0, 1 } } }
    for i, case in ipairs(VALUES) do
      local missing = (case[2] == "f64" or case[2] == "time") and NAN or false
      selected[i + 1], expected[i + 1] =
        ("CASE WHEN n = 0 THEN %s END AS c%d"):format(case[1], i), { "c" .. i, case[2], { case[3], missing } }
    end
    local path = write(folder / "in.parquet", ("SELECT %s FROM range(2) AS t(n)"):format(table.concat(selected, ", ")))
    local t = load(path)
    frames.holds(expected, t)
    local first = t[t.n:eq(0)]
    first.c3 = first.c3:take({ 1 })
    cuda.save(
      folder / "out.parquet",
      t:sort("n", { descending = true })[{ "n" }]:join(first, "n", { how = "left" }):sort("n")
    )
    assert.same(contents(path), contents(folder / "out.parquet"))
  end)

  it("is saved as what it has become, if that no longer fits", function()
    local folder <close> = support.folder()
    local query = "SELECT 1::INTEGER AS n, 1.5::DECIMAL(4, 1) AS d, DATE '2026-03-01' AS t, 'nan'::FLOAT AS f"
    local t, path = cuda.load(write(folder / "in.parquet", query)), folder / "out.parquet"
    local writer <close> = cuda.writer(path):write(t)
    t.n[1], t.d[1], t.t[1] = 1 << 40, 0.25, 1772323200.0000002
    cuda.save(path, t)
    local changed = { "1099511627776 BIGINT", "0.25 DOUBLE", "2026-03-01 00:00:00.0000002 TIMESTAMP_NS", "nan FLOAT" }
    assert.same({ changed }, contents(path))
    frames.holds(frames.listed(t), cuda.load(path))
    fails("row 2 of column 'n' is 1099511627776, which the file's INTEGER cannot hold", writer.write, writer, t)
  end)

  it("takes the type that is asked for, or names the row that does not fit", function()
    local query = "SELECT 16777217 AS n, ' 12' AS s, 'true' AS b, '2026-03-01 01:00+01' AS t, 90071992547409.93 AS d"
    local folder <close> = support.folder()
    local path = write(folder / "in.parquet", query)
    frames.holds({
      { "n", "text", { "16777217" } },
      { "s", "u8", { 12 } },
      { "b", "bool", { true } },
      { "t", "time", { 1772323200 } },
      { "d", "f64", { 90071992547409.93 } },
    }, cuda.load(path, { types = { n = "text", s = "u8", b = "bool", t = "time", d = "f64" } }))
    for name, type in pairs({ n = "f32", s = "time", b = "f64", t = "bool", d = "i64" }) do
      fails(('row 1 of column "%s" has'):format(name), cuda.load, path, { types = { [name] = type } })
    end
  end)

  it("of structs is one for each field, and of equally long lists a buffer", function()
    local folder <close> = support.folder()
    local query =
      "SELECT { a: n, b: { 'c''': 'x' } } AS s, [n, n / 2]::FLOAT[] AS v, range(n) AS r FROM range(3) AS t(n)"
    local path = write(folder / "in.parquet", query)
    frames.holds({
      { "s.a", "i64", { 0, 1, 2 } },
      { "s.b.c'", "text", { "x", "x", "x" } },
      { "r", "unsettled", { "[]", "[0]", "[0, 1]" } },
    }, load(path):drop("v"))
    local v = cuda.load(path, { key = "v" })
    assert.same({ "f32", { { 0, 0 }, { 1, 0.5 }, { 2, 1 } } }, { v.dtype, v:totable() })
    assert.same({ 3, 2 }, { table.unpack(cuda.info(path, { key = "v" }).shape) })
    for chunk, first in cuda.chunks(path, { key = "v", dtype = "f16", rows = 2 }) do
      support.equals(v:slice({ first, first + #chunk - 1 }):astype("f16"), chunk)
    end
    fails("some of 0 elements and some of 2", cuda.load, path, { key = "r" })
    fails('row 2 of column "v"', cuda.load, path, { key = "v", dtype = "i32" })
  end)

  it("is the same in pieces and in chunks, with long text and a late null", function()
    local folder <close> = support.folder()
    local query = "SELECT nullif(n, 29999) AS n, repeat('ab', n % 90) || n AS s FROM range(30000) AS t(n)"
    local path, piece, window =
      write(folder / "in.parquet", query, ", ROW_GROUP_SIZE 4096"), Reader.PIECE_BYTES, Reader.WINDOW_BYTES
    local whole = cuda.load(path)
    assert.equal(("ab"):rep(29999 % 90) .. 29999, whole.s[-1])
    Reader.PIECE_BYTES, Reader.WINDOW_BYTES = 400000, 900000
    finally(function()
      Reader.PIECE_BYTES, Reader.WINDOW_BYTES = piece, window
    end)
    local chunks = {}
    for chunk in cuda.chunks(path, { rows = 3001 }) do
      assert.equal("f64", chunk.n.dtype)
      chunks[#chunks + 1] = cuda.concat({ chunk })
    end
    local on_host = cuda.load(path, { memory = "pageable" })
    assert.same({ "pageable", "pageable" }, { on_host.n.memory, on_host.s.memory })
    on_host.n, on_host.s = on_host.n:to("device"), on_host.s:to("device")
    for _, found in ipairs({ cuda.concat(chunks), cuda.load(path), on_host }) do
      support.equals(cuda.arange(0, 29999, "f64"), found.n:fill_missing(29999))
      support.equals(whole.s, found.s)
    end
  end)

  it("is whole when rows are uploaded while others are still decoded", function()
    local folder <close> = support.folder()
    local query = "SELECT n, (n % 7)::VARCHAR AS s FROM range(1700001) AS t(n)"
    local t = cuda.load(write(folder / "in.parquet", query, ", ROW_GROUP_SIZE 100000"))
    support.equals(cuda.arange(0, 1700000, "i64"), t.n)
    support.equals((t.n % 7):astype("f64"), cuda.text.number(t.s):astype("f64"))
  end)

  it("is saved the same however a writer's frames lie across row groups", function()
    local folder <close> = support.folder()
    local query = [[SELECT n, CASE WHEN n % 50000 % 7 > 0 OR n // 50000 % 2 = 0 THEN n::INTEGER END AS gaps,
      n % 3 = 0 AS b, (n / 4)::DECIMAL(20, 2) AS d, DATE '2000-01-01' + (n % 999)::INTEGER AS t,
      CASE WHEN n < 500000 AND n % 11 > 0 THEN repeat(n % 97 || 'é', n % 4) END AS s FROM range(620003) AS t(n)]]
    local t, path = cuda.load(write(folder / "in.parquet", query)), folder / "out.parquet"
    local writer <close> = cuda.writer(path)
    -- A row group has 122880 rows. More small frames follow than may wait for one.
    local lengths, first = { 1, 0, 49999, 72879, 2, 122879, 260001 }, 1
    for i = 1, 70 do
      table.insert(lengths, i)
    end
    table.insert(lengths, #t)
    for _, length in ipairs(lengths) do
      local part = t[t.n:ge(first - 1) & t.n:lt(first - 1 + length)]
      writer:write(part)
      part.n:fill(-1) -- The writer must have its own copy.
      first = first + length
    end
    writer:close()
    local compared = [[SELECT count(*), count(*) FILTER (saved IS DISTINCT FROM given)
      FROM '%s' AS saved POSITIONAL JOIN '%s' AS given]]
    assert.same({ { "620003", "0" } }, sql(compared:format(path, folder / "in.parquet")))
  end)

  it("is saved from thousands of single rows, narrow or wide", function()
    local folder <close> = support.folder()
    local path, count = folder / "x.parquet", os.getenv("SLOW_DEVICE") and 100 or 4500
    for _, length in ipairs({ 1, 600 }) do
      local row = cuda.frame({ { "n", cuda.zeros(1, "i64") }, { "s", cuda.from({ ("x"):rep(length) }) } })
      local writer <close> = cuda.writer(path)
      for i = 1, count do
        row.n:fill(i)
        writer:write(row)
      end
      writer:close()
      local query = "SELECT count_if(n = file_row_number + 1 AND s = repeat('x', %d)), count(*) FROM '%s'"
      assert.same({ { tostring(count), tostring(count) } }, sql(query:format(length, path)))
    end
  end)

  it("is compressed as asked", function()
    local folder <close> = support.folder()
    for option, name in pairs({ none = "UNCOMPRESSED", zstd = "ZSTD" }) do
      cuda.save(folder / "x.parquet", cuda.frame({ { "n", cuda.ones(3) } }), { compression = option })
      assert.same({ { name } }, sql(("SELECT compression FROM parquet_metadata('%s')"):format(folder / "x.parquet")))
    end
  end)

  it("of decimals past 38 digits is right from DuckDB 2.0 on", function()
    local wide = "spec/data/files/wide-decimal.parquet"
    if sql("SELECT version()")[1][1]:find("^v1") then
      fails("misreads before 2.0", cuda.load, wide)
    else
      support.holds({ 1.5, -2.25 }, cuda.load(wide).x)
    end
  end)

  -- pyarrow wrote these, with two rows in each group.
  it("keeps the nanoseconds of stamps that have a zone, or are INT96", function()
    assert.matches("^2026%-03%-01 12:30:00%.000000123", load("spec/data/files/zoned-nanoseconds.parquet").x[1])
    local path, names = "spec/data/files/int96.parquet", { "n", "fine", "whole", "inner.t" }
    local fine = { "2026-03-01 12:30:00.000000123", false, "1969-12-31 23:59:59.999999999" }
    local expected = {
      { "n", "i64", { 1, 2, 3 } },
      { "fine", "unsettled", fine },
      { "whole", "time", { 1772368200.000001, NAN, 253402214400 } },
      { "inner.t", "unsettled", fine },
    }
    frames.holds(expected, load(path, { columns = names }))
    local rows = {}
    frames.noting(function()
      for chunk in cuda.chunks(path, { columns = names, rows = 1 }) do
        rows[#rows + 1] = chunk.fine[1] or false
      end
    end)
    assert.same(fine, rows)
    fails('nanoseconds in column "list" to microseconds', cuda.load, path, { columns = { "list" } })
    assert.equal(3, #cuda.load(path, { columns = { "list" }, types = { list = "text" } }))
  end)
end)

support.each_device("JSON Lines", function()
  local it = with_formats("jsonl", it)

  local function decode(lines)
    return (select(2, frames.noting(cuda.decode, lines, { format = "jsonl" })))
  end

  it("give a column for each field, with a type from all the rows", function()
    local lines = '{"n": 1, "at": "2026-03-01T01:00+01:00", "a": {"b": "01-02-03"}, '
      .. '"id": -1, "mixed": 1, "none": null}\r\n\n'
      .. '{"n": 2.5, "a": {"c": true}, "id": 9007199254740993, "mixed": "x", "list": [1]}'
    frames.holds({
      { "n", "f64", { 1, 2.5 } },
      { "at", "time", { 1772323200, NAN } },
      { "a.b", "text", { "01-02-03", false } },
      { "a.c", "f64", { NAN, 1 } },
      { "id", "i64", { -1, (1 << 53) + 1 } },
      { "mixed", "unsettled", { "1", '"x"' } },
      { "none", "f64", { NAN, NAN } },
      { "list", "unsettled", { false, "[1]" } },
    }, decode(lines))
    assert.equal("late", decode(('{"n": 1}\n'):rep(50000) .. '{"n": 1, "s": "late"}').s[-1])
  end)

  it("may start with a byte order mark", function()
    local lines = '\u{FEFF}{"n": 1}\r\n{"n": 2}\r\n'
    frames.holds({ { "n", "i64", { 1, 2 } } }, decode(lines))
    local file <close> = assert(io.tmpfile())
    file:write(lines):seek("set")
    frames.holds({ { "n", "i64", { 1, 2 } } }, cuda.load(file, { format = "jsonl" }))
  end)

  it("give back what was saved", function()
    local saved = frames.of_csv('n,x,s,at,ok\n1,0.1,"a ""b""",2026-03-01 00:00:00.5,true\n-2,,,,false\n')
    frames.holds(frames.listed(saved), decode(cuda.encode(saved, { format = "jsonl" })))
  end)

  it("are refused unless each is an object", function()
    fails("or the one before it is not JSON", decode, '{"a": 1}\n{"a": \n')
    fails("must be an object", decode, '{"a": 1}\n[1]\n')
    fails("is empty", decode, "")
    fails('the field "ID", whose name', decode, '{"id": 1, "o": {"id": 2, "a\\"[": [{"x": 1, "X": 2}]}, "ID": 3}')
  end)
end)
