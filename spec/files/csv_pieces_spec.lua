-- A CSV file's values do not depend on where its pieces and chunks end.
local Splitter = require("cuda.files.csv.splitter")
local Writer = require("cuda.files.csv.writer")
local cuda = require("cuda")
local frames = require("spec.support.frames")
local support = require("spec.support")

local fails, holds, NAN = support.fails, support.holds, 0 / 0
local PYTHON = support.python("pandas")

local function in_pieces(bytes, f, ...)
  local usual = Splitter.PIECE_BYTES
  local _ <close> = setmetatable({}, {
    __close = function()
      Splitter.PIECE_BYTES = usual
    end,
  })
  Splitter.PIECE_BYTES = { gpu = bytes, cpu = bytes }
  return f(...)
end

local function chunks_of(path, options)
  local list = {}
  local notice = frames.noting(function()
    for chunk in cuda.chunks(path, options) do
      list[#list + 1] = chunk[cuda.arange(1, #chunk, "i64")]
    end
  end)
  return list, notice
end

support.each_generator("a CSV file in pieces", function(kind)
  local is_quick = kind ~= "emulated" and not os.getenv("ASAN_OPTIONS") and not os.getenv("SLOW_DEVICE")
  local with_pandas = PYTHON and it or pending

  with_pandas("has the cells of Python's csv, and the values of pandas", function()
    local folder <close> = support.folder()
    local printed =
      support.shell(("%s spec/files/csv_tables.py %s 1 %d"):format(PYTHON, folder.path, is_quick and 40 or 4))
    for number, case in ipairs(assert(load(printed), printed)()) do
      local as_text = {}
      for _, column in ipairs(case.cells) do
        as_text[column[1]] = "text"
      end
      for _, bytes in ipairs({ 1 << 20, 1, 100 + 7 * number }) do
        frames.holds(case.cells, in_pieces(bytes, cuda.load, case.path, { types = as_text }), case.path)
        frames.holds(case.values, in_pieces(bytes, cuda.load, case.path), case.path)
      end
      frames.holds(case.values, cuda.concat((chunks_of(case.path, { rows = 7 }))), case.path)
    end
  end)

  it("has the same cells with each byte at the end of a piece, of a strip and of a tile", function()
    local row, cells = '"a""\r\n€,"" ",😀\r\n\r\n "",x\r', { 'a"\r\n€," ', "" }
    for shift = 0, is_quick and 64 or 2 do
      local count = shift % 16 == 1 and 700 or 12
      local contents, expected = "s,t\n" .. ("y"):rep(shift + 1) .. ",z\n" .. row:rep(count), { ("y"):rep(shift + 1) }
      for i = 1, 2 * count do
        expected[i + 1] = cells[2 - i % 2]
      end
      holds(expected, in_pieces(count > 12 and 1 << 20 or 40 + shift, frames.of_csv, contents).s)
    end
  end)

  it("keeps apart many labels that are alike, in byte order", function()
    local cells, forms = { {}, {} }, { "n%d", "same start " .. ("x"):rep(40) .. "%d", "é%d and the same end", "n%d\0" }
    local lines, count = { "a,b" }, is_quick and 20000 or 900
    for row = 1, count do
      local number = row * 7919 % (count // 4 + 1)
      cells[1][row], cells[2][row] = forms[number % 4 + 1]:format(number // 4), "shared prefix " .. number .. "."
      lines[row + 1] = cells[1][row] .. "," .. cells[2][row]
    end
    local t = in_pieces(5 * count, frames.of_csv, table.concat(lines, "\n"))
    for i, column in ipairs({ t.a, t.b }) do
      local labels = column.labels
      holds(cells[i], column)
      assert.equal(count // 4 + 1, #labels)
      assert.same((require("cuda.core").sorted_strings(labels)), labels)
    end
  end)

  it("is saved the same in any pieces", function()
    local usual, t = Writer.PIECE_CELLS, cuda.frame({ { "n", cuda.arange(1, 1500, "i64") } })
    t.s = cuda.where((t.n % 3):eq(0), 'a"', "b")
    t.x = t.n:astype("f64") / 8
    local lines = { "n,s,x" }
    for n = 1, #t do
      lines[n + 1] = ("%d,%s,%s"):format(n, n % 3 == 0 and '"a"""' or '"b"', n / 8)
    end
    finally(function()
      Writer.PIECE_CELLS = usual
    end)
    Writer.PIECE_CELLS = { gpu = 1, cpu = 1 }
    assert.equal(table.concat(lines, "\n") .. "\n", cuda.encode(t, { format = "csv" }))
  end)
end)

support.on_gpu("a CSV file that threads read ahead has the same values", function()
  local Uploads, count = require("cuda.files.csv.uploads"), 200000
  local block, least = Uploads.BLOCK_BYTES, Uploads.LEAST_READ_AHEAD
  local _ <close> = setmetatable({}, {
    __close = function()
      Uploads.BLOCK_BYTES, Uploads.LEAST_READ_AHEAD = block, least
    end,
  })
  Uploads.BLOCK_BYTES, Uploads.LEAST_READ_AHEAD = 70001, 1
  local numbers = cuda.arange(1, count, "i64")
  local contents = cuda.encode(cuda.frame({ { "n", numbers } }), { format = "csv" })
  support.equals(numbers, in_pieces(50000, frames.of_csv, contents).n)
  support.equals(numbers, in_pieces(90000, frames.of_csv, contents .. "0.5\n").n:slice({ 1, -2 }))
  fails(("line %d has more"):format(count + 2), in_pieces, 50000, frames.of_csv, contents .. "1,2\n")
end)

support.each_device("the chunks of a CSV file", function(kind)
  it("share the device's threads with the transfers between them", function()
    local folder <close> = support.folder()
    local numbers, parts = cuda.arange(1, kind == "gpu" and 12e6 or 1e5, "i64"), {}
    cuda.save(folder / "x.csv", cuda.frame({ { "n", numbers } }))
    for chunk in cuda.chunks(folder / "x.csv", { rows = #numbers // 10 }) do
      parts[#parts + 1] = chunk.n:to("cpu:1"):to(cuda.device())
    end
    assert.is_true(cuda.concat(parts):eq(numbers):all())
  end)

  it("widen at a late blank or decimal, and are unsettled by a late word", function()
    local folder <close> = support.folder()
    local path = support.write(folder / "x.csv", "n,x,late,s\n1,1,n/a,m\n2,2,,k\n,3,5,a\n4,4.5,6,m\n5,oops,7,z\n")
    local chunks, notice = chunks_of(path, { rows = 2 })
    local types = {}
    for i, chunk in ipairs(chunks) do
      types[i] = table.concat({ frames.type_of(chunk.n), frames.type_of(chunk.x), frames.type_of(chunk.late) }, " ")
    end
    assert.same({ "i64 i64 f64", "f64 f64 f64", "f64 unsettled f64" }, types)
    assert.matches('^[^\n]*"oops"[^\n]*\n$', notice)
    frames.holds({ { "n", "f64", { 1, 2, NAN, 4 } } }, cuda.concat({ chunks[1], chunks[2] })[{ "n" }])
    local writer <close> = cuda.writer(folder / "y.csv")
    for _, chunk in ipairs(chunks) do
      writer:write(chunk)
    end
    writer:close()
    assert.matches('\n5%.0,"oops",7%.0,"z"\n$', support.read(folder / "y.csv"))
  end)

  it("never read a point as a decimal mark in one, and as thousands in the next", function()
    local folder <close> = support.folder()
    local chunks = chunks_of(support.write(folder / "x.tsv", "x\ty\n1.200\ta\n4,5\ta\n"), { rows = 1 })
    assert.same({ 1.2, "unsettled" }, { chunks[1].x[1], frames.type_of(chunks[2].x) })
  end)

  it("share their positions, and still sort by their bytes", function()
    local folder <close> = support.folder()
    local chunks = chunks_of(support.write(folder / "x.csv", "s\nm\nk\nz\nm\na\nk\n"), { rows = 3 })
    local second = chunks[2].s
    assert.same({ { 2, 1, 3 }, { 2, 4, 1 } }, { chunks[1].s:view("i32"):totable(), second:view("i32"):totable() })
    holds({ "a", "k", "m" }, second:sort())
    holds({ 4, 1, 2 }, cuda.group(second).keys:view("i32"))
    assert.same({ "a", { false, true, true } }, { second:min(), second:lt("l"):totable() })
  end)

  it("have labels of their own past 2^20, whose positions cannot be asked for", function()
    local folder <close> = support.folder()
    local count, rows, ends = (1 << 20) + 50000, 1 << 19, {}
    cuda.save(folder / "x.csv", cuda.frame({ { "n", cuda.arange(1, count, "i64") + 1000000 } }))
    for chunk, first in cuda.chunks(folder / "x.csv", { rows = rows, types = { n = "text" } }) do
      ends[#ends + 1] = chunk.n[-1]
      if first < 2 * rows then
        assert.equal(first, chunk.n:view("i32")[1])
      else
        fails("2^20 labels", chunk.n.view, chunk.n, "i32")
        fails("2^20 labels", chunk.n.bincount, chunk.n)
        assert.same({ 1, 50000 }, { chunk.n:eq(ends[3]):sum(), #chunk.n.labels })
      end
    end
    assert.same({ tostring(1000000 + rows), tostring(1000000 + 2 * rows), tostring(1000000 + count) }, ends)
  end)

  it("report their progress, are freed in turn, and keep failing after a bad row", function()
    local folder <close> = support.folder()
    local path, reports, last = support.write(folder / "x.csv", "n,s\n1,m\n2,k\n3,a\n4,m\n5,m\n"), {}, nil
    local function progress(done, total)
      reports[#reports + 1] = done .. "/" .. total
    end
    for chunk in cuda.chunks(path, { rows = 2, progress = progress }) do
      last = chunk.n
      holds(({ { 1, 2 }, { 3, 4 }, { 5 } })[#reports + 1], last)
    end
    assert.same({ { "2/5", "4/5", "5/5" }, true }, { reports, last.freed })
    local step = cuda.chunks(support.write(path, "n,s\n1,m\n2,k\n3,a,b\n"), { rows = 2 })
    assert.equal(2, #step())
    fails("line 4 has more", step)
    fails("line 4 has more", step)
  end)

  it("leave no memory behind", function()
    local folder <close> = support.folder()
    local path, device = support.write(folder / "x.csv", "n,s\n" .. ("1,m\n2.5,k\n"):rep(5000)), cuda.device(kind)
    collectgarbage()
    local before = device:memory_info().used
    collectgarbage("stop")
    finally(function()
      collectgarbage("restart")
    end)
    for _, column in pairs(in_pieces(4000, cuda.load, path)) do
      column:free()
    end
    assert.equal(before, device:memory_info().used)
  end)
end)
