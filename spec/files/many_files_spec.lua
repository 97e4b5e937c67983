-- Lists of paths, folders, and saving by partition.
local cuda = require("cuda")
local frames = require("spec.support.frames")
local support = require("spec.support")
local with_formats = require("spec.support.formats")

local fails, NAN = support.fails, 0 / 0

local function files(folder, ...)
  local paths = {}
  for i, contents in ipairs({ ... }) do
    local inner, text = contents:match("^([^\n]*/)(.*)$")
    support.shell("mkdir -p " .. support.quote(folder / (inner or "")))
    paths[i] = support.write(folder / ((inner or "") .. i .. ".csv"), text or contents)
  end
  return paths
end

support.each_device("a list of paths", function()
  it("is one table, with the types that one file would have", function()
    local folder <close> = support.folder()
    local paths = files(folder, "n,s,m\n1,,7\n2,,08\n", "n,s,m\n", "s,m,n\nb,9,2.5\n", "n,s,m\n4,a,x\n")
    local _, loaded = frames.noting(cuda.load, paths)
    frames.holds({
      { "n", "f64", { 1, 2, 2.5, 4 } },
      { "s", "text", { false, false, "b", "a" } },
      { "m", "text", { "7", "08", "9", "x" } },
    }, loaded)
    frames.holds({ { "n", "i64", { 1, 2 } } }, cuda.load(paths, { rows = 2, columns = { "n" } }))
    local seen = {}
    for chunk, first in cuda.chunks(paths, { rows = 5, columns = { "n" } }) do
      seen[first] = chunk.n:totable()
    end
    assert.same({ { 1, 2 }, [3] = { 2.5 }, [4] = { 4 } }, seen)
  end)

  it("has a column for each folder such as day=2026-03-01", function()
    local folder <close> = support.folder()
    local paths = files(folder, "day=2026-03-01/k=a%2Fb/n\n1\n2\n", "day=2026-03-02/n\n3\n")
    local expected = {
      { "n", "i64", { 1, 2, 3 } },
      { "day", "time", { 1772323200, 1772323200, 1772409600 } },
      { "k", "text", { "a/b", "a/b", false } },
    }
    frames.holds(expected, cuda.load(paths))
    frames.holds(expected, cuda.load(folder.path))
    local options = { columns = { "day" }, types = { day = "text" } }
    frames.holds({ { "day", "text", { "2026-03-01", "2026-03-01", "2026-03-02" } } }, cuda.load(paths, options))
  end)

  it("names the file that is wrong", function()
    local folder <close> = support.folder()
    local paths = files(folder, "a,b\n1,2\n", "a,c\n1,2\n", "a,b,c\n1,2,3\n")
    fails("2.csv: only one of it and the first file has the column 'b'", cuda.load, paths)
    fails("3.csv: only one of it and the first file has the column 'c'", cuda.load, { paths[1], paths[3] })
    assert.equal(3, #cuda.load(paths, { columns = { "a" } }))
    fails("gone.csv: No such file", cuda.load, { paths[1], folder / "gone.csv" })
    fails("there is no such folder", cuda.load, folder / "gone" .. "/")
    fails("use cuda.load_each", cuda.load, { "a.npy" })
    fails("is empty", cuda.load, {})
    fails("needs a list of paths", cuda.chunks, paths[1], { part = cuda.world() })
  end)
end)

for _, format in ipairs({ "csv", "csv.gz", "parquet" }) do
  support.each_device("a partitioned save of " .. format, function()
    local it = with_formats((format:gsub("%.", " ")), it)

    it("keeps every value inside its folder, and gives it back", function()
      local folder <close> = support.folder()
      local path = folder / ("out." .. format)
      for _, key in ipairs({
        cuda.from({ "../../x", "..", "/", "", false, "a=b", "%2F", "__HIVE_DEFAULT_PARTITION__", "é\0\n", "NA" }),
        cuda.from({ "1.5", "1.50", "NA", false }),
        cuda.from({ "true", "false" }),
        cuda.from({ 0.5, NAN, -1e300 }, "f64"),
        cuda.from({ -3, 1 << 60 }, "i64"),
        cuda.text.time(cuda.from({ "2026-03-01", "2026-03-01 14:30:00.25", false })),
      }) do
        local saved = cuda.frame({ { "n", cuda.arange(1, #key, "i64") }, { "../k", key } })
        cuda.save(path, saved, { partition_by = "../k", sync = false })
        assert.equal("out." .. format .. "\n", folder())
        assert.equal(#key, #cuda.find_files(path, "*/*"))
        frames.holds(frames.listed(saved), cuda.load(path):sort("n"))
      end
    end)

    it("appears whole or not at all, and replaces only its like", function()
      local folder <close> = support.folder()
      local path, n = folder / ("out." .. format), cuda.arange(1, 6, "i64")
      local saved, options =
        cuda.frame({ { "n", n }, { "a", n % 2 }, { "b", n // 4 } }), { partition_by = { "a", "b" } }
      local writer = cuda.writer(path, options):write(saved:head(3)):write(saved:tail(3)):write(saved:head(1))
      assert.is_nil(io.open(path))
      writer:close()
      assert.equal(path .. "/a=1/b=0/part-000001." .. format, cuda.find_files(path, "*/*/*1.*")[1])
      saved.bad = cuda.from({ "a", "a", "a", "a", "\xff", "a" })
      fails("must be UTF-8", cuda.save, path, saved, options)
      cuda.writer(path, options):write(saved:head(2)):free()
      fails(
        "limit of 255 bytes",
        cuda.save,
        path,
        cuda.frame({ { "n", n:slice({ 1, 1 }) }, { "k", cuda.from({ ("x"):rep(300) }) } }),
        { partition_by = "k" }
      )
      fails("names every column", cuda.save, path, saved[{ "a", "b" }], options)
      support.holds({ 1, 1, 2, 3, 4, 5, 6 }, cuda.load(path).n:sort())
      assert.equal("out." .. format .. "\n", folder())
      cuda.save(path, saved:head(0), options)
      assert.same({ "n", "a", "b", "bad" }, { table.unpack(cuda.load(path):column_names()) })
      fails("would remove " .. support.write(path .. "/.notes", "mine"), cuda.save, path, saved:head(2), options)
    end)
  end)
end
