local cuda = require("cuda")
local support = require("spec.support")

local fails, holds = support.fails, support.holds

support.each_device("random numbers", function()
  it("are Philox4x32-10's published answers", function()
    local philox = cuda.elementwise("c, k", "lua_cuda::philox(c, k.x, k.y)")
    local counters =
      cuda.from({ { 0, 0, 0, 0 }, 0xffffffff, { 0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344 } }, "u32x4")
    holds({
      cuda.uint4(0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8),
      cuda.uint4(0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd),
      cuda.uint4(0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1),
    }, philox(counters, cuda.from({ { 0, 0 }, 0xffffffff, { 0xa4093822, 0x299f31d0 } }, "u32x2")))
    holds({ 0x6627e8 / 2 ^ 24, 0xe169c5 / 2 ^ 24 }, cuda.rand(2, { seed = 0 }))
  end)

  it("repeat with a seed on every device, and have the right moments", function()
    for _, dtype in ipairs({ "f16", "f64x2" }) do
      local here = cuda.rand({ 9, 1001 }, dtype, { seed = -5, pitched = true })
      assert.equal(cuda.rand(9009, dtype, { seed = -5, device = "cpu:1", memory = "pinned" }):bytes(), here:bytes())
    end
    assert.not_equal(cuda.rand(4):bytes(), cuda.rand(4):bytes())
    local normal = cuda.randn(1e6, { seed = 1 })
    assert.near(0, normal:mean(), 0.004)
    assert.near(1, (normal * normal):mean(), 0.006)
    fails("are floats", cuda.rand, 1, "i32")
  end)
end)
