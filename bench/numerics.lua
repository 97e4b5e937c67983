-- The kinds of work in the rows of matrices, transforms and filters: what lua-cuda and each peer run, and how
-- our result is checked. They are of bench.Kind; in the peers' code K is the case's, and AXES counts the last
-- axes that it is for.
local cuda = require("cuda")
local measure = require("bench.measure")

---@type table<string, bench.Kind>
local kinds = {}

---@param found cuda.Buffer
---@param expected cuda.Buffer
---@param tolerance number of the greatest
local function expect_near(found, expected, tolerance)
  assert((found - expected):abs():max() <= tolerance * expected:abs():max(), "the result is wrong")
end

---@param stack cuda.Buffer
---@return cuda.Buffer
local function last_row(stack)
  return stack:reshape({ -1, stack.shape[stack.ndim] })[-1]
end

---By elementwise arithmetic in doubles.
---@param x cuda.Buffer
---@param y cuda.Buffer
---@return cuda.Buffer
local function last_row_of_product(x, y)
  return (last_row(x):astype("f64"):unsqueeze(2) * (y.ndim > 2 and y[-1] or y)):sum(1)
end

kinds.matmul = {
  run = function(_, x, y)
    return x:matmul(y)
  end,
  check = function(_, found, x, y)
    expect_near(last_row(found), last_row_of_product(x, y), found.dtype == "f16" and 1e-3 or 1e-5)
  end,
  peers = {
    code = "x @ y",
    torch = "x @ y if x.is_floating_point() else None",
    jax = "xp.matmul(x, y, precision='highest')",
  },
}

kinds.solve = {
  run = function(_, x, y)
    return cuda.linalg.solve(x, y)
  end,
  check = function(_, found, x, y)
    expect_near(last_row_of_product(x, found), last_row(y), 1e-6)
  end,
  peers = { code = "xp.linalg.solve(x, y)" },
}

kinds.svd = {
  run = function(_, x)
    return (select(2, cuda.linalg.svd(x)))
  end,
  check = function(_, found, x)
    expect_near(found:norm({ keepdims = true }), x:norm({ keepdims = true }), 1e-4)
  end,
  peers = { code = "xp.linalg.svd(x, full_matrices=False)" },
}

kinds.rfft = {
  run = function(case, x)
    return cuda.fft.rfft(x, { table.unpack({ -2, -1 }, 3 - case.axes) })
  end,
  check = function(case, found, x)
    local line, bin = case.axes == 2 and x:sum(1, { dtype = "f64" }) or x[1], 7
    local angles = cuda.arange(0, #line - 1, "f64") * (-2 * math.pi * bin / #line)
    local expected = cuda.complex(line:dot(angles:cos()), line:dot(angles:sin()))
    assert((found[1]:slice({ bin + 1, bin + 1 }) - expected):abs()[1] <= 1e-6 * line:sum(), "the result is wrong")
  end,
  peers = { code = "xp.fft.rfft2(x) if AXES == 2 else xp.fft.rfft(x)" },
}

---@param count integer
---@param entry any
---@return any[]
local function repeated(count, entry)
  return { table.unpack({ entry, entry, entry }, 1, count) }
end

---@param case bench.NumericsCase
---@param x cuda.Buffer
---@return cuda.Buffer
local function picture(case, x)
  return case.has_lanes and x:join_lanes() or x
end

---The last picture of a batch, and its last lane.
---@param case bench.NumericsCase
---@param buffer cuda.Buffer
---@return cuda.Buffer
local function plane(case, buffer)
  buffer = case.has_lanes and buffer:lane(3) or buffer
  return buffer.ndim > case.axes and buffer[-1] or buffer
end

---Compares results along a diagonal with a function of their windows.
---@param case bench.NumericsCase
---@param found cuda.Buffer
---@param x cuda.Buffer
---@param size integer odd
---@param expected fun(window: cuda.Buffer): number
local function check_windows(case, found, x, size, expected)
  found, x = plane(case, found), plane(case, picture(case, x))
  local tolerance = ({ f16 = 1e-3, f32 = 1e-5, f64 = 1e-12 })[found.dtype]
  for step = 0, 8 do
    local centre, ranges = {}, {}
    for axis, extent in ipairs(x.shape) do
      local first = 1 + (extent - size) * step // 8
      centre[axis], ranges[axis] = first + size // 2, { first, first + size - 1 }
    end
    local right = expected(x[ranges]:astype("f64"))
    local slack = tolerance and tolerance * math.max(right, 1) or 0.501
    assert(math.abs(found:get(table.unpack(centre)) - right) <= slack, "the result is wrong")
  end
end

kinds.blur = {
  run = function(case, x)
    return cuda.image.blur(picture(case, x), repeated(case.axes, case.k))
  end,
  check = function(case, found, x)
    local radius = math.floor(4 * case.k + 0.5)
    local bell = (cuda.arange(-radius, radius, "f64") ^ 2 / (-2 * case.k ^ 2)):exp()
    check_windows(case, found, x, #bell, function(window)
      for _ = 1, case.axes do
        window = (window * bell):sum(-1)
      end
      return window / bell:sum() ^ case.axes
    end)
  end,
  peers = { code = "peer.filters.blur(x, K, AXES, LANES)" },
}

kinds.correlate = {
  run = function(case, x, y)
    return picture(case, x):correlate(y, { mode = "same" })
  end,
  check = function(case, found, x, y)
    check_windows(case, found, x, case.k, function(window)
      return (window * y):sum()
    end)
  end,
  peers = { code = "peer.filters.correlate(x, y, AXES, LANES)" },
}

for name, reduction in pairs({ median = "median", maximum = "max" }) do
  kinds[name] = {
    run = function(case, x)
      return cuda.image[name](picture(case, x), repeated(case.axes, case.k))
    end,
    check = function(case, found, x)
      check_windows(case, found, x, case.k, found[reduction])
    end,
    peers = { code = ("peer.filters.%s(x, K, AXES, LANES)"):format(name) },
  }
end

---@param given integer
---@param length integer
---@param place integer
---@return cuda.Buffer weights of every element of the input
local function triangle(given, length, place)
  local distances = cuda.arange(0.5, given, "f64") - (place - 0.5) * given / length
  local weights = cuda.maximum(1 - distances:abs() / math.max(given / length, 1), 0)
  return weights / weights:sum()
end

kinds.resize = {
  run = function(case, x)
    return cuda.image.resize(picture(case, x), { case.k, case.k })
  end,
  check = function(case, found, x)
    found, x = plane(case, found), plane(case, picture(case, x))
    local row = (x * triangle(#x, case.k, case.k // 3):unsqueeze(2)):sum(1)
    measure.check_spread(case.k, found.dtype == "u8" and 0.501 or 1e-3, function(i)
      return found:get(case.k // 3, i) - row:dot(triangle(#row, case.k, i)), 0
    end)
  end,
  peers = { code = "peer.filters.resize(x, K, LANES)" },
}

return kinds
