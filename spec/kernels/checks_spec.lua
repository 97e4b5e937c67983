local cuda = require("cuda")
local support = require("spec.support")

local fails, holds = support.fails, support.holds
local ONE = { grid = 1, block = 1 }

local function block_of(threads, shared)
  return { grid = 1, block = threads, shared = shared }
end

local function with_checks(title, body)
  support.each_device(title, function(kind)
    before_each(function()
      cuda.set_checks(true)
    end)
    after_each(function()
      cuda.set_checks(os.getenv("LUA_CUDA_CHECKS") == "1")
    end)
    body(kind, kind == "gpu" and not support.has_gpu and pending or it)
  end)
end

-- Each kind of device compiles a source once.
local function module_of(source, options)
  local module
  return function(name)
    module = module or cuda.compile(source, options)
    return name and module:kernel(name) or module
  end
end

local mistakes = module_of(support.read("spec/data/mistakes.cu"), { name = "mistakes.cu" })
local right = module_of(support.read("spec/data/right.cu"))

-- The line of mistakes.cu that has this comment.
local function line_of(comment)
  local before = support.read("spec/data/mistakes.cu"):match("^(.-)// " .. comment .. "\n")
  return select(2, before:gsub("\n", "")) + 1
end

local function reports(name, comment, thread, deed, ...)
  local expected = ("%s, line %d: thread (%d, 0, 0) of block (0, 0, 0) %s"):format(name, line_of(comment), thread, deed)
  fails(expected, mistakes(name), ...)
end

with_checks("a checked kernel", function(kind, it)
  it("that overruns says where, writes nothing outside, and leaves the device usable", function()
    local all = cuda.zeros(300)
    local y, x = all:slice({ 1, 10 }), cuda.arange(1, 256)
    reports("scale", "scale", 10, "wrote 4 bytes just past the end of argument 1, f32 {10}", 10, y, x, 2)
    holds({ 2, 4, 6, 8, 10, 12, 14, 16, 18, 20 }, y)
    assert.equal(110, all:sum())
  end)

  it("names the lowest thread, in any block", function()
    local y = cuda.zeros(100000)
    fails("thread (160, 0, 0) of block (390, 0, 0) wrote", mistakes("scale"), 1 << 22, y, cuda.ones(1 << 22), 3)
    assert.equal(300000, y:sum())
    local message = fails("read 4 bytes just past the end of argument 1, f32 {3, 4}", function()
      mistakes("flat")({ grid = { 1, 2 }, block = { 4, 2 } }, cuda.zeros({ 3, 4 }), cuda.zeros(1))
    end)
    assert.matches("^spec/kernels/checks_spec.lua:%d+: flat, .*thread %(0, 1, 0%) of block %(0, 1, 0%)", message)
  end)

  it("says how far off it was", function()
    local x, out = cuda.arange(1, 8), cuda.zeros(1)
    for at, place in pairs({
      [-1] = "just before the start",
      [-3] = "starting 8 bytes before the start",
      [8] = "just past the end",
      [18] = "starting 40 bytes past the end",
    }) do
      reports("peek", "peek", 0, ("read 4 bytes %s of argument 2, f32 {8}"):format(place), ONE, out, x, at)
    end
    reports("peek", "peek", 0, "read 4 bytes ", ONE, out, x, 1 << 40)
    reports("peek", "peek", 0, "read 4 bytes through argument 2, which is cuda.null", ONE, out, cuda.null, 3)
    reports("peek", "peek", 0, "read 4 bytes just past the end of argument 2, f32 {0}", ONE, out, cuda.zeros(0), 0)
    mistakes("peek")(ONE, out, x, 7)
    assert.equal(8, out[1])
  end)

  it("does not take a neighbouring argument for its own", function()
    local buffers = {}
    for i = 1, 8 do
      buffers[i] = cuda.zeros(128)
    end
    for i = 1, 7 do
      fails("just past the end of argument 2", mistakes("peek"), ONE, buffers[i + 1], buffers[i], 128)
      fails("just past the end of argument 2", mistakes("peek"), ONE, buffers[i], buffers[i + 1], 128)
    end
  end)

  it("checks atomics, at the line that calls them", function()
    local bins = cuda.zeros(4, "i32")
    reports("count", "count", 4, "wrote 4 bytes just past the end of argument 1, i32 {4}", block_of(6), bins)
    holds({ 1, 1, 1, 1 }, bins)
  end)

  it("checks vectors, and their alignment", function()
    local x, out = cuda.arange(1, 10), cuda.zeros(1, "f32x4")
    reports("wide", "wide", 0, "read 16 bytes across the end of argument 2, f32 {10}", ONE, out, x, 8)
    local deed = "read 16 bytes at byte 4 of argument 2, f32 {10}, and that address is not aligned to 16"
    reports("wide", "wide", 0, deed, ONE, out, x, 1)
    mistakes("wide")(ONE, out, x, 4)
    assert.equal(cuda.float4(5, 6, 7, 8), out[1])
  end)

  it("checks device functions that are not inlined", function()
    reports("call", "poke", 5, "wrote 4 bytes just past the end of argument 1, f32 {5}", block_of(8), cuda.zeros(5), 0)
    reports("call", "poke", 16, "wrote 4 bytes just past the end of ", block_of(17), cuda.zeros(20), 1)
  end)

  it("checks the padding of rows and of slices", function()
    local picture = cuda.zeros({ 3, 5 }, { pitched = true })
    local deed = "wrote 4 bytes in the padding after row 2 of argument 1, f32 {3, 5}"
    reports("paint", "paint", 5, deed, block_of(6), picture, 1)
    holds({ { 0, 0, 0, 0, 0 }, { 1, 1, 1, 1, 1 }, { 0, 0, 0, 0, 0 } }, picture)
    local volume = cuda.zeros({ 2, 4, 5 }, { pitched = true }):slice({}, { 1, 3 })
    reports("paint", "paint", 0, "wrote 4 bytes in the padding after slice 1 of argument 1", block_of(5), volume, 3)
    mistakes("paint")(block_of(5), volume, 6)
    assert.equal(5, volume[2][3]:sum())

    local out, every_other = cuda.zeros(1), cuda.arange(1, 8):slice({ 1, 8, 2 }):unchecked()
    reports("peek", "peek", 0, "read 4 bytes in the padding after row 2 of argument 2", ONE, out, every_other, 3)
    mistakes("peek")(ONE, out, every_other, 4)
    assert.equal(5, out[1])
    mistakes("peek")(ONE, out, cuda.arange(1, 8):flip(1):unchecked(), -7)
    assert.equal(1, out[1])
  end)

  it("checks each array in shared memory", function()
    local out = cuda.zeros(64)
    reports("tiles", "tiles", 32, "wrote 4 bytes just past the end of __shared__ first, 128 bytes", block_of(33), out)
    local deed = "wrote 4 bytes just past the end of dynamic shared memory, which the launch's `shared` set to %d bytes"
    reports("dynamic", "dynamic", 0, deed:format(0), block_of(4), out)
    reports("dynamic", "dynamic", 3, deed:format(12), block_of(4, 12), out)
    mistakes("dynamic")(block_of(4, 16), out)
    holds({ 3, 2, 1, 0 }, out:slice({ 1, 4 }))
  end)

  it("checks globals and local arrays", function()
    local out = cuda.zeros(1)
    reports("globals", "gain", 0, "read 4 bytes just past the end of the variable gain, 12 bytes", ONE, out, 3, 0)
    reports("globals", "totals", 0, "wrote 4 bytes just past the end of the variable totals, 20 bytes", ONE, out, 0, 5)
    assert.matches("wrote .*local array", fails("locals", mistakes("locals"), ONE, out, 12))
  end)

  it("checks memcpy", function()
    reports("move", "move", 0, "wrote ", ONE, cuda.zeros(3), cuda.ones(8), 16)
  end)

  it("ends a loop that would read for ever", function()
    reports("search", "search", 0, "read 4 bytes just past the end of argument 1", ONE, cuda.zeros(4))
  end)

  it("names a header of the user's", function()
    local headers = { ["lib/put.h"] = "\n__device__ inline void put(float *x) { x[4] = 1; }" }
    local kernel = cuda.kernel('#include "lib/put.h"\n__global__ void f(float *x) { put(x); }', { headers = headers })
    fails("f, line 2 of lib/put.h: thread (0, 0, 0)", kernel, ONE, cuda.zeros(4))
  end)

  it("may touch memory whose ptr was taken, while that lives", function()
    local hidden, out = cuda.arange(1, 2000), cuda.zeros(1)
    local part = hidden:slice({ 1, 4 })
    local address = part.ptr
    mistakes("follow")(ONE, out, address + 12)
    assert.equal(4, out[1])
    reports("follow", "follow", 0, "read 4 bytes ", ONE, out, address + 16)
    hidden:free()
    reports("follow", "follow", 0, "read 4 bytes ", ONE, out, address + 1000)
    reports("follow", "follow", 0, "read 4 bytes through a null pointer", ONE, out, 0)
  end)

  it("is checked when configured, on any stream, and inside cuda.fuse", function()
    local y, ones, stream = cuda.zeros(10), cuda.ones(256), cuda.stream({ ordered = false })
    cuda.synchronize()
    fails("just past the end", mistakes("scale"):configure({ threads = 10, stream = stream }), y, ones, 2)
    assert.equal(20, y:sum())
    fails(
      "just past the end of argument 1, f32 {10}",
      cuda.fuse(function(x)
        mistakes("scale")(10, y + 1, x * 2, 2)
      end),
      cuda.ones(256)
    )
  end)

  it("is not checked in a graph, or with checks off", function()
    local all = cuda.zeros(256)
    local function overrun()
      mistakes("scale")(10, all:slice({ 1, 10 }), cuda.ones(256), all[1] + 1)
    end
    local ones = cuda.ones(256)
    cuda
      .graph(function()
        mistakes("scale")(10, all:slice({ 1, 10 }), ones, 1)
      end)
      :launch()
    assert.equal(256, all:sum())
    cuda.set_checks(false)
    overrun()
    assert.equal(512, all:sum())
    cuda.set_checks(true)
    fails("just past the end", overrun)
  end)

  it("is asked for by LUA_CUDA_CHECKS, and else overruns #faults", function()
    local code = [[cuda.kernel("__global__ void f(int *x) { x[1] = 1; }")(1, cuda.zeros(1, "i32"))]]
    assert.matches("f, line 1: thread", (support.run(kind, code, "LUA_CUDA_CHECKS=1")))
    support.prints("", support.run(kind, code, "LUA_CUDA_CHECKS=0"))
  end)
end)

support.each_device("an unchecked kernel that faults #faults", function(kind)
  it("says how to turn checks on", function()
    local code = [[cuda.kernel("__global__ void f(int *x) { *x = 1; }")(1, cuda.null) cuda.synchronize()]]
    local printed, status = support.run(kind, code, "LUA_CUDA_CHECKS=0")
    assert.matches("is lost.*LUA_CUDA_CHECKS=1 or cuda.set_checks%(true%) %[CUDA_ERROR_ILLEGAL_ADDRESS%]", printed)
    assert.equal(1, status)
  end)
end)

describe("checks on the CPU device", function()
  it("let nothing in the heap round a buffer be read, such as the launch's queued arguments", function()
    local code = [[
      local probe = cuda.kernel([=[__global__ void probe(int *x, long long first) {
        ((volatile int *)x)[4 * (first + blockIdx.x * blockDim.x + threadIdx.x)];
        atomicAdd(x, 1);
      }]=])
      local survivors, step = cuda.zeros(1, "i32"), 1 << 15
      for first = -4 * step, 3 * step, step do
        assert(not pcall(probe, step, survivors, first))
      end
      print(survivors[1])]]
    support.prints("1\n", support.run("cpu", code, "LUA_CUDA_CHECKS=1"))
  end)
end)

describe("a fault outside a kernel", function()
  it("still ends the process", function()
    local code = [[cuda.kernel("__global__ void f() {}")(1) cuda.synchronize() print(cuda.wrap(512, 1, "f32")[1])]]
    local printed, status =
      support.shell(("LUA_CUDA_DEVICE=cpu $LUA -l cuda -e %s; exit $?"):format(support.quote(code)))
    assert.is_true(status == 128 + 11 or printed:find("AddressSanitizer") ~= nil)
  end)
end)

with_checks("checks raise no false alarm", function(_, it)
  it("and share the globals with plain launches", function()
    local module, out = right(), cuda.zeros(1, "i32")
    module:variable("counter"):fill(0)
    module:variable("step"):fill(5)
    for i = 1, 4 do
      cuda.set_checks(i % 2 == 0)
      right("advance")(ONE, out)
      assert.same({ 5 * i, 5 * i }, { out[1], module:variable("counter")[1] })
    end
    right("set")(ONE, module:variable("counter"), 7)
    assert.equal(7, module:variable("counter")[1])
  end)

  it("for pointers to functions and to globals, strings and tables", function()
    local out = cuda.zeros(4, "i32")
    right("indirect")(block_of(4), out)
    holds({ 2 + 97, 4 + 98, 4 + 99, 16 + 100 }, out)
  end)

  it("for pointers that are swapped, chosen, or worked out from each other", function()
    local a, b = cuda.arange(1, 32), cuda.zeros(32)
    right("swap")(block_of(32), a, b, 3)
    support.equals(cuda.arange(1, 32):roll(-3), b)
    local x = cuda.arange(1, 10)
    right("backwards")(ONE, b, x:slice({ 1, 9 }), x:slice({ 10, 10 }))
    assert.equal(45, b[1])
  end)

  it("for structs, local arrays, shared memory through a function, malloc and new", function()
    local out = cuda.zeros(8, "f64")
    right("assorted")(block_of(8), out, string.pack("ddd", 1, 2, 3), cuda.ones(17, "f64"):slice({ 2, 17 }))
    holds({ 10, 11, 12, 10, 11, 12, 10, 11 }, out - cuda.arange(7, 0, -1, "f64"))
  end)

  it("for a block of 1024 threads that each need many registers", function()
    local x = cuda.ones({ 14, 1024 })
    right("registers")(block_of(1024), x)
    assert.same({ 14, 14 }, { x:min(), x:max() })
  end)

  it("for a load that the compiler has widened", function()
    local out = cuda.zeros(1)
    right("widened")(ONE, out, cuda.arange(1, 3))
    assert.equal(6, out[1])
  end)

  it("for cooperative groups", function()
    local out = cuda.zeros(2, "i32")
    cuda.kernel([[
      #include <cooperative_groups.h>
      #include <cooperative_groups/reduce.h>
      namespace cg = cooperative_groups;
      __global__ void f(int *out) {
        auto tile = cg::tiled_partition<32>(cg::this_thread_block());
        int sum = cg::reduce(tile, int(threadIdx.x), cg::plus<int>());
        if (tile.thread_rank() == 0) out[tile.meta_group_rank()] = sum;
      }]])(block_of(64), out)
    holds({ 496, 1520 }, out)
  end)
end)

describe("checks on a GPU", function()
  local toolkit = module_of(support.read("spec/data/toolkit_kernels.cu"))

  local function checked(title, body)
    support.on_gpu(title, function()
      cuda.set_checks(true)
      local succeeded, problem = pcall(body)
      cuda.set_checks(os.getenv("LUA_CUDA_CHECKS") == "1")
      assert(succeeded, problem)
    end)
  end

  checked("skip only the access, and a skipped read gives 0", function()
    local x = cuda.ones(3)
    fails("read 4 bytes just past", mistakes("several"), ONE, x)
    holds({ 5, 0, 7 }, x)
  end)

  checked("let CUB's block algorithms and large tiles run", function()
    local keys, sums = support.shuffled(512):astype("i32"), cuda.zeros(512, "i32")
    toolkit("sort_and_scan")(block_of(128), keys, sums)
    support.equals(cuda.arange(0, 511, "i32"), keys)
    support.equals(keys:cumsum(), sums)
    fails("past the end of argument 2", toolkit("sort_and_scan"), block_of(128), keys, sums:slice({ 1, 500 }))
    toolkit("large_tiles")(block_of(256), sums)
    holds({ 8128, 24512 }, sums:slice({ 1, 2 }))
  end)

  checked("cover asynchronous copies, which may read fewer bytes than they write", function()
    local x, out = cuda.arange(1, 7), cuda.zeros(8)
    toolkit("staged")(block_of(2), out, x, 4)
    holds({ 1, 2, 3, 4, 5, 6, 7, 0 }, out)
    fails("read 16 bytes across the end of argument 2", toolkit("staged"), block_of(2), out, x, 0)
  end)

  checked("cover inline PTX with predicates", function()
    local x = cuda.zeros(4, "i32")
    toolkit("predicated")(block_of(32), x, 4)
    holds({ 1, 1, 1, 1 }, x)
    fails("thread (4, 0, 0) of block (0, 0, 0) wrote 4 bytes just past", toolkit("predicated"), block_of(32), x, 5)
  end)

  checked("cover inline PTX with scopes, spaces and arithmetic", function()
    local x, y = cuda.zeros(2, "i32"), cuda.zeros(4, "i32")
    toolkit("scoped")(ONE, x, y, 1)
    assert.same({ { 1, 3 }, { 0, 0, 0, 2 } }, { x:totable(), y:totable() })
    fails("wrote 4 bytes just past the end of argument 2", toolkit("scoped"), ONE, x, y, 2)
  end)

  support.with_stand_in("refuse by name an address that they cannot work out", function()
    local code = [=[cuda.set_checks(true)
      for _, address in ipairs({ "tab[4]", "[tab+8/2]" }) do
        local kernel = cuda.kernel(([[__device__ float tab[4];
          __global__ void f(float *x) { asm("ld.global.f32 %%0, %s;" : "=f"(*x)); }]]):format(address))
        print((select(2, pcall(kernel, 1, cuda.zeros(1))):match("checks cannot (.-) in ")))
      end]=]
    support.prints("read the address tab[4]\nwork out 8/2\n", support.run_on_stand_in("H100", code))
  end)

  checked("cover wmma", function()
    local a, c = cuda.ones({ 16, 16 }, "f16"), cuda.zeros({ 16, 16 })
    toolkit("square")(block_of(32), c, a)
    assert.same({ 16, 16 }, { c:min(), c:max() })
    fails("wrote 64 bytes just past the end of argument 1", toolkit("square"), block_of(32), c:slice({ 1, 15 }), a)
  end)

  checked("work with -G", function()
    local kernel = cuda.kernel(support.read("spec/data/mistakes.cu"), "scale", { options = { "-G" } })
    fails(("scale, line %d: thread (10, 0, 0)"):format(line_of("scale")), kernel, 10, cuda.zeros(10), cuda.ones(256), 2)
  end)

  local it_assembles = support.has_stand_in and select(2, support.shell("command -v ptxas")) == 0 and it or pending
  it_assembles("are PTX that the assembler takes, in the version of an older driver #standin", function()
    local folder <close> = support.folder()
    local code = [[
      local Checker, compiler = require("cuda.kernels.checks.gpu"), require("cuda.kernels.compiler.init")
      local job = require("cuda.kernels.compiler.job").new(io.open(os.getenv("SOURCE")):read("a"), {
        instances = { os.getenv("INSTANCE") } })
      local artifact = compiler.build(require("cuda.kernels.compiler.job").checked(job), cuda.device())
      local plain = { artifact = artifact, code = compiler.load(artifact, cuda.device()) }
      require("cuda.core").versions = function() return 13000, 12000 end
      local code, sites = Checker.rewrite(job, artifact, plain, true)
      assert(io.open(os.getenv("PTX"), "w"):write(code):close() and #sites > 10)]]
    -- Our radix sort holds more predicates than there are registers for.
    local sort = support.write(folder / "sort.cu", "#include <lua-cuda/sort_long.h>")
    for source, card in pairs({
      ["spec/data/mistakes.cu"] = "T4",
      ["spec/data/right.cu"] = "H100",
      ["spec/data/toolkit_kernels.cu"] = "H100",
      [sort .. " INSTANCE='lua_cuda::sort_by_byte<4, unsigned, false, 256, 32, 3>'"] = "H100",
    }) do
      support.prints(
        "",
        support.run_on_stand_in(card, code, ("PTX=%s SOURCE=%s"):format(folder / "checked.ptx", source))
      )
      assert.matches("\n%.version 8%.0\n", support.read(folder / "checked.ptx"):sub(1, 200))
      support.prints("", support.shell(("cd %s && ptxas -arch=sm_90 checked.ptx"):format(folder.path)))
    end
  end)
end)
