-- Counting and adding into bins: the launcher of kernels/runtime/histogram.h.
local Positions = require("cuda.arrays.positions")
local Workspace = require("cuda.arrays.workspace")
local api = require("cuda.support.api")
local axes = require("cuda.memory.axes")
local core = require("cuda.core")
local dtype = require("cuda.memory.dtype")
local templates = require("cuda.kernels.templates")
local types = require("cuda.arrays.types")

local KERNELS = templates.declare("histogram.h", {
  count_bins = { shared = "COUNTER_BYTES" },
  combine_bins = { shared = "BIN_BYTES" },
  write_cells_of_bins = {},
  extremes_of_bins = { shared = "EXTREME_BYTES" },
  label_and_count = { shared = "LABEL_COUNTER_BYTES" },
})

local counting = { KERNELS = KERNELS }

local THREADS, SHARED_BYTES = 512, 48 << 10
local MOST_SHARED_BYTES = 96 << 10 -- Two blocks of so much still share a multiprocessor of an A100 or an H100.
local RESIDENT_THREADS = 1024 -- These are of a block that has a multiprocessor to itself.
local LEAST_SHORT_LABELS = 1 << 22 -- Fewer stay in the cache, so that their width hardly matters.

---Which bin each element belongs in.
---@class cuda.Bins
---@field binner string its C++ type
---@field elements cuda.Buffer packed
---@field count integer
---@field rule string
---@field edges any a buffer, or null
---@field first_bad any a buffer, or null
---@field are_even? boolean the edges
---@field has_labels? boolean the elements are i16 or i32 bins from 0, and others are in none

---@param name string of the positions
---@return string
local function by_position(name)
  return ("ByPosition<%s>"):format(dtype.scalar(name).format)
end

---@param name string of the elements
---@param edges string a dtype
---@param are_even boolean
---@return string
local function by_edges(name, edges, are_even)
  return ("ByEdges<%s, %s, %s>"):format(dtype.scalar(name).format, types.ctype(edges), are_even)
end

---@param name string of the elements
---@return string dtype of even edges. Others are f64
function counting.even_dtype(name)
  return dtype.scalar(types.fractional(name)).works_in
end

---@param count integer of bins
---@return string
function counting.label_dtype(count)
  return count < 1 << 31 and "i32" or "i64"
end

---@param positions cuda.Positions
---@return cuda.Bins
function counting.of_positions(positions)
  return {
    binner = by_position(positions.buffer.dtype),
    elements = positions.buffer,
    count = positions.extent,
    rule = positions.rule,
    edges = core.null,
    first_bad = positions.first_bad,
  }
end

---@param work cuda.Workspace
---@param labels cuda.Buffer from 0; others are in no bin
---@param count integer
---@return cuda.Bins
function counting.of_labels(work, labels, count)
  local rule = { extent = count, origin = 0, outside = "fill", place = "" }
  local bins = counting.of_positions(Positions.new(work, labels, rule))
  bins.has_labels = labels.dtype == "i32" or labels.dtype == "i16"
  return bins
end

---@param elements cuda.Buffer packed
---@param edges cuda.Buffer
---@param are_even boolean
---@return cuda.Bins
function counting.of_edges(elements, edges, are_even)
  return {
    binner = by_edges(elements.dtype, edges.dtype, are_even),
    are_even = are_even,
    elements = elements,
    count = #edges - 1,
    rule = Positions.pack_rule({ extent = #edges - 1, origin = 0, place = "" }, "fill"),
    edges = edges,
    first_bad = core.null,
  }
end

---@param work cuda.Workspace
---@param cells integer
---@param bytes integer of each
---@return integer copy_bits
---@return integer copied_cells in shared memory; 0 if the cells do not fit
local function plan_copies(work, cells, bytes)
  if cells * bytes > SHARED_BYTES then
    return 0, cells * bytes <= math.min(MOST_SHARED_BYTES, work.device.shared_memory_per_block_optin) and cells or 0
  end
  local bits = 0
  while bits < 5 and cells * bytes << bits + 1 <= SHARED_BYTES do
    bits = bits + 1
  end
  return bits, cells << bits
end

---A block clears and hands in all its cells, so it must take several elements for each.
---@param work cuda.Workspace
---@param size integer
---@param shared integer cells
---@param per_multiprocessor? integer blocks
---@return integer chunk of the elements
---@return integer blocks
local function plan_chunk(work, size, shared, per_multiprocessor)
  return work:chunks(size, math.max(8 * shared, 8192), per_multiprocessor)
end

---One wave of blocks, which hands in the fewest totals.
---@param work cuda.Workspace
---@param size integer
---@param shared integer cells
---@return {grid: integer, block: integer, shared: integer}
local function plan_wave(work, size, shared)
  local _, blocks = plan_chunk(work, size, shared, 1)
  return { grid = blocks, block = RESIDENT_THREADS, shared = shared }
end

---@param work cuda.Workspace
---@param bins cuda.Bins
---@param earlier? cuda.Buffer counts to add to. If they have several rows, each counts one row of the elements
---@return cuda.Buffer counts those, or new ones
function counting.count(work, bins, earlier)
  local counts, size = earlier or work:result(bins.count, "i64"):fill(0), bins.elements.size
  local rows = bins.count > 0 and counts.size // bins.count or 1
  local copy_bits, shared = plan_copies(work, bins.count, 4)
  local chunk, length = plan_chunk(work, size, shared), size // rows
  local kernel = KERNELS.count_bins(bins.binner, shared > 0)
  local config = { grid = rows * ((length + chunk - 1) // chunk), block = THREADS, shared = shared }
  work:launch(
    kernel,
    config,
    counts,
    bins.elements,
    bins.edges,
    bins.first_bad,
    bins.rule,
    rows,
    length,
    chunk,
    work.in_loops and 0 or copy_bits
  )
  return counts
end

---The same bins, with elements of the edges' dtype, for which all kernels are ready-made.
---@param work cuda.Workspace
---@param bins cuda.Bins
---@return cuda.Bins
local function converted(work, bins)
  if bins.are_even == nil then
    return bins
  end
  return counting.of_edges(work:packed(bins.elements, bins.edges.dtype), bins.edges, bins.are_even)
end

---@param work cuda.Workspace
---@param cells cuda.Buffer
---@param bins cuda.Bins
---@param length? integer of a row; without it, the cells that are there are refined
local function write_cells(work, cells, bins, length)
  local ctype, size = types.ctype(cells.dtype), cells.size
  if not work:has(16 * size, KERNELS.write_cells_of_bins(bins.binner, ctype)) then
    bins = converted(work, bins)
  end
  local kernel = KERNELS.write_cells_of_bins(bins.binner, ctype)
  work:launch(kernel, size, cells, bins.elements, bins.edges, bins.first_bad, bins.rule, size, length or 1, not length)
end

---One bin for each combination of a row of the elements and a bin from each set, in row-major order.
---@param work cuda.Workspace
---@param rows integer
---@param ... cuda.Bins of equally many elements
---@return cuda.Bins
function counting.crossed(work, rows, ...)
  local sets, count = { ... }, rows
  for _, bins in ipairs(sets) do
    count = count * bins.count
  end
  local cells = work:temporary(sets[1].elements.shape, counting.label_dtype(count))
  for i, bins in ipairs(sets) do
    write_cells(work, cells, bins, i == 1 and cells.size // math.max(rows, 1) or nil)
  end
  return counting.of_labels(work, cells, count)
end

---Gives each key's label from 0, or -1 if it is not from 1 to `count`, and how often each label occurs. Many
---labels of few bins may be i16, which only `counting.combine` takes without compiling.
counting.label_and_count = Workspace.planned(function(work, keys, count)
  local bins =
    counting.of_positions(Positions.new(work, keys, { extent = count, origin = 1, outside = "fill", place = "" }))
  local copy_bits, shared = plan_copies(work, count, 4)
  local function has_kernel(name)
    return shared > 0 and work:has(8 * #keys, KERNELS.label_and_count(bins.binner, types.ctype(name)))
  end
  local is_short = #keys >= LEAST_SHORT_LABELS and not work.in_loops and has_kernel("i16")
  local labels = work:result(#keys, is_short and "i16" or counting.label_dtype(count))
  local counts = work:result(count, "i64"):fill(0)
  if not is_short and not has_kernel("i32") then
    write_cells(work, labels, bins, #keys)
    return labels, counting.count(work, counting.of_labels(work, labels, count), counts)
  end
  local config = plan_wave(work, #keys, shared)
  work:launch(
    KERNELS.label_and_count(bins.binner, types.ctype(labels.dtype)),
    config,
    labels,
    counts,
    bins.elements,
    bins.rule,
    #keys,
    config.grid,
    work.in_loops and 0 or copy_bits
  )
  return labels, counts
end)

---Gives how often each of so many labels occurs.
counting.count_labels = Workspace.planned(function(work, labels, count)
  return counting.count(work, counting.of_labels(work, labels, count))
end)

---Any lanes or complex parts become columns.
---@param buffer cuda.Buffer packed
---@return cuda.Buffer
function counting.as_rows_of_reals(buffer)
  local reals = buffer:reshape(-1):view(dtype.scalar(buffer.dtype).part)
  local per_element = dtype.size(buffer.dtype) // dtype.size(reals.dtype)
  return reals:reshape({ #buffer, axes.size(buffer.shape, 2) * per_element })
end

---@class cuda.Fold
---@field values cuda.Buffer packed scalars, with a row for each element of the bins
---@field width integer of a row
---@field combine "add"|"min"|"max"
---@field term? "ONE"|"POSITION"|"SQUARED_DISTANCE" what is combined, if not the values
---@field centres? cuda.Buffer for the distances
---@field total? string a dtype of 64 bits; by default that of the values' kind
---@field skips_nan? boolean

local KEYED_EXTREMES = { f32 = "f64", i32 = "i64" } -- The values that extremes_of_bins takes, and their totals.
counting.COMBINERS = { add = "Sum", min = "Extreme<false>", max = "Extreme<true>" }

---@param total string
---@param combine string
---@return number
local function identity_of(total, combine)
  if combine == "add" then
    return 0
  elseif total == "f64" then
    return combine == "min" and math.huge or -math.huge
  end
  return api.dtype(total)[combine == "min" and "max" or "min"]
end

---@param binner string
---@param name string of the values
---@param total string
---@param fold {term?: string, combine: string}
---@return any ... the arguments of combine_bins, but for the last
local function combiner(binner, name, total, fold)
  local term, combine = "TERM_" .. (fold.term or "VALUE"), counting.COMBINERS[fold.combine]
  return binner, dtype.scalar(name).format, term, dtype.scalar(total).format, combine
end

-- Values of other dtypes are converted to those of the totals, and elements to those of the edges.
templates.ready_made(KERNELS, function(add, in_loops)
  local function add_fold(binner, name, total, combine, term)
    local arguments = { combiner(binner, name, total, { combine = combine, term = term }) }
    table.insert(arguments, not in_loops and templates.EITHER)
    add(KERNELS.combine_bins, table.unpack(arguments))
  end
  for _, name in ipairs(dtype.INTEGERS) do
    add(KERNELS.count_bins, by_position(name), templates.EITHER)
    add(KERNELS.write_cells_of_bins, by_position(name), types.ctype("i32"))
    add_fold(by_position(name), "f64", "f64", "add")
  end
  for _, name in ipairs(dtype.REALS) do
    local binners = { by_edges(name, counting.even_dtype(name), true), by_edges(name, "f64", false) }
    add(KERNELS.count_bins, binners, templates.EITHER)
  end
  local labels = by_position("i32")
  local unconverted = { by_edges("f32", "f32", true), by_edges("f64", "f64", true), by_edges("f64", "f64", false) }
  add(KERNELS.write_cells_of_bins, unconverted, types.ctype("i32"))
  add(KERNELS.label_and_count, { labels, by_position("i64") }, types.ctype("i32"))
  for _, total in ipairs({ "i64", "u64", "f64" }) do
    for _, binner in ipairs(unconverted) do
      add_fold(binner, total, total, "add")
    end
    for combine in pairs(counting.COMBINERS) do
      add_fold(labels, total, total, combine)
      add_fold(by_position("i64"), total, total, combine)
    end
  end
  for _, name in ipairs({ "u8", "i32", "f16", "f32" }) do
    add_fold(labels, name, dtype.is_float(name) and "f64" or types.widened(name), "add")
  end
  for name in pairs(in_loops and {} or KEYED_EXTREMES) do
    add(KERNELS.extremes_of_bins, types.ctype("i32"), types.ctype(name), templates.EITHER)
  end
  add_fold(labels, "f64", "i64", "add", "ONE")
  add_fold(labels, "f64", "f64", "add", "SQUARED_DISTANCE")
  add_fold(labels, "i32", "i64", "min", "POSITION")
  add_fold(labels, "i32", "i64", "max", "POSITION")
end)

---The bins as they are, unless they have labels of i16 and the kernel for those is not tuned yet.
---@param work cuda.Workspace
---@param bins cuda.Bins
---@param instance fun(bins: cuda.Bins): cuda.Instance
---@return cuda.Bins
local function widened_until_tuned(work, bins, instance)
  if not bins.has_labels or bins.elements.dtype == "i32" or work:has(16 * bins.elements.size, instance(bins)) then
    return bins
  end
  return counting.of_labels(work, work:packed(bins.elements, "i32"), bins.count)
end

---@param work cuda.Workspace
---@param totals cuda.Buffer
---@param bins cuda.Bins
---@param fold cuda.Fold
---@return boolean whether extremes_of_bins serves this fold, and has been launched
local function find_extremes(work, totals, bins, fold)
  local values, size, copy_bits, shared = fold.values, bins.elements.size, plan_copies(work, bins.count, 4)
  local is_plain = fold.combine ~= "add" and not fold.term and fold.width == 1 and bins.has_labels
  if not is_plain or KEYED_EXTREMES[values.dtype] ~= totals.dtype or shared == 0 or work.in_loops then
    return false
  end
  local function instance(labelled)
    local label = types.ctype(labelled.elements.dtype)
    return KERNELS.extremes_of_bins(label, types.ctype(values.dtype), fold.combine == "max")
  end
  bins = widened_until_tuned(work, bins, instance)
  local config = plan_wave(work, size, shared)
  work:launch(
    instance(bins),
    config,
    totals,
    bins.elements,
    values,
    bins.count,
    size,
    config.grid,
    copy_bits,
    fold.skips_nan or false
  )
  return true
end

---@param work cuda.Workspace
---@param bins cuda.Bins
---@param fold cuda.Fold
---@return cuda.Buffer totals a temporary, with a row for each bin
function counting.combine(work, bins, fold)
  local name, rows, width = fold.values.dtype, bins.elements.size, fold.width
  local total = fold.total or dtype.is_float(name) and "f64" or types.widened(name)
  local totals = work:temporary({ bins.count, width }, total):fill(identity_of(total, fold.combine))
  if width == 0 or find_extremes(work, totals, bins, fold) then
    return totals
  end
  local copy_bits, shared = plan_copies(work, work.in_loops and 0 or totals.size, 8)
  local chunk = math.max(plan_chunk(work, rows * width, shared) // width, 1)
  local values = fold.values
  local function instance(binned)
    local binner, format, term, total_format, combine = combiner(binned.binner, values.dtype, total, fold)
    return KERNELS.combine_bins(binner, format, term, total_format, combine, shared > 0)
  end
  bins = widened_until_tuned(work, bins, instance)
  if not work:has(16 * values.size, instance(bins)) then
    values, bins = work:packed(values, fold.term == "ONE" and "f64" or total), converted(work, bins)
  end
  local config = { grid = (rows + chunk - 1) // chunk, block = THREADS, shared = math.max(shared, 1) }
  local centres, skips_nan = fold.centres or core.null, fold.skips_nan or false
  work:launch(
    instance(bins),
    config,
    totals,
    bins.elements,
    bins.edges,
    bins.first_bad,
    bins.rule,
    values,
    centres,
    rows,
    width,
    chunk,
    copy_bits,
    skips_nan
  )
  return totals
end

return counting
