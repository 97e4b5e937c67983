local cuda = require("cuda")
local support = require("spec.support")

local counting, equals, fails, holds = support.counting, support.equals, support.fails, support.holds

local function assign(buffer, key, value)
  buffer[key] = value
end

support.each_generator("positions", function(kind)
  it("that are out of range are named, the first of them, and nothing is written", function()
    local x, positions = counting({ 4, 2 }), cuda.full({ 30, 200 }, 2, "i64")
    positions:set(30, 200, math.mininteger):set(17, 5, 1 << 40):set(17, 9, -5)
    local message = "entry {17, 5} of the positions is 1099511627776, which is out of range for axis 1, of extent 4"
    fails(message, x.take, x, positions, 1)
    fails(message, x.put, x, positions, 9, 1)
    fails(message, x.put, x, positions, 9, 1, { combine = "add" })
    fails(message, assign, x, positions, 9)
    fails(message, x.set, x, positions, 1, 9)
    fails("for axis 2, of extent 2", x.set, x, cuda.ones(1, "u8"), 3, 9)
    fails("positions start at 1", x.take_along, x, cuda.zeros({ 4, 1 }, "u8"))
    fails("is -1, which", x.take, x, { -1 }, 1, { origin = 0 })
    fails("is 18446744073709551615, which", x.take, x, cuda.full(1, -1, "u64"), 1)
    fails("of extent 4", x.take, x:slice({}, { 1, 0 }), { 5 }, 1)
    holds({ { 1, 2 }, { 3, 4 }, { 5, 6 }, { 7, 8 } }, x)
  end)

  it("are all checked where a gather has too many to check them ahead", function()
    local count = (1 << 23) + 70001
    local x, positions = counting({ 2, 3 }, "u8"), cuda.full(count, 2, "i64")
    local row = x[2]
    assert.equal(5 * count, row:take(positions):sum())
    for _, bad in ipairs({ count, 70002, 70001 }) do
      positions[bad] = 4
      fails(("entry %d of the positions is 4"):format(bad), row.take, row, positions)
    end
  end)

  it("are checked where a few of them give a large result", function()
    local x, positions = counting({ 2, 1 }, "i64"):broadcast({ 2, 1 << 21 }), cuda.from({ 2, 1, 2 }, "i64")
    for _ = 1, 3 do -- A repeated call may be replayed.
      assert.equal(5 << 21, x:take(positions, 1):sum())
    end
    positions[2] = 3
    fails("entry 2 of the positions is 3", x.take, x, positions, 1)
  end)

  it("serve each row and column of narrow elements, however many there are", function()
    local order = { 3, 1, 9, 2, 2 }
    for _, dtype in ipairs({ "u8", "i16" }) do
      for _, extent in ipairs({ 1, 2, 3, 4, 5, 6, 7, 9, 13, 17, 67 }) do
        local columns, expected = counting({ extent, 3 }, dtype), {}
        for row = 1, extent do
          expected[row] = { 3 * row, 3 * row - 2, 0, 3 * row - 1, 3 * row - 1 }
        end
        holds(expected, columns:take(order, 2, { outside = "fill" }))
        holds(expected, columns:transpose():clone():take(order, 1, { outside = "fill" }):transpose())
      end
    end
  end)

  it("never reach the memory round a view, whatever is done with those outside it", function()
    local whole = cuda.zeros(9, "i32")
    local part, positions = whole:slice({ 4, 6 }), { -7, -4, 0, 4, 6, math.maxinteger, math.mininteger }
    for _, outside in ipairs({ "clamp", "wrap", "fill" }) do
      part:put(positions, 1, { outside = outside })
    end
    holds({ 0, 0, 0, 1, 1, 1, 0, 0, 0 }, whole)
    holds({ 5, 1 }, part:take({ 4, -3 }, { outside = "fill", fill = 5 }))
  end)

  it("are read before anything is written, as are values that overlap their destination", function()
    local count = support.many(kind)
    local x, backwards = counting(count), cuda.arange(count, 1, -1, "i32")
    x[backwards] = x
    equals(backwards, x)
    x[x] = backwards
    equals(counting(count), x)
    x[x:gt(1)] = x:slice({ 1, -2 })
    equals(cuda.maximum(counting(count) - 1, 1), x)
    local flags = cuda.from({ true, true, false, false }, "bool")
    flags[flags:flip(1)] = flags:slice({ 1, 1 })
    holds({ true, true, true, true }, flags)
  end)

  it("give an element the last of the values that are aimed at it, whole", function()
    local count = support.many(kind) // 8
    local rows = cuda.zeros({ 10, 8 }, "i32")
    rows:put(counting(count) % 10, counting({ count, 1 }), 1, { origin = 0 })
    equals((count - (count - cuda.arange(0, 9, "i32")) % 10):unsqueeze(2):broadcast({ 10, 8 }), rows)
  end)

  it("lose no term when many are combined, beside neighbours in the same word", function()
    local positions = counting(30000) % 3 + 1
    holds({ 16, 16, 16, 0 }, cuda.zeros(4, "u8"):put(positions, 1, { combine = "add" }))
    holds({ 30000, 29998, 29999 }, cuda.zeros(3, "i16"):put(positions, counting(30000), { combine = "max" }))
  end)

  it("add up many floats for one element without rounding at each, in a short buffer or a long one", function()
    local count = kind == "emulated" and 70000 or 20000000
    local first = cuda.ones(count, "i32")
    holds({ count, 0 }, cuda.zeros(2):put(first, 1, { combine = "add" }))
    holds({ count % 256, 0 }, cuda.zeros(2, "u8"):put(first, 1, { combine = "add" }))
    local halves = cuda.full(100000, -0.0, "f16"):put(first:slice({ 1, 5000 }), 1, { combine = "add" })
    assert.same({ 5000, 99999 }, { halves[1], halves:signbit():sum() })
  end)

  it("and masks find their elements among many", function()
    local count = support.many(kind)
    local shuffled = support.shuffled(count)
    local x = counting(count)
    equals(shuffled + 1, x:take(shuffled, { origin = 0 }))
    equals(cuda.arange(3, count, 3, "i32"), x[(x % 3):eq(0)])
    equals(cuda.arange(count - 999, count, "i64"), x:gt(count - 1000):nonzero())
    assert.same({ 0 }, x[x:lt(0)].shape)
  end)
end)

support.each_device("masks and positions", function()
  it("say what is wrong with a key, a destination or an option", function()
    local x = counting({ 2, 3 })
    fails("positions are integers, not f32", assign, x, cuda.ones(1), 0)
    fails("a mask of shape {3} does not match the first axes of shape {2, 3}", assign, x, cuda.ones(3, "bool"), 0)
    fails("broadcast", assign, x, x:gt(2), cuda.ones(3))
    fails("read-only", assign, x:readonly(), x:gt(2), 0)
    fails("read-only", x.put, x:readonly(), { 1 }, 0, 1)
    fails("two devices", assign, x, x:gt(2):to("cpu:1"), 0)
    fails("axis", x.take, x, { 1 })
    fails("axes are arguments", x.take, x, { 1 }, { axis = 1 })
    fails("clamp", x.take, x, { 1 }, 1, { outside = "clamps" })
    fails('goes with outside = "fill"', x.take, x, { 1 }, 1, { fill = 1 })
    fails("which is empty", x.take, cuda.zeros(0), { 1 }, { outside = "wrap" })
    fails("takes 2 positions, not 1", x.get, x, cuda.ones(1, "i32"))
    holds({ { 1, 2, 3 }, { 4, 5, 6 } }, x)
  end)

  it("give copies", function()
    local x = counting(3)
    x[x:gt(0)]:fill(0)
    x[x]:fill(0)
    holds({ 1, 2, 3 }, x)
  end)

  it("go into a graph unless they must be checked or counted", function()
    local x, positions, taken = counting(4), cuda.from({ 1, 9 }, "i32"), nil
    local graph = cuda.graph(function()
      x[x:gt(2)] = 0
      x:put(positions, 5, { outside = "fill", combine = "add" })
      taken = x:take(positions, { outside = "clamp" })
      fails("give the option `outside`", x.take, x, positions)
      fails("whose shape depends on the data", x.nonzero, x)
    end)
    graph:launch()
    holds({ 6, 0 }, taken)
    positions:copy({ 2, 3 })
    graph:launch()
    holds({ 0, 7, 5, 0 }, x)
    holds({ 7, 5 }, taken)
  end)
end)
