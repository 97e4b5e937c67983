-- How a body of cuda.fuse behaves: order, lifetime, errors, memory and compiling.
local builtin = require("cuda.kernels.builtin")
local cuda = require("cuda")
local support = require("spec.support")

local function run(body, ...)
  return cuda.fuse(body)(...)
end

local function bytes_in_use()
  collectgarbage()
  return cuda.device():memory_info().used
end

support.each_device("cuda.fuse", function(kind)
  it("calls its body each time, and gives what that gives", function()
    local calls = 0
    local f = cuda.fuse(function(x, negates)
      calls = calls + 1
      return negates and -x or x * calls, nil, "text", (x + 1):sum()
    end)
    local x = cuda.from({ 1, 2 })
    support.holds({ -1, -2 }, (f(x, true)))
    local results = table.pack(f(x, false))
    support.holds({ 2, 4 }, results[1])
    assert.same({ 4, nil, "text", 5 }, { results.n, results[2], results[3], results[4] })
    assert.equal(results[1], results[1].base)
  end)

  it("gives the results of program order when an input is written or freed", function()
    local double = cuda.kernel("__global__ void twice(float *x) { x[threadIdx.x] *= 2; }")
    local changes = {
      function(x)
        x:fill(9)
      end,
      function(x)
        x:copy({ 7, 8 })
      end,
      function(x)
        x:copy(x * x)
      end,
      function(x)
        double({ grid = 1, block = 2 }, x)
      end,
      function(x)
        x:put(cuda.from({ 2 }, "i64"), 0)
      end,
      function(x)
        cuda.wrap(x.ptr, 2, "f32"):memset(0)
      end,
      function(x)
        x:free()
      end,
    }
    for _, change in ipairs(changes) do
      support.holds(
        { 4, 6 },
        run(function(x)
          local before = (x + 1) * 2
          change(x)
          return before
        end, cuda.from({ 1, 2 }, "f32"))
      )
    end
  end)

  it("lets other calls read and write its results and its copies", function()
    local out = cuda.zeros(3, "i64")
    local sorted, part = run(function(x)
      local y = x * 2
      local tail, later = y[{ { 2, 3 } }], y + 1
      assert.equal(2, tail[1])
      y[1] = 0
      out:copy(later - y)
      assert.same({ 7, 1, 1 }, out:totable())
      return cuda.concat({ y, -x }):sort(), tail
    end, cuda.from({ 3, 1, 2 }, "i64"))
    support.holds({ -3, -2, -1, 0, 2, 4 }, sorted)
    support.holds({ 2, 4 }, part)
  end)

  it("orders its copies with textures and with a module's globals", function()
    local module = cuda.compile("__device__ float g[2]; __global__ void get(float *to) { to[0] = g[1]++; }")
    local x, source, got = cuda.from({ 1, 2 }, "f32"), cuda.zeros(2), cuda.zeros(1)
    local texture = cuda.texture(source)
    local before = run(function()
      source:copy(x * 3)
      assert.equal(6, texture:sample(1))
      module:variable("g"):copy(x + 1)
      local seen = module:variable("g") * 10
      module:kernel("get")({ grid = 1, block = 1 }, got)
      return seen
    end)
    assert.same({ { 20, 30 }, { 3 } }, { before:totable(), got:totable() })
  end)

  it("keeps what is returned at any depth, viewed or kept, and frees the rest", function()
    local x, lost, read, kept = cuda.from({ 1, 2 }), nil, nil, nil
    local found = run(function()
      lost, read, kept = x + 1, x + 2, (x + 3):keep()
      assert.equal(3, read[1])
      local nested = { list = { { (lost * 2):flip(1) } }, [x + 4] = true }
      nested.itself = nested
      return nested
    end)
    support.holds({ 6, 4 }, found.list[1][1])
    support.holds({ 4, 5 }, kept)
    found.list, found.itself = nil, nil
    support.holds({ 5, 6 }, (next(found)))
    assert.same({ true, true, x }, { lost.freed, read.freed, x:keep() })
  end)

  it("keeps what a texture, a wrapped buffer, a configured kernel or a loop over files holds", function()
    local folder <close> = support.folder()
    local x, kernel = cuda.from({ 1, 2, 3 }), cuda.kernel("__global__ void f(float *x) { x[threadIdx.x] = 5; }")
    cuda.save(folder / "x.npy", x)
    local texture, wrapped, configured, step = cuda.fuse(function()
      local owner = (x * 3):synchronize()
      return cuda.texture(x * 2),
        cuda.wrap(owner.ptr, 3, "f32", { owner = { owner } }),
        kernel:configure({ over = x * 4, block = 3 }),
        cuda.load_each({ folder / "x.npy" }, { into = x * 5 })
    end)()
    local later = { cuda.zeros(3), cuda.zeros(3), cuda.zeros(3), cuda.zeros(3) } -- would take any freed memory
    configured(later[1])
    assert.equal(4, texture:sample(1))
    assert.same({ { 5, 5, 5 }, { 1, 2, 3 }, { 3, 6, 9 } }, { later[1]:totable(), step():totable(), wrapped:totable() })
  end)

  it("names the line that made a result that was not kept", function()
    local lost, line
    run(function(x)
      lost, line = (x + 1):flip(1), debug.getinfo(1, "l").currentline
    end, cuda.ones(2))
    local message = support.fails("return it, or call its :keep()", function()
      return lost * 2
    end)
    assert.is_truthy(message:find(("fuse_spec.lua:%d:.* made at .*fuse_spec.lua:%d "):format(line + 3, line)), message)
  end)

  it("fuses what our own functions compute from operators, wherever they are written", function()
    local x = support.counting({ 50, 40 }, "f32") / 2000
    for _, body in ipairs({
      function()
        return (x * 3):vecdot(x) + 1
      end,
      function()
        return (x - 4):diff():exp()
      end,
    }) do
      local graph <close> = cuda.graph(cuda.fuse(body))
      assert.equal(1, graph.size)
      assert.is_true(cuda.allclose(body(), cuda.fuse(body)()))
    end
  end)

  it("fuses again after a coroutine has died inside a launcher", function()
    local x = cuda.ones(5)
    assert.is_false((coroutine.resume(coroutine.create(x.topk), x, 6)))
    local graph <close> = cuda.graph(cuda.fuse(function()
      return x * 2 + 1
    end))
    assert.equal(1, graph.size)
  end)

  it("leaves alone what our own functions hold", function()
    local groups
    run(function(keys)
      groups = cuda.group(keys % 2)
    end, support.counting(5))
    support.holds({ 6, 9 }, groups:sum(support.counting(5)))
  end)

  it("raises errors at their lines, and has queued what came before", function()
    local x, out, kept, line = cuda.ones(3), cuda.zeros(3), nil, nil
    local message = support.fails("cannot broadcast shapes {3} and {2}", run, function()
      out:copy(x + 1)
      kept, line = (x * 5):keep(), debug.getinfo(1, "l").currentline
      return kept + cuda.ones(2), 1
    end)
    assert.is_truthy(message:find("fuse_spec.lua:" .. line + 1, 1, true), message)
    assert.same({ { 2, 2, 2 }, { 5, 5, 5 } }, { out:totable(), kept:totable() })
    local thrown = {}
    assert.equal(thrown, select(2, pcall(run, error, thrown)))
    support.fails("cannot convert c64 to f32", run, function()
      out:copy(cuda.complex(x, x))
    end)
  end)

  it("may not yield", function()
    support.fails("cannot yield inside cuda.fuse", coroutine.wrap(cuda.fuse(coroutine.yield)))
  end)

  it("nests into one kernel, and frees the inner body's temporaries", function()
    local hidden
    local inner = cuda.fuse(function(x)
      hidden = x + 1
      return hidden * 2
    end)
    local x = cuda.from({ 1, 2 })
    local graph, y = cuda.graph(cuda.fuse(function()
      local first = inner(x)
      assert.is_true(hidden.freed)
      return inner(first)
    end))
    assert.equal(1, graph.size)
    x:fill(0)
    graph:launch()
    support.holds({ 6, 6 }, y)
  end)

  it("records only what is inside a graph that its body makes", function()
    local x, out = cuda.ones(2), cuda.zeros(2)
    local graph = run(function()
      local before = (x * 3):keep()
      return cuda.graph(function()
        out:copy(out + before)
      end)
    end)
    x:fill(0)
    graph:launch():launch()
    support.holds({ 6, 6 }, out)
  end)

  it("queues on the stream of each call, and before events", function()
    local loose, x, out = cuda.stream({ ordered = false }), cuda.ones(2), cuda.zeros(2)
    cuda.synchronize()
    run(function()
      support.delay(cuda.current_stream())
      out:copy(x + 1)
      loose:wait(cuda.event():record())
      loose:with(function()
        out:copy(out * 10)
      end)
      cuda.current_stream():wait(loose)
      out:copy(out + 1)
    end)
    support.holds({ 21, 21 }, out)
  end)

  it("takes the memory of its inputs and results only", function()
    local x, device = cuda.ones({ 64, 1024 }), cuda.device()
    finally(function()
      device:set_memory_limit(nil)
    end)
    device:set_memory_limit(bytes_in_use() + x.nbytes)
    local y = run(function()
      local raised = (x * 2 - x:max(2, { keepdims = true })):exp()
      return raised / raised:sum(2, { keepdims = true })
    end)
    assert.near(1 / 1024, y:get(64, 1024), 1e-9)

    local used = bytes_in_use()
    support.fails("out of memory", run, function()
      return x + 1, y + 1
    end)
    assert.equal(used, bytes_in_use())
  end)

  it("computes no large, dead temporary when it must queue early", function()
    local x, device = cuda.ones(1 << 24), cuda.device()
    finally(function()
      device:set_memory_limit(nil)
    end)
    local function chain()
      return ((((x + 1) * 2 + 3) * 4 + 5) * 6):slice({ 1, -1 })
    end
    device:set_memory_limit(bytes_in_use() + x.nbytes)
    local y = run(function()
      local result = chain()
      x:memset(0)
      return result
    end)
    assert.equal(198, y[-1])
  end)

  it("does not pile up inputs that only deferred work holds", function()
    local device, size = cuda.device(), 1 << 18
    finally(function()
      device:set_memory_limit(nil)
    end)
    device:set_memory_limit(bytes_in_use() + 8 * 4 * size)
    local total = run(function()
      local sum = cuda.zeros(size)
      for _ = 1, 30 do
        sum = sum + cuda.ones(size)
      end
      return sum
    end)
    assert.equal(30, total[size])
  end)

  it("compiles a handful of kernels for 10^5 calls with changing numbers and sizes", function()
    local build, builds = builtin.fetch, 0
    finally(function()
      builtin.fetch = build
      cuda.set_tuning("auto")
    end)
    cuda.set_tuning("always")
    local x, total = support.counting(1000, "f32"), cuda.zeros(1, "f64")
    local f = cuda.fuse(function(part, factor)
      total:copy(total + (part * factor + 0.5):abs():sum({ keepdims = true, dtype = "f64" }))
      return part - part:max({ keepdims = true })
    end)
    function builtin.fetch(...)
      builds = builds + 1
      return build(...)
    end
    local expected = 0
    for call = 1, os.getenv("SLOW_DEVICE") and 1000 or 100000 do
      local first, last, factor = call % 7 + 1, call % 991 + 8, call % 13
      f(x[{ { first, last } }], factor + 0.0)
      expected = expected + ((first + last) * factor + 1) * (last - first + 1) / 2
    end
    assert.equal(expected, total[1])
    assert.is_true(builds >= 1 and builds <= 6, builds .. " kernels")
  end)

  it("runs bodies plainly with LUA_CUDA_FUSE=0", function()
    local code = "x = cuda.ones(2) print(cuda.graph(cuda.fuse(function() y = (x + 1) * 2 end)).size, y.freed)"
    support.prints("2\tfalse\n", support.run(kind, code, "LUA_CUDA_FUSE=0"))
    support.prints("0\ttrue\n", support.run(kind, code))
  end)

  it("closes well in the middle of a body", function()
    local code = "cuda.fuse(function(x) x:copy(x + 1) kept = x * 2 os.exit(true, true) end)(cuda.ones(2))"
    support.prints("", support.run(kind, code))
  end)
end)
