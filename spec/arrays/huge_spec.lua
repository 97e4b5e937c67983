-- Each algorithm past 2^32 elements, where an index of 32 bits would wrap.
local cuda = require("cuda")
local support = require("spec.support")

local holds = support.holds

local COUNT, NEEDED_BYTES = (1 << 32) + 5, 48 << 30

describe("past 2^32 elements #gpu #huge #alone", function()
  local has_room = support.has_gpu and cuda.device("gpu"):memory_info().total > NEEDED_BYTES
  local it = has_room and not os.getenv("SLOW_DEVICE") and it or pending
  local x -- ones, but for a 3 at the start, and 7 and 0 near the end

  before_each(function()
    if has_room then
      cuda.set_device("gpu")
      x = x or cuda.full(COUNT, 1, "u8"):set(2, 3):set(COUNT - 2, 7):set(COUNT - 1, 0)
    end
  end)

  after_each(function()
    collectgarbage()
  end)

  lazy_teardown(function()
    if x then
      x:free()
      cuda.device("gpu"):trim()
    end
  end)

  it("a plot sees its end, and counts every point", function()
    local draw = require("spec.support.drawing")
    local line, highest = draw(cuda.plot(x, { y_range = { 0, 7 } }), 100, 70).marks[1][1], 2
    for at = 2, #line, 2 do
      highest = line[at] < line[highest] and at or highest
    end
    assert.same({ 99, 0 }, { line[highest - 1] // 1, line[highest] })
    assert.equal(COUNT - 3, draw(cuda.plot(x, x, { kind = "points" }), 100, 100).marks[1].most)
    local greys <close> = cuda.image.colorize(x, { colors = "grey" })
    holds({ 36, 255, 0, 36 }, greys:slice({ -4, -1 }):lane(3))
  end)

  it("labels, samples and counts along an axis reach the end", function()
    local labels <close>, count = cuda.image.label(x)
    assert.same({ 2, "i64" }, { count, labels.dtype })
    holds({ 1, 1, 0, 2 }, labels:slice({ -4, -1 }))
    labels:free()
    holds({ 2, 4, 7 }, cuda.image.sample(x, { { 1.5, COUNT - 2.5, COUNT - 2 } }))
    holds(
      { { 0, COUNT // 3 - 1 }, { 0, COUNT // 3 }, { 1, COUNT // 3 - 2 } },
      x:reshape({ 3, -1 }):bincount(8, { axis = 2 }):slice({}, { 1, 2 })
    )
    holds({ 7, 3 }, x:reshape({ 3, -1 }):get(cuda.from({ 3, 1 }, "i64"), cuda.from({ -3, 2 }, "i64")))
  end)

  it("masks and positions reach the end", function()
    holds({ 2, COUNT - 2, COUNT - 1 }, x:ne(1):nonzero())
    holds({ 3, 7 }, x[x:gt(1)])
    holds({ 7, 0 }, x:take({ COUNT - 2, -2 }))
    local kept <close> = x[x:gt(0)]
    assert.same({ COUNT - 1, 7 }, { #kept, kept[-2] })
    kept:put({ COUNT - 1, 1 }, { 9, 8 })
    assert.same({ 8, 9 }, { kept[1], kept[-1] })
    local swapped <close> = cuda.from({ 1, 0, 0, 0, 0, 0, 0, 9 }, "u8"):take(x, { origin = 0 })
    holds({ 9, 1, 0 }, swapped:slice({ -3, -1 }))
  end)

  it("so do running totals", function()
    local totals <close> = x:cumsum()
    assert.same({ (1 << 32) + 2, COUNT + 7 }, { totals[1 << 32], totals[-1] })
  end)

  it("and joins", function()
    local u = cuda.frame({ { "k", cuda.from({ 0, 7 }, "u8") }, { "n", cuda.from({ 10, 20 }, "u8") } })
    holds({ 20, 10 }, cuda.frame({ { "k", x } }):join(u, "k").n)
  end)

  it("and sorts", function()
    local sorted <close> = x:sort()
    assert.same({ 0, 1, 1, 3, 7 }, { sorted[1], sorted[2], sorted[-3], sorted[-2], sorted[-1] })
    holds({ 2, COUNT - 1, COUNT }, sorted:searchsorted({ 1, 2, 7 }))
    local order <close> = x:argsort()
    holds({ COUNT - 1, 1, 3 }, order:slice({ 1, 3 }))
    holds({ COUNT, 2, COUNT - 2 }, order:slice({ -3, -1 }))
  end)

  it("and selections", function()
    holds({ COUNT - 2, 2, 1 }, select(2, x:topk(3)))
    holds({ 0, 1, 7 }, x:quantile({ 0, 0.5, 1 }))
    assert.near(41 / COUNT, x:var(), 1e-14)
  end)

  it("and filters", function()
    local function last_of(result)
      local _ <close> = result
      return result:reshape(-1):slice({ -5, -1 }):totable()
    end
    local picture = x:slice({ 6, -1 }):reshape({ 1 << 16, 1 << 16 })
    assert.same({ 1, 7, 7, 7, 1 }, last_of(cuda.image.maximum(x, 3)))
    assert.same({ 1, 1, 0, 0, 0 }, last_of(cuda.image.minimum(picture, 3)))
    assert.same({ 1, 1, 1, 1, 1 }, last_of(cuda.image.median(picture, 3)))
    assert.same({ 1, 1, 1, 7, 0 }, last_of(x:correlate({ 1, 0, 0 }, { mode = "same" })))
    assert.same({ 1, 1, 1, 7, 0 }, last_of(cuda.image.warp(picture, { { 1, 0, 0 }, { 0, 1, -1 } })))
    assert.same({ 1, 1, 7, 0, 1 }, last_of(cuda.image.resize(picture, { (1 << 16) + 1, 1 << 16 })))
  end)

  it("and products", function()
    assert.equal((COUNT - 3 + 9 + 49) % 256, x:dot(x))
    local rows <close> = x:slice({ 6, -1 }):reshape({ -1, 64 }):astype("f16")
    local sums <close> = rows:matmul(cuda.ones({ 64, 8 }, "f16"))
    assert.same({ 64, 69 }, { sums:get(-2, 8), sums:get(-1, 8) })
  end)

  it("and transforms", function()
    local spectrum <close> = cuda.fft.rfft(x:slice({ 6, -1 }):reshape({ -1, 1024 }))
    assert.same({ 1024, 1029 }, { spectrum:get(-2, 1).re, spectrum:get(-1, 1).re })
  end)

  it("and counts", function()
    holds({ 1, COUNT - 3, 0, 1, 0, 0, 0, 1 }, x:bincount())
    holds({ COUNT - 1, 1 }, (x:histogram(2)))
    local values, counts = x:unique({ counts = true })
    holds({ 0, 1, 3, 7 }, values)
    holds({ 1, COUNT - 3, 1, 1 }, counts)
    local groups <close> = cuda.group(x)
    holds({ COUNT - 1, 1, 2, COUNT - 2 }, groups.first)
    holds({ 0, COUNT - 3, 3, 7 }, groups:sum(x))
  end)
end)

describe("a card that is full of garbage #gpu #huge #alone", function()
  local it = support.has_gpu and not os.getenv("SLOW_DEVICE") and it or pending

  -- cuFFT allocates by itself, and the collector does not hear of that until it fails.
  it("is collected when cuFFT cannot make a plan", function()
    local gpu = cuda.device("gpu")
    cuda.set_device(gpu)
    cuda.fft.fft(cuda.ones(8, "c64")):synchronize()
    for _, length in ipairs({ 1000003, 5000011 }) do -- a prime length has large tables
      local x, garbage = cuda.ones(length, "c64"), {}
      local room <close> = cuda.empty(1 << 30, "u8")
      for bits = 37, 21, -1 do
        garbage[#garbage + 1] = select(2, pcall(cuda.empty, 1 << bits, "u8"))
      end
      room:free()
      cuda.empty(32 << 20, "u8"):free() -- This moves `room` to the driver's pool, where it serves our own result.
      assert.is_true(gpu:memory_info().free < 2 << 30 and #garbage == 17)
      garbage = nil -- luacheck: no unused
      assert.near(length, cuda.fft.fft(x):real()[1], 1)
    end
  end)
end)
