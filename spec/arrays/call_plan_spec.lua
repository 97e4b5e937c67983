-- numpy_spec also checks a replay of each small trial.
local cuda = require("cuda")
local registry = require("cuda.arrays.registry")
local support = require("spec.support")

local fails, holds = support.fails, support.holds

-- Calls `f` until it has a plan, and gives a function that tells how often the launcher has run since.
local function warm(name, f)
  local row, runs = registry.rows[name], 0
  local run = row.run
  for _ = 1, 3 do
    f()
  end
  function row.run(...)
    runs = runs + 1
    return run(...)
  end
  return setmetatable({}, {
    __call = function()
      return runs
    end,
    __close = function()
      row.run = run
    end,
  })
end

support.each_generator("a repeated call", function()
  it("runs no launcher, on new operands and for new results", function()
    local runs <close> = warm("buffer.topk", function()
      cuda.rand({ 2, 5 }):topk(2, { smallest = true })
    end)
    local first, places = cuda.from({ { 5, 4, 3, 2, 1 }, { 1, 3, 2, 9, 0 } }):topk(2, { smallest = true })
    local second = cuda.ones({ 2, 5 }):topk(2, { smallest = true })
    holds({ { 1, 2 }, { 0, 1 } }, first)
    holds({ { 5, 4 }, { 5, 1 } }, places)
    holds({ { 1, 1 }, { 1, 1 } }, second)
    assert.equal(0, runs())
    holds({ { 5, 4 } }, (cuda.from({ { 5, 4, 3, 2, 1 } }):topk(2)))
    assert.equal(1, runs())
  end)

  it("moves the addresses of a reduction's partial results", function()
    local runs <close> = warm("buffer.vecdot", function()
      cuda.ones({ 1, 70001 }, "i32"):vecdot(cuda.ones(70001, "i32"))
    end)
    local in_the_way = {}
    for bytes = 9, 16 do
      in_the_way[bytes] = cuda.zeros(1 << bytes, "u8")
    end
    holds({ 140002 }, cuda.full({ 1, 70001 }, 2, "i32"):vecdot(cuda.ones(70001, "i32")))
    assert.equal(0, runs())
    for _, buffer in pairs(in_the_way) do
      assert.is_false(buffer:any())
    end
  end)

  it("still checks positions, before it writes", function()
    local x, good = cuda.zeros(4), cuda.from({ 1, 2 }, "i64")
    local runs <close> = warm("buffer.put", function()
      cuda.zeros(4):put(good, 7)
    end)
    fails("entry 2 of the positions is 5", x.put, x, cuda.from({ 1, 5 }, "i64"), 7)
    holds({ 0, 0, 0, 0 }, x)
    assert.equal(x, x:put(cuda.from({ 4, 2 }, "i64"), 7))
    holds({ 0, 7, 0, 7 }, x)
    assert.equal(1, runs())
  end)

  it("does not serve operands that overlap, are read-only, or have been freed", function()
    local places, options = cuda.from({ 2, 3 }, "i64"), { outside = "clamp" }
    local _ <close> = warm("buffer.put", function()
      cuda.zeros(3):put(places, cuda.ones(2), options)
    end)
    local x = cuda.from({ 1, 2, 3 })
    holds({ 1, 1, 2 }, x:put(places, x:slice({ 1, 2 }), options))
    fails("read-only", x.put, x:readonly(), places, cuda.ones(2), options)
    x:free()
    fails("has been freed", x.put, x, places, cuda.ones(2), options)
  end)

  it("is not replayed if its result depends on the data", function()
    for count = 1, 4 do
      local x = cuda.arange(1, 4)
      assert.equal(count, #x[x:le(count)])
      assert.equal(count, #cuda.minimum(x, count):unique())
    end
  end)

  it("writes to the `out` of this call, on its stream", function()
    local runs <close> = warm("buffer.norm", function()
      cuda.ones({ 2, 2 }):norm(2, { out = cuda.empty(2) })
    end)
    local slow, x, out = cuda.stream(), cuda.zeros({ 2, 2 }), cuda.zeros(2)
    support.delay(slow)
    x:copy(cuda.from({ { 3, 4 }, { 6, 8 } }), { stream = slow })
    assert.equal(out, cuda.stream():with(x.norm, x, 2, { out = out }))
    holds({ 5, 10 }, out)
    assert.equal(0, runs())
  end)

  it("leaves out what a finalizer does while it is recorded", function()
    local x, row, calls = cuda.ones(7), registry.rows["buffer.cummax"], 0
    local run = row.run
    finally(function()
      row.run = run
    end)
    function row.run(...)
      setmetatable({}, {
        __gc = function()
          x:fill(2)
        end,
      })
      collectgarbage()
      calls = calls + 1
      return run(...)
    end
    x:cummax()
    x:cummax()
    holds({ 3, 3, 3, 3, 3, 3, 3 }, x:fill(3):cummax())
    assert.is_true(calls <= 2)
  end)
end)
