-- Distinct values: the driver of kernels/runtime/distinct.h.
local Workspace = require("cuda.arrays.workspace")
local check = require("cuda.support.check")
local class = require("cuda.support.class")
local core = require("cuda.core")
local counting = require("cuda.arrays.counting")
local dtype = require("cuda.memory.dtype")
local operation = require("cuda.arrays.operation")
local order = require("cuda.arrays.order")
local searching = require("cuda.arrays.searching")
local sorting = require("cuda.arrays.sorting")

local distinct = {}

local Buffer = class.methods("buffer")

local OPTIONS = check.names("counts")
-- The set is a quarter full at most, which leaves room for what all running threads may add after that.
local MOST_SLOT_BITS, MOST_FOUND = 21, 1 << 19

local differ = operation.of_code("unique", "bool", "$1 != $2 && $1 == $1", "into")

---@param work cuda.Workspace
---@param x cuda.Buffer packed and flat
---@return cuda.Buffer? sorted nil if there are too many
local function by_hashing(work, x)
  local bytes, bits = dtype.size(x.dtype), 2
  while bits < math.min(MOST_SLOT_BITS, 8 * bytes + 2) and 1 << bits < 4 * #x do
    bits = bits + 1
  end
  local limit = math.min(MOST_FOUND, #x + 1)
  local set, found = work:zeros((1 << bits) + 2, order.rank_dtype(x.dtype)), work:temporary(limit, x.dtype)
  local chunk, blocks = work:chunks(#x, 4096)
  local kernel = ("distinct.h collect_distinct<%d>"):format(bytes)
  work:launch(kernel, { grid = blocks, block = 256 }, found, set, bits, limit, x, #x, chunk, order.of(x.dtype))
  local count = set[-1]
  return count < limit and sorting.along_last(work, found:slice({ 1, count }), false, false) or nil
end

---@param work cuda.Workspace
---@param x cuda.Buffer packed and flat
---@return cuda.Buffer values
---@return cuda.Buffer? is_first of each element in sorted order, if it took a sort
local function values_of(work, x)
  core.check_not_recording("make a result whose shape depends on the data")
  local few = by_hashing(work, x)
  if few then
    return few
  end
  local sorted, is_first = work:keep(sorting.along_last(work, x, false, false)), work:temporary(#x, "bool")
  is_first[1] = true
  differ(nil, is_first:slice({ 2, -1 }), sorted:slice({ 1, -2 }), sorted:slice({ 2, -1 }))
  return sorted[is_first], is_first
end

---@param work cuda.Workspace
---@param values cuda.Buffer
---@param x cuda.Buffer
---@return cuda.Buffer labels new
local function labels_among(work, values, x)
  return searching.search(work, work:result(#x, counting.label_dtype(#values)), values, x, 0, false)
end

---@param work cuda.Workspace
---@param x cuda.Buffer 1-D
---@return cuda.Buffer values new, and sorted
---@return cuda.Buffer labels new: each element's place among them, from 0
function distinct.label(work, x)
  x = work:packed(x)
  local values = values_of(work, x)
  return values, labels_among(work, values, x)
end

---@param options? cuda.UniqueOptions
---@return cuda.Buffer values
---@return cuda.Buffer? counts
function Buffer:unique(options)
  local wants_counts = check.flag(check.options(options, OPTIONS).counts, "counts")
  local work <close> = Workspace.of(self)
  order.check("unique", self.dtype)
  local x = work:packed(self):reshape(-1)
  local values, is_first = values_of(work, x)
  if not wants_counts then
    return values
  elseif not is_first then
    return values, counting.count(work, counting.of_labels(work, work:keep(labels_among(work, values, x)), #values))
  end
  local bounds = work:temporary(#values + 1, "i64")
  bounds:slice({ 1, -2 }):copy(work:keep(is_first:nonzero()))
  bounds[-1] = #x + 1
  return values, bounds:diff()
end

return distinct
