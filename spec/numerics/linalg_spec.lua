local core = require("cuda.core")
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

  it("finds a last pivot that is not positive, at every size", function()
    for _, n in ipairs({ 1, 2, 31, 32, 33, 63, 64, 65, 128, 256, 257, 512 }) do
      for i, name in ipairs({ "f32", "f64", "c64", "c128" }) do
        local a = cuda.eye(n, name):set(n, n, (n + i) % 3 == 0 and 0 or -1)
        fails("the matrix is not positive definite", linalg.cholesky, a)
        fails("matrix 2 of the batch is not positive", linalg.cholesky, cuda.stack({ cuda.eye(n, name), a }))
      end
    end
  end)

  it("raises for NaN in a result whose status is 0", function()
    local run_routine = core.run_routine
    finally(function()
      core.run_routine = run_routine
    end)
    function core.run_routine(device, routine, stack, statuses, result, ...)
      run_routine(device, routine, stack, statuses, table.unpack({ result, ... }))
      local spoiled = result or stack
      spoiled[2] = 0 / 0
    end
    for name in ("cholesky qr svd eigh eig"):gmatch("%S+") do
      fails(name .. ": matrix 2 of the batch", linalg[name], identities({ 3, 40, 40 }))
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
    fails("slogdet: the matrix overflows f32", linalg.slogdet, a)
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

  it("refuses at once a matrix that is past LAPACK's counts", function()
    local one = cuda.ones(1, "f64", { device = "cpu" })
    fails("past LAPACK's limit", linalg.eigh, one:broadcast({ 32767, 32767 }))
    fails("past LAPACK's limit", linalg.svd, one:broadcast({ 26755, 26755 }))
    fails("past LAPACK's limit", linalg.qr, one:broadcast({ 200, 1 << 26 }))
  end)

  it("takes a long batch of small matrices", function()
    local count = kind == "gpu" and not os.getenv("SLOW_DEVICE") and 2200001 or 301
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

  it("gives small matrices of any rank the factors that a long batch gets from the library", function()
    for _, shape in ipairs({ { 32, 32 }, { 7, 3 }, { 3, 7 }, { 1, 1 } }) do
      local real = cuda.randn(shape, "f64", { seed = 3 })
      for _, a in ipairs({ real, cuda.complex(real, real:flip(1) ^ 2) }) do
        local q, r = linalg.qr(a)
        local qs, rs = linalg.qr(a:broadcast({ 200, table.unpack(shape) }))
        is_near(qs[1], q, 1e-12)
        is_near(rs[1], r, 1e-12)
        for _, lacking in ipairs({ a * 0, a * 0 + 1, a:slice({}, { 1, 1 }) * a:slice({ 1, 1 }) }) do
          q, r = linalg.qr(lacking, { full = true })
          is_near(lacking, q:matmul(r), 1e-12)
          is_near(cuda.eye(shape[1]), q:matmul(q:conj():transpose()), 1e-12)
        end
      end
    end
  end)

  it("fits small matrices at any condition and scale", function()
    local t = cuda.linspace(0, 1, 40, "f64")
    for _, case in ipairs({ { 1e-2, 1, 1 }, { 1e-5, 1, 1 }, { 1e-9, 1, 1 }, { 1, 1e-170, 1 }, { 1, 1e90, 1e250 } }) do
      local spread, scale, side_scale = table.unpack(case)
      local a = cuda.stack({ cuda.ones_like(t), 1 + spread * t }, 2)
      local fit = linalg.lstsq(a * scale, a:matmul(cuda.from({ 3, -2 }, "f64")) * side_scale)
      is_near(cuda.from({ 3, -2 }, "f64"), fit * (scale / side_scale), 1e-13 / spread)
    end
    is_near(cuda.from({ 1, 1 }), linalg.lstsq(cuda.stack({ t, t }, 2), 2 * t), 1e-12)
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

-- Each result is scaled back in doubles, and must then rebuild the plain matrix.
support.each_generator("a decomposition", function(kind)
  local it = with_libraries(kind, it)

  local function positive_definite(a)
    return a:matmul(a:conj():transpose(-1, -2)) + cuda.eye(a.shape[a.ndim])
  end

  local function is_close(expected, found, what)
    local gap = (found:astype("c128") - expected):abs():max() / expected:abs():max()
    assert.is_true(gap < 1e-3, what .. " is off by " .. gap)
  end

  for name, powers in pairs({ f32 = { -83, 73 }, c64 = { -83, 73 }, f64 = { -700, 700 }, c128 = { -700, 700 } }) do
    it(("of %s is right at any scale"):format(name), function()
      for _, shape in ipairs({ { 4, 5, 5 }, { 5, 5 }, { 2, 40, 40 } }) do
        local plain = cuda.randn(shape, "f64", { seed = 1 })
        plain = (name:find("c") and cuda.complex(plain, plain:flip(-1) * 0.5) or plain):astype(name)
        for _, power in ipairs(powers) do
          local scale = 2.0 ^ power
          local a, hermitian = plain * scale, positive_definite(plain) * scale
          local function back(result)
            return result:astype("c128") * (1 / scale)
          end
          local q, r = linalg.qr(a)
          is_close(plain, q:matmul(back(r)), "qr")
          is_close(cuda.eye(shape[#shape]), q:matmul(q:conj():transpose(-1, -2)), "q")
          local u, s, vh = linalg.svd(a)
          is_close(plain, (u * back(s):unsqueeze(-2)):matmul(vh), "svd")
          local values, vectors = linalg.eigh(hermitian)
          is_close(vectors * back(values):unsqueeze(-2), back(hermitian):matmul(vectors), "eigh")
          values, vectors = linalg.eig(a)
          is_close(vectors * back(values):unsqueeze(-2), plain:matmul(vectors), "eig")
          local lower = linalg.cholesky(hermitian):astype("c128") * scale ^ -0.5
          is_close(back(hermitian), lower:matmul(lower:conj():transpose(-1, -2)), "cholesky")
          is_close(cuda.eye(shape[#shape]), plain:matmul(linalg.inv(a):astype("c128") * scale), "inv")
          is_close(linalg.pinv(plain), linalg.pinv(a):astype("c128") * scale, "pinv")
          local logarithms = select(2, linalg.slogdet(a:unsqueeze(1))) - shape[#shape] * math.log(scale)
          is_close(select(2, linalg.slogdet(plain:unsqueeze(1))), logarithms, "slogdet")
        end
      end
    end)
  end

  it("keeps each column of a QR, whatever the scales of the others", function()
    local plain, scales = cuda.randn({ 4, 3, 3 }, { seed = 2 }), cuda.from({ 1e-25, 1, 1e22 })
    local q, r = linalg.qr(plain * scales)
    is_close(plain, q:matmul(r) / scales, "qr")
    local graded = cuda.from({ { 1, 1, 1 }, { 0, 1e-25, 1e-25 }, { 0, 1e-25, 2e-25 } }):broadcast({ 2, 3, 3 })
    q, r = linalg.qr(graded)
    is_close(graded, q:matmul(r), "qr")
    is_close(cuda.eye(3), q:matmul(q:transpose(2, 3)), "q")
  end)
end)
