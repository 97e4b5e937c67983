-- The kinds of work in the algorithms' rows: what lua-cuda and each peer run, and how our result is checked.
local cuda = require("cuda")
local measure = require("bench.measure")

---In the peers' code, AXIS and K stand for the case's, from 0 for an axis. `false` is a peer that has no such thing.
---@class bench.Kind
---@field run fun(case: bench.AlgorithmCase, x: cuda.Buffer, y: cuda.Buffer): any
---@field check fun(case: bench.AlgorithmCase, found: any, x: cuda.Buffer, y: cuda.Buffer)
---@field peers table<string, string|false>

---@type table<string, bench.Kind>
local kinds = {}

---@param is_right boolean
local function expect(is_right)
  assert(is_right, "the result is wrong")
end

---@param found number
---@param expected number
---@param tolerance number relative
local function expect_near(found, expected, tolerance)
  expect(math.abs(found - expected) <= tolerance * math.abs(expected))
end

---One line along the case's axis.
---@param case bench.AlgorithmCase
---@param buffer cuda.Buffer
---@return cuda.Buffer
local function last_line(case, buffer)
  return buffer.ndim == 1 and buffer or buffer:move_axis(case.axis, 2)[-1]
end

---@param line cuda.Buffer
---@return boolean
local function rises(line)
  return line:slice({ 2, -1 }):ge(line:slice({ 1, -2 })):all()
end

---The same for any order of the same elements.
---@param buffer cuda.Buffer
---@return integer
local function fingerprint(buffer)
  local bits = buffer:view("u" .. 8 * cuda.dtype(buffer.dtype).size):astype("u64")
  return (bits * bits + bits):sum()
end

kinds.cumsum = {
  run = function(case, x)
    return x:cumsum(case.axis)
  end,
  check = function(case, found, x)
    found, x = last_line(case, found), last_line(case, x)
    for _, last in ipairs({ 1, #x // 3 + 1, #x }) do
      expect_near(found[last], x:slice({ 1, last }):sum({ dtype = "f64" }), 1e-5)
    end
  end,
  peers = { code = "xp.cumsum(x, AXIS)", jax = "xp.cumsum(x, AXIS, 'int64' if x.dtype.kind in 'iu' else None)" },
}

kinds.filter = {
  run = function(case, x)
    return x[x:gt(case.k)]
  end,
  check = function(case, found, x)
    expect(#found == x:gt(case.k):sum() and fingerprint(found) == fingerprint(cuda.where(x:gt(case.k), x, 0)))
    expect(#found == 0 or found[1] == x[x:gt(case.k):argmax()])
  end,
  peers = { code = "x[x > K]", jax = false },
}

kinds.take = {
  run = function(case, x, y)
    return x:take(y, case.axis, { origin = 0 })
  end,
  check = function(case, found, x, y)
    found, x = last_line(case, found), last_line(case, x)
    measure.check_spread(#y, 0, function(i)
      return found[i], x[y[i] + 1]
    end)
  end,
  peers = { code = "xp.take(x, y, AXIS)", torch = "x.index_select(AXIS, y)" },
}

kinds.sort = {
  run = function(case, x)
    return x:sort(case.axis)
  end,
  check = function(case, found, x)
    expect(rises(last_line(case, found)) and fingerprint(found) == fingerprint(x))
  end,
  peers = { code = "xp.sort(x, AXIS)" },
}

kinds.argsort = {
  run = function(case, x)
    return x:argsort(case.axis)
  end,
  check = function(case, found, x)
    found, x = last_line(case, found), last_line(case, x)
    local sorted = x[found]
    expect(rises(sorted) and fingerprint(found) == fingerprint(cuda.arange(1, #x, "i64")))
    expect((sorted:diff():gt(0) | found:diff():gt(0)):all())
  end,
  peers = {
    code = "xp.argsort(x, AXIS)",
    torch = "xp.argsort(x, dim=AXIS, stable=True)",
    numpy = "xp.argsort(x, AXIS, 'stable')",
  },
}

kinds.topk = {
  run = function(case, x)
    return (select(2, x:topk(case.k, case.axis)))
  end,
  check = function(case, found, x)
    measure.check_equal(last_line(case, found), last_line(case, x):argsort({ descending = true }):slice({ 1, case.k }))
  end,
  peers = {
    code = "xp.argpartition(x, -K, AXIS)",
    cupy = "xp.argsort(x, AXIS)",
    torch = "xp.topk(x, K, AXIS)",
    jax = "peer.jax.lax.top_k(xp.moveaxis(x, AXIS, -1), K)",
  },
}

---Runs a reduction whose result stays on the device, as the peers' do.
---@param name string
---@return fun(case: bench.AlgorithmCase, x: cuda.Buffer): cuda.Buffer
local function reducing(name)
  return function(case, x)
    return x[name](x, case.axis, { keepdims = true })
  end
end

kinds.median = {
  run = reducing("median"),
  check = function(case, found, x)
    local sorted = last_line(case, x):sort()
    expect_near(last_line(case, found)[1], (sorted[(#sorted + 1) // 2] + sorted[#sorted // 2 + 1]) / 2, 1e-3)
  end,
  peers = { code = "xp.median(x, AXIS)", torch = "x.median() if x.ndim == 1 else x.median(AXIS)" },
}

kinds.var = {
  run = reducing("var"),
  check = function(case, found, x)
    local line = last_line(case, x):astype("f64")
    expect_near(last_line(case, found)[1], ((line - line:mean()) ^ 2):mean(), 1e-3)
  end,
  peers = { code = "xp.var(x, AXIS)" },
}

kinds.histogram = {
  run = function(case, x)
    return (x:histogram(case.k, { min = 0, max = 1 }))
  end,
  check = function(case, found, x)
    local bin = case.k // 3
    expect(found:sum() == #x and found[bin + 1] == (x:ge(bin / case.k) & x:lt((bin + 1) / case.k)):sum())
  end,
  peers = { code = "xp.histogram(x, K, (0, 1))[0]", torch = "xp.histc(x, K, 0, 1)" },
}

kinds.bincount = {
  run = function(case, x)
    return x:bincount(case.k)
  end,
  check = function(_, found, x)
    expect(found:sum() == #x and found[x[1] + 1] == x:eq(x[1]):sum())
  end,
  peers = { code = "xp.bincount(x, minlength=K)", jax = "xp.bincount(x, length=K)" },
}

kinds.unique = {
  run = function(_, x)
    return x:unique()
  end,
  check = function(_, found, x)
    expect(found:diff():gt(0):all() and #found == x:sort():diff():ne(0):sum() + 1 and found:eq(x[-1]):any())
  end,
  peers = { code = "xp.unique(x)", jax = "xp.unique(x, size=min(K, x.size))" },
}

local MEAN_BY_LABELS =
  "(lambda labels: xp.bincount(labels, y%s) / xp.bincount(labels%s))(xp.unique(x, return_inverse=True%s)[1])"

kinds.group_mean = {
  run = function(_, x, y)
    return cuda.group(x):mean(y)
  end,
  check = function(_, found, x, y)
    local is_first = x:eq(x:min())
    expect_near(found[1], cuda.where(is_first, y, 0):sum({ dtype = "f64" }) / is_first:sum(), 1e-6)
  end,
  peers = {
    code = MEAN_BY_LABELS:format("", "", ""),
    jax = MEAN_BY_LABELS:format(", length=K", ", length=K", ", size=K"),
  },
}

kinds.searchsorted = {
  run = function(_, x, y)
    return x:searchsorted(y)
  end,
  check = function(_, found, x, y)
    for _, i in ipairs({ 1, #y // 3, #y }) do
      expect(found[i] == x:lt(y:slice({ i, i })):sum() + 1)
    end
  end,
  peers = { code = "xp.searchsorted(x, y)", jax = "xp.searchsorted(x, y, method='scan_unrolled')" },
}

return kinds
