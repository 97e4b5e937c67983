-- Histograms of values, and counts of integers.
local Positions = require("cuda.arrays.positions")
local Workspace = require("cuda.arrays.workspace")
local axes = require("cuda.memory.axes")
local check = require("cuda.support.check")
local column_rules = require("cuda.tables.rules")
local core = require("cuda.core")
local counting = require("cuda.arrays.counting")
local dtype = require("cuda.memory.dtype")
local extremes = require("cuda.arrays.extremes")
local registry = require("cuda.arrays.registry")
local searching = require("cuda.arrays.searching")
local takes = require("cuda.arrays.takes")
local templates = require("cuda.kernels.templates")
local text = require("cuda.support.text")
local types = require("cuda.arrays.types")

local KERNELS = templates.declare("histogram.h", { even_edges = {} })
local MOST_BINS, FARTHEST_ORIGIN = 1 << 30, 1 << 62
local SHORTEST_ROW = 2048 -- A shorter one is too little work for a block of its own.

templates.ready_made(KERNELS, function(add)
  add(KERNELS.even_edges, { "float", "double" })
end)

---@param work cuda.Workspace
---@param x cuda.Buffer
---@param bins integer
---@param options table
---@return cuda.Buffer
local function even_edges(work, x, bins, options)
  local found, low, high = core.null, extremes.read_bounds(options)
  if bins > MOST_BINS then
    check.fail("%d bins are past the limit of %d", bins, MOST_BINS)
  elseif options.min == nil or options.max == nil then
    found = extremes.finite(work:temporary(1, "c128"), x)
  end
  local edges = work:result(bins + 1, counting.even_dtype(x.dtype))
  work:launch(KERNELS.even_edges(types.ctype(edges.dtype)), bins + 1, edges, bins, found, low, high)
  return edges
end

---@param work cuda.Workspace
---@param given table|cuda.Buffer
---@param options table
---@return cuda.Buffer
local function given_edges(work, given, options)
  local edges = work:operand(given, "the edges", "f64")
  takes.real_scalars("histogram", edges.dtype)
  if options.min ~= nil or options.max ~= nil then
    check.fail("min and max go with a number of bins, not with edges")
  elseif edges.ndim ~= 1 or #edges < 2 or #edges > MOST_BINS then
    check.fail("the edges are a list of 2 or more, with a limit of %d, not of shape %s", MOST_BINS, edges.shape)
  end
  searching.check_rising(work, given, edges, "the edges")
  return edges:astype("f64")
end

---@param work cuda.Workspace
---@param x cuda.Buffer
---@param given any a number of bins, or their edges
---@param options table with `min` and `max`
---@return cuda.Bins bins whose edges are new
local function read_bins(work, x, given, options)
  local is_even = type(check.type(given, "the bins", "number", "table", "buffer")) == "number"
  local edges = is_even and even_edges(work, x, check.at_least(given, "the number of bins", 1), options)
    or given_edges(work, given, options)
  return counting.of_edges(work:packed(x), edges, is_even)
end

---@param work cuda.Workspace
---@param given any
---@param shape integer[]
---@return cuda.Buffer?
local function read_weights(work, given, shape)
  if given == nil then
    return nil
  end
  local weights = work:operand(check.type(given, "the weights", "buffer", "table"), "the weights", "f64")
  if dtype.is_complex(weights.dtype) or dtype.lanes(weights.dtype) > 1 then
    check.fail("weights are real numbers, not %s", weights.dtype)
  end
  return weights:broadcast(shape)
end

---Moves the axes that are counted to the end, so that each histogram has one row of elements.
---@param x cuda.Buffer
---@param weights? cuda.Buffer of its shape
---@param given any the option `axis`
---@return cuda.Buffer x
---@return cuda.Buffer? weights
---@return integer[] kept the extents of the other axes
local function into_rows(x, weights, given)
  local is_counted, order, kept = axes.set(x, given), {}, {}
  for axis, extent in ipairs(x.shape) do
    if is_counted[axis] then
      table.insert(order, axis)
    else
      table.insert(kept, extent)
      table.insert(order, #kept, axis)
    end
  end
  return x:permute(order), weights and weights:permute(order), kept
end

---@param work cuda.Workspace
---@param shape integer[] of the result: the kept axes, and then one for each set of bins
---@param sets cuda.Bins[]
---@param weights? cuda.Buffer
---@param total? string the dtype of their sums
---@return cuda.Buffer
local function tally(work, shape, sets, weights, total)
  local name = weights and (total or types.widened(weights.dtype)) or "i64"
  local out, bins, rows = work:result(shape, name), sets[1], axes.size(shape, 1, #shape - #sets)
  local has_long_rows = out.size > 0 and bins.elements.size >= rows * SHORTEST_ROW
  if #sets > 1 or rows ~= 1 and (weights or not has_long_rows) then
    bins = counting.crossed(work, rows, table.unpack(sets))
  end
  if not weights then
    return counting.count(work, bins, out:fill(0))
  end
  local fold = { values = work:packed(weights), width = 1, combine = "add", total = total }
  return out:copy(counting.combine(work, bins, fold):reshape(shape))
end

registry.define("buffer.histogram", {
  required = 1,
  options = "min max weights axis",
  takes = takes.real_scalars,
  kernels = { KERNELS, counting.KERNELS },
  run = function(work, x, given, options)
    local rows, weights, shape = into_rows(x, read_weights(work, options.weights, x.shape), options.axis)
    local bins = read_bins(work, rows, given, options)
    table.insert(shape, bins.count)
    return tally(work, shape, { bins }, weights), bins.edges
  end,
})

---@param given any one value for both coordinates, or a list of two
---@param what string
---@return any[]
local function read_pair(given, what)
  if type(given) ~= "table" then
    return { given, given }
  end
  local pair = check.list(given, what, 2, function(entry)
    return entry
  end)
  if #pair ~= 2 then
    check.fail("a list for %s has one entry for x and one for y", what)
  end
  return pair
end

registry.define("cuda.histogram2d", {
  operands = { "x", "y" },
  required = 1,
  options = "min max weights",
  takes = takes.real_scalars,
  kernels = { KERNELS, counting.KERNELS },
  run = function(work, x, y, given, options)
    if x.shape ~= y.shape then
      check.fail("x and y must have one shape, not %s and %s", x.shape, y.shape)
    end
    local are_edges = type(given) == "table" and check.integer(#given, "the length of the bins") > 2
    local each = are_edges and { given, given } or read_pair(given, "the bins")
    local lows, highs, sets = read_pair(options.min, "min"), read_pair(options.max, "max"), {}
    for i, coordinate in ipairs({ x, y }) do
      sets[i] = read_bins(work, coordinate, each[i], { min = lows[i], max = highs[i] })
    end
    local weights = read_weights(work, options.weights, x.shape)
    return tally(work, { sets[1].count, sets[2].count }, sets, weights), sets[1].edges, sets[2].edges
  end,
})

---@param x cuda.Buffer
---@param origin integer
---@return integer
local function count_to_greatest(x, origin)
  core.check_not_recording("make a result whose shape depends on the data (give the count)")
  local greatest = x.size > 0 and x:max() or origin - 1
  if greatest + 0.0 - origin >= 2 ^ 53 or x.dtype == "u64" and x.size > 0 and greatest < 0 then
    check.fail("counts up to %s are too large: the size limit is 2^56 bytes", text.scalar(greatest, x.dtype))
  end
  return greatest < origin and 0 or greatest - origin + 1
end

local count_positions = Workspace.planned(function(work, x, count, origin, options)
  local rows, weights, shape = into_rows(x, read_weights(work, options.weights, x.shape), options.axis)
  local place = ("the counts from %d"):format(origin)
  local rule = { extent = count, origin = origin, outside = options.outside, place = place }
  local positions = Positions.new(work, rows, rule)
  table.insert(shape, count)
  local counts = tally(work, shape, { counting.of_positions(positions) }, weights, "f64")
  positions:check()
  return counts
end)

registry.define("buffer.bincount", {
  optional = 1,
  options = "weights origin outside axis",
  columns = column_rules.positions,
  kernels = { counting.KERNELS },
  run = function(_, x, count, options)
    local origin = options.origin == nil and 0 or check.integer(options.origin, "origin")
    if not dtype.is_whole(x.dtype) or dtype.lanes(x.dtype) > 1 then
      check.fail("bincount takes integers, not %s; see :histogram and :split_lanes", x.dtype)
    elseif origin < -FARTHEST_ORIGIN or origin > FARTHEST_ORIGIN then
      check.expected(origin, "origin", "within 2^62 of 0")
    end
    x = x.dtype == "bool" and x:view("u8") or x
    count = count == nil and count_to_greatest(x, origin) or check.at_least(count, "the count", 0)
    return count_positions(x, count, origin, options)
  end,
})
