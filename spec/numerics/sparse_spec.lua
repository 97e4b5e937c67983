-- What the trials beside SciPy, which are small, leave out.
local cuda = require("cuda")
local support = require("spec.support")
local with_libraries = require("spec.support.libraries")

support.each_device("a sparse matrix", function(kind)
  local it = with_libraries(kind, it)

  it("has the same bits in every product, and in a graph, also with a few very long rows", function()
    local count, side = support.many(kind), 5000
    local rows = (cuda.rand(count, { seed = 1 }) ^ 8 * side):astype("i32") + 1
    local columns, values = cuda.randint(count, 1, side, { seed = 2 }), cuda.randn(count, { seed = 3 })
    local matrix = cuda.sparse(rows, columns, values, { side, side })
    for _, b in ipairs({ cuda.rand(side, { seed = 4 }), cuda.rand({ side, 3 }, { seed = 5 }) }) do
      local product, replayed = matrix:matmul(b), nil
      local terms = b[columns]:astype("f64") * (b.ndim == 1 and values or values:unsqueeze(2))
      cuda.assert_close(product, cuda.group(rows, { count = side }):sum(terms):astype("f32"), { atol = 0.01 })
      local graph <close> = cuda.graph(function()
        replayed = matrix:matmul(b)
      end)
      graph:launch()
      local again <close> = cuda.sparse(rows, columns, values, { side, side })
      assert.is_true(product:bytes() == replayed:bytes() and product:bytes() == again:matmul(b):bytes())
    end
  end)

  it("keeps none of the buffers that it was made from, and frees its own", function()
    collectgarbage()
    local before = cuda.device():memory_info().used
    local places, values = cuda.from({ 2, 1 }, "i32"), cuda.from({ 3, 4 })
    local matrix = cuda.sparse(places, places, values, { 2, 2 })
    places:fill(1):free()
    values:fill(0):free()
    local dense = matrix:dense()
    support.holds({ { 4, 0 }, { 0, 3 } }, dense)
    dense:free()
    matrix:free()
    assert.same({ before, "sparse (freed)" }, { cuda.device():memory_info().used, tostring(matrix) })
  end)
end)
