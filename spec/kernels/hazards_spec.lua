-- Races in shared memory, unwritten reads and missed barriers.
local cuda = require("cuda")
local support = require("spec.support")

local SOURCE = support.read("spec/data/hazards.cu")
local LAUNCH = { grid = 1, block = 64, shared = 256 }

local function line_of(comment)
  return select(2, SOURCE:match("^(.-)// " .. comment .. "\n"):gsub("\n", "")) + 1
end

describe("checks on the CPU device", function()
  local module
  before_each(function()
    cuda.set_device("cpu")
    cuda.set_checks(true)
    module = module or cuda.compile(SOURCE)
  end)
  after_each(function()
    cuda.set_checks(os.getenv("LUA_CUDA_CHECKS") == "1")
  end)

  -- stylua: ignore
  for name, message in pairs({
    missing_barrier = "line <missing read>: thread (32, 0, 0) of block (0, 0, 0) read 4 bytes at byte 124 of "
      .. "__shared__ s, 256 bytes, which thread (31, 0, 0) wrote at line <missing write>, with no barrier between them",
    tree_without_barriers = "line <tree>: thread (1, 0, 0) of block (0, 0, 0) wrote 4 bytes at byte 4 of "
      .. "__shared__ s, 256 bytes, which thread (0, 0, 0) read at line <tree>,",
    reused_tile = "line <reused write>: thread (1, 0, 0) of block (0, 0, 0) wrote 4 bytes at byte 4 of dynamic shared "
      .. "memory, which the launch's `shared` set to 256 bytes, which thread (0, 0, 0) read at line <reused read>,",
    lost_update = "of __shared__ total, 12 bytes, which thread (0, 0, 0) wrote at line <lost>,",
    early_total = "line <early atomic>: thread (1, 0, 0) of block (0, 0, 0) atomically updated 4 bytes at byte 0 of "
      .. "__shared__ total, 4 bytes, which thread (0, 0, 0) read at line <early read>,",
    other_warp = "line <warp read>: thread (0, 0, 0) of block (0, 0, 0) read 4 bytes at byte 128 of "
      .. "__shared__ s, 256 bytes, which thread (32, 0, 0) wrote at line <warp write>,",
    uncleared = "line <uncleared>: thread (0, 0, 0) of block (0, 0, 0) atomically updated 4 bytes at byte 0 of "
      .. "__shared__ count, 4 bytes, which no thread of the block had written",
    two_barriers = "line <first barrier>: thread (0, 0, 0) of block (0, 0, 0) waits at a barrier, and "
      .. "thread (16, 0, 0) at another one at line <second barrier>",
    skipped_barrier = "line <skipped>: thread (0, 0, 0) of block (0, 0, 0) waits at a barrier that "
      .. "thread (16, 0, 0) ended without reaching",
  }) do
    it("find the fault of " .. name, function()
      support.fails(message:gsub("<(.-)>", line_of), module:kernel(name), LAUNCH, support.counting(128, "f32"))
    end)
  end

  it("find a read of what only an earlier block wrote, and a race among equal values", function()
    local unwritten, message = module:kernel("unwritten"), "line %d: thread (0, 0, 0) of block (1, 0, 0) read 4 bytes"
    support.fails(message:format(line_of("unwritten")), unwritten, { grid = 2, block = 64 }, cuda.ones(64))
    unwritten(LAUNCH, cuda.ones(64))
    support.fails("no barrier between", module:kernel("missing_barrier"), LAUNCH, cuda.zeros(64))
  end)

  it("pass a declaration that ends in a macro", function()
    local x, source =
      cuda.zeros(1), "__global__ void f(float *x) { __shared__ float s[2] WIDE; s[0] = 7; *x = s[int(*x)]; }"
    cuda.kernel(source, { defines = { WIDE = "__align__(16)" } })({ grid = 1, block = 1 }, x)
    assert.equal(7, x[1])
  end)

  for _, name in ipairs({ "by_warps", "by_tiles", "by_atomics", "by_the_last", "by_any_declaration" }) do
    it("pass " .. name, function()
      local x = support.counting(64, "f32")
      module:kernel(name)(LAUNCH, x)
      assert.equal(64 * 65 / 2, x[1])
    end)
  end
end)

describe("lua-cuda --races", function()
  local function run(device, kernel)
    local code = "cuda.load_module('spec/data/hazards.cu'):kernel('%s')({ grid = 1, block = 64 }, cuda.rand(64)) "
      .. "cuda.synchronize() print('done')"
    return support.shell(
      ("LUA_CUDA_DEVICE=%s $LUA bin/lua-cuda --races -e %s"):format(device, support.quote(code:format(kernel)))
    )
  end

  support.on_gpu("runs a script under compute-sanitizer, which gives both lines", function()
    local printed, status = run("gpu", "missing_barrier")
    if printed:find("needs the program") then
      return pending("compute-sanitizer is not installed")
    end
    assert.equal(1, status, printed)
    assert.matches("hazards.cu:" .. line_of("missing write"), printed)
    assert.matches("hazards.cu:" .. line_of("missing read"), printed)
    printed, status = run("gpu", "by_tiles")
    assert.same({ 0, "done" }, { status, printed:match("done") }, printed)
  end)

  it("says what serves on the CPU device", function()
    assert.same(
      { "lua-cuda: --races needs a GPU; on the CPU device, --check finds races\n", 1 },
      { run("cpu", "by_tiles") }
    )
  end)
end)
