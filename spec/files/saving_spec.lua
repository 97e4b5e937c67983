local cuda = require("cuda")
local support = require("spec.support")

local fails, prints = support.fails, support.prints

describe("saving", function()
  local folder, x

  local function shell(command)
    return (support.shell(("cd %s && %s"):format(folder.path, command)))
  end

  before_each(function()
    cuda.set_device("cpu")
    folder, x = support.folder(), cuda.from("abc")
  end)
  after_each(function()
    local _ <close> = folder
  end)

  it("outlasts the exit of a forked child, and a change of folder", function()
    local code = [[
      local host = require("spec.native.host")
      host.chdir(%q)
      local writer = cuda.writer("x.raw"):write(cuda.from("abc"))
      if not host.fork() then return end
      host.chdir("/")
      writer:write(cuda.from("def")):close()]]
    prints("", support.run("cpu", code:format(folder.path), "ASAN_OPTIONS=detect_leaks=0"))
    assert.same({ "x.raw\n", "abcdef" }, { folder(), support.read(folder / "x.raw") })
  end)

  it("leaves nothing when the process exits, is ended or loses its pipe", function()
    for _, ending in ipairs({ "os.exit(1)", "os.execute('kill $PPID')", "os.execute('kill -PIPE $PPID')" }) do
      local code = ("w = cuda.writer(%q):write(cuda.from('abc')) %s w:close()"):format(folder / "x.raw", ending)
      local command = "LUA_CUDA_DEVICE=cpu env --default-signal=PIPE $LUA -l cuda -e %s; echo status $?"
      assert.matches("status 1%d*\n", (support.shell(command:format(support.quote(code)))))
      assert.equal("", folder())
    end
  end)

  -- The sanitizers' interpreter sets LD_PRELOAD for itself.
  local it_preloading = support.shell("echo $LUA"):find("asan") and pending or it
  for _, habit in ipairs({ "unnamed", "named-only" }) do
    it_preloading(("syncs a file that replaces another, with %s drafts"):format(habit), function()
      local code = [[
        local path = %q
        cuda.save(path, cuda.from("new"))
        print(select(2, pcall(cuda.save, path, cuda.from("lost"))):match("[^:]*$"), io.open(path):read("a"))
        local writer = cuda.writer(path):write(cuda.from("lost"))
        print(#require("cuda.core").find_paths(path:gsub("x.raw", ".lua-cuda-*")), (pcall(writer.close, writer)))
        cuda.save(path, cuda.from("quick"), { sync = false })
        cuda.writer(path, { sync = false }):write(cuda.load(path):flip(1)):close()]]
      local library = package.searchpath("spec.native.file_system", package.cpath)
      local settings = ("FILE_SYSTEM=failing-sync,%s LD_PRELOAD=%s"):format(habit, support.quote(library))
      local expected = (" Input/output error\tnew\n%d\tfalse\n"):format(habit == "unnamed" and 0 or 1)
      prints(expected, support.run("cpu", code:format(folder / "x.raw"), settings))
      assert.same({ "x.raw\n", "kciuq" }, { folder(), support.read(folder / "x.raw") })
    end)
  end

  it("writes through links, even to a file that is not there yet", function()
    shell("mkdir sub && ln -s sub/second.raw first.raw && ln -s ../x.raw sub/second.raw && ln -s loop.raw loop.raw")
    cuda.save(folder / "first.raw", x)
    assert.equal("abc" .. "sub/second.raw\n../x.raw\n", shell("cat x.raw; readlink first.raw sub/second.raw"))
    fails("symbolic links", cuda.save, folder / "loop.raw", x)
  end)

  local it_as_root = support.shell("id -u") == "0\n" and it or pending
  it_as_root("keeps the owner, the group and the mode", function()
    shell("touch x.raw && chown 1234:5678 x.raw && chmod 640 x.raw")
    cuda.save(folder / "x.raw", x)
    assert.equal("1234 5678 640 3\n", shell("stat -c '%u %g %a %s' x.raw"))
  end)

  it("refuses a bad path before anything is written", function()
    fails("too long", cuda.writer, folder / (("n"):rep(252) .. ".raw"))
    fails("No such file", cuda.writer, folder / "absent/x.raw")
    assert.equal("", folder())
    cuda.save(folder / (("n"):rep(251) .. ".raw"), x)
    assert.equal("abc", shell("cat *"))
  end)

  it("writes on a thread that takes no signals", function()
    local code = [[
      local writer, block, masks = cuda.writer(%q), cuda.zeros(1 << 23, "u8"), {}
      local own = io.open("/proc/self/stat"):read("n")
      for _ = 1, 100 do -- the thread lasts only as long as a write
        writer:write(block)
        for _, path in ipairs(require("cuda.core").find_paths("/proc/self/task/*/status")) do
          local file <close> = not path:find("/" .. own .. "/") and io.open(path) or nil
          masks[#masks + 1] = (file and file:read("a") or ""):match("State:%%s*[RD].*SigBlk:%%s*(%%x+)")
        end
        if #masks > 0 then break end
      end
      local SIGINT = 1 << 1
      print(tonumber(masks[1], 16) & SIGINT ~= 0)]]
    prints("true\n", support.run("cpu", code:format(folder / "x.raw")))
  end)
end)

describe("files that dropped objects hold", function()
  it("are collected before the process runs out of them", function()
    local folder <close> = support.folder()
    local code = [[
      local ballast = ("x"):rep(200 << 20) -- so that the collector is in no hurry
      cuda.save("x.npy", cuda.ones(4))
      for i = 1, 300 do
        cuda.chunks("x.npy", { rows = 1 })()
        cuda.writer("y.npy")
        if i % 100 == 0 then cuda.compile("// " .. i) end
      end
      print(#ballast)]]
    local command = "cd %s && ulimit -n 64 && LUA_CUDA_DEVICE=cpu $LUA -l cuda -e %s"
    prints("209715200\n", support.shell(command:format(folder.path, support.quote(code))))
  end)
end)
