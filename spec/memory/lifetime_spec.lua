local cuda = require("cuda")
local host = require("spec.native.host")
local support = require("spec.support")

local fails, holds = support.fails, support.holds

support.each_device("lifetime", function(kind)
  it("ends with free or close, for views and textures too", function()
    local view, texture
    do
      local b <close> = cuda.ones(8)
      view, texture = b:flip(1), cuda.texture(b)
      b:slice({ 1, 2 }):free()
      assert.equal(1, b[1])
    end
    assert.is_true(view.freed and texture.freed)
    fails("freed", view.totable, view)
    fails("freed", view.copy, cuda.ones(8), view)
    fails("freed", texture.sample, texture, 0)
    texture:free()
    texture:free()
    assert.equal("texture (freed)", tostring(texture))
  end)

  it("lasts while a view does", function()
    local view = cuda.ones(8):slice({ 1, 2 })
    collectgarbage()
    cuda.zeros(8)
    holds({ 1, 1 }, view)
  end)

  it("needs no collectgarbage, in either mode", function()
    local code = [[
      for _, mode in ipairs({ "generational", "incremental" }) do
        collectgarbage(mode)
        cuda.device():set_memory_limit(10 << 20)
        for _ = 1, 1000 do
          cuda.empty(1 << 18)
          cuda.empty(1 << 18, { memory = "pinned" })
          cuda.texture_array({ 512, 512 })
        end
        cuda.device():set_memory_limit(nil)
        for _ = 1, 40 do
          cuda.empty(1 << 26)
          assert(cuda.device():memory_info().used <= 1 << 30)
        end
      end]]
    support.prints("", support.run(kind, code))
  end)

  it("does not set off a collection in each turn of a loop that frees it", function()
    local code = [[
      local collections = 0
      local function count()
        setmetatable({}, { __gc = function() collections = collections + 1 count() end })
      end
      count()
      for _ = 1, 20 do
        local result <close> = cuda.empty(300 << 20, "u8")
        local scratch <close> = cuda.empty(1)
      end
      assert(collections < 5, collections)]]
    support.prints("", support.run(kind, code))
  end)

  it("respects a stopped collector", function()
    local code = "collectgarbage('stop') cuda.device():set_memory_limit(4096) cuda.empty(1024) cuda.empty(1)"
    assert.matches("memory limit of 4.0 KiB %[CUDA_ERROR_OUT_OF_MEMORY%]", (support.run(kind, code)))
  end)

  it("ends quietly however the script does", function()
    local setup = [[
      b = cuda.ones(1 << 20) v = b:flip(1) t = cuda.texture(b) e = cuda.event() s = cuda.stream()
      for _ = 1, 50 do b:fill(2, { stream = s }) end
      e:record(s) ]]
    support.prints("", support.run(kind, setup))
    assert.same({ "", 3 }, { support.run(kind, setup .. "os.exit(3)") })
    assert.same({ "", 4 }, { support.run(kind, setup .. "os.exit(4, true)") })
    local printed, status = support.run(kind, setup .. "error('stop', 0)")
    assert.matches("^%S*lua[%d.]*: stop\nstack traceback:\n$", (printed:gsub("\n\t[^\n]*", "")))
    assert.equal(1, status)
  end)

  it("gives an object that outlives the module an error", function()
    local code = [[
      older = setmetatable({}, { __gc = function(self) print(self.b:free(), pcall(self.zeros, 1)) end })
      local cuda = require("cuda")
      older.b, older.zeros = cuda.ones(3), cuda.zeros]]
    local printed, status = support.shell("LUA_CUDA_DEVICE=" .. kind .. " $LUA -e " .. support.quote(code))
    assert.equal(0, status)
    assert.matches("shut down", printed)
  end)

  it("belongs to one Lua state among many #alone", function()
    local kept = support.counting(1000)
    local script = "b = require('cuda').ones(1 << 20, { device = %q }) assert(b:to('pinned')[5] == 1)"
    local code = script:format(kind)
    local function in_use()
      local resident = support.read("/proc/self/status"):match("VmRSS:%s*(%d+)") * 1024
      return resident + (kind == "gpu" and -cuda.device():memory_info().free or 0)
    end
    for _ = 1, 5 do
      host.run_states(code, 4)
    end
    local before = in_use()
    for _ = 1, 50 do
      host.run_states(code, 4)
    end
    local watched = os.getenv("ASAN_OPTIONS") or os.getenv("SLOW_DEVICE") -- sanitizers hold memory of their own
    assert.is_true(watched ~= nil or in_use() - before < 200 << 20) -- a leak would be 1600 MiB
    assert.equal(1000, kept[1000])
  end)

  it("ends the staging threads with their Lua state", function()
    local function threads()
      return support.read("/proc/self/status"):match("Threads:%s*(%d+)")
    end
    local code = ("require('cuda').ones(1 << 22, { device = 'cpu:1' }):to(%q)"):format(kind)
    host.run_states(code, 1)
    local before = threads()
    host.run_states(code, 4)
    assert.is_true(tonumber(threads()) < before + 4) -- a joined thread may linger in the count for a moment
  end)

  it("starts in a forked child, and cannot continue in one", function()
    local fork = "local status = require('spec.native.host').fork() if status then print(status) return end "
    assert.equal("1.0\n0\n", (support.run(kind, fork .. "print(cuda.ones(1)[1])")))
    local code = "b = cuda.ones(1) " .. fork .. "print(select(2, pcall(b.fill, b, 2))) b:free()"
    local printed = support.run(kind, code, "ASAN_OPTIONS=detect_leaks=0") -- the child leaves what it inherited
    assert.matches("^[^\n]*fork[^\n]*\n0\n$", printed)
  end)

  it("may end in the middle of a conversion to or from tables", function()
    for _, ending in ipairs({ "free", "reset" }) do
      local b = cuda.zeros(100)
      local function finish()
        return ending == "free" and b:free() or ending == "reset" and b.freed == false and cuda.device():reset()
      end
      local hostile = setmetatable({}, {
        __len = load("return 100"),
        __index = function(_, i)
          return i == 50 and finish() or i
        end,
      })
      fails("freed", b.copy, b, hostile)

      b = cuda.ones({ 20000, 2 }, "f32x2")
      setmetatable({}, { __gc = finish })
      local whole, result = pcall(b.totable, b)
      assert.is_true(whole and result[20000][2] == cuda.float2(1) or result:find("freed") ~= nil)
      collectgarbage()
    end
  end)
end)
