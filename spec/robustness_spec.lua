local cuda = require("cuda")
local host = require("spec.native.host")
local model = require("spec.support.model")
local support = require("spec.support")

support.each_device("random programs", function(kind)
  it("give what a model that runs in order gives", function()
    for seed = 1, 3 do
      model(kind, seed, 3000)
    end
  end)
end)

describe("the model test", function()
  it("fails when streams do not wait for each other", function()
    support.fails("is not the model's", model, "cpu", 1, 3000, { ordered = false })
  end)
end)

support.each_device("wrong arguments", function(kind)
  it("give a result or a clear error, in every function and method", function()
    local folder <close> = support.folder()
    local command = "cd %s && LUA_CUDA_DEVICE=%s lua5.4 -l spec.support.wrong_arguments -e '' >/dev/null"
    assert.same({ "", 0 }, { support.shell(command:format(folder.path, kind)) })
  end)
end)

describe("input past a limit", function()
  it("is refused under a memory cap, by a message that names the limit", function()
    local cap = os.getenv("ASAN_OPTIONS") and "" or "ulimit -v 400000; " -- ASan reserves terabytes
    for _, code in ipairs({
      "cuda.zeros({ 2 ^ 30, 2 ^ 30 })",
      "cuda.ones(1):broadcast(2 ^ 31):totable()",
      "cuda.ones(1):broadcast(2 ^ 50):bytes()",
      "cuda.from(setmetatable({ 1 }, { __len = function() return 2 ^ 31 end }))",
      "cuda.compile((' '):rep(65 << 20))",
      "cuda.elementwise('a,b,c,d,e,f,g,h,j,k,l,m,n,o,p,q,r', 'a')",
      "cuda.texture_array({ 2 ^ 20, 2 ^ 20 })",
    }) do
      assert.matches("limit", (support.shell(cap .. "LUA_CUDA_DEVICE=cpu lua5.4 -l cuda -e " .. support.quote(code))))
    end
  end)
end)

-- Touches every kind of object.
local REPRESENTATIVE = [[
  local cuda, path = ...
  local module <close> = cuda.compile("__device__ int n; __global__ void f(float *x) { x[0] += ++n; }")
  local s, a = cuda.stream(), cuda.from({ { 1, 2 }, { 3, 4 } }, { pitched = true })
  local b = s:with(a.clone, a:transpose())
  local graph = cuda.graph(function() module:kernel("f")({ grid = 1, block = 1, stream = s }, b) b[2] = { 5, 6 } end)
  graph:launch()
  cuda.save(path, b:to("pinned"):to("cpu:1"))
  local sum = (cuda.load(path) + 1):sum() + cuda.texture(cuda.texture_array(b)):sample(1, 1) + module:global("n")[1]
  assert(sum == 27 and #tostring(b) > 0 and s:event():query())]]

describe("a failure", function()
  it("of each Lua allocation in turn leaks nothing, and the module works afterwards", function()
    local folder <close> = support.folder()
    local script, device = load(REPRESENTATIVE), cuda.device("cpu:5")
    local function run()
      device:with(script, cuda, folder / "x.npy")
    end
    run()
    collectgarbage()
    local allocation = 0
    repeat
      local finished, problem = host.starve(run, allocation)
      assert(finished or problem:find("memory"), problem)
      allocation = allocation + 1
    until finished
    run()
    collectgarbage()
    collectgarbage()
    assert.same({ true, 0, "x.npy\n" }, { allocation > 100, device:memory_info().used, folder() })
  end)

  it("of each back-end call and C allocation in turn does the same", function()
    local folder <close> = support.folder()
    local code = ([[
      package.cpath = %q .. package.cpath
      local cuda, script = require("cuda"), load(%q)
      local plan, call = package.loadlib(package.searchpath("cuda.core", package.cpath), "luaopen_cuda_failing")(), 0
      script(cuda, %q)
      repeat
        plan(call)
        local finished, problem = pcall(script, cuda, %q)
        assert(finished or problem:find("planned failure") or problem:find("out of host memory"), problem)
        call = call + 1
      until not plan(-1)
      collectgarbage()
      collectgarbage()
      print(call > 50, cuda.device():memory_info().used)]]):format(
      os.getenv("BUILD") .. "/failing/?.so;",
      REPRESENTATIVE,
      folder / "x.npy",
      folder / "x.npy"
    )
    assert.same({ "true\t0\n", 0 }, { support.shell("LUA_CUDA_DEVICE=cpu lua5.4 -e " .. support.quote(code)) })
  end)
end)

describe("the npy header parser", function()
  it("gives a buffer or a clear error for generated headers, and evaluates none", function()
    local folder <close> = support.folder()
    local good = "{'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }"
    local words = {
      "(",
      ")",
      "'",
      '"',
      ",",
      "{",
      "}",
      "[",
      "\0",
      "\n",
      "-1",
      "0",
      "1e9",
      ("9"):rep(20),
      "True",
      "%s",
      ">",
      "os.exit(9)",
      "\xff",
      "",
    }
    local loaded = 0
    math.randomseed(7)
    for _ = 1, 3000 do
      local header = good
      for _ = 1, math.random(3) do
        local at = math.random(#header)
        header = header:sub(1, at - 1) .. words[math.random(#words)] .. header:sub(at + math.random(0, 3))
      end
      local path = support.write(folder / "x.npy", "\x93NUMPY\1\0" .. string.pack("<s2", header) .. ("x"):rep(24))
      local succeeded, result = pcall(cuda.load, path, { device = "cpu" })
      assert(
        succeeded and result.nbytes <= 24 or result:find("cannot read") or result:find("too large"),
        tostring(result)
      )
      loaded = loaded + (succeeded and 1 or 0)
    end
    assert.is_true(loaded > 10)
  end)
end)
