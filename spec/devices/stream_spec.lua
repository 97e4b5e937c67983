local cuda = require("cuda")
local support = require("spec.support")

local delay, fails, holds = support.delay, support.fails, support.holds

support.each_device("order across streams", function()
  local slow, quick
  before_each(function()
    slow, quick = cuda.stream(), cuda.stream({ priority = -1 })
  end)

  it("makes a read wait for a write", function()
    local a, b = cuda.zeros(4), cuda.zeros(4)
    delay(slow)
    a:fill(1, { stream = slow })
    holds({ 1, 1, 1, 1 }, b:copy(a, { stream = quick }))
  end)

  it("makes a write wait for every reader, and for a write", function()
    local a, readers = cuda.ones(4), {}
    for i = 1, 40 do
      local stream = cuda.stream()
      stream:wait(slow:event())
      readers[i] = cuda.zeros(4):copy(a, { stream = stream })
    end
    a:fill(2, { stream = slow }):fill(3, { stream = quick })
    holds({ 3, 3, 3, 3 }, a)
    for _, reader in ipairs(readers) do
      holds({ 1, 1, 1, 1 }, reader)
    end
  end)

  it("holds for many small spans", function()
    local a = cuda.zeros(100, "i32")
    delay(slow)
    for i = 1, 100 do
      a:slice({ i, i }):fill(i, { stream = i % 2 == 0 and slow or quick })
    end
    assert.same({ 50, 51 }, { a[50], a[51] }) -- whose marks have been merged into others
    assert.equal(support.counting(100):bytes(), a:clone():bytes())
  end)

  it("keeps freed memory from others until its work has run", function()
    for _, memory in ipairs({ "pinned", "device" }) do
      for _, count in ipairs({ 100, 1 << 20 }) do
        local result, sevens = cuda.zeros(count), cuda.full(count, 7, { memory = memory })
        delay(slow)
        result:copy(sevens, { stream = slow })
        sevens:free()
        cuda.full(count, 9, { memory = memory }):synchronize()
        assert.same({ 7, 7 }, { result[1], result[count] })
      end
    end
  end)

  it("finishes the work of a freed stream", function()
    local a = cuda.zeros(2)
    delay(slow)
    a:fill(5, { stream = slow })
    slow:free()
    holds({ 5, 5 }, a:clone())
    fails("freed", a.fill, a, 1, { stream = slow })
  end)

  it("lets synchronize, and so cuda.time, wait for the work of a freed stream", function()
    local a = cuda.zeros(1, "i32", { memory = "pinned" }):synchronize()
    local unwatched = cuda.wrap(a.ptr, 1, "i32", { memory = "pageable" })
    delay(slow)
    a:copy(cuda.full(1, 5, "i32"), { stream = slow })
    slow:free()
    cuda.synchronize()
    assert.equal(5, unwatched[1])
  end)

  it("holds along a chain of very many streams", function()
    local a, count = cuda.zeros(1, "i32"), slow.device.kind == "cpu" and 300000 or 2000
    for i = 1, count do
      local stream <close> = cuda.stream()
      a:fill(i, { stream = stream })
    end
    assert.equal(count, a[1])
  end)

  it("is left to the script on an unordered stream", function()
    local loose, a, early, late = cuda.stream({ ordered = false }), cuda.zeros(1), cuda.ones(1), cuda.ones(1)
    early:copy(late)
    cuda.synchronize()
    delay(slow)
    a:fill(5, { stream = slow })
    early:copy(a, { stream = loose }):synchronize()
    late:copy(a, { stream = loose:wait(slow) })
    assert.equal(5, late[1])
    assert.is_true(early[1] == 0 or os.getenv("SLOW_DEVICE") ~= nil)
  end)

  it("consumes tables and pageable memory before the call returns", function()
    local a, values, pageable = cuda.zeros({ 2, 1 }), { 1 }, cuda.ones(1, { memory = "pageable" })
    delay(slow)
    a[1]:copy(values, { stream = slow })
    a[2]:copy(pageable, { stream = slow })
    values[1], pageable[1] = 2, 2
    holds({ { 1 }, { 1 } }, a)
  end)
end)

support.on_gpu("reading into Lua waits only for the streams that wrote", function()
  local busy, a = cuda.stream(), cuda.ones({ 2, 8 })
  assert.equal(1, a[1][1])
  support.delay(busy)
  a[2]:fill(2, { stream = busy })
  assert.equal(1, a[1][1])
  assert.is_true(not busy:query() or os.getenv("SLOW_DEVICE") ~= nil)
end)

support.each_device("a stream", function()
  it("is current during `with`, for that coroutine alone", function()
    local default, s, t = cuda.current_stream(), cuda.stream(), cuda.stream({ device = "cpu:1" })
    local step = coroutine.wrap(function()
      coroutine.yield(cuda.current_stream())
      return t:with(function()
        coroutine.yield(cuda.current_stream(), cuda.zeros(1).device)
        return "done"
      end)
    end)
    assert.equal(s, s:with(step))
    assert.same({ t, t.device }, { step() })
    assert.equal(default, cuda.current_stream())
    assert.equal("done", step())
    assert.is_false(pcall(s.with, s, error, "stop"))
    assert.equal(default, cuda.current_stream())
    assert.not_equal(default.handle, s.handle)
  end)

  it("serves only its own device", function()
    local b = cuda.zeros(1)
    fails("the stream is on cpu:1", b.fill, b, 1, { stream = cuda.stream({ device = "cpu:1" }) })
  end)

  it("is timed by events", function()
    local s, b = cuda.stream(), cuda.empty(1 << 22)
    local start = s:event()
    b:fill(1, { stream = s })
    local stop = cuda.event():record(s)
    assert.is_true(start:elapsed(stop) > 0)
    assert.is_true(stop:query() and s:query() and cuda.event():query())
    fails("has not been recorded", start.elapsed, start, cuda.event())
    fails("timing = false", start.elapsed, start, cuda.event({ timing = false }):record())
  end)

  it("is timed as a whole by cuda.time", function()
    local calls = 0
    local median, least, most = cuda.time(function()
      calls = calls + 1
      cuda.zeros(1000):free()
    end, { warmup = 2, repeats = 3 })
    assert.equal(5, calls)
    assert.is_true(0 < least and least <= median and median <= most)
    fails("1 or more", cuda.time, print, { repeats = 0 })
  end)
end)
