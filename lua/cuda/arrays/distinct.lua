-- Distinct values: the launcher of kernels/runtime/distinct.h.
local Workspace = require("cuda.arrays.workspace")
local check = require("cuda.support.check")
local column_rules = require("cuda.tables.rules")
local core = require("cuda.core")
local counting = require("cuda.arrays.counting")
local dtype = require("cuda.memory.dtype")
local operation = require("cuda.arrays.operation")
local order = require("cuda.arrays.order")
local registry = require("cuda.arrays.registry")
local searching = require("cuda.arrays.searching")
local sorting = require("cuda.arrays.sorting")
local takes = require("cuda.arrays.takes")
local templates = require("cuda.kernels.templates")

local KERNELS = templates.declare("distinct.h", { fill_set = {}, list_set = {}, list_runs = {} })

templates.ready_made(KERNELS, function(add)
  add(KERNELS.fill_set, templates.SIZES)
  add(KERNELS.list_set, templates.SIZES)
  add(KERNELS.list_runs, templates.SIZES)
end)

local distinct = { KERNELS = { KERNELS, sorting.SHORT, sorting.LONG, searching.KERNELS, counting.KERNELS } }

local MOST_SLOT_BITS, THREADS, LISTED_SLOTS = 21, 256, 2048
local FEW_ELEMENTS, ONE_BLOCK = 2048, { grid = 1, block = 512 } -- For so few, a sort is quicker than a hash set.

local differ = operation.of_code("unique", "real same", "bool", "$1 != $2 && $1 == $1", "into")

---Gives room for the distinct values of a packed, flat buffer, with those first; and a buffer whose first element has
---their count in its low half, and in its high half whether the set had to give up.
local collect = Workspace.planned(function(work, x)
  local bytes, bits = dtype.size(x.dtype), 2
  while bits < math.min(MOST_SLOT_BITS, 8 * bytes + 2) and 1 << bits < 4 * #x do
    bits = bits + 1
  end
  local slots, ordering, key = 1 << bits, order.of(x.dtype), order.key_dtype(x.dtype)
  -- The set follows the outcome, so that one fill clears both.
  local both = work:result(slots * dtype.size(key) // 8 + 3, "i64"):fill(0)
  local outcome, set = both:slice({ 1, 1 }):view("u32"), both:slice({ 3, -1 }):view(key)
  local chunk, blocks = work:chunks(#x, 4096)
  local config = { grid = blocks, block = THREADS }
  work:want(KERNELS.list_set(bytes))
  work:launch(KERNELS.fill_set(bytes), config, set, outcome, bits, x, #x, chunk, ordering)
  local found = work:result(math.min(slots + 1, #x), x.dtype)
  config = { grid = slots // LISTED_SLOTS + 1, block = THREADS }
  work:launch(KERNELS.list_set(bytes), config, found, outcome, set, slots, LISTED_SLOTS, ordering)
  return found, both
end)

local sort = Workspace.planned(function(work, x)
  return sorting.along_last(work, x, false, false)
end)

---@param x cuda.Buffer packed and flat
---@return cuda.Buffer? sorted nil if there are too many
local function by_hashing(x)
  local found <close>, both = collect(x)
  local outcome = both[1]
  both:free()
  return outcome >> 32 == 0 and sort(found:slice({ 1, outcome })) or nil
end

---Gives the elements in order, and the count of their distinct values on the host.
local count_runs = Workspace.planned(function(work, x)
  local sorted, count = sorting.along_last(work, x, false, false), core.new_flag(work.device)
  work:launch(
    KERNELS.list_runs(dtype.size(x.dtype)),
    ONE_BLOCK,
    core.null,
    core.null,
    count,
    sorted,
    #x,
    order.of(x.dtype)
  )
  return sorted, count
end)

local list_runs = Workspace.planned(function(work, sorted, count, wants_counts)
  local results = { work:result(count, sorted.dtype), wants_counts and work:result(count, "i64") or nil }
  local kernel = KERNELS.list_runs(dtype.size(sorted.dtype))
  work:launch(
    kernel,
    ONE_BLOCK,
    results[1],
    results[2] or core.null,
    core.null,
    sorted,
    #sorted,
    order.of(sorted.dtype)
  )
  return table.unpack(results)
end)

---@param work cuda.Workspace
---@param x cuda.Buffer packed and flat
---@param wants_counts? boolean
---@return cuda.Buffer values
---@return cuda.Buffer? is_first of each element in sorted order, if it took a long sort
---@return cuda.Buffer? counts if they are wanted, and came with the values
local function values_of(work, x, wants_counts)
  core.check_not_recording("make a result whose shape depends on the data")
  if #x > 0 and #x <= FEW_ELEMENTS then
    local sorted, count = count_runs(x)
    local values, counts = list_runs(work:keep(sorted), work:keep(count)[1], wants_counts)
    return values, nil, counts
  end
  local few = by_hashing(x)
  if few then
    return few
  end
  local sorted, is_first = work:keep(sorting.along_last(work, x, false, false)), work:temporary(#x, "bool")
  is_first:slice({ 1, 1 }):fill(true)
  differ(nil, is_first:slice({ 2, -1 }), sorted:slice({ 1, -2 }), sorted:slice({ 2, -1 }))
  return sorted[is_first], is_first
end

---Gives the place of each element of x among the values, from 0.
local labels_among = Workspace.planned(function(work, values, x)
  return searching.search(work, work:result(#x, counting.label_dtype(#values)), values, x, 0, false)
end)

---@param work cuda.Workspace
---@param x cuda.Buffer 1-D
---@return cuda.Buffer values new, and sorted
---@return cuda.Buffer labels new: each element's place among them, from 0
function distinct.label(work, x)
  x = work:packed(x)
  local values = values_of(work, x)
  return values, labels_among(values, x)
end

registry.define("buffer.unique", {
  options = "counts",
  takes = takes.real_scalars,
  columns = column_rules.distinct,
  kernels = distinct.KERNELS,
  run = function(work, x, options)
    local wants_counts = check.flag(options.counts, "counts")
    x = work:packed(x):reshape(-1)
    local values, is_first, counts = values_of(work, x, wants_counts)
    if not wants_counts then
      return values
    elseif counts then
      return values, counts
    elseif not is_first then
      return values, counting.count_labels(work:keep(labels_among(values, x)), #values)
    end
    local bounds = work:temporary(#values + 1, "i64")
    bounds:slice({ 1, -2 }):copy(work:keep(is_first:nonzero()))
    bounds[-1] = #x + 1
    return values, bounds:diff()
  end,
})

return distinct
