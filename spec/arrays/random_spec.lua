local cuda = require("cuda")
local support = require("spec.support")

local fails, holds = support.fails, support.holds

support.each_device("random numbers", function(kind)
  it("are Philox4x32-10's published answers", function()
    local philox = cuda.kernel([[
      #include <lua-cuda/random.h>
      __global__ void apply(uint4 *c, const uint2 *k) {
        c[threadIdx.x] = lua_cuda::philox(c[threadIdx.x], k[threadIdx.x].x, k[threadIdx.x].y);
      }]])
    local counters =
      cuda.from({ { 0, 0, 0, 0 }, 0xffffffff, { 0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344 } }, "u32x4")
    philox({ grid = 1, block = 3 }, counters, cuda.from({ { 0, 0 }, 0xffffffff, { 0xa4093822, 0x299f31d0 } }, "u32x2"))
    holds({
      cuda.uint4(0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8),
      cuda.uint4(0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd),
      cuda.uint4(0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1),
    }, counters)
    holds({ 0x6627e8 / 2 ^ 24, 0xe169c5 / 2 ^ 24 }, cuda.rand(2, { seed = 0 }))
  end)

  it("repeat with a seed on every device, and have the right moments", function()
    for _, dtype in ipairs({ "f16", "f64x2" }) do
      local here = cuda.rand({ 9, 1001 }, dtype, { seed = -5, pitched = true })
      assert.equal(cuda.rand(9009, dtype, { seed = -5, device = "cpu:1", memory = "pinned" }):bytes(), here:bytes())
    end
    assert.not_equal(cuda.rand(4):bytes(), cuda.rand(4):bytes())
    for _, normal in ipairs({ cuda.randn(1e6, { seed = 1 }), cuda.randn(1e6) }) do
      assert.near(0, normal:mean(), 0.007)
      assert.near(1, (normal ^ 2):mean(), 0.01)
      assert.near(3, (normal ^ 4):mean(), 0.07)
    end
    fails("are floats", cuda.rand, 1, "i32")
    fails("cuda.complex", cuda.randn, 1, "c64")
    assert.same({ 3, 0 }, cuda.rand({ 3, 0 }).shape)
  end)

  it("repeat after cuda.seed, on every device, yet differ from draw to draw", function()
    local code = [[cuda.seed(7)
      io.write(cuda.rand(1)[1], " ", cuda.rand(1)[1], " ", cuda.randint(1, 1, 1e9)[1], " ", cuda.randperm(1e4)[1])]]
    local printed = support.run("cpu", code)
    local first, second = printed:match("^(0%S+) (0%S+) %d+ %d+$")
    assert.not_equal(first, second)
    support.prints(printed, support.run(kind, code))
    assert.not_equal(printed, (support.run(kind, (code:gsub("7", "8")))))
  end)

  it("that are permutations are the order of their keys, also where the keys' high halves tie", function()
    local count = 300001
    local keys = cuda.randint(count, 0, -1, "u64", { seed = 5 })
    assert.is_true(#(keys >> 32):unique() < count - 3)
    support.equals(keys:argsort(), cuda.randperm(count, { seed = 5 }))
  end)

  it("that are integers reach both ends, and favour none", function()
    local counts = cuda.randint(60000, -1, 4, "i8", { seed = 1 }):bincount({ origin = -1 })
    assert.is_true(#counts == 6 and (counts - 10000):abs():max() < 400)
    for dtype, third in pairs({ u32 = 1 << 30, u64 = 1 << 62 }) do -- a plain product would favour multiples of 3
      local drawn = cuda.randint(60000, 0, 3 * third - 1, dtype, { seed = 1 })
      assert.near(1 / 3, (drawn % 3):eq(0):mean(), 0.01)
      assert.near(1 / 3, drawn:lt(third):mean(), 0.01)
    end
    fails("above high", cuda.randint, 1, 2, 1)
    fails("which u8 cannot hold", cuda.randint, 1, 0, 256, "u8")
  end)

  it("come to kernels from <philox.h>, with the same bits on every device", function()
    local draw = cuda.kernel([[
      #include <philox.h>
      __global__ void draw(unsigned *words, float *uniform, float *normal, unsigned long long seed) {
        int i = blockIdx.x * blockDim.x + threadIdx.x;
        Philox r(seed, i);
        words[i] = r.next(), uniform[i] = r.uniform(), normal[i] = r.normal();
      }]])
    local function drawn(device)
      local place = { device = device }
      local words, uniform, normal =
        cuda.zeros(1 << 16, "u32", place), cuda.zeros(1 << 16, place), cuda.zeros(1 << 16, place)
      draw({ grid = 256, block = 256 }, words, uniform, normal, 0)
      return words, uniform, normal
    end
    local words, uniform, normal = drawn(kind)
    assert.same({ 0x6627e8d5, 0xe169c5 / 2 ^ 24 }, { words[1], uniform[1] })
    local radius = math.sqrt(-2 * math.log(1 - 0xbc57ac / 2 ^ 24))
    assert.near(radius * math.cos(2 * math.pi * 0x9b00db / 2 ^ 24), normal[1], 1e-6)
    assert.near(0, normal:mean(), 0.015)
    assert.near(1, normal:var(), 0.02)
    assert.near(3, (normal ^ 4):mean(), 0.15)
    assert.equal(select(3, drawn("cpu:1")):bytes(), normal:bytes())
  end)

  it("are, for a seed, those of the first release", function()
    local function fingerprint(bytes) -- The lowest 32 bits of the 128-bit FNV-1a hash, with the lowest digit first.
      local state = 0x6295c58d
      for at = 1, #bytes do
        state = (state ~ bytes:byte(at)) * 0x13b & 0xffffffff
      end
      return ("%08x"):format(state):reverse()
    end
    local released = {
      rand = { f16 = "063a7d96", bf16 = "00536779", f32 = "73bbe26f", f64 = "f32b83d9", f32x3 = "88a23d3d" },
      randn = { f16 = "923624fb", bf16 = "a74696b5", f32 = "886ad0c9", f64 = "e4e57f70", f32x3 = "fcc2f340" },
    }
    if kind == "cpu" then
      released.randn = nil -- their last bits are the C library's
    end
    for name, hashes in pairs(released) do
      for dtype, hash in pairs(hashes) do
        assert.equal(hash, fingerprint(cuda[name](100003, dtype, { seed = 12345 }):bytes()))
      end
    end
  end)
end)
