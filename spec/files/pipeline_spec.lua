local cuda = require("cuda")
local support = require("spec.support")

local counting, fails, holds = support.counting, support.fails, support.holds

support.each_device("chunks", function()
  it("cover the file in order, each freed when the loop moves on", function()
    local folder <close> = support.folder()
    cuda.save(folder / "x.npy", counting({ 23, 2 }))
    collectgarbage()
    local firsts, reports, previous, used = {}, {}, nil, cuda.device():memory_info().used
    local function progress(done, total)
      reports[#reports + 1] = done .. "/" .. total
    end
    for chunk, first in cuda.chunks(folder / "x.npy", { rows = 5, dtype = "f64", progress = progress }) do
      assert.same({ "f64", 2 * first - 1 }, { chunk.dtype, chunk:get(1, 1) })
      assert.is_true((not previous or previous.freed) and cuda.device():memory_info().used - used <= 4 * 80)
      firsts[#firsts + 1], previous = first, chunk
    end
    assert.same({ { 1, 6, 11, 16, 21 }, "5/23 10/23 15/23 20/23 23/23" }, { firsts, table.concat(reports, " ") })
    for chunk in cuda.chunks(folder / "x.npy", { rows = 1 }) do -- luacheck: ignore 512
      previous = chunk
      break
    end
    assert.is_true(previous.freed)
    assert.equal(used, cuda.device():memory_info().used)
  end)

  it("resume where they were after a step has failed", function()
    local folder <close> = support.folder()
    cuda.save(folder / "x.npy", counting(12))
    collectgarbage()
    local device, step, seen = cuda.device(), cuda.chunks(folder / "x.npy", { rows = 4 }), {}
    finally(function()
      device:set_memory_limit(nil)
    end)
    for _, room in ipairs({ 0, 16, 0 }) do -- the first chunk fails, then the one that is read ahead
      device:set_memory_limit(device:memory_info().used + room)
      fails("OUT_OF_MEMORY", step)
    end
    device:set_memory_limit(nil)
    for chunk, first in step do
      seen[#seen + 1] = { first, chunk:totable() }
    end
    assert.same({ { 1, { 1, 2, 3, 4 } }, { 5, { 5, 6, 7, 8 } }, { 9, { 9, 10, 11, 12 } } }, seen)
  end)

  it("draw a progress bar only on a terminal", function()
    local folder <close> = support.folder()
    local path = support.write(folder / "x.raw", ("x"):rep(100))
    local code = ("for _ in cuda.chunks(%q, { rows = 10, progress = true }) do end"):format(path)
    local command = "LUA_CUDA_DEVICE=cpu $LUA -l cuda -e " .. support.quote(code)
    local drawn = support.shell("script -qec " .. support.quote(command) .. " /dev/null </dev/null")
    assert.matches("%[#+%] 100%%  [%d.]+ %a+/s  0 s left", drawn)
    assert.equal("", (support.shell(command)))
  end)

  it("notice a file that shrinks", function()
    local folder <close> = support.folder()
    local path = support.write(folder / "x.raw", ("x"):rep(100))
    fails("has shrunk", function()
      for _ in cuda.chunks(path, { rows = 10 }) do
        support.write(path, "short")
      end
    end)
  end)
end)

support.each_device("a writer", function(kind)
  it("appends and converts chunks, and shows the file only on close", function()
    local folder <close> = support.folder()
    local path = support.write(folder / "x.npy", "old")
    local writer = cuda.writer(path, { dtype = "u8" })
    writer:write(counting({ 2, 2 }, "u8")):write(counting({ 0, 2 })):write(counting({ 2, 3 }, "f32"):transpose())
    fails("the chunk's are {3}", writer.write, writer, counting({ 1, 3 }))
    assert.same({ "old", "writer" }, { support.read(path), cuda.type(writer) })
    writer:close()
    holds({ { 1, 2 }, { 3, 4 }, { 1, 4 }, { 2, 5 }, { 3, 6 } }, cuda.load(path))
    assert.same({ true, "x.npy\n" }, { writer.freed, folder() })
    cuda.writer(path, { dtype = "i8", row_shape = 3 }):close()
    assert.same({ 0, 3 }, cuda.info(path).shape)
  end)

  it("refuses a chunk that the first one's dtype cannot hold, and goes on", function()
    local folder <close> = support.folder()
    for first, others in pairs({ i32 = "f64 u32 i64", f32 = "i32 f64", f64 = "i64", u16 = "i8", f16 = "bf16" }) do
      local writer = cuda.writer(folder / "x.npy"):write(counting(2, first))
      for other in others:gmatch("%S+") do
        fails("cannot hold this one's " .. other, writer.write, writer, counting(2, other))
      end
      writer:write(counting(1, "u8")):write(cuda.empty(0, "f64")):close()
      holds({ 1, 2, 1 }, cuda.load(folder / "x.npy"))
    end
  end)

  it("leaves no file when it is dropped or left by a return", function()
    local folder <close> = support.folder()
    local function give_up()
      local writer <close> = cuda.writer(folder / "x.npy")
      writer:write(cuda.ones(9)):write(cuda.ones(9))
      return nil, "no"
    end
    give_up()
    cuda.writer(folder / "y.npy"):write(cuda.ones(9))
    collectgarbage()
    assert.equal("", folder())
  end)

  it("leaves the old file whole after a kill or a full disk", function()
    local folder <close> = support.folder()
    local path = support.write(folder / "x.npy", "old")
    local code = ("w = cuda.writer(%q) for _ = 1, 9 do w:write(cuda.ones(1e5)) end "):format(path)
    local killed = support.quote(code .. "os.execute('kill -9 $PPID') w:close()")
    assert.matches("137", (support.shell(("LUA_CUDA_DEVICE=%s $LUA -l cuda -e %s; echo $?"):format(kind, killed))))
    local full = support.shell(
      "trap '' XFSZ; ulimit -f 64; LUA_CUDA_DEVICE=cpu $LUA -l cuda -e " .. support.quote(code .. "w:close()")
    )
    assert.matches("File too large", full)
    assert.equal("old", support.read(path))
  end)

  it("serves examples/normalize.lua", function()
    local folder <close> = support.folder()
    cuda.save(folder / "in.npy", cuda.from({ { 1e9 + 1, 5 }, { 1e9 + 3, 5 } }, "f64"))
    assert(loadfile("examples/normalize.lua"))(folder / "in.npy", folder / "out.npy")
    holds({ { -1, 0 }, { 1, 0 } }, cuda.load(folder / "out.npy"))
  end)
end)
