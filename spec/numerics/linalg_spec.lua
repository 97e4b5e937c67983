local cuda = require("cuda")
local support = require("spec.support")
local with_libraries = require("spec.support.libraries")

local fails, linalg = support.fails, cuda.linalg

local function identities(shape)
  return cuda.zeros(shape) + cuda.eye(shape[#shape])
end

local function is_near(expected, found, tolerance)
  assert.is_true((found - expected):abs():max() <= tolerance)
end

support.each_device("cuda.linalg", function(kind)
  local it = with_libraries(kind, it)

  it("says which matrix is singular, or not positive definite", function()
    for _, n in ipairs({ 3, 260 }) do
      local a = identities({ 2, 3, n, n })
      a:set(2, 1, 2, 2, 0):set(2, 3, 1, 1, 0)
      fails("inv: matrix {2, 1} of the batch is singular", linalg.inv, a)
      fails("solve: matrix 1 of the batch is singular", linalg.solve, a[2], cuda.ones(n))
      fails("solve: the matrix is singular", linalg.solve, a[2][3], cuda.ones(n))
      fails("cholesky: matrix {2, 1} of the batch is not positive definite", linalg.cholesky, a)
      fails("cholesky: the matrix is not positive definite", linalg.cholesky, -a[1][1])
      support.holds({ { 1, 1, 1 }, { 0, 1, 0 } }, linalg.det(a))
    end
  end)

  it("finds a singular matrix whose last pivot is only rounding error, whatever its scales", function()
    for _, name in ipairs({ "f32", "f64", "c64" }) do
      local a, scales = cuda.arange(1, 9):reshape({ 3, 3 }):astype(name), cuda.from({ 1e-12, 1, 1e12 })
      fails("is singular", linalg.inv, a)
      fails("is singular", linalg.inv, a * 0.1 * scales)
      is_near(cuda.eye(3), linalg.inv((a + cuda.eye(3)) * scales):matmul(a + cuda.eye(3)) * scales:unsqueeze(2), 1e-4)
    end
  end)

  it("refuses to invert products of too low a rank, and inverts others", function()
    for seed = 1, 60 do
      local n, name = ({ 3, 10, 40 })[seed % 3 + 1], seed % 2 == 0 and "f32" or "f64"
      local a = cuda.randn({ n, n }, name, { seed = seed })
      fails("is singular", linalg.inv, a:slice({}, { 2, n }):matmul(a:slice({ 2, n })))
      is_near(cuda.eye(n), a:matmul(linalg.inv(a)), 0.01)
    end
  end)

  it("says when elimination overflows", function()
    local a = cuda.from({ { 3e38, 3e38 }, { -3e38, 3e38 } })
    fails("solve: the matrix overflows f32 as it is factored", linalg.solve, a, a[1])
    fails("inv: matrix 2 of the batch overflows f32", linalg.inv, cuda.stack({ cuda.eye(2), a }))
    support.holds({ 0, 1 }, linalg.solve(a:astype("f64"), a[1]))
  end)

  it("passes on NaN in a right side", function()
    support.holds({ true, true }, linalg.solve(cuda.from({ { 2, 1 }, { 1, 3 } }), cuda.from({ 1, 0 / 0 })):isnan())
  end)

  it("refuses NaN and infinities, and changes no input", function()
    for name in ("solve inv det slogdet cholesky qr svd eigh eig lstsq pinv matrix_rank"):gmatch("%S+") do
      local a = identities({ 3, 4, 4 }) + 0.25
      local before, b = a:clone(), (name == "solve" or name == "lstsq") and a[1][1] or nil
      linalg[name](a, b)
      support.equals(before, a)
      for _, bad in ipairs({ 0 / 0, -math.huge }) do
        fails(name .. ": matrix 2 of the batch has NaN or an infinity", linalg[name], a:set(2, 3, 1, bad), b)
      end
    end
  end)

  it("takes a long batch of small matrices", function()
    local count = kind == "gpu" and not os.getenv("SLOW_DEVICE") and 70001 or 301
    local a = cuda.rand({ count, 3, 3 }, { seed = 2 }) + 3 * cuda.eye(3)
    local square = a:matmul(a:transpose(2, 3))
    is_near(cuda.eye(3), a:matmul(linalg.inv(a)), 1e-5)
    local lower, q, r = linalg.cholesky(square), linalg.qr(a)
    is_near(square, lower:matmul(lower:transpose(2, 3)), 1e-4)
    is_near(a, q:matmul(r), 1e-5)
    is_near(linalg.eigh(square, { vectors = false }):flip(2), linalg.svd(a, { vectors = false }) ^ 2, 1e-3)
  end)

  it("fits a tall matrix of floats whose columns differ in scale", function()
    local t = cuda.linspace(0, 1000, 200000)
    local fit = linalg.lstsq(cuda.stack({ cuda.ones_like(t), t }, 2), 3 + t / 4)
    is_near(cuda.from({ 3, 0.25 }), fit, 1e-4)
  end)

  it("keeps decompositions out of graphs, and lets products in", function()
    local a, out = cuda.eye(3), cuda.zeros({ 3, 3 })
    fails("cannot run inv, which checks its matrices, while cuda.graph is recording", cuda.graph, function()
      linalg.inv(a)
    end)
    local graph = cuda.graph(function()
      out:copy(linalg.matrix_power(a, 5) + linalg.cross(a, a[1]))
    end)
    a:copy(2 * a)
    graph:launch()
    support.holds({ { 32, 0, 0 }, { 0, 32, -4 }, { 0, 4, 32 } }, out)
  end)

  it("names what does not fit", function()
    local a = cuda.ones({ 2, 3 })
    fails("inv takes square matrices, and the shape is {2, 3}", linalg.inv, a)
    fails("qr takes matrices", linalg.qr, a[1])
    fails("with as many rows as a, and the shapes are {2, 3} and {3}", linalg.lstsq, a, a[1])
    fails("cross needs last axes of 3", linalg.cross, a, a:transpose())
    fails("it is a method of buffers: x:norm()", function()
      return linalg.norm
    end)
  end)
end)
