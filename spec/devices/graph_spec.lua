local cuda = require("cuda")
local support = require("spec.support")

local fails, holds = support.fails, support.holds

support.each_device("a graph", function()
  it("records work without running it, with its values fixed", function()
    local x, values = cuda.zeros(2), { 1, 2 }
    local graph, made = cuda.graph(function()
      x:copy(x + cuda.from(values))
      return cuda.texture(cuda.texture_array(x)):sample(cuda.linspace(0, 1, 2)):to("pinned")
    end)
    values[1] = 100
    holds({ 0, 0 }, x)
    graph:launch():launch()
    holds({ 2, 4 }, x)
    holds({ 2, 4 }, made)
    assert.equal("graph", cuda.type(graph))
    cuda.graph(os.time):launch()
  end)

  it("orders its streams by their uses and by their events", function()
    local streams, loose, x = {}, cuda.stream({ ordered = false }), cuda.zeros({ 12, 1 << 18 })
    for i = 1, 10 do
      streams[i] = cuda.stream()
    end
    local graph = cuda.graph(function()
      x[1]:fill(7)
      for i, stream in ipairs(streams) do
        x[i + 1]:copy(x[i], { stream = stream })
      end
      x[1]:fill(1)
      loose:wait(streams[10]:event())
      x[12]:copy(x[11], { stream = loose })
    end)
    support.delay(streams[1])
    graph:launch({ stream = streams[1] })
    holds({ 1, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7 }, x:slice({}, -1):clone())
  end)

  it("keeps its memory through collections and frees", function()
    collectgarbage()
    local used, result = cuda.device():memory_info().used, cuda.zeros(100)
    local source = cuda.full(100, 7)
    local graph = cuda.graph(function()
      cuda.ones(100)
      result:copy(source:clone())
      collectgarbage()
    end)
    source:free()
    local others = { cuda.full(100, 9), cuda.full(100, 9), cuda.full(100, 9) }
    graph:launch():free()
    assert.same({ 7, 9 }, { result[100], others[3][1] })
    cuda.synchronize()
    assert.equal(used + 4 * 400, cuda.device():memory_info().used)
  end)

  it("draws afresh at each launch, unless there is a seed", function()
    local graph, fresh, other, seeded = cuda.graph(function()
      return cuda.rand(8), cuda.randn(8), cuda.rand(8, { seed = 1 })
    end)
    local seen = {}
    for _ = 1, 5 do
      graph:launch()
      assert.is_nil(seen[fresh:bytes()] or seen[other:bytes()])
      seen[fresh:bytes()], seen[other:bytes()] = true, true
      assert.equal(cuda.rand(8, { seed = 1 }):bytes(), seeded:bytes())
    end
  end)

  it("reuses the memory that is made and freed while it records", function()
    collectgarbage()
    local x, streams = cuda.zeros(1 << 18), { cuda.stream(), cuda.stream() }
    local before = cuda.device():memory_info().used
    local graph = cuda.graph(function()
      for step = 1, 50 do
        streams[step % 2 + 1]:with(function()
          local doubled <close> = x * 2
          local sum <close> = doubled - x + 1
          x:copy(sum)
        end)
        collectgarbage()
      end
    end)
    assert.is_true(cuda.device():memory_info().used - before <= 6 << 20)
    graph:launch():launch()
    assert.same({ 100, 100 }, { x:min(), x:max() })
  end)

  it("keeps what the script writes, between launches, to a buffer that was made empty", function()
    local x = cuda.zeros(1000)
    local graph, input = cuda.graph(function()
      cuda.ones(1000):free()
      local given = cuda.empty(1000)
      x:copy(given)
      return given
    end)
    input:fill(7)
    graph:launch():launch()
    assert.same({ 7, 7, 2 }, { x[1000], input[1], graph.size })
  end)

  it("refuses what cannot be replayed, and leaves everything usable", function()
    local x, pageable, done = cuda.zeros(1), cuda.zeros(1, { memory = "pageable" }), cuda.graph(os.time)
    for _, code in ipairs({
      "return x[1]",
      "x:sum()",
      "cuda.synchronize()",
      "cuda.device():reset()",
      "cuda.graph(print)",
      "done:launch()",
      "x:copy(pageable)",
      "pageable:fill(1)",
      "coroutine.yield()",
      "cuda.current_stream():query()",
    }) do
      local f =
        load(code, "=f", "t", setmetatable({ x = x, pageable = pageable, done = done, cuda = cuda }, { __index = _G }))
      fails("while cuda.graph is recording", coroutine.wrap(cuda.graph), f)
    end
    fails("covers one device", cuda.graph, function()
      cuda.zeros(1, { device = "cpu:1" })
    end)
    holds({ 3 }, x:fill(3))
  end)
end)
