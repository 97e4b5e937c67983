local core = require("cuda.core")
local cuda = require("cuda")
local draw = require("spec.support.drawing")
local support = require("spec.support")
local with_formats = require("spec.support.formats")

local fails, NAN = support.fails, 0 / 0

local function times(list)
  return cuda.frame({ { "t", cuda.from(list, "f64"), time = true } }).t
end

local function rounded(value)
  if type(value) ~= "table" then
    return math.floor(value + 0.5)
  end
  local copy = {}
  for key, entry in pairs(value) do
    copy[key] = rounded(entry)
  end
  return copy
end

local function marks_of(x, y, options, width, height)
  return rounded(draw(cuda.plot(x, y, options), width or 100, height or 100).marks[1])
end

-- The least and the greatest height in each column of pixels.
local function envelope(points)
  local found = {}
  for at = 1, #points, 2 do
    local column, y = math.floor(points[at]), points[at + 1]
    local ends = found[column] or { y, y }
    found[column] = { math.min(ends[1], y), math.max(ends[2], y) }
  end
  return found
end

support.each_generator("a plot of many values", function(kind)
  local count = kind == "gpu" and support.many(kind) or kind == "emulated" and 9001 or 300007

  it("has each pixel column's least and greatest, in either direction", function()
    local length = math.min(count, 300007)
    local y = (support.shuffled(length) % 1000):astype("f64") * cuda.linspace(0.1, 1, length, "f64")
    local x, points = cuda.arange(0.5, length, "f64"), {}
    for i, value in ipairs(y:totable()) do
      points[2 * i - 1], points[2 * i] = (i - 0.5) / length * 64, 1001 - (value + 1)
    end
    local expected = rounded(envelope(points))
    for _, data in ipairs({ { x, y }, { x:flip(1), y:flip(1) } }) do
      local plot = cuda.plot(data[1], data[2], { x_range = { 0, length }, y_range = { -1, 1000 } })
      local lines = draw(plot, 64, 1001).marks[1]
      assert.equal(1, #lines)
      assert.same(expected, rounded(envelope(lines[1])))
    end
  end)

  it("misses none of 20 spikes, as a line or as bars, and leaves a gap for NaN", function()
    local y, expected = cuda.zeros(count), {}
    for spike = 1, 20 do
      y[math.floor((spike * 5 - 2.5) / 100 * count)], expected[spike * 5 - 3] = 1, true
    end
    local options, found = { y_range = { 0, 1 } }, {}
    for column, ends in pairs(envelope(draw(cuda.plot(y, options), 100, 10).marks[1][1])) do
      found[column] = ends[1] == 0 or nil
    end
    assert.same(expected, found)
    options.kind, found = "bars", {}
    for _, bar in ipairs(draw(cuda.plot(y, options), 100, 10).marks[1]) do
      found[math.floor(bar.left)] = bar.top == 0
    end
    assert.same(expected, found)
    y:slice({ count // 4, count // 2 }):fill(NAN)
    local lines = marks_of(y)
    assert.same({ 2, 25, 50 }, { #lines, lines[1][#lines[1] - 1], lines[2][1] })
  end)

  it("counts every point in its cell", function()
    local x, y = support.shuffled(count) % 61, (support.shuffled(count) % 1009) ^ 2 // 40000
    x:slice({ 1, 5 }):fill(70)
    local range = { -0.5, 63.5 }
    local plot = cuda.plot(x, y, { kind = "points", x_range = range, y_range = range })
    local totals = core.state_of_object(plot, "plot").marks[1].totals:slice({ 1, -1, 32 }, { 1, -1, 32 })
    local cells = ((63 - y:astype("i64")) * 64 + x):slice({ 6, -1 }):bincount(64 * 64)
    support.equals(cells, totals:diff(1):diff(2):reshape(-1))
    local levels, counts = draw(plot, 64, 66).marks[1], cells:totable()
    assert.equal(cells:max(), levels.most)
    for at, number in ipairs(counts) do
      local level = number > 0 and 1 + 254 * math.log(number) / math.log(levels.most) or 0
      assert.near(level, levels.bytes:byte(at), 1.01)
    end
  end)

  it("draws a line that turns back through the cells that it crosses, from outside too", function()
    local x = cuda.full(count, 0.5, "f64"):set(2, 7.5):set(3, 7.5):set(4, NAN)
    local y = cuda.full(count, 0.5, "f64"):set(3, 3.5)
    x:slice({ 5, -1 }):fill(-20):set(-1, 28)
    y:slice({ 5, -1 }):fill(6.5)
    local levels = draw(cuda.plot(x, y, { x_range = { 0, 8 }, y_range = { 0, 8 } }), 8, 8).marks[1]
    assert.equal(
      "........ ######## ........ ........ .......# .......# .......# ######## ",
      (levels.bytes:gsub("[^\0]", "#"):gsub("\0", "."):gsub("........", "%0 "))
    )
  end)

  it("marks exactly the cells between the ends of a steep segment", function()
    local SIDE, xs, ys, tops, bottoms = 2048, {}, {}, {}, {}
    for i = 0, SIDE - 1 do
      local column, from = i * 777 % SIDE, i * 13 % 2200 - 70
      local to = from + i % 150 - 75
      table.move({ column + 0.5, column + 0.5, NAN }, 1, 3, #xs + 1, xs)
      table.move({ from + 0.5, to + 0.5, NAN }, 1, 3, #ys + 1, ys)
      tops[column + 1], bottoms[column + 1] = math.max(from, to), math.min(from, to)
    end
    local plot = cuda.plot(xs, ys, { x_range = { 0, SIDE }, y_range = { 0, SIDE } })
    local heights = cuda.arange(0, SIDE - 1):flip(1):reshape({ -1, 1 })
    local expected = heights:le(cuda.from(tops)) & heights:ge(cuda.from(bottoms))
    support.equals(expected:astype("i64"), core.state_of_object(plot, "plot").marks[1].totals:diff(1):diff(2))
  end)

  it("fills the last holes of a grid that earlier pieces of the line have all but covered", function()
    local SIDE, early, late, holes = 2048, {}, {}, {}
    local function add(points, x0, y0, x1, y1)
      table.move({ { x0 + 0.5, y0 + 0.5 }, { x1 + 0.5, y1 + 0.5 }, { NAN, NAN } }, 1, 3, #points + 1, points)
    end
    -- Each row is a hole, and the ends of a segment through it. The first hole has none.
    for _, row in ipairs({
      { 2000, 2000 },
      { 128, 40, 3, 40, 128, 40 },
      { 255, 140, 400, 140, 255, 140 },
      { 500, 320, 200, 20, 500, 320 },
      { 800, 511, 1000, 711, 800, 511 },
      { 1200, 900, 1100, 900, 1300, 900 },
      { 2047, 1100, 1900, 1100, 3000, 1100 },
      { 0, 1300, -50, 1300, 90, 1300 },
    }) do
      holes[row[1]] = row[2]
      if row[3] then
        add(late, table.unpack(row, 3))
      end
    end
    for column = SIDE - 1, 0, -1 do
      add(early, column, 0, column, (holes[column] or SIDE) - 1)
      add(early, column, (holes[column] or 0) + 1, column, SIDE - 1)
    end
    local points = cuda.full({ kind == "gpu" and 1100000 or 17000, 2 }, NAN, "f64")
    local function count_holes()
      local plot = cuda.plot(points:slice({}, 1), points:slice({}, 2), { x_range = { 0, SIDE }, y_range = { 0, SIDE } })
      return SIDE * SIDE - core.state_of_object(plot, "plot").marks[1].totals:get(-1, -1)
    end
    points:slice({ 1, #early }):copy(early)
    assert.equal(8, count_holes())
    points:slice({ -#late, -1 }):copy(late)
    assert.equal(1, count_holes())
  end)

  it("shows part of a histogram of many bins, and single points of a line, when it is zoomed", function()
    local y = cuda.arange(1, count, "f64")
    local bars = marks_of(cuda.arange(0, count, "f64"), y, { x_range = { 1.5, 3.5 }, y_range = { 0, 4 } })
    table.sort(bars, function(a, b)
      return a.left < b.left
    end)
    assert.same({
      { left = 0, width = 25, top = 50, height = 50 },
      { left = 25, width = 50, top = 25, height = 75 },
      { left = 75, width = 25, top = 0, height = 100 },
    }, bars)
    local lines = marks_of(y * y, { x_range = { 1.5, 2.5 }, y_range = { 0, 10 } })
    assert.same({ { 0, 75, 50, 60, 100, 35 } }, lines)
  end)
end)

support.each_device("cuda.plot", function(kind)
  it("joins points, breaks at gaps, and cuts at its ranges", function()
    local ranges = { x_range = { 0, 10 }, y_range = { 0, 10 } }
    assert.same({ { 10, 90, 20, 70 } }, marks_of({ 1, 2 }, { 1, 3 }, ranges))
    assert.same({ { 10, 90 }, { 30, 80, 40, 60 } }, marks_of({ 1, 2, 3, 4, 1 / 0 }, { 1, NAN, 2, 4, 5 }, ranges))
    assert.same({ { 0, 50, 10, 0 }, { 30, 0, 40, 50 } }, marks_of({ 0, 2, 4 }, { 5, 15, 5 }, ranges))
    ranges.kind = "points"
    assert.same({ 10, 90 }, marks_of({ 1, 11, 2 }, { 1, 1, NAN }, ranges))
  end)

  it("takes any dtype, view and memory, whole numbers with gaps, and logarithms", function()
    local options = { kind = "points", x_range = { 0, 4 }, y_range = { 0, 1 } }
    for _, name in ipairs({ "f8e4m3", table.unpack(support.SCALARS) }) do
      local y = cuda.from({ { 1, 0 }, { 0, 0 } }, "i32"):astype(name):to("pinned"):slice({}, 1)
      assert.same({ 25, 0, 50, 100 }, marks_of(y, options))
    end
    local gaps = cuda.decode("a,b\n0,9007199254740993\n1,\n", { format = "csv" }).b
    assert.equal(2, #marks_of(gaps, { kind = "points" }))
    options.log_y, options.y_range = true, { 1, 1e4 }
    assert.same({ 25, 75, 100, 25 }, marks_of({ 10, 0, -1, 1000 }, options))
  end)

  it("draws bars from 0, side by side, and between a histogram's edges", function()
    local drawn =
      draw(cuda.plot({ "b", "a" }, { u = { 4, -1 }, v = { 2, 0 } }, { kind = "bars", y_range = { -1, 4 } }), 100, 102)
    assert.same({
      { { left = 5, width = 20, top = 2, height = 80 }, { left = 55, width = 20, top = 82, height = 20 } },
      { { left = 25, width = 20, top = 42, height = 40 } },
    }, rounded(drawn.marks))
    assert.matches("^u v b a ", table.concat(drawn.texts, " "))
    assert.same(
      { { left = 0, width = 25, top = 0, height = 100 }, { left = 25, width = 75, top = 50, height = 50 } },
      marks_of({ 0, 1, 4 }, { 2, 1 }, { y_range = { 0, 2 } })
    )
    assert.same(
      { 13, 0, 63, 50 },
      marks_of({ 0, 1, 4 }, { 2, 1 }, { kind = "points", x_range = { 0, 4 }, y_range = { 0, 2 } })
    )
  end)

  it("takes what histogram returns, in either order", function()
    local counts, edges = cuda.from({ 0, 1, 8 }):histogram(2)
    assert.same(marks_of(edges, counts), marks_of(counts, edges))
    assert.equal(50, marks_of(counts, edges)[2].left)
  end)

  it("labels its axes with round numbers and dates", function()
    local DAY, START = 86400, 1772323200 -- 2026-03-01
    local function labels(x, options)
      options = options or {}
      options.y_range = { 0.25, 0.2500001 }
      return (table.concat(draw(cuda.plot(x, { 1, 1 }, options), 40, 4).texts, "|"):gsub("|0%.25.*", ""))
    end
    for expected, x in pairs({
      ["0.2|0.4|0.6|0.8"] = { 0.03, 0.97 },
      ["-20|0|20|40"] = { -33, 47 },
      ["0|5e8|1e9|1.5e9"] = { 0, 1.9e9 },
      ["1000000.00|1000000.01|1000000.02|1000000.03"] = { 1e6, 1e6 + 0.035 },
      ["-1e308|0|1e308"] = { -1.7e308, 1.7e308 },
      ["1|2"] = cuda.from({ 1, 2 }, "i32"),
      ["2026-03-01|06:00|12:00|18:00|2026-03-02"] = times({ START, START + DAY }),
      ["2026-03-01 01:00:00|01:00:10|01:00:20|01:00:30"] = times({ START + 3600, START + 3635 }),
      ["2026-03-01 00:00:01.0|00:00:01.2|00:00:01.4|00:00:01.6"] = times({ START + 1, START + 1.7 }),
      ["2026-03-02|2026-03-09|2026-03-16|2026-03-23"] = times({ START, START + 25 * DAY }),
      ["2026-04|2026-07|2026-10|2027-01"] = times({ START, START + 360 * DAY }),
      ["1900|1950|2000"] = times({ -2.3e9, START }),
    }) do
      assert.equal(expected, labels(x))
    end
    assert.equal("0.01|0.1|1|10|100", labels({ 0.01, 300 }, { log_x = true }))
    assert.equal(
      "2026-03-02|2026-03-03|2026-03-04|2026-03-05",
      labels(times({ 0, START }), { x_range = { "2026-03-02", "2026-03-05" } })
    )
  end)

  it("gives a short plot two labels of y, so that it has a scale", function()
    finally(cuda.set_print)
    for rows = 8, 12 do
      cuda.set_print({ rows = rows })
      for high = 13, 33, 2 do
        local printed = tostring(cuda.plot({ 12, high }))
        assert.matches("┤.*┤", printed)
      end
    end
  end)

  it("prints within its width whatever the data, and keeps text from commanding the terminal", function()
    finally(cuda.set_print)
    math.randomseed(5)
    local VALUES = { 0, 1, -1, 1e-320, 1e-5, 1e15 + 1, 1e15, 1.7976931348623157e308, -1.7e308, NAN, 1 / 0, 1e12 }
    for _ = 1, 300 do
      local x, y, width = {}, {}, math.random(30, 90)
      for i = 1, math.random(0, 3) do
        x[i], y[i] = VALUES[math.random(#VALUES)], VALUES[math.random(#VALUES)]
      end
      local is_time = math.random(4) == 1
      cuda.set_print({ width = width })
      local printed = tostring(cuda.plot(is_time and times(x) or x, { ["\27]0;名前\7"] = y }, {
        kind = ({ "line", "points", "bars" })[math.random(3)],
        title = ("\27[2J\xff\u{9b}日本"):rep(math.random(9)),
        log_x = not is_time and math.random(3) == 1,
        log_y = math.random(3) == 1,
        x_range = math.random(4) == 1 and { VALUES[math.random(5, 8)] } or nil,
      }))
      assert.is_truthy(utf8.len(printed) and printed:find("?[2J??日本", 1, true))
      assert.is_nil(printed:find("[\27\7]"))
      for line in printed:gmatch("[^\n]+") do
        assert.is_true(core.text_width(line) <= width, printed)
      end
    end
  end)

  it("needs its data no longer, and frees what it holds", function()
    local x = cuda.rand(5000)
    local plot = cuda.plot(x, x, { kind = "points" })
    local before, totals = tostring(plot), core.state_of_object(plot, "plot").marks[1].totals
    x:fill(0):free()
    assert.equal(before, tostring(plot))
    plot:free()
    assert.same({ true, true, "plot (freed)" }, { plot.freed, totals.freed, tostring(plot) })
  end)

  it("names what it cannot draw", function()
    local x = cuda.arange(1, 3)
    fails("x has 3 values, and y has 5", cuda.plot, x, cuda.ones(5))
    fails("cuda.plot(edges, counts)", cuda.plot, { 1, 2 }, x)
    fails("cuda.plot(t.a, t.b)", cuda.plot, cuda.frame({ { "x", x } }), "x")
    fails("p:save(path)", cuda.save, "a.png", cuda.plot(x))
    fails("x has 3 values, and y has 2", cuda.plot, x:flip(1), { 1, 2 })
    fails("one series has 3 values, and another has 2", cuda.plot, x, { a = x, b = { 1, 2 } })
    fails("11 series are past the limit of 10", cuda.plot, cuda.ones({ 2, 11 }))
    fails("complex numbers", cuda.plot, x:astype("c64"))
    fails("did you mean 'title'", cuda.plot, x, { titel = "a" })
    fails("above 0 on a logarithmic axis", cuda.plot, x, { log_y = true, y_range = { 0, 1 } })
    fails("give its low end first", cuda.plot, x, { x_range = { 2, 1 } })
    fails("give the text first", cuda.plot, x, { "a", "b", "c" }, { kind = "bars" })
    fails(".png, .svg or .pdf", cuda.plot(x).save, cuda.plot(x), "a.jpg")
  end)

  with_formats("svg", it)("saves a PNG with a spike where it belongs, an SVG and a PDF", function()
    local folder <close> = support.folder()
    local y = cuda.zeros(1000000):set(750000, 1)
    cuda.plot(y):save(folder / "a.png", { size = { 200, 400 } })
    local picture = cuda.load(folder / "a.png"):split_lanes():astype("i32")
    local is_blue = (picture:slice({}, {}, 3) - picture:slice({}, {}, 1)):gt(60)
    local floor, spike = is_blue:any(1):nonzero(), is_blue[60]:nonzero()
    assert.same({ 200, 400 }, is_blue.shape)
    assert.is_true(#spike <= 3)
    assert.near(floor[1] + 0.75 * (floor[-1] - floor[1]), spike:mean(), 1.5)
    local cloud = cuda.plot(y, y, { kind = "points", title = "</svg><script>\0\xff\u{ffff}" })
    cloud:save(folder / "a.svg")
    cloud:save(folder / "a.pdf")
    assert.matches('<svg [^>]*width="800px" height="500px".*<image', support.read(folder / "a.svg"))
    assert.is_nil(support.read(folder / "a.svg"):find("<script"))
    assert.matches("^%%PDF.*MediaBox %[ 0 0 800 500 %]", support.read(folder / "a.pdf"))
  end)

  it("says what to install for files, and leaves none", function()
    local folder <close> = support.folder()
    local code = [[package.preload["cuda.libcairo"] = error print(cuda.plot({ 1 })) cuda.plot({ 1 }):save(%q)]]
    assert.matches("plot of 1 value.*libcairo2%-dev", (support.run(kind, code:format(folder / "a.png"))))
    assert.equal("", folder())
  end)
end)
