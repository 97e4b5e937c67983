local core = require("cuda.core")
local cuda = require("cuda")
local support = require("spec.support")
local with_formats = require("spec.support.formats")

local fails = support.fails

support.each_device("a saver", function(kind)
  with_formats("jpg tif wav npz", it)("writes the bytes that save does, though the data changes at once", function()
    local folder <close> = support.folder()
    local saver, cat = cuda.saver(), cuda.load("examples/data/cat.png", { channels = 3 })
    local cases = {
      ["a.jpg"] = { cat, { quality = 70 } },
      ["a.png"] = { (cat / 255):transpose() },
      ["a.tif"] = { cat:to("pinned") },
      ["a.npy"] = { cat:flip(1) * 2.5 },
      ["empty.npy"] = { cuda.zeros({ 0, 2 }) },
      ["a.raw"] = { cuda.arange(1, 9) },
      ["a.wav"] = { cuda.linspace(-1, 1, 999), { rate = 8000 } },
      ["a.csv"] = { cuda.frame({ { "x", cuda.arange(1, 9) } }) },
    }
    for name, case in pairs(cases) do
      cuda.save(folder / ("plain-" .. name), case[1], case[2])
      local data = cuda.type(case[1]) == "buffer" and case[1]:clone() or case[1]
      assert.equal(saver, saver:save(folder / name, data, case[2]))
      if cuda.type(data) == "buffer" then
        data:memset(0):free()
      end
    end
    assert.equal("saver, 8 files so far", tostring(saver))
    saver:close()
    for name in pairs(cases) do
      assert.is_true(support.read(folder / ("plain-" .. name)) == support.read(folder / name), name)
    end
    fails("the saver has been freed", saver.save, saver, folder / "late.npy", cat)
  end)

  it("takes a batch, and lets the last of several saves to one path stay", function()
    local folder <close> = support.folder()
    local paths, batch = {}, support.counting({ 150, 3 })
    for i = 1, #batch do
      paths[i] = folder / (i .. ".npy")
    end
    do
      local saver <close> = cuda.saver()
      saver:save(paths, batch)
      saver:save(paths[1], cuda.zeros(1 << 22), { sync = false }):save(paths[1], batch[1], { sync = false })
      fails("2 paths take a batch of as many rows", saver.save, saver, { "a.npy", "b.npy" }, batch)
      fails("cannot tell the format", saver.save, saver, folder / "a.what", batch)
    end
    for i, path in ipairs(paths) do
      support.equals(batch[i], cuda.load(path))
    end
  end)

  it("raises a failure later, with its path, and saves the other files", function()
    local folder <close> = support.folder()
    local saver, x = cuda.saver(), cuda.ones({ 3, 2 })
    saver:save({ folder / "a.npy", folder / "no/b.npy", folder / "c.npy" }, x)
    fails("cannot write " .. folder / "no/b.npy", saver.save, saver, folder / "d.npy", x)
    saver:save(folder / "no/e.npy", x)
    fails("cannot write " .. folder / "no/e.npy", saver.close, saver)
    assert.same({ true, "a.npy\nc.npy\nd.npy\n" }, { saver.freed, folder() })
  end)

  it("reports a thread's failure, and leaves the old file", function()
    local folder <close> = support.folder()
    local path = support.write(folder / "a.raw", "old")
    local code = ("local s = cuda.saver():save(%q, cuda.zeros(1 << 20)) "):format(path)
    local function run(rest)
      local command = "trap '' XFSZ; ulimit -f 1000; LUA_CUDA_DEVICE=%s $LUA -l cuda -e %s"
      return (support.shell(command:format(kind, support.quote(code .. rest))))
    end
    assert.matches("cannot write " .. path .. ": File too large", run("s:close()"), 1, true)
    for _, rest in ipairs({ "", "cuda.device():reset() s:close()" }) do
      assert.equal("lua-cuda: cannot write a.raw: File too large\n", run(rest))
    end
    assert.same({ "old", "a.raw\n" }, { support.read(path), folder() })
  end)

  it("finishes its files when the process exits without closing it", function()
    local folder <close> = support.folder()
    local code = "S = cuda.saver():save(%q, cuda.ones(1 << 23)) os.exit(0)"
    support.prints("", support.run(kind, code:format(folder / "a.npy")))
    assert.equal(1 << 23, cuda.load(folder / "a.npy"):sum())
  end)

  it("holds the copies of only so many files", function()
    local folder <close> = support.folder()
    local saver <close> = cuda.saver()
    local x, most = cuda.zeros(1 << 10), 0
    for i = 1, 300 do
      saver:save(folder / (i .. ".npy"), x)
      most = math.max(most, #core.state_of_object(saver, "saver").running)
    end
    assert.is_true(most > 1 and most <= 64)
  end)
end)
