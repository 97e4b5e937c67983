-- Columns of text, of times, and of integers with missing values.
local cuda = require("cuda")
local frames = require("spec.support.frames")
local support = require("spec.support")

local fails, holds, NAN = support.fails, support.holds, 0 / 0
local MARCH, DAY, BIG = 1772323200, 86400, (1 << 60) + 1 -- `date -ud 2026-03-01 +%s`

local function labelled(positions, labels, dtype)
  return cuda.frame({ { "x", cuda.from(positions, dtype or "i32"), labels = labels } }).x
end

local function times(seconds)
  return cuda.frame({ { "x", cuda.from(seconds, "f64"), time = true } }).x
end

local function is_column(type, values, column)
  frames.holds({ { "x", type, values } }, cuda.frame({ { "x", column } }))
end

local function run(code, ...)
  return assert(load("local cuda, x, y = ... " .. code))(cuda, ...)
end

-- Text whose labels are too many for a list on the host: w10001, w10002 and so on.
local function many_labels(count)
  local numbers = cuda.encode(cuda.frame({ { "x", cuda.arange(10001, 10000 + count, "i64") } }), { format = "csv" })
  return frames.of_csv((numbers:gsub("\n(%d)", "\nw%1"))).x
end

support.each_device("a column of text", function(kind)
  it("gives and takes strings", function()
    local x = cuda.from({ "b", false, "a", "b" })
    assert.same({ "b", false, "a", { "a", "b" } }, { x[1], x[2], x:get(3), x.labels })
    holds({ 2, 0, 1, 2 }, x:view("i32"))
    holds({ { "b", false }, { "a", "b" } }, x:reshape({ 2, 2 }))
    x.labels[1] = "changed"
    local view = x:slice({ 2, 3 })
    x[1], view[1] = false, "new"
    holds({ false, "new", "a", "b" }, x)
    holds({ "c", "c", "d", "e" }, x:fill("c"):set(3, "d"):put({ 4 }, "e"))
    holds({ "z", false, "y", "y" }, x:copy({ "z", false, "y", "y" }))
    holds({ "q", "p", "y", "y" }, x:set(cuda.from({ 1, 2 }, "i64"), labelled({ 2, 1 }, { "p", "q", "unused" })))
    x[x:eq("y")] = cuda.from({ "r", "s" })
    view:copy(labelled({ 1, 1 }, { "t", "unused" }))
    holds({ "q", "t", "t", "s" }, x)
    assert.is_nil(table.concat(x.labels, " "):find("unused"))
    is_column("text", { "a", "b" }, cuda.where(cuda.from({ true, false }), "a", "b"))
    assert.matches(
      '^{ "a", nil, "..."}\ni32 {3} buffer of text',
      (tostring(cuda.from({ "a", false, "..." })):gsub(" +", " "))
    )
    fails("only 1 labels", run, "return x[1]", labelled({ 2 }, { "a" }))
    local labels = {}
    for i = 1, 127 do
      labels[i] = "w" .. i
    end
    local narrow = labelled({ 1 }, labels, "i8")
    fails("room for only 127 labels", narrow.fill, narrow, "one more")
  end)

  it("keeps its labels through slices, selection, order and groups", function()
    local x = labelled({ 3, 1, 0, 3 }, { "a", "b", "c" })
    collectgarbage()
    for expected, found in pairs({
      [{ "a", false }] = x:slice({ 2, 3 }),
      [{ "c", false, "a", "c" }] = cuda.from(x:flip(1):clone():to("pinned")),
      [{ "c", "c" }] = x[x:eq("c")],
      [{ "a", false }] = x:take({ 2, 9 }, { outside = "fill" }),
      [{ "z", "c", "a", false, "c", "z" }] = x:pad(1, { value = "z" }),
      [{ false, "a", "c", "c" }] = x:sort(),
      [{ false, "a", "c" }] = x:unique(),
      [{ false, "a", "c" }] = cuda.group(x).keys,
      [{ "c", "c", "a" }] = x[cuda.sort_order({ x }, { descending = true })]:slice({ 1, 3 }),
      [{ false, "a", "c" }] = cuda.group({ x, x }).keys[2],
    }) do
      is_column("text", expected, found)
    end
    assert.same({ "a" }, { x:take(2), x:view("i32").labels, x:argsort().labels, x.time })
    holds({ 30, 10 }, cuda.from({ 10, 20, 30 })[x:slice({ 1, 2 })])
  end)

  it("is matched by label, and with strings", function()
    local x, y = labelled({ 1, 2, 0, 2 }, { "a", "b" }), labelled({ 2, 3, 0, 1 }, { "b", "a", "c" })
    holds({ true, false, true, true }, x:eq(y))
    holds({ true, false, true, false }, x:ne("b"))
    holds({ false, false, false, false }, x:eq("absent"))
    holds({ false, true, false, true }, x:isin({ "b", "absent" }))
    holds({ true, false, false, false }, x:isin(y:slice({ 1, 2 })))
    assert.is_true(cuda.equal(x, labelled({ 2, 1, 0, 1 }, { "b", "a" })))
    holds({ "z", "a", "b", false, "b", "c", "a" }, cuda.concat({ "z", x, { "c", "a" } }))
    holds({ "a", "b", "none", "b" }, x:fill_missing("none"))
    holds({ false, false, true, false }, x:ismissing())
  end)

  it("is ordered by its bytes, unless the user gave its labels", function()
    local x = cuda.from({ "m", "m", false, "z" }):set(2, "a")
    holds({ false, "a", "m", "z" }, x:sort())
    holds({ 3, 2, 1, 4 }, x:argsort())
    holds({ "z", "m" }, (x:topk(2)))
    holds({ false, true, false, false }, x:lt("b"))
    holds({ true, true, false, false }, x:le(cuda.from({ "m", "b", "b", false })))
    assert.same({ "a", "z", 2, 4, 3 }, { x:min(), x:max(), x:argmin(), x:argmax(), x:sort():searchsorted("b") })
    holds({ "a", "z" }, cuda.group(cuda.from({ 1, 1, 2, 2 }, "i32")):min(x))
    assert.is_false(x:slice({ 3, 3 }):min())
    local levels = labelled({ 3, 1, 2 }, { "low", "mid", "high" })
    holds({ "low", "mid", "high" }, levels:sort())
    holds({ true, false, true }, levels:ge("mid"))
    holds({ "low", "low", "mid", "high" }, cuda.concat({ levels, "low" }):sort())
    assert.equal("high", levels:max())
    fails('"hgih" is not among them', levels.lt, levels, "hgih")
  end)

  it("does all that with labels that are only on the device, and keeps only those of its rows", function()
    local x = many_labels(5000)
    local few = x:slice({ 4999, 5000 }):clone()
    assert.same({ "w15000", 1, 4999 }, { few[2], x:eq("w12345"):sum(), x:lt("w15000"):sum() })
    assert.same({ "a", "w14999", "w15000" }, cuda.concat({ few, "a" }).labels)
    holds({ true, false }, few:isin({ "w14999", "b" }))
    few[1], x[1] = "b", "a"
    holds({ "b", "w15000" }, few)
    assert.same({ "a", "b", "b", 5002 }, { x:sort()[1], few:min(), few:unique()[1], #x.labels })
    local moved = few:to(kind == "gpu" and "cpu" or "cpu:1")
    holds({ true, false }, moved:eq(cuda.from({ "b", "c" }, { device = moved.device })))
    assert.equal('x\n"b"\n"w15000"\n', cuda.encode(cuda.frame({ { "x", moved } }), { format = "csv" }))
  end)

  it("has no arithmetic, and never becomes numbers or times", function()
    local x, y = cuda.from({ "200", "404" }), times({ 0, 1 })
    for code in ("x+1 2*x -x x:sum() x:mean() x:cumsum() x:median() x:dot(x) cuda.group(x):mean(x)"):gmatch("%S+") do
      fails("no arithmetic on text; cuda.text.number", run, "return " .. code, x)
    end
    fails("no arithmetic on text", x.put, x, { 1 }, "a", { combine = "add" })
    for _, code in ipairs({
      "x:eq(404)",
      "x:view('i32'):eq(x)",
      "x:lt(1)",
      "x:isin({ 1 })",
      "x:eq(y)",
      "y:gt(x)",
      "x:astype('f64')",
      "x:clone({ dtype = 'i64' })",
      "x[1] = 2",
      "x:copy(y)",
      "y:copy(x)",
      "cuda.zeros(2):copy(x)",
      "cuda.zeros(2):put({ 1, 2 }, x)",
      "cuda.where(y:gt(0), x, 1)",
      "cuda.encode(x, { format = 'npy' })",
    }) do
      assert.matches(':view%("i32"%)', fails("cuda.text.number", run, code, x, y))
    end
  end)

  it("is read as numbers by cuda.text.number", function()
    local function number(list, options)
      return cuda.text.number(cuda.from(list), options)
    end
    is_column("i64", { 200, -7, 200 }, number({ "200", " -007", "200" }))
    is_column("f64", { 1200.5, NAN, NAN, 5 }, number({ "€1,200.5", "NA", false, "5%" }, { strip = "%€" }))
    is_column("f64", { 1.5, NAN }, number({ "1,5", "x" }, { decimal = ",", invalid = "missing" }))
    is_column("nullable", { BIG, false }, number({ tostring(BIG), "" }))
    is_column("i64", { 1 }, cuda.text.number(cuda.from({ "1", "unused" }):slice({ 1, 1 })))
    fails('element 2 is "x", which is no number', number, { "1", "x" })
    fails("would round", number, { tostring(BIG), "0.5" })
  end)

  it("that is unsettled can be selected, grouped and saved, but not ordered", function()
    local t = frames.of_csv("x,n\n12 kg,1\n3 kg,2\n12 kg,3\n")
    assert.matches("unsettled +i64", tostring(t))
    is_column("unsettled", { "12 kg", "12 kg" }, t[t.x:eq("12 kg")].x)
    is_column("unsettled", { "12 kg", "3 kg" }, cuda.group(t.x).keys)
    is_column("unsettled", { "a", "12 kg", "3 kg", "12 kg" }, cuda.concat({ cuda.from({ "a" }), t.x }))
    is_column("text", t.x:totable(), frames.of_csv(cuda.encode(t, { format = "csv" })).x)
    for code in
      ("x:sort() x:argsort() x:topk(1) x:max() x:lt(x) x+1 x:eq('12') x:isin({'1'}) cuda.sort_order({x})"):gmatch("%S+")
    do
      assert.matches('"12 kg".*types = { x = "text" }', fails("unsettled text", run, "return " .. code, t.x))
    end
  end)
end)

support.each_device("a column of times", function()
  it("compares with dates, and takes them", function()
    local when = times({ MARCH + DAY, MARCH, NAN, MARCH + 0.25 })
    holds({ true, false, false, true }, when:gt("2026-03-01"))
    holds({ false, false, false, true }, when:eq("2026-03-01T02:00:00.25+02:00"))
    holds({ true, true, false, false }, when:isin({ "2026-03-02", "2026-03-01 00:00" }))
    for _, wrong in ipairs({ "2026-02-29", "01/03/2026", "2026-03-01 24:00", "2026-13-01", "2026-03-01 10:00 PM" }) do
      fails("must be a date such as", when.lt, when, wrong)
    end
    when:fill("2026-03-02"):set(2, "2026-03-01"):slice({ 3, 4 }):copy({ false, "1970-01-01" })
    when[1] = "1970-01-02"
    is_column("time", { DAY, MARCH, NAN, 0 }, when)
    is_column("time", { DAY, MARCH, DAY, 0 }, when:fill_missing("1970-01-02"))
  end)

  it("stays times where its values are moved, shifted or averaged", function()
    local x, groups = times({ 30, 10, 20 }), cuda.group(cuda.from({ 1, 1, 2 }, "i32"))
    for code, expected in pairs({
      ["x:sort()"] = { 10, 20, 30 },
      ["cuda.group(x).keys"] = { 10, 20, 30 },
      ["1 + x - 3"] = { 28, 8, 18 },
      ["x + (x - x:flip(1))"] = { 40, 10, 10 },
      ["cuda.maximum(x, 15)"] = { 30, 15, 20 },
      ["x:min({ keepdims = true })"] = { 10 },
      ["x:mean({ keepdims = true, skip_nan = true })"] = { 20 },
      ["x:quantile({ 0.5, 1 })"] = { 20, 30 },
      ["y:max(x)"] = { 30, 20 },
      ["y:mean(x)"] = { 20, 20 },
      ["x:pad({ { 0, 1 } })"] = { 30, 10, 20, NAN },
      ["x:take({ 2, 4 }, { outside = 'fill' })"] = { 10, NAN },
      ["cuda.fuse(function() return x + 1 end)()"] = { 31, 11, 21 },
    }) do
      is_column("time", expected, run("return " .. code, x, groups))
    end
    for _, code in ipairs({
      "x - x",
      "x - '1970-01-02'",
      "5 - x",
      "x * 2",
      "x:diff()",
      "y:sum(x)",
      "x:max({ out = cuda.zeros(1, 'f64') })",
    }) do
      assert.is_nil(run("return " .. code, x, groups).time, code)
    end
  end)

  it("reads the dates that the C library writes", function()
    local seconds, dates = {}, {}
    math.randomseed(3)
    for i = 1, 500 do
      seconds[i] = math.random(-30000000000, 250000000000)
      dates[i] = os.date("!%Y-%m-%d %H:%M:%S", seconds[i])
    end
    holds(seconds, cuda.concat({ times({}), dates }))
  end)
end)

support.each_device("a column of integers with missing values", function()
  local function ids()
    return frames.of_csv(("id,s\n%d,a\n,b\n%d,c\n-5,d\n"):format(BIG + 1, BIG)).id
  end

  it("is selected, compared, sorted and grouped exactly", function()
    local x = ids()
    is_column("nullable", { false, -5, BIG, BIG + 1 }, x:sort())
    is_column("nullable", { false, -5, BIG, BIG + 1 }, cuda.group(x).keys)
    is_column("nullable", { BIG, false }, x:take({ 3, 7 }, { outside = "fill" }))
    is_column("nullable", { BIG + 1, false, BIG, -5, 1 }, cuda.concat({ x, cuda.ones(1, "i64") }))
    is_column("i64", { BIG + 1, 0, BIG, -5 }, x:fill_missing(0))
    holds({ false, false, true, false }, x:eq(BIG))
    holds({ false, false, true, true }, x:le(BIG))
    holds({ false, true, false, false }, x:ismissing())
    assert.same({ -5, BIG + 1, false }, { x:min(), x:max(), x[2] })
    x[1], x[2] = false, 7
    assert.matches("^{ *nil, +7,", tostring(x))
  end)

  it("has no arithmetic, and does not become plain numbers", function()
    for _, code in ipairs({
      "x + 1",
      "x:sum()",
      "x:astype('f64')",
      "cuda.zeros(4):copy(x)",
      "cuda.encode(x, { format = 'npy' })",
    }) do
      fails(":fill_missing", run, "return " .. code, ids())
    end
    fails("cannot take f32", run, "x:copy(cuda.zeros(4))", ids())
  end)
end)
