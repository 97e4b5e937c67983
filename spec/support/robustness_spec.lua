local cuda = require("cuda")
local fused_model = require("spec.abuse.fused_model")
local model = require("spec.abuse.model")
local sampled = require("spec.support.sampled")
local support = require("spec.support")
local with_libraries = require("spec.support.libraries")

support.each_device("random programs", function(kind)
  it("give what a model that runs in order gives", function()
    for seed = 1, 3 do
      model(kind, seed, 3000)
    end
  end)

  -- Each needs kernels of its own, which a GPU's compiler makes faster.
  it("give the same bytes inside cuda.fuse", function()
    for seed = 1, kind == "gpu" and not os.getenv("SLOW_DEVICE") and 40 or 8 do
      if seed == 1 or sampled.has("fused " .. seed, 4) then
        fused_model(seed, 30)
      end
    end
  end)
end)

describe("the model test", function()
  it("fails when streams do not wait for each other", function()
    support.fails("is not the model's", model, "cpu", 1, 3000, false)
  end)

  it("fails when a write does not wait for a deferred reader", function()
    support.fails("differs inside cuda.fuse", cuda.device("cpu").with, cuda.device("cpu"), function()
      for seed = 1, 8 do
        fused_model(seed, 30, true)
      end
    end)
  end)
end)

local function finds_nothing(kind, script)
  local folder <close> = support.folder()
  local command = "cd %s && LUA_CUDA_DEVICE=%s $LUA -l spec.abuse.%s -e '' >/dev/null"
  support.prints("", support.shell(command:format(folder.path, kind, script)))
end

support.each_device("every function and method", function(kind)
  local it = with_libraries(kind, it)

  it("gives a result or a clear error for each wrong value in each place", function()
    finds_nothing(kind, "wrong_arguments")
  end)

  it("does so too when a finalizer frees its objects at any point", function()
    finds_nothing(kind, "sudden_frees")
  end)
end)

describe("a failure of each allocation and back-end call in turn", function()
  with_libraries("cpu", it)("leaks nothing, and the module works afterwards", function()
    finds_nothing("cpu", "failures")
  end)
end)

describe("input past a limit", function()
  it("is refused under a memory cap, by a message that names the limit", function()
    local folder <close> = support.folder()
    local long_header = support.write(folder / "x.npy", "\x93NUMPY\2\0" .. string.pack("<s4", (" "):rep(65537)))
    local cap = os.getenv("ASAN_OPTIONS") and "" or "ulimit -v 400000; " -- ASan reserves terabytes
    for _, code in ipairs({
      "cuda.zeros({ 2 ^ 30, 2 ^ 30 })",
      "cuda.ones(1):broadcast(2 ^ 31):totable()",
      "cuda.ones(1):broadcast(2 ^ 50):bytes()",
      "cuda.from(setmetatable({ 1 }, { __len = function() return 2 ^ 31 end }))",
      "cuda.compile((' '):rep(65 << 20))",
      "cuda.elementwise('a,b,c,d,e,f,g,h,j,k,l,m,n,o,p,q,r', 'a')",
      "cuda.texture_array({ 2 ^ 20, 2 ^ 20 })",
      "cuda.kernel('struct S { char c[32765]; }; __global__ void f(S) {}')",
      ("cuda.load(%q)"):format(long_header),
    }) do
      assert.matches("limit", (support.shell(cap .. "LUA_CUDA_DEVICE=cpu $LUA -l cuda -e " .. support.quote(code))))
    end
  end)

  it("ends a graph that never stops recording", function()
    local code = "local b = cuda.zeros(1) cuda.graph(function() while true do b:fill(1) end end)"
    assert.matches("limit of 1048576 operations", (support.run("cpu", code)))
  end)
end)

describe("the npy header parser", function()
  it("gives a buffer or a clear error for generated headers, and evaluates none", function()
    local folder <close> = support.folder()
    local good = "{'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }"
    local words = { "\0", "\n", "\xff", "", ("9"):rep(20) }
    for word in ([[( ) ' " , { } [ -1 0 1e9 True %s > os.exit(9)]]):gmatch("%S+") do
      words[#words + 1] = word
    end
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
