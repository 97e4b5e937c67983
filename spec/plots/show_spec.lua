local cuda = require("cuda")
local support = require("spec.support")

local counting = support.counting

local function shown(...)
  local file = io.tmpfile()
  io.output(file)
  local succeeded, problem = pcall(cuda.show, ...)
  io.output(io.stdout)
  assert(succeeded, problem)
  file:seek("set")
  return file:read("a")
end

support.each_device("cuda.show", function(kind)
  local function in_terminal(code, setting)
    local command = "stty cols 50 rows 20; TERM=xterm LUA_CUDA_DEVICE=%s %s $LUA -l cuda -e %s"
    command = command:format(kind, setting or "NO_COLOR=", support.quote(code))
    return (support.shell("script -qec " .. support.quote(command) .. " /dev/null </dev/null"))
  end

  it("draws a line, a histogram, a heat map with its scale, colours, and a middle slice", function()
    assert.matches("^3 ┤ +[^ ]+\n.*\n1 ┤[^ ].*\ni32 {3}\n$", shown(counting(3), { width = 40 }))
    assert.matches("\n1 ┤█████.*\n +0 +1 .* 8\ni64 {2}\n$", shown(cuda.from({ 0, 1, 8 }):histogram(2)))
    assert.equal("  ??@@\n0 [ .:-=+*#%@] 9\nf32 {1, 3}\n", shown(cuda.from({ { 0, 0 / 0, 9 } }), { width = 6 }))
    assert.matches("slice 2", shown(cuda.ones({ 3, 2, 2 })))
    assert.matches("^@@@@\n", shown(cuda.full({ 1, 1 }, 255, "u8x3")))
    assert.equal("@@@@\n@@@@\nf32 {1, 1, 3}\n", shown(cuda.ones({ 1, 1, 3 })))
    assert.equal("f32 {0}\n", shown(cuda.ones(0)))
    support.fails("cuda.plot(x, y)", cuda.show, counting(3), counting(3))
  end)

  it("keeps each spike of a shrunk heat map, in the picture and in the scale", function()
    local field = cuda.rand({ 1003, 3001 })
    for spike = 1, 20 do
      field:set(spike * 50 + 3, spike * 150 + 1, spike % 2 == 0 and 99 or -99)
    end
    local picture, scale = shown(field):match("^(.*)\n(.*)\nf32")
    assert.same({ 10, 10 }, { select(2, picture:gsub("@", "")), select(2, picture:gsub(" ", "")) })
    assert.equal("-99 [ .:-=+*#%@] 99", scale)
  end)

  it("shrinks a picture to the means of its blocks, and a block of NaN to a gap", function()
    local stripes = (counting({ 2, 800 }) % 2):astype("f32") * cuda.arange(0, 799) // 200 * 2
    stripes:slice({}, { 601, 800 }):fill(0 / 0)
    assert.matches("^ %-%*%?\n0 ", shown(stripes, { width = 4, max = 3 }))
  end)

  it("uses colour only in a terminal that allows it", function()
    for _, code in ipairs({ "cuda.show(cuda.ones({2, 2}), {live = true})", "print(cuda.plot({1, 2}))" }) do
      assert.is_truthy(in_terminal(code):find(";38;2;", 1, true))
      assert.is_nil(in_terminal(code, "NO_COLOR=1"):find("\27", 1, true))
    end
    assert.is_nil(in_terminal("io.write(tostring(cuda.plot({1, 2})))"):find("\27", 1, true))
  end)

  it("redraws live in place, and at most 30 times a second", function()
    local printed = in_terminal([[local start, calls = cuda.clock(), 0
      repeat cuda.show(cuda.ones({ 2, 2 }), { live = true }) calls = calls + 1 until cuda.clock() > start + 0.3
      print("seconds", cuda.clock() - start)]])
    local frames = select(2, printed:gsub("\27%[H", ""))
    assert.equal(frames, select(2, printed:gsub("f32 {2, 2}", "")))
    assert.is_true(frames >= 1 and frames <= 1 + 30 * printed:match("seconds%s+([%d.]+)"))
  end)

  it("prints buffers and frames within the terminal", function()
    local printed = in_terminal([[local wide = {}
      for i = 1, 9 do wide[i] = { "column " .. i, cuda.from({ "日本語のテキスト", "b" }) } end
      print(cuda.rand(16)) print(cuda.rand({ 2, 3, 12 })) print(cuda.frame(wide))]])
    for line in printed:gmatch("[^\r\n]+") do
      assert.is_true(require("cuda.core").text_width(line) <= 50, line)
    end
    assert.equal(16, select(2, printed:match("^(.-)f32"):gsub("0%.%d+", "")))
    assert.matches('\n2 {17}"b"  %.%.%. {17}"b"\r\nnot shown: column 2, ', (printed:gsub((" "):rep(17), " {17}")))
  end)
end)

support.each_device("cuda.set_print", function()
  it("sets digits, rows and width, and puts them back", function()
    finally(cuda.set_print)
    local function values(x)
      return tostring(x):match("^(.*)\n")
    end
    cuda.set_print({ digits = 3 })
    cuda.set_print({ rows = 4 })
    assert.equal(
      "{3.14,  0.1, ..., 1e+04,  2.5}",
      values(cuda.from({ math.pi, 0.1, 0, 1e4, 2.5 })):gsub("  +", "  "):gsub("{ ", "{")
    )
    assert.equal("{123456}", values(cuda.from({ 123456 }, "i32")))
    assert.matches("\n +2 +2\n%.%.%. +%.%.%.\n +8 +8\n", tostring(cuda.frame({ { "a", counting(9) } })))
    cuda.set_print({ rows = 30, width = 20 })
    assert.equal("{ 1,  2,  3,  4,  5,\n  6,  7,  8,  9, 10}", values(counting(10)))
    assert.equal("{{ 1, ..., 10},\n {11, ..., 20}}", values(counting({ 2, 10 })))
    support.fails("limit of 17", cuda.set_print, { digits = 18, width = 5 })
    assert.equal("{1, 2, 3}", values(counting(3)))
    cuda.set_print()
    assert.equal("{3.1415927}", values(cuda.from({ math.pi })))
    cuda.set_print({ width = 20 })
    assert.equal("{3.33333e+29}", values(cuda.from({ 1e30 / 3 }, "f64")))
    cuda.set_print({ width = 30 })
    local thirds = cuda.from({ 1 / 3 }, "f64")
    assert.matches("\n1  0.333333  0.333333\n", tostring(cuda.frame({ { "a", thirds }, { "b", thirds } })))
  end)
end)

support.each_generator("cuda.image.colorize", function()
  local python = support.python("matplotlib")
  local it_with_matplotlib = python and it or pending

  it_with_matplotlib("has matplotlib's colours", function()
    for name in ("viridis magma inferno plasma coolwarm"):gmatch("%S+") do
      local code = "import matplotlib; print(*(matplotlib.colormaps['%s'](range(256))[:, :3] * 255).round().ravel())"
      local expected = {}
      for number in support.shell(python .. " -c " .. support.quote(code:format(name))):gmatch("%S+") do
        expected[#expected + 1] = tonumber(number)
      end
      local found = cuda.image.colorize(counting(256), { colors = name }):split_lanes():reshape(-1)
      cuda.assert_close(found:astype("f32"), expected, { atol = 2, rtol = 0 })
    end
  end)

  it("takes NaN, infinities, constants and extreme ranges", function()
    local function greys(values, options)
      options = options or {}
      options.colors = "grey"
      return cuda.image.colorize(cuda.from(values, "f64"), options):lane(2):totable()
    end
    assert.same({ 0, 0, 255, 0, 128, 255 }, greys({ 0 / 0, -1 / 0, 1 / 0, -1.7e308, 0, 1.7e308 }))
    assert.same({ 0, 128, 255 }, greys({ 0, 2e-323, 4e-323 }))
    assert.same({ 128, 128 }, greys({ 7, 7 }))
    assert.same({ 0, 0 }, greys({ 1, 2 }, { min = 3 }))
    assert.same({}, greys({}))
  end)
end)
