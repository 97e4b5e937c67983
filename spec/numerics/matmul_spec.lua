local cuda = require("cuda")
local support = require("spec.support")
local with_libraries = require("spec.support.libraries")

local fails, holds = support.fails, support.holds

support.each_device("matmul", function(kind)
  local it = with_libraries(kind, it)

  it("takes transposed and pitched matrices where they lie", function()
    local a, b = cuda.ones({ 900, 700 }, { pitched = true }):transpose(), cuda.ones({ 900, 20 })
    local out, device = cuda.empty({ 20, 700 }):transpose(), cuda.device()
    collectgarbage()
    device:set_memory_limit(device:memory_info().used + (1 << 20)) -- for the workspace; a copy of `a` is larger
    finally(function()
      device:set_memory_limit(nil)
    end)
    assert.is_true(rawequal(out, a:matmul(b, { out = out })))
    assert.same({ 900, 900 }, { out:min(), out:max() })
  end)

  it("gives a wider dtype from halves and bytes, in every size and layout", function()
    for _, name in ipairs({ "f16", "bf16", "f8e4m3", "f8e5m2", "i8" }) do
      for _, sizes in ipairs({ { 3, 5, 2 }, { 256, 64, 272 }, { 301, 77, 259 } }) do
        local m, k, n = table.unpack(sizes)
        local a = (cuda.rand({ 2, m, k }, { seed = 1 }) * 255 - 128):floor():astype(name)
        local b = (cuda.rand({ n, k }, { seed = 2 }) * 255 - 128):floor():astype(name):transpose()
        local wide, expected = name == "i8" and "i32" or "f32", a:astype("f64"):matmul(b:astype("f64"))
        local product = a:matmul(b, { dtype = wide })
        assert.equal(wide, product.dtype)
        support.equals(expected, product)
        support.equals(expected[2], a[2]:matmul(b:clone(), { dtype = wide, out = cuda.empty({ m, n }, wide) }))
      end
    end
    fails("not f16", cuda.ones(2).matmul, cuda.ones(2), cuda.ones(2), { dtype = "f16" })
  end)

  it("adds halves up in f32", function()
    for _, name in ipairs({ "f16", "bf16" }) do
      for _, rows in ipairs({ 2, 40 }) do
        local product = cuda.ones({ rows, 8192 }, name):matmul(cuda.ones({ 8192, rows }, name))
        assert.same({ name, 8192, 8192 }, { product.dtype, product:min(), product:max() })
      end
    end
  end)

  it("rounds to TF32 only when asked", function()
    local a, identity = cuda.full({ 256, 256 }, 1 + 2 ^ -20), cuda.eye(256)
    support.equals(a, a:matmul(identity))
    local has_tf32 = kind == "gpu" and tonumber(cuda.device().compute_capability) >= 8
    assert.equal(has_tf32 and 1 or 1 + 2 ^ -20, a:matmul(identity, { tf32 = true }):max())
  end)

  it("takes a batch of any length", function()
    local a = cuda.ones({ 70001, 9, 9 })
    a[-1]:fill(2)
    local product = a:matmul(a)
    assert.same({ 9, 36 }, { product:get(70000, 9, 9), product:get(70001, 9, 9) })
  end)

  it("gives a result that owns its memory, or a Lua value", function()
    local a, v = cuda.from({ { 1, 2 }, { 3, 4 } }), cuda.from({ 1, 1 })
    for _, result in ipairs({ a:matmul(v), cuda.einsum("ij,j", a, v) }) do
      assert.is_true(rawequal(result, result.base))
    end
    assert.equal(2, v:matmul(v))
    holds({ 2 }, v:matmul(v, { out = cuda.empty(1) }))
    holds({ 3, 7 }, a:matmul(v, { out = cuda.empty(4):slice({ 1, 4, 2 }) }))
  end)

  it("sees what cuda.fuse has deferred", function()
    local layer = cuda.fuse(function(x, w)
      return (x + 1):matmul(w * 2) + 1
    end)
    local found = layer(cuda.ones({ 50, 60 }), cuda.ones({ 60, 70 }))
    assert.same({ 241, 241 }, { found:min(), found:max() })
  end)

  it("names what does not fit", function()
    local a = cuda.ones({ 2, 3 })
    fails("cannot multiply shapes {2, 3} and {2, 3}", a.matmul, a, a)
    fails("cannot broadcast shapes {2} and {3}", a.matmul, cuda.ones({ 2, 1, 1 }), cuda.ones({ 3, 1, 1 }))
    fails("the product is f32, and out is f64", a.matmul, a, a[1], { out = cuda.empty(2, "f64") })
    fails("the result has shape {2}", a.matmul, a, a[1], { out = cuda.empty(3) })
    fails("does not take vectors", a.matmul, cuda.ones(3, "f32x2"), a[1])
    fails("use :matmul for matrices, or :vecdot", a.dot, a, a)
    fails("last axes of one length", a.vecdot, a, cuda.ones(1))
  end)
end)

support.each_device("einsum", function()
  it("orders its steps so that none is large", function()
    local tall, wide = cuda.ones({ 1 << 20, 1 }):broadcast({ 1 << 20, 2 }), cuda.ones({ 2, 1 << 20 })
    assert.equal(1 << 21, cuda.einsum("ij,jk,k->i", tall, wide, wide[1])[-1])
  end)

  it("names a fault in the subscripts", function()
    local a = cuda.ones({ 2, 3 })
    fails("are for 2 operands, and there are 1", cuda.einsum, "ij,jk", a)
    fails('"i" do not fit operand 1, of shape {2, 3}', cuda.einsum, "i", a)
    fails("j has the extents 3 and 2", cuda.einsum, "ij,jk", a, a)
    fails("i has the extents 2 and 3", cuda.einsum, "ii", a)
    fails("k, which no operand has", cuda.einsum, "ij->k", a)
    fails("subscript i twice", cuda.einsum, "ij->ii", a)
    fails("the result needs one too", cuda.einsum, "...j->j", a)
    fails("must be letters", cuda.einsum, "i1", a)
  end)
end)
