-- Launches whose blocks work together, and tensor maps.
local cuda = require("cuda")
local support = require("spec.support")

local counting, fails, holds = support.counting, support.fails, support.holds

local GRID = [[
  #include <cooperative_groups.h>
  __global__ void reverse(int *out, int *x) {
    auto grid = cooperative_groups::this_grid();
    x[grid.thread_rank()] += 1;
    grid.sync();
    out[grid.thread_rank()] = x[grid.size() - 1 - grid.thread_rank()];
  }]]

local CLUSTERS = [[
  #include <cooperative_groups.h>
  __device__ void pass_round(int *out) {
    __shared__ int own;
    auto cluster = cooperative_groups::this_cluster();
    own = blockIdx.x;
    cluster.sync();
    out[blockIdx.x] = *cluster.map_shared_rank(&own, (cluster.block_rank() + 1) % cluster.num_blocks());
    cluster.sync();
  }
  __global__ void chosen(int *out) { pass_round(out); }
  __global__ void __cluster_dims__(2) fixed(int *out) { pass_round(out); }]]

-- The first parameter moves the map off the start, where its place depends on the architecture.
local TILE = [=[
  #include <cuda.h>
  __global__ void tile(int x, const __grid_constant__ CUtensorMap map, int y, float *out, int count) {
    __shared__ alignas(1024) float box[256];
    __shared__ unsigned long long barrier;
    unsigned to = __cvta_generic_to_shared(box), done = __cvta_generic_to_shared(&barrier);
    asm volatile("mbarrier.init.shared::cta.b64 [%0], 1; fence.proxy.async;" :: "r"(done) : "memory");
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" :: "r"(done), "r"(4 * count) : "memory");
    asm volatile("cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes "
                 "[%0], [%1, {%2, %3}], [%4];"
                 :: "r"(to), "l"(&map), "r"(x), "r"(y), "r"(done) : "memory");
    asm volatile("{ .reg .pred p; WAIT: mbarrier.try_wait.parity.shared::cta.b64 p, [%0], 0; @!p bra WAIT; }"
                 :: "r"(done) : "memory");
    for (int i = 0; i < count; i++) out[i] = box[i];
  }]=]

local function with_and_without_checks(body)
  return function()
    if cuda.device():properties().compute_capability_major < 9 then
      return pending("it needs sm_90")
    end
    finally(function()
      cuda.set_checks(os.getenv("LUA_CUDA_CHECKS") == "1")
    end)
    for _, is_on in ipairs({ false, true }) do
      cuda.set_checks(is_on)
      body()
    end
  end
end

describe("a launch", function()
  support.on_gpu(
    "is cooperative up to the most resident blocks, in a graph too",
    with_and_without_checks(function()
      local reverse = cuda.kernel(GRID)
      local most = reverse:max_grid(128, 30000)
      assert.equal(reverse:occupancy(128, 30000) * cuda.device().multiprocessor_count, most)
      local x, out = counting(128 * most), cuda.zeros(128 * most, "i32")
      local launch = reverse:configure({ grid = most, block = 128, shared = 30000, cooperative = true })
      launch(out, x)
      cuda
        .graph(function()
          launch(out, x)
        end)
        :launch()
      support.equals(counting(#x):flip(1) + 2, out)
      fails(
        ("at most %d such"):format(most),
        reverse,
        { grid = most + 1, block = 128, shared = 30000, cooperative = true },
        out,
        x
      )
    end)
  )

  support.on_gpu(
    "has clusters, from its option or from the kernel",
    with_and_without_checks(function()
      local module, out = cuda.compile(CLUSTERS), cuda.zeros(16, "i32")
      local chosen, fixed = module:kernel("chosen"), module:kernel("fixed")
      chosen({ grid = 6, block = 1, cluster = 3 }, out)
      holds({ 1, 2, 0, 4, 5, 3 }, out:slice({ 1, 6 }))
      fixed({ threads = 5, block = 1 }, out)
      holds({ 1, 0, 3, 2, 5, 4 }, out:slice({ 1, 6 }))
      cuda
        .graph(function()
          chosen({ grid = 16, block = 1, cluster = 16 }, out)
        end)
        :launch()
      support.equals(counting(16) % 16, out)
      fails("not a multiple of the cluster's 3", chosen, { grid = 4, block = 1, cluster = 3 }, out)
      fails("__cluster_dims__ are {2, 1, 1}", fixed, { grid = 4, block = 1, cluster = 4 }, out)
    end)
  )

  it("names the option that the CPU device lacks", function()
    cuda.set_device("cpu")
    local reverse, x = cuda.kernel(GRID), counting(4)
    fails("the option cooperative needs a GPU", reverse, { grid = 1, block = 4, cooperative = true }, x, x)
    fails("the option cluster needs a GPU", reverse, setmetatable({ grid = 2 }, { __index = { cluster = 2 } }), x, x)
    fails("limit of 16 blocks", reverse, { grid = 1, cluster = { 1 << 40, 1 << 40 } }, x, x)
    fails("has no clusters", cuda.compile, "__global__ void __cluster_dims__(2) f() {}")
  end)
end)

describe("a tensor map", function()
  support.on_gpu(
    "feeds a kernel with boxes, filled and swizzled as asked",
    with_and_without_checks(function()
      local tile, source = cuda.kernel(TILE), counting({ 9, 37 }, "f32", { pitched = true })
      local function read(map, x, y)
        local out = cuda.empty(map.box)
        tile({ grid = 1, block = 1 }, x, map, y, out, out.size)
        return out
      end
      assert.equal("int, CUtensorMap, int, float*, int", tile.signature)
      support.equals(source[{ { 3, 5 }, { 5, 12 } }], read(cuda.tensor_map(source, { 3, 8 }), 4, 2))
      holds({ { 333, 0, 0, 0 }, { 0, 0, 0, 0 } }, read(cuda.tensor_map(source, { 2, 4 }), 36, 8))
      assert.equal(7, read(cuda.tensor_map(source, { 2, 4 }, { fill = "nan" }), 36, 8):isnan():sum())
      holds({ 1, 2, 3, 4 }, read(cuda.tensor_map(source:slice({ 1, 1 }), { 1, 4 }), 0, 0)[1])
      local swizzled = read(cuda.tensor_map(source, { 8, 32 }, { swizzle = 128 }), 0, 0)
      for row = 0, 7 do
        assert.equal(source:get(row + 1, 4 * 5 + 1), swizzled:get(row + 1, 4 * (5 ~ row) + 1))
      end
      fails("what cuda.tensor_map gives", tile, 1, 0, source, 0, source[1], 0)
    end)
  )

  support.on_gpu(
    "keeps its buffer alive and in order",
    with_and_without_checks(function()
      local map, slow, out = cuda.tensor_map(cuda.zeros({ 4, 4 }), { 1, 4 }), cuda.stream(), cuda.zeros(4)
      local tile = cuda.kernel(TILE):configure({ grid = 1, block = 1 })
      collectgarbage()
      support.delay(slow)
      map.source:fill(7, { stream = slow })
      tile(0, map, 0, out, 4)
      holds({ 7, 7, 7, 7 }, out)
      assert.matches("^tensor map of f32 {4, 4} on gpu:%d, with box {1, 4}$", tostring(map))
      map.source:free()
      fails("source of the tensor_map has been freed", tile, 0, map, 0, out, 4)
    end)
  )

  it("names each rule that is broken", function()
    cuda.set_device("cpu")
    local b = cuda.zeros({ 8, 64 })
    for _, case in ipairs({
      { "device memory", cuda.zeros(4, { memory = "pinned" }), 4 },
      { "f32x3 has 12", cuda.zeros(4, "f32x3"), 4 },
      { "at most 5 axes", b:reshape({ 1, 1, 1, 1, 8, 64 }), 4 },
      { "from 1 to 2^32", cuda.zeros(0), 4 },
      { "4 bytes past one", b[{ {}, { 2, -1 } }], { 1, 4 } },
      { "dense rows", b:transpose(), { 1, 4 } },
      { "that of axis 1 is 20", cuda.zeros({ 2, 5 }), { 1, 4 } },
      { "that of axis 1 is -256", b:flip(1), { 1, 4 } },
      { "an extent for each axis", b, 4 },
      { "from 1 to 256", b, { 257, 4 } },
      { "these have 12", b, { 1, 3 } },
      { "with swizzle = 64", b, { 1, 32 }, { swizzle = 64 } },
      { "32, 64 or 128", b, { 1, 4 }, { swizzle = 16 } },
      { "shared memory", b, { 256, 256 } },
      { "not i32", b:view("i32"), { 1, 4 }, { fill = "nan" } },
      { "sm_90 or later", b, { 1, 4 } },
    }) do
      fails(case[1], cuda.tensor_map, table.unpack(case, 2))
    end
  end)
end)
