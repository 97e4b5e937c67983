-- When tuned kernels take over from the ready-made ones.
local support = require("spec.support")

local prints = support.prints

support.each_device("tuning", function(kind)
  local cache

  local START = [[local compiled, tunings = require("spec.support.compiled"), require("spec.support.tunings")
    local host, x = require("spec.native.host"), cuda.arange(1, 1000) / 7
    local expected = x:exp():bytes()
    local function work() assert(x:exp():bytes() == expected) end ]]

  local function run(code, settings)
    return support.run(kind, START .. code, "LUA_CUDA_CACHE_DIR=" .. cache.path .. " " .. (settings or ""))
  end

  before_each(function()
    cache = support.folder()
  end)
  after_each(function()
    local _ <close> = cache
  end)

  it("compiles nothing for a short script", function()
    local code = [[local x = cuda.rand(1000) for _ = 1, 1000 do x:exp():sum() end]]
    prints("", support.run(kind, code, "LUA_CUDA_CACHE_DIR=" .. cache.path))
    prints("", support.shell("find " .. cache.path .. " -type f"))
  end)

  it("makes no call wait, changes no bit, and serves the next process from the cache", function()
    local code = "tunings.await(work) work() print(#compiled, tunings.started)"
    prints("0\t1\n", run(code))
    prints("0\t0\n", run(code))
  end)

  it("reaches fused functions, and the launchers that have call plans", function()
    local code = [[local m = (cuda.arange(1, 64 * 64) / 3):reshape({ 64, 64 })
      local spread = cuda.fuse(function() return ((m - m:mean(2, { keepdims = true })) ^ 2):sum(2) end)
      for _, f in ipairs({ spread, function() return cuda.image.maximum(m, 3) end }) do
        local first = f():bytes()
        local function again() assert(f():bytes() == first) end
        tunings.await(again)
        for _ = 1, 3 do again() end
      end
      print(#compiled)]]
    prints("0\n", run(code))
  end)

  it("is awaited by graphs, by timing, and at the user's word", function()
    local code = [[local function count(f, ...) local before = #compiled f(...) io.write(#compiled - before, " ") end
      count(x.sin, x)
      count(cuda.graph, function() x:sin():free() end)
      count(cuda.time, function() x:cos() end)
      count(cuda.profile, function() x:tan() end)
      count(x.abs, x)
      cuda.set_tuning("always")
      count(x.abs, x)
      cuda.set_tuning("auto")
      count(x.sqrt, x)]]
    prints("0 1 1 1 0 1 0 ", run(code))
  end)

  it("lets a process end in the middle of a compile", function()
    for ending, status in pairs({ [""] = 0, ["os.exit(3)"] = 3, ["os.exit(4, true)"] = 4 }) do
      assert.same({ "", status }, { run("tunings.start(work) " .. ending) })
      support.shell("rm -r " .. cache / "*")
    end
  end)

  it("lets a state close in the middle of a compile", function()
    local inner = "cuda = require('cuda') " .. START .. "tunings.start(work)"
    local code = ("host.run_states(%q, 2) tunings.await(work) print('done')"):format(inner)
    -- With a cache, a state that starts late would find the other's kernel there, and never compile.
    prints("done\n", run(code, "LUA_CUDA_CACHE_DIR=/dev/null"))
  end)

  it("lets a process fork in the middle of a compile", function()
    local code = [[tunings.start(work)
      local status = host.fork() or os.exit(7, true)
      tunings.await(work)
      print(status)]]
    prints("7\n", run(code, "ASAN_OPTIONS=detect_leaks=0")) -- A child does not free its parent's buffers.
  end)

  it("runs a fused function whose steps do not fit in memory, by waiting for its kernel", function()
    local code = [[local large = cuda.ones(1 << 20)
      cuda.device():set_memory_limit(cuda.device():memory_info().used + large.nbytes // 2)
      print(cuda.fuse(function() return (large * 2 + 1):sum() end)() // 3, #compiled)]]
    prints("1048576.0\t1\n", run(code))
  end)
end)
