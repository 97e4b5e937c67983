-- Compressed text files, and open files in place of paths. The programs gzip and zstd are the oracles.
local Spool = require("cuda.files.spool")
local cuda = require("cuda")
local frames = require("spec.support.frames")
local support = require("spec.support")
local with_formats = require("spec.support.formats")

local fails = support.fails

local function sample(rows)
  local n = cuda.arange(1, rows, "i64")
  return cuda.frame({ { "n", n }, { "word", n % 3, labels = { "a,b", "two\nlines" } } })
end

for extension, program in pairs({ gz = "gzip", zst = "zstd" }) do
  support.each_device("a table in ." .. extension, function()
    local it = select(2, support.shell("command -v " .. program)) == 0 and with_formats(extension, it) or pending

    it("is what the program reads and writes, also as several streams", function()
      local folder <close> = support.folder()
      local saved, path = sample(200000), folder / ("x.csv." .. extension)
      cuda.save(path, saved)
      assert.is_true(support.shell(program .. " -dc " .. path) == cuda.encode(saved, { format = "csv" }))
      support.equals(saved.word, cuda.load(path).word)
      support.shell(("(printf 'a\\n1\\n' | %s; printf '2\\n' | %s) > %s"):format(program, program, path))
      frames.holds({ { "a", "i64", { 1, 2 } } }, cuda.load(path))
      frames.holds({ { "a", "i64", { 1, 2 } } }, cuda.decode(support.read(path), { format = "csv" }))
    end)

    it("is refused when cut or damaged", function()
      local bytes = cuda.encode(sample(5000), { format = "tsv." .. extension })
      fails("cut short", cuda.decode, bytes:sub(1, -3), { format = "tsv" })
      local spoiled = bytes:sub(1, -3) .. string.char(bytes:byte(-2) ~ 1) .. bytes:sub(-1)
      fails("damaged", cuda.decode, spoiled, { format = "tsv" })
    end)

    it("is refused once it expands past the memory limit, but not in chunks", function()
      local folder <close> = support.folder()
      local path, device = folder / ("x.csv." .. extension), cuda.device()
      support.shell(("(echo n,pad; yes '1,%s' | head -n 200000) | %s -1 > %s"):format(("x"):rep(500), program, path))
      collectgarbage()
      device:set_memory_limit(device:memory_info().used + (64 << 20))
      finally(function()
        device:set_memory_limit()
      end)
      assert.matches("memory", fails(path, cuda.load, path, { columns = { "n" } }))
      local sum = 0
      for chunk in cuda.chunks(path, { rows = 8000 }) do
        sum = sum + chunk.n:sum()
      end
      assert.equal(200000, sum)
    end)
  end)
end

support.each_device("an open file", function()
  it("gives a table from a pipe, and no more of it than is wanted", function()
    local pipe <close> = io.popen("echo title; echo a,b; yes 1,x 2>&-")
    pipe:read("l")
    fails("give one, as in {format", cuda.load, pipe)
    frames.holds(
      { { "a", "i64", { 1, 1 } }, { "b", "text", { "x", "x" } } },
      cuda.load(pipe, { format = "csv", rows = 2 })
    )
    assert.equal("file", io.type(pipe))
  end)

  it("streams chunks, and still knows the lines and the cells that it has forgotten", function()
    local step = Spool.STEP_BYTES
    Spool.STEP_BYTES = 1 << 16
    finally(function()
      Spool.STEP_BYTES = step
    end)
    local pipe <close> = io.popen("echo a,b; echo 1,007; seq 2 99999 | sed 's/$/,1\r/'; echo 1,2,3; echo 1,1")
    local rows = 0
    fails("line 100001 has more than the table's 2 cells", frames.noting, function()
      for chunk in cuda.chunks(pipe, { format = "csv", rows = 9000 }) do
        assert.equal(rows + 1, chunk.a[1])
        rows = rows + #chunk
      end
    end)
    assert.equal(99000, rows)
    local other <close> = io.popen("echo a,b; echo '1,12 kg'; seq 2 99999 | sed 's/$/,1/'; echo ,; echo")
    local last
    frames.noting(function()
      for chunk in cuda.chunks(other, { format = "csv", rows = 9000 }) do
        last = { chunk.a[-1], select(2, pcall(chunk.b.sort, chunk.b)):match('"12 kg"') }
      end
    end)
    assert.same({ 99999, '"12 kg"' }, last)
  end)

  for _, format in ipairs({ "csv", "tsv.gz", "jsonl.zst", "parquet" }) do
    with_formats((format:gsub("%.", " ")), it)("takes and gives " .. format, function()
      local folder <close> = support.folder()
      local saved, out = sample(7), io.popen("cat > " .. folder / "x", "w")
      cuda.writer(out, { format = format }):write(saved:head(3)):write(saved:tail(4)):close()
      assert(out:close())
      fails("closed", cuda.save, out, saved, { format = format })
      local pipe <close> = io.popen("cat " .. folder / "x")
      frames.holds(frames.listed(saved), cuda.load(pipe, { format = format }))
    end)
  end

  it("takes and gives a buffer, from where it stands", function()
    local file <close> = io.tmpfile()
    cuda.save(file:write("skip"), cuda.arange(1, 3), { format = "npy" })
    file:seek("set", 4)
    support.holds({ 1, 2, 3 }, cuda.load(file, { format = "npy" }))
    local full <close> = io.open("/dev/full", "w")
    fails("No space left", cuda.save, full, sample(3), { format = "csv" })
  end)

  it("may be plain text under a name that ends in .gz", function()
    local folder <close> = support.folder()
    support.holds({ 5 }, cuda.load(support.write(folder / "x.csv.gz", "a\n5\n")).a)
  end)
end)
