-- What CSV and Parquet share, and Parquet. arrow.parquet was written by pyarrow.
local cuda = require("cuda")
local frames = require("spec.support.frames")
local oracle = require("spec.native.oracle")
local support = require("spec.support")
local with_formats = require("spec.support.formats")

local fails, NAN = support.fails, 0 / 0
local ARROW = "spec/data/files/arrow.parquet"
-- stylua: ignore
local WORDS = {
  "", " ", "007", "12", "1.5", "true", "NA", "nan", "2026-03-01", "a,b", 'say "x"', "two\nlines", "cr\r\nlf",
  " é ", "nul\0", "'", "\\", "#x", "a;b|c\td", ("long "):rep(30),
}

local function pick(count, ...)
  local choices, values = { ... }, {}
  for i = 1, count do
    values[i] = choices[math.random(#choices)]
  end
  return values
end

local function random_frame()
  local rows, codes = math.random(1, 6), { 0, math.random(#WORDS), math.random(#WORDS) }
  local list = {
    { "n", cuda.from(pick(rows, 0, -1, math.maxinteger, math.mininteger, (1 << 53) + 1), "i64") },
    { "x, y", cuda.from(pick(rows, NAN, 1 / 0, -1 / 0, 5e-324, 0.1, 3, 2 ^ 70, 1.234, math.random()), "f64") },
    {
      "t",
      cuda.from(pick(rows, NAN, 0, -0.000001, 86400, 253402214400, math.random(0, 1 << 52) / 1e6), "f64"),
      time = true,
    },
    { 'it\'s "s"', cuda.from(pick(rows, table.unpack(codes)), "i32"), labels = WORDS },
    { " b", cuda.from(pick(rows, true, false), "bool") },
  }
  list[3][2][1], list[4][2][1] = 1.5, codes[2] -- a CSV column that has no value has no type
  for _ = 1, math.random(0, 2) do
    table.remove(list, math.random(#list))
  end
  return cuda.frame(list)
end

for _, format in ipairs({ "csv", "parquet" }) do
  support.each_device("a table in " .. format, function(kind)
    local it = with_formats(format, it)

    it("gives back exactly what was saved", function()
      math.randomseed(11)
      for _ = 1, 40 do
        local saved = random_frame()
        frames.holds(frames.listed(saved), cuda.decode(cuda.encode(saved, { format = format }), { format = format }))
      end
      for _, column in ipairs({
        { "only", cuda.from({ 0, 1, 2, 0 }, "i32"), labels = { "", "a" } },
        { "only", cuda.from({ NAN, 1, NAN }, "f64") },
        { "only", cuda.from({ NAN, 1, NAN }, "f64"), time = true },
      }) do
        local saved = cuda.frame({ column })
        frames.holds(frames.listed(saved), cuda.decode(cuda.encode(saved, { format = format }), { format = format }))
      end
    end)

    it("gives back integers with gaps, and labels that are only on the device", function()
      local lines = { "id,s" }
      for i = 1, 5000 do
        lines[i + 1] = i == 7 and "," or ("%d,w%d"):format((1 << 60) + i, i)
      end
      local saved = frames.of_csv(table.concat(lines, "\n"))
      assert.equal("nullable", frames.type_of(saved.id))
      frames.holds(frames.listed(saved), cuda.decode(cuda.encode(saved, { format = format }), { format = format }))
    end)

    it("holds every real dtype", function()
      local saved, types = cuda.frame({}), {}
      for _, name in ipairs(support.SCALARS) do
        local bits = cuda.from(oracle.noise(64 * cuda.dtype(name).size, 2), name == "bool" and "u8" or name)
        saved[name], types[name] = name == "bool" and bits:gt(99) or bits:flip(1), name
      end
      local bytes = cuda.encode(saved, { format = format })
      frames.holds(frames.listed(saved), cuda.decode(bytes, { format = format, types = types }))
      local widened = cuda.decode(bytes, { format = format, columns = { "f32", "i8" } })
      saved.f32, saved.i8 = saved.f32:astype("f64"), saved.i8:astype("i64")
      frames.holds(frames.listed(saved[{ "f32", "i8" }]), widened)
    end)

    it("streams from chunks to a writer, in order", function()
      local folder <close> = support.folder()
      local from, to, count =
        folder / ("from." .. format), folder / ("to." .. format), kind == "gpu" and 3000017 or 300007
      local numbers = cuda.arange(1, count, "i64")
      cuda.save(
        from,
        cuda.frame({ { "n", numbers }, { "s", (numbers * 3 // (count + 1) + 1), labels = { "c", "b", "a" } } })
      )
      local writer <close> = cuda.writer(to)
      for chunk, first in cuda.chunks(from, { rows = 70001 }) do
        assert.equal(first, chunk.n[1])
        writer:write(chunk[{ "s", "n" }][first == 1 and { "n", "s" } or { "s", "n" }])
      end
      fails("lacks the file's column 'n'", writer.write, writer, cuda.frame({ { "a", numbers }, { "s", numbers } }))
      fails(
        "'s' is text, and the frame's is i64",
        writer.write,
        writer,
        cuda.frame({ { "n", numbers }, { "s", numbers } })
      )
      assert.is_nil(io.open(to))
      writer:close()
      local loaded = cuda.load(to)
      support.equals(numbers, loaded.n)
      support.equals(3 - numbers * 3 // (count + 1), loaded.s:view("i32"))
    end)

    it("is saved whole or not at all", function()
      local folder <close> = support.folder()
      local path = support.write(folder / ("x." .. format), "old")
      local codes = cuda.ones(5000, "i32"):set(4000, 2)
      fails("row 4000 of column 's' is 2", cuda.save, path, cuda.frame({ { "s", codes, labels = { "a" } } }))
      fails("must be UTF-8", cuda.save, path, cuda.frame({ { "s", codes, labels = { "a", "\xff" } } }))
      fails("not a time", cuda.save, path, cuda.frame({ { "t", cuda.from({ 1 / 0 }, "f64"), time = true } }))
      fails("column 'z' is c64", cuda.save, path, cuda.frame({ { "z", cuda.ones(1, "c64") } }))
      fails("must be a frame", cuda.save, path, codes)
      cuda.writer(path):write(cuda.frame({ { "n", codes } })):free()
      local code = ("cuda.save(%q, cuda.frame({ { 'n', cuda.arange(1, 1 << 20) } }))"):format(path)
      local printed =
        support.shell("trap '' XFSZ; ulimit -f 2048; LUA_CUDA_DEVICE=cpu $LUA -l cuda -e " .. support.quote(code))
      assert.matches("cannot write .*File too large", printed)
      assert.same({ "old", "x." .. format .. "\n" }, { support.read(path), folder() })
    end)

    it("takes paths, names and options as plain text", function()
      local folder <close> = support.folder()
      local name = [[a'); DROP TABLE "t"; -- $1 {*}]]
      local saved = cuda.frame({ { name, cuda.from({ 1, 2 }, "i64") } })
      support.shell("mkdir " .. folder / "k=5")
      for _, file in ipairs({ "*", "[a]?", "k=5/it's", "x.gz", "~" }) do
        cuda.save(folder / (file .. "." .. format), saved)
        local options =
          { columns = { name }, types = { [name] = "i64" }, missing = format == "csv" and "'); --" or nil }
        frames.holds(frames.listed(saved), cuda.load(folder / (file .. "." .. format), options))
      end
      fails("No such file", cuda.load, folder / ("?." .. format))
      fails("No such file", cuda.load, "file://" .. folder / ("~." .. format))
    end)
  end)
end

support.each_device("a Parquet file", function()
  local it = with_formats("parquet", it)

  it("has pyarrow's values", function()
    frames.holds({
      { "n", "i64", { 1, 2, 3 } },
      { "x", "f64", { 0.5, NAN, 2.5 } },
      { "s", "text", { "b", false, "a" } },
      { "t", "time", { 0, 1.5, NAN } },
    }, cuda.load(ARROW, { columns = { "n", "x", "s", "t" } }))
  end)

  it("holds nanoseconds and huge integers where they are exact, and leaves lists unsettled", function()
    for name, type in pairs({ fine = "time", huge = "u64", list = "text" }) do
      local notice, loaded = frames.noting(cuda.load, ARROW, { columns = { name } })
      assert.equal(name == "list" and "unsettled" or type, frames.type_of(loaded[name]))
      assert.matches(name == "list" and "list.*types" or "^$", notice)
      assert.equal(3, #cuda.load(ARROW, { columns = { name }, types = { [name] = type } }))
    end
    local x = cuda.ones(1)
    fails("differ only in case", cuda.encode, cuda.frame({ { "x", x }, { "X", x } }), { format = "parquet" })
    fails("is for csv, tsv files", cuda.load, ARROW, { skip = 1 })
  end)

  it("is refused when cut or foreign", function()
    local whole = support.read(ARROW)
    for length = 4, #whole - 1, 97 do
      fails("cut short", cuda.decode, whole:sub(1, length), { format = "parquet" })
    end
    fails("not a Parquet file", cuda.decode, "a,b\n1,2\n", { format = "parquet" })
  end)
end)

describe("a table without DuckDB", function()
  it("says what to install", function()
    local code = "local core = require('cuda.core') local open = core.open_duckdb "
      .. "core.open_duckdb = function() return open('/nowhere/libduckdb.so') end "
      .. "cuda.load('examples/data/readings.csv') cuda.load('spec/data/files/arrow.parquet')"
    assert.matches("Parquet and JSON Lines files need .*conda%-forge's libduckdb", (support.run("cpu", code)))
  end)
end)
