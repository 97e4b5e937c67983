local cuda = require("cuda")
local support = require("spec.support")

-- Parts of mixed sizes, layouts and memories, against a copy of each into its place.
local RANDOM_JOINS = [[
  math.randomseed(12)
  for trial = 1, 40 do
    local dtype, axis = ({ "u8", "i16", "u8x3", "f32", "f64x2", "c128" })[trial % 6 + 1], math.random(3)
    local shape, parts, total = { math.random(4), math.random(5), 4 * math.random(9) }, {}, 0
    local count = trial % 8 == 0 and 300 or math.random(6)
    for i = 1, count do
      shape[axis] = trial == 7 and i == 1 and 1 << 18 or math.random(0, 4)
      local size, offset = shape[1] * shape[2] * shape[3], math.random(0, trial % 2)
      local bytes = cuda.arange(i, i + (size + offset) * cuda.dtype(dtype).size, "i32"):astype("u8"):slice({ 2, -1 })
      parts[i] = bytes:clone():view(dtype):slice({ 1 + offset, size + offset }):reshape(shape)
      local change = math.random(count > 6 and 300 or 12)
      parts[i] = change == 1 and parts[i]:flip(3) or change == 2 and i > 1 and parts[i]:to("pinned") or parts[i]
      total = total + shape[axis]
    end
    shape[axis] = total
    local expected, at = cuda.empty(shape, dtype), 0
    for _, part in ipairs(parts) do
      local key = { {}, {}, {} }
      key[axis], at = { at + 1, at + part.shape[axis] }, at + part.shape[axis]
      expected[key] = part
    end
    local joined = cuda.concat(parts, axis)
    assert(joined.shape == expected.shape and joined:bytes() == expected:bytes(), trial)
  end]]

support.each_device("joining", function(kind)
  it("puts each part in its place", function()
    support.prints("", support.run(kind, RANDOM_JOINS))
  end)

  it("stacks many rows in few operations, along any axis", function()
    local whole, rows = support.counting({ 1000, 6 }), {}
    for i = 1, #whole do
      rows[i] = i % 3 == 0 and whole[i]:clone() or whole[i]
    end
    local graph, stacked = cuda.graph(function()
      return cuda.stack(rows)
    end)
    assert.equal(8, graph:launch().size)
    assert.equal(whole:bytes(), stacked:bytes())
    assert.equal(whole:transpose():bytes(), cuda.stack(rows, -1):bytes())
  end)

  it("waits for the streams that write its parts", function()
    local part, writer = cuda.zeros(2), cuda.stream()
    support.delay(writer)
    part:fill(5, { stream = writer })
    support.holds({ 1, 5, 5 }, cuda.concat({ cuda.ones(1), part }))
  end)

  it("refuses a ninth axis", function()
    support.fails("at most 8 axes", cuda.stack, { cuda.zeros({ 1, 1, 1, 1, 1, 1, 1, 1 }) })
  end)
end)

support.with_stand_in("the GPU's kernel for joining puts each part in its place", function()
  support.prints("", support.run_on_stand_in("H100", RANDOM_JOINS))
end)
