-- Histograms of values, and counts of integers.
local Positions = require("cuda.arrays.positions")
local Workspace = require("cuda.arrays.workspace")
local check = require("cuda.support.check")
local column_rules = require("cuda.tables.rules")
local core = require("cuda.core")
local counting = require("cuda.arrays.counting")
local dtype = require("cuda.memory.dtype")
local extremes = require("cuda.arrays.extremes")
local registry = require("cuda.arrays.registry")
local takes = require("cuda.arrays.takes")
local templates = require("cuda.kernels.templates")
local text = require("cuda.support.text")
local types = require("cuda.arrays.types")

local KERNELS = templates.declare("histogram.h", { even_edges = {} })
local MOST_BINS, FARTHEST_ORIGIN = 1 << 30, 1 << 62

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
  local rises = true
  if type(given) == "table" then
    check.list(given, "edges", MOST_BINS, function(edge, number)
      rises = rises and check.type(edge, "an edge", "number") >= (given[number - 1] or edge)
      return edge
    end)
  else
    core.check_not_recording("check the edges (give them as a list)")
    rises = work:keep(edges:slice({ 2, -1 }):ge(edges:slice({ 1, -2 }))):all()
  end
  if not rises then
    check.fail("the edges must not fall, or be NaN")
  end
  return edges:astype("f64")
end

---@param work cuda.Workspace
---@param bins cuda.Bins
---@param given any the weights
---@param total? string
---@return cuda.Buffer
local function weigh(work, bins, given, total)
  local weights = work:operand(check.type(given, "the weights", "buffer", "table"), "the weights", "f64")
  if dtype.is_complex(weights.dtype) or dtype.lanes(weights.dtype) > 1 then
    check.fail("weights are real numbers, not %s", weights.dtype)
  end
  local fold =
    { values = work:packed(weights:broadcast(bins.elements.shape)), width = 1, combine = "add", total = total }
  return counting.combine(work, bins, fold):reshape(-1):astype(total or types.widened(weights.dtype))
end

registry.define("buffer.histogram", {
  required = 1,
  options = "min max weights",
  takes = takes.real_scalars,
  kernels = { KERNELS, counting.KERNELS },
  run = function(work, x, given, options)
    local is_even = type(check.type(given, "the bins", "number", "table", "buffer")) == "number"
    local edges = is_even and even_edges(work, x, check.at_least(given, "the number of bins", 1), options)
      or given_edges(work, given --[[@as table]], options)
    local bins = counting.of_edges(work:packed(x), edges, is_even)
    return options.weights == nil and counting.count(work, bins) or weigh(work, bins, options.weights), edges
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

local count_positions = Workspace.planned(function(work, x, count, origin, outside, weights)
  local place = ("the counts from %d"):format(origin)
  local positions = Positions.new(work, x, { extent = count, origin = origin, outside = outside, place = place })
  local bins = counting.of_positions(positions)
  local counts = weights == nil and counting.count(work, bins) or weigh(work, bins, weights, "f64")
  positions:check()
  return counts
end)

registry.define("buffer.bincount", {
  optional = 1,
  options = "weights origin outside",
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
    return count_positions(x, count, origin, options.outside, options.weights)
  end,
})
