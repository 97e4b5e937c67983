-- What cuda.fuse makes of a body: how many kernels, and the values of the same body run plainly.
local cuda = require("cuda")
local support = require("spec.support")

local function random(shape, dtype, seed)
  return (cuda.rand(shape, "f64", { seed = seed or 1 }) * 8 - 2):astype(dtype or "f32")
end

local function kernels_of(body, ...)
  local arguments = table.pack(...)
  local graph <close> = cuda.graph(function()
    cuda.fuse(body)(table.unpack(arguments, 1, arguments.n))
  end)
  return graph.size
end

local TOLERANCES = { f16 = 2e-3, bf16 = 2e-2, f32 = 1e-5, c64 = 1e-5, f32x3 = 1e-5, f64 = 1e-12 }

-- With `rounds`, floats come of reductions, and need only be close.
local function agrees(kernels, rounds, body, ...)
  local expected, found = table.pack(body(...)), table.pack(cuda.fuse(body)(...))
  assert.equal(expected.n, found.n)
  for i = 1, expected.n do
    assert.same({ expected[i].shape, expected[i].dtype }, { found[i].shape, found[i].dtype })
    local tolerance = rounds and TOLERANCES[found[i].dtype]
    if tolerance then
      assert.is_true(cuda.allclose(found[i], expected[i], { rtol = tolerance, atol = tolerance }), "result " .. i)
    else
      assert.is_true(expected[i]:bytes() == found[i]:bytes(), "result " .. i)
    end
  end
  if kernels then
    assert.equal(kernels, kernels_of(body, ...))
  end
end

local function gelu(x)
  return 0.5 * x * (1 + (0.7978845608 * (x + 0.044715 * x * x * x)):tanh())
end

local function softmax(x, axis)
  local raised = (x - x:max(axis or -1, { keepdims = true })):exp()
  return raised / raised:sum(axis or -1, { keepdims = true })
end

local function layer_norm(x, scale, shift)
  local keeping = { keepdims = true }
  return (x - x:mean(-1, keeping)) / (x:var(-1, keeping) + 1e-5):sqrt() * scale + shift
end

local function distances(points, centres)
  return ((points:unsqueeze(2) - centres) ^ 2):sum(3)
end

local INSIDE = { 2, -2 }

local function spread(u)
  local around = u[{ { 1, -3 }, INSIDE }]
    + u[{ { 3, -1 }, INSIDE }]
    + u[{ INSIDE, { 1, -3 } }]
    + u[{ INSIDE, { 3, -1 } }]
  return 0.25 * around
end

support.each_generator("a fused chain", function()
  it("is one kernel, with the bits of its operators", function()
    for _, dtype in ipairs({ "f32", "f16", "f64" }) do
      agrees(1, false, gelu, random(1003, dtype))
    end
    agrees(1, false, function(x, y)
      local mixed = cuda.where(x:lt(y), x * 100 + 77, (y ^ 2):astype("i8") // 3)
      return mixed:astype("bf16") * 0.3, cuda.isclose(x, y, { atol = 1 }), cuda.complex(x, y ^ 3):abs():nan_to_num()
    end, random({ 7, 1 }, "u8"), random(33, "f32", 2))
  end)

  it("takes vectors and complex numbers", function()
    agrees(1, false, function(v, weights)
      return (v * weights + { 1, 2, 3 }):astype("u8x3"), weights:astype("c64") * cuda.complex(1, 2)
    end, random({ 50, 3 }):join_lanes(), random(50, "f32", 2))
    agrees(1, false, function(x, y)
      return (x * y + x) / y * x
    end, cuda.complex(random(500), random(500, "f32", 2)), cuda.complex(
      random(500, "f32", 3),
      random(500, "f32", 4)
    ))
  end)

  it("goes through views of its inputs and of its own results", function()
    agrees(1, false, function(x, row)
      local sum = (x + row):sqrt():nan_to_num()
      return sum:transpose():flip(1)[{ { 1, 69 } }] * sum:reshape({ 70, 2, 40 }):permute(2, 3, 1)[1][{ 1 }] - 1
    end, random({ 70, 80 }), random(80, "f32", 2))
    agrees(1, false, function(x)
      local raised = x:exp():reshape(-1)
      return raised[{ { 2, -1 } }] - raised[{ { 1, -2 } }]
    end, random({ 9, 11 }))
  end)

  it("reads a stencil's slices in strips", function()
    for _, shape in ipairs({ { 9, 35 }, { 41, 301 } }) do
      agrees(1, false, spread, random(shape))
    end
    for _, shape in ipairs({ { 3, 7, 40 }, { 5, 131, 530 } }) do
      agrees(nil, false, function(u)
        local v = cuda.zeros_like(u, { pitched = true })
        v:slice({}, INSIDE, INSIDE):copy(u:slice({}, { 1, -3 }, { 3, -1 }) - u:slice({}, { 3, -1 }, { 1, -3 }))
        return v
      end, random(shape))
    end
  end)

  it("is copied straight into a buffer, or over its own input", function()
    local u, v, expected = random({ 30, 37 }), cuda.zeros({ 30, 37 }, "f64"), cuda.zeros({ 30, 37 }, "f64")
    local function step(to, from)
      to[{ INSIDE, INSIDE }] = spread(from)
    end
    step(expected, u)
    cuda.fuse(step)(v, u)
    support.equals(expected, v)
    assert.equal(1, kernels_of(step, v, u))

    local function turn(x, y)
      local sum, difference = x + y, x - y
      x:copy(sum)
      y:copy(difference)
    end
    local x, y = cuda.from({ 1, 2 }), cuda.from({ 10, 30 })
    cuda.fuse(turn)(x, y)
    assert.same({ { 11, 32 }, { -9, -28 } }, { x:totable(), y:totable() })
    assert.equal(1, kernels_of(turn, x, y))
  end)

  it("goes through a temporary to overwrite its input's neighbours", function()
    agrees(3, false, function(u)
      u = u:clone()
      u[{ INSIDE, INSIDE }] = spread(u)
      return u
    end, random({ 30, 37 }))
  end)
end)

support.each_generator("a fused reduction", function(kind)
  it("takes in what comes before and after it", function()
    for _, shape in ipairs({ { 300, 40 }, { 40, 300 } }) do
      for axis = 1, 2 do
        agrees(shape[axis] < 64 and 1 or nil, true, function(x, y, bias)
          return (((x - y) ^ 2):mean(axis):sqrt() + bias):astype("f16")
        end, random(shape), random(shape[2], "f32", 2), random(shape[3 - axis], "f32", 3))
      end
    end
  end)

  it("gives a number, or writes to `out`", function()
    local x, out = support.shuffled(support.many(kind)), cuda.zeros(1, "i64")
    local count = cuda.fuse(function()
      (x * 2 + 1):max({ out = out })
      return (x % 3):eq(0):sum()
    end)()
    assert.same({ (#x + 2) // 3, 2 * #x - 1 }, { count, out[1] })
  end)

  it("runs beside others of the same data", function()
    local function summarise(x, axis)
      local y = x * 2
      return y:mean(axis), y:std(axis), y:argmax(axis), y:min(axis) + 1
    end
    agrees(1, true, summarise, random({ 12, 40 }), 1)
    agrees(1, true, summarise, random({ 12, 40 }), 2)
    agrees(nil, true, summarise, random({ 9001, 8 }), 1)
    agrees(1, true, summarise, random({ 9001, 8 }), 2)
    agrees(1, true, function(v)
      return (v * v):sum(2) / v:max(2)
    end, random({ 5, 30, 3 }):join_lanes())
  end)

  it("holds a short one inside it", function()
    for _, width in ipairs({ 3, 8, 17 }) do
      agrees(1, true, function(points, centres)
        local all = distances(points, centres)
        return all:argmin(2), all:min(2):sqrt()
      end, random({ 500, width }), random({ 7, width }, "f32", 2))
    end
    agrees(nil, true, function(points, centres)
      return distances(points, centres):argmin(1)
    end, random({ 5000, 2 }, "f64"), random({ 3, 2 }, "f64", 2))
  end)
end)

support.each_generator("fused work on rows", function(kind)
  it("is one kernel for a softmax of any row that fits a block", function()
    for _, shape in ipairs({ { 9, 5 }, { 3, 777 }, { 1333, 50 }, { 219, 301 }, { 55, 1200 }, { 5, 16384 } }) do
      agrees(1, true, softmax, random(shape))
    end
    -- The CPU's loops take many short rows, and columns, in several passes.
    agrees(kind ~= "cpu" and 1 or nil, true, softmax, random({ 22001, 3 }))
    agrees(kind ~= "cpu" and 1 or nil, true, softmax, random({ 3, 10, 2200 }), 2)
    agrees(1, true, softmax, random({ 67, 1000 }, "f16"))
    if kind ~= "emulated" then
      agrees(1, true, softmax, random({ 128, 20001 }))
      agrees(1, true, softmax, random({ 128, 40000 }))
      agrees(kind == "gpu" and 1 or nil, true, softmax, random({ 40, 1 << 14 }), 1)
    end
  end)

  it("is one kernel for a layer norm", function()
    for _, dtype in ipairs({ "f32", "f64" }) do
      agrees(1, true, layer_norm, random({ 2, 43, 768 }, dtype), random(768, dtype, 2), random(768, dtype, 3))
    end
  end)

  it("gives results for rows beside those for elements, and in place", function()
    agrees(1, true, function(x)
      local top = x:max(2, { keepdims = true })
      return (x - top):exp():sum(2):log() + top:reshape(-1)
    end, random({ 20, 100 }))
    agrees(2, true, function(x)
      x = x:clone()
      local size = x:norm(2, { keepdims = true })
      return x:copy(x / size), size
    end, random({ 20, 100 }))
    agrees(1, true, function(points, centres)
      return softmax(-distances(points, centres))
    end, random({ 1700, 4 }), random({ 40, 4 }, "f32", 2))
  end)
end)

local function random_view(x)
  local choice, axis = math.random(7), math.random(x.ndim)
  local extent = x.shape[axis]
  if choice == 1 then
    return x:flip(axis)
  elseif choice == 2 then
    return x:move_axis(axis, math.random(x.ndim))
  elseif choice == 3 and x.contiguous then
    return x:reshape(x.size % 2 == 0 and { math.random(2), -1 } or -1)
  elseif choice == 4 and x.ndim < 5 then
    return x:windows(math.random(extent), axis)
  elseif choice == 5 and x.ndim > 1 then
    return x:diagonal()
  elseif choice == 6 then
    return x:move_axis(axis, 1):slice({ math.random(extent), extent, math.random(3) })
  end
  return x
end

support.each_device("views of fused results", function(kind)
  it("reach the right elements, in any chain", function()
    local x, row = support.shuffled(4 * 6 * 5):reshape({ 4, 6, 5 }), support.counting(5, "i64") * 1000
    for seed = 1, kind == "cpu" and 400 or 20 do -- a GPU has a kernel for each kind of layout
      agrees(nil, false, function()
        math.randomseed(seed)
        local y = random_view(random_view(random_view(x + row)))
        return random_view(seed % 2 == 0 and y or y:sum(math.random(y.ndim), { keepdims = true })) * 2
      end)
    end
  end)
end)

support.each_device("what does not fit one kernel", function()
  it("is cut where rows are too long", function()
    agrees(nil, true, softmax, random({ 2, 40000 }))
    agrees(nil, true, function(x)
      return (x - x:mean(1)) / x:std(1)
    end, random({ 3000, 64 }))
  end)

  it("is cut at views that change the elements, or that space them unevenly", function()
    agrees(nil, false, function(x, row)
      return (x * 2):view("i32") + 1, (x + row):reshape(-1)[{ { 1, -1, 3 } }] * 2
    end, random({ 6, 10 }), random(10, "f32", 2))
  end)

  it("is cut at the limits of nodes, inputs and results", function()
    agrees(nil, false, function(x)
      for turn = 1, 1500 do
        x = x * 3 + turn
      end
      return x
    end, support.counting(40))
    agrees(nil, false, function(x)
      local total, results = x[1], {}
      for row = 2, #x do
        total, results[row - 1] = total + x[row], x[row] * row
      end
      return total, table.unpack(results)
    end, support.counting({ 41, 5 }))
  end)
end)

support.each_generator("fused rolls and padding", function(kind)
  -- Fewer elements get only a few boxes, and the GPU's form of so many is too slow to emulate.
  local large = kind == "gpu" and not os.getenv("SLOW_DEVICE") and { 2050, 2051 } or kind == "cpu" and { 130, 141 }

  local function laplacian(u)
    return u:roll(1, 1) + u:roll(-1, 1) + u:roll(1, 2) + u:roll(-1, 2) - 4 * u
  end

  it("take a launch for each box in which they are plain views", function()
    agrees(2, false, function(x)
      return (x * 2):roll(3) - x
    end, random(50))
    agrees(large and 9, false, laplacian, random(large or { 30, 41 }))
    for _, edge in ipairs({ "constant", "nearest", "wrap", "symmetric", "mirror" }) do
      agrees(large and 9, false, function(u)
        return spread(u:pad(1, { edge = edge, value = edge == "constant" and 7 or nil }))
      end, random(large or { 30, 41 }))
      agrees(nil, false, function(u)
        return u:pad({ { 3, 0 }, { 2, 4 }, { 0, 0 } }, { edge = edge }), u:pad(9, { edge = edge })
      end, random({ 4, 5, 3 }, "u8"))
    end
  end)

  local it_if_large = large and it or pending
  it_if_large("need memory only for the result", function()
    local u, device = random({ 2 * large[1], 2 * large[2] }), cuda.device()
    cuda.set_tuning("always")
    collectgarbage()
    device:set_memory_limit(device:memory_info().used + u.nbytes * 3 // 2)
    finally(function()
      device:set_memory_limit(nil)
    end)
    assert.same(u.shape, cuda.fuse(laplacian)(u).shape)
  end)

  it("are read through any view, and are put in memory where boxes cannot serve", function()
    agrees(1, false, function(x)
      return x:roll(2):slice({ 4, 9 }):max(1, { keepdims = true })
    end, random(20))
    agrees(nil, false, function(x)
      local rolled = x:roll(2, 2)
      local stepped = rolled:slice({}, { -1, 1, -3 }):transpose() + 1
      return stepped, rolled:reshape(-1) * 2, rolled:diagonal() - 1, rolled:windows(3):min(3), x:max(2):roll(1) + 1
    end, random({ 7, 8 }))
    agrees(nil, false, function(x)
      for _ = 1, 4 do
        x = x + x:roll(1, 1):roll(-2, 2):roll(1, 3)
      end
      return x
    end, random({ 4, 5, 6 }, "i32"))
  end)

  it("may be copied over their own source", function()
    local function step(u, v)
      u:copy(u:roll(1, 2) - v)
      v:copy(v + u:pad({ { 1, 0 }, { 0, 0 } }):slice({ 1, -2 }))
    end
    local plain, fused = { random({ 5, 6 }), random({ 5, 6 }, "f32", 2) }, {}
    fused[1], fused[2] = plain[1]:clone(), plain[2]:clone()
    step(table.unpack(plain))
    cuda.fuse(step)(table.unpack(fused))
    support.equals(cuda.stack(plain), cuda.stack(fused))
  end)

  it("keep the type of a column", function()
    local names = cuda.fuse(function(column)
      return column:roll(1):pad({ { 0, 1 } })
    end)(cuda.from({ "a", "b" }))
    support.holds({ "b", "a", false }, names)
  end)
end)
