-- Distinct values: the launcher of kernels/runtime/distinct.h.
local Workspace = require("cuda.arrays.workspace")
local check = require("cuda.support.check")
local column_rules = require("cuda.tables.rules")
local core = require("cuda.core")
local counting = require("cuda.arrays.counting")
local dtype = require("cuda.memory.dtype")
local key_packing = require("cuda.arrays.key_packing")
local operation = require("cuda.arrays.operation")
local order = require("cuda.arrays.order")
local registry = require("cuda.arrays.registry")
local searching = require("cuda.arrays.searching")
local sorting = require("cuda.arrays.sorting")
local takes = require("cuda.arrays.takes")
local templates = require("cuda.kernels.templates")

local KERNELS = templates.declare("distinct.h", { fill_set = {}, list_set = {}, list_runs = {}, unsort = {} })

templates.ready_made(KERNELS, function(add)
  add(KERNELS.fill_set, templates.SIZES)
  add(KERNELS.list_set, templates.SIZES)
  add(KERNELS.list_runs, templates.SIZES)
  add(KERNELS.unsort, { 4, 8 })
end)

local distinct = { KERNELS = { KERNELS, sorting.SHORT, sorting.LONG, searching.KERNELS, counting.KERNELS } }

local MOST_SLOT_BITS, THREADS, LISTED_SLOTS = 21, 256, 2048
-- Counting more values than so many slots hold takes atomics in the L2 cache, and a sort of 4 bytes is quicker than
-- those.
local MOST_COUNTED_SLOT_BITS = 15
local FEW_ELEMENTS, ONE_BLOCK = 2048, { grid = 1, block = 512 } -- For so few, a sort is quicker than a hash set.
local LEAST_COUNTED = 1 << 16 -- For fewer, finding their range costs more than it saves.
local SAMPLED = 256

local differ = operation.of_code("unique", "real same", "bool", "$1 != $2 && $1 == $1", "into")

---Gives room for the distinct values of a packed, flat buffer, with those first; and a buffer whose first element has
---their count in its low half, and in its high half whether the set had to give up.
local collect = Workspace.planned(function(work, x, most_bits)
  local bytes, bits = dtype.size(x.dtype), 2
  while bits < math.min(most_bits, 8 * bytes + 2) and 1 << bits < 4 * #x do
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
---@param most_bits integer of the number of slots
---@return cuda.Buffer? sorted nil if there are too many
local function by_hashing(x, most_bits)
  local found <close>, both = collect(x, most_bits)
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
---@return cuda.Buffer? values nil if there are so many that it takes a long sort
---@return cuda.Buffer? counts if they are wanted, and came with the values
local function few_values_of(work, x, wants_counts)
  core.check_not_recording("make a result whose shape depends on the data")
  if #x > 0 and #x <= FEW_ELEMENTS then
    local sorted, count = count_runs(x)
    return list_runs(work:keep(sorted), work:keep(count)[1], wants_counts)
  end
  local sorts_sooner = wants_counts and dtype.size(x.dtype) <= 4
  return by_hashing(x, sorts_sooner and MOST_COUNTED_SLOT_BITS or MOST_SLOT_BITS)
end

---@param changes cuda.Buffer at least as long. Its first element is left as it is
---@param sorted cuda.Buffer 1-D
local function mark_changes(changes, sorted)
  if #sorted > 1 then
    differ(nil, changes:slice({ 2, #sorted }), sorted:slice({ 1, -2 }), sorted:slice({ 2, -1 }))
  end
end

---@param work cuda.Workspace
---@param sorted cuda.Buffer 1-D
---@param first boolean what the first element gets
---@return cuda.Buffer changes a temporary: whether each element differs from the one before it
function distinct.changes(work, sorted, first)
  local changes = work:temporary(#sorted, "bool")
  if #sorted > 0 then
    changes:slice({ 1, 1 }):fill(first)
  end
  mark_changes(changes, sorted)
  return changes
end

---@param work cuda.Workspace
---@param sorted cuda.Buffer 1-D, and not empty
---@return cuda.Buffer starts a temporary: the position of the first of each run of equal elements
---@return cuda.Buffer lengths new
---@return cuda.Buffer is_start a temporary, as long as `sorted`
local function find_runs(work, sorted)
  -- A mark after the last element ends the last run, so that the lengths are the differences of one list.
  local is_bound = work:temporary(#sorted + 1, "bool")
  is_bound:slice({ 1, -1, #sorted }):fill(true)
  mark_changes(is_bound, sorted)
  local bounds = work:keep(is_bound:nonzero())
  return bounds:slice({ 1, -2 }), bounds:diff(), is_bound:slice({ 1, -2 })
end

---Gives the place of each element of x among the values, from 0.
local labels_among = Workspace.planned(function(work, values, x)
  return searching.search(work, work:result(#x, counting.label_dtype(#values)), values, x, 0, false)
end)

---All are new buffers.
---@class cuda.Labelled
---@field values cuda.Buffer the distinct ones, sorted
---@field labels? cuda.Buffer each element's place among them, from 0
---@field short_labels? cuda.Buffer in place of the labels, the same as i16
---@field order? cuda.Buffer in place of the labels after a sort: the positions of the elements, in order
---@field runs? cuda.Buffer with that, the labels in the same order
---@field counts? cuda.Buffer of each value, if the method found them
---@field first? cuda.Buffer likewise, the position of its first element

---@param work cuda.Workspace
---@param x cuda.Buffer
---@param least integer
---@param size integer of its range
---@return cuda.Labelled
local function label_by_counting(work, x, least, size)
  local offsets = key_packing.from_zero(work, x, least, size)
  local counts = work:keep(counting.count_labels(offsets, size))
  local is_present = work:keep(counts:ne(0))
  local places = work:keep(is_present:nonzero())
  local values = work:keep(work:keep(places - 1) + least):astype(x.dtype)
  if #places == size then
    return { values = values, labels = work:release(offsets), counts = work:release(counts) }
  end
  local earlier = work:keep(is_present:cumsum({ dtype = offsets.dtype, initial = true }))
  local labels = earlier:take(offsets, { origin = 0, outside = "clamp" })
  return { values = values, labels = labels, counts = counts:take(places, { outside = "clamp" }) }
end

---@param work cuda.Workspace
---@param x cuda.Buffer
---@return cuda.Labelled
local function label_by_sorting(work, x)
  local rows = sorting.along_last(work, x, false, true)
  local sorted = work:keep(x:take(rows, { outside = "clamp" }))
  local starts, lengths, is_start = find_runs(work, sorted)
  is_start:slice({ 1, 1 }):fill(false) -- The labels start at 0.
  return {
    values = sorted:take(starts, { outside = "clamp" }),
    order = rows,
    runs = is_start:cumsum({ dtype = counting.label_dtype(#x) }),
    counts = lengths,
    first = rows:take(starts, { outside = "clamp" }),
  }
end

---Integers in a range no wider than their number are counted. Other values are hashed if they are few, or else sorted.
---@param outer cuda.Workspace
---@param x cuda.Buffer 1-D
---@param size? integer that they are known to lie below, from 0 on
---@return cuda.Labelled
function distinct.label(outer, x, size)
  local work <close> = outer:inner()
  local least = size and 0
  x = work:packed(x)
  core.check_not_recording("make a result whose shape depends on the data")
  if not size and #x >= LEAST_COUNTED then
    -- A wide range nearly always shows in a sample, which spares two passes over all the elements.
    least, size = key_packing.range_of({ x:slice({ 1, -1, #x // SAMPLED }) })
    if least and size <= #x then
      least, size = key_packing.range_of({ x })
    end
  end
  if least and size and size <= #x then
    return label_by_counting(work, x, least, size)
  end
  local values = few_values_of(work, x)
  return values and { values = values, labels = labels_among(values, x) } or label_by_sorting(work, x)
end

---@param work cuda.Workspace
---@param labelled {order: cuda.Buffer, runs: cuda.Buffer}
---@return cuda.Buffer labels new
function distinct.unsort(work, labelled)
  local runs = labelled.runs
  local labels = work:result(#runs, runs.dtype)
  work:launch(KERNELS.unsort(dtype.size(runs.dtype)), #runs, labels, runs, labelled.order, #runs)
  return labels
end

---As `label`, but it gives temporaries.
---@param work cuda.Workspace
---@param x cuda.Buffer 1-D
---@return cuda.Buffer values
---@return cuda.Buffer labels
function distinct.number(work, x)
  local labelled = distinct.label(work, x)
  for _, buffer in pairs(labelled) do
    work:keep(buffer)
  end
  return labelled.values, labelled.labels or work:keep(distinct.unsort(work, labelled --[[@as any]]))
end

registry.define("buffer.unique", {
  options = "counts",
  takes = takes.real_scalars,
  columns = column_rules.distinct,
  selects = true,
  kernels = distinct.KERNELS,
  run = function(work, x, options)
    local wants_counts = check.flag(options.counts, "counts")
    x = work:packed(x):reshape(-1)
    local values, counts = few_values_of(work, x, wants_counts)
    if not values then
      local sorted = work:keep(sorting.along_last(work, x, false, false))
      if not wants_counts then
        return sorted[distinct.changes(work, sorted, true)]
      end
      local starts, lengths = find_runs(work, sorted)
      return sorted:take(starts, { outside = "clamp" }), lengths
    elseif not wants_counts then
      return values
    end
    return values, counts or counting.count_labels(work:keep(labels_among(values, x)), #values)
  end,
})

return distinct
