local cuda = require("cuda")
local support = require("spec.support")

local counting, equals, fails, holds = support.counting, support.equals, support.fails, support.holds

support.each_generator("of many elements,", function(kind)
  local count = support.many(kind)

  -- How often each of 0 to bins - 1 is a remainder.
  local function tallies(bins)
    return (count - counting(bins, "i64")) // bins + 1
  end

  it("each is counted once, in few bins or many", function()
    for _, bins in ipairs({ 3, 1000, 50000 }) do
      local x = support.shuffled(count) % bins
      equals(tallies(bins), x:bincount())
      equals(tallies(bins), (x:astype("f32"):histogram(bins, { min = 0, max = bins })))
      equals(tallies(bins) * 0.5, x:bincount(bins, { weights = cuda.full(count, 0.5) }))
    end
  end)

  it("the distinct ones are found, few or many", function()
    for _, bins in ipairs({ 1, 5000, count // 2 }) do
      local values, counts = ((support.shuffled(count) % bins) << 33):unique({ counts = true })
      equals((counting(bins, "i64") - 1) << 33, values)
      equals(tallies(bins), counts)
    end
  end)

  it("groups total their rows, few or many", function()
    for _, bins in ipairs({ 7, 20000 }) do
      local x = support.shuffled(count)
      local groups <close>, least = cuda.group(-(x % bins)), counting(bins, "i64"):flip(1) - 1
      local counts = tallies(bins):flip(1)
      equals(-least, groups.keys)
      equals(least, groups:min(x))
      equals(counts * least + counts * (counts - 1) // 2 * bins, groups:sum(x))
      equals(least + (counts - 1):astype("f64") * bins / 2, groups:mean(x))
    end
  end)

  it("groups find extremes of either sign, and NaN in any block", function()
    local rows, middle = counting(count, "i32"), count // 2
    local keys = cuda.where((rows % 2):eq(0), 1, cuda.where(rows:le(middle), 2, 3))
    local groups <close> = cuda.group(keys, { count = 3 })
    local odd = (middle - 1) | 1 -- This is the last row of the second group.
    local least, greatest = cuda.from({ 2, 1, odd + 2 }, "i32"), cuda.from({ count - 1, odd, count }, "i32")
    for _, name in ipairs({ "i32", "f32" }) do
      local values = (rows - middle - 1):astype(name)
      equals(least - middle - 1, groups:min(values))
      equals(greatest - middle - 1, groups:max(values))
      equals(middle + 1 - greatest, groups:min(-values))
      equals(middle + 1 - least, groups:max(-values))
    end
    for _, row in ipairs({ 2, count - 1 }) do
      local values = (rows - middle):astype("f32"):put({ row }, 0 / 0)
      holds({ true, false, false }, groups:min(values):isnan())
      holds({ true, false, false }, groups:max(values):isnan())
    end
  end)
end)

describe("millions of rows in few groups, whose labels take 16 bits,", function()
  local BINS, PERIOD, ROUNDS = 999, 1001, 4201 -- The keys 0 and 1000 are in no group.

  local function keys_from(first)
    return (counting(PERIOD * ROUNDS, "i64") - 1 + first) % PERIOD
  end

  local function check(groups, first_key)
    local rows, keys = counting(PERIOD * ROUNDS, "i32"), keys_from(first_key)
    local first = (counting(BINS, "i64") - first_key) % PERIOD + 1
    local last = first + (ROUNDS - 1) * PERIOD
    equals(cuda.full(BINS, ROUNDS), groups.counts)
    equals(first, groups.first)
    equals(first, groups:min(rows:astype("f32")))
    equals(last, groups:max(rows))
    equals((first + last) * ROUNDS // 2, groups:sum(rows))
    equals((first + last) // 2, groups:median(rows))
    equals(cuda.where(keys:le(BINS), keys, 0), groups.inverse)
  end

  after_each(function()
    cuda.set_tuning("auto")
  end)

  support.on_gpu("give the same totals on ready-made kernels and on tuned ones", function()
    for _, tuning in ipairs({ "auto", "always" }) do
      cuda.set_tuning("always")
      local groups <close> = cuda.group(keys_from(0), { count = BINS })
      assert.is_truthy(require("cuda.arrays.groups").state_of(groups).derived.short_labels)
      cuda.set_tuning(tuning)
      check(groups, 0)
    end
  end)

  support.on_gpu("follow their keys in a graph", function()
    local keys, groups = keys_from(0), nil
    local graph <close> = cuda.graph(function()
      groups = cuda.group(keys, { count = BINS })
    end)
    for _, first_key in ipairs({ 0, 500 }) do
      keys:copy(keys_from(first_key))
      graph:launch()
      check(groups, first_key)
    end
  end)
end)

support.each_device("counting", function()
  it("finds as many distinct values as nearly fill its hash set, and more than it has slots", function()
    for _, distinct in ipairs({ 900000, 2200000 }) do
      local values, counts = (support.shuffled(2 * distinct) // 2):astype("i32"):unique({ counts = true })
      equals(counting(distinct) - 1, values)
      assert.is_true(counts:eq(2):all())
    end
  end)

  it("goes into a graph when the number of bins is given", function()
    local x, groups, means, counts, histogram = cuda.zeros(4, "i32"), nil, nil, nil, nil
    local graph = cuda.graph(function()
      groups = cuda.group(x, { count = 2 })
      means, counts, histogram = groups:mean(counting(4)), x:bincount(3, { outside = "fill" }), x:histogram(2)
      fails("whose shape depends on the data", cuda.group, x)
      fails("whose shape depends on the data", x.unique, x)
    end)
    x:copy({ 2, 1, 2, 9 })
    graph:launch()
    holds({ 2, 1 }, groups.first)
    x:copy({ 1, 1, 0, 2 })
    graph:launch()
    holds({ 1, 4 }, groups.first)
    holds({ 1, 1, 0, 2 }, groups.inverse)
    holds({ 1.5, 4 }, means)
    holds({ 1, 2, 1 }, counts)
    holds({ 1, 3 }, histogram)
  end)

  it("says what is wrong", function()
    local x = cuda.from({ 0, 5, -1 }, "i32")
    fails("entry 2 of the positions is 5, which is out of range for the counts from 0", x.bincount, x, 3)
    fails("entry 3 of the positions is -1", x.bincount, x)
    fails("bincount takes integers", x.bincount, cuda.ones(1))
    fails("limit", x.bincount, cuda.full(1, math.maxinteger, "i64"))
    fails("must not fall", x.histogram, x, { 1, 0 })
    fails("above max", x.histogram, x, 2, { min = 1, max = 0 })
    fails("limit", x.histogram, x, 1 << 31)
    fails("with count, the keys are integers", cuda.group, cuda.ones(1), { count = 1 })
    fails("the keys have 3 rows, and the values have shape {2}", cuda.group(x).sum, cuda.group(x), cuda.ones(2))
  end)
end)

support.each_device("groups", function()
  it("keep what they found when their keys change, until they are freed", function()
    collectgarbage()
    local keys = cuda.from({ 5, 3, 5 }, "u8")
    local groups = cuda.group(keys)
    keys:fill(0)
    assert.same({ "groups", 2, "2 groups of 3 rows" }, { cuda.type(groups), #groups, tostring(groups):match("%d.*s") })
    holds({ 2, 4 }, groups:sum(counting(3)))
    fails("read-only", keys.fill, groups.counts, 0)
    groups:free()
    assert.is_true(groups.freed)
    fails("freed", groups.sum, groups, keys)
  end)

  it("add complex numbers and vectors part by part", function()
    local groups <close> = cuda.group(cuda.from({ 1, 0, 1 }))
    local waves = cuda.complex(cuda.from({ 1, 2, 3 }), cuda.from({ 4, 5, 8 }))
    holds({ cuda.complex(2, 5), cuda.complex(2, 6) }, groups:mean(waves))
    holds({ cuda.float2(2, 5), cuda.float2(3, 8) }, groups:max(waves:view("f32x2")))
    fails("no order", groups.max, groups, waves)
  end)
end)
