-- Rolling windows, and the running totals of groups: the launcher of kernels/runtime/tables/rolling.h.
local Segments = require("cuda.tables.segments")
local check = require("cuda.support.check")
local columns = require("cuda.tables.columns")
local core = require("cuda.core")
local counting = require("cuda.arrays.counting")
local dtype = require("cuda.memory.dtype")
local gaps = require("cuda.tables.gaps")
local statistics = require("cuda.arrays.statistics")
local templates = require("cuda.kernels.templates")
local types = require("cuda.arrays.types")
local windows = require("cuda.tables.windows")

local KERNELS =
  templates.declare("tables/rolling.h", { summarise_blocks = {}, start_windows = {}, reduce_windows = {} })

local BLOCK, TOTAL, MEAN, CUMULATIVE = 16, 0, 1, 2
local CTYPES = Segments.CTYPES

---@class cuda.WindowReduction
---@field combine? string without one, it is a standard deviation
---@field finish integer
---@field result fun(scalar: string): string
---@field keeps_times? boolean

---@type table<string, cuda.WindowReduction>
local REDUCTIONS = {
  sum = { combine = "add", finish = TOTAL, result = types.widened },
  count = { combine = "add", finish = TOTAL, result = types.widened },
  mean = { combine = "add", finish = MEAN, result = types.fractional, keeps_times = true },
  min = { combine = "min", finish = TOTAL, result = tostring, keeps_times = true },
  max = { combine = "max", finish = TOTAL, result = tostring, keeps_times = true },
  std = { finish = TOTAL, result = types.fractional },
}
local RUNNING_TOTAL = { combine = "add", finish = CUMULATIVE, result = types.widened }

---@param combine? string
---@param working string
---@return string ctype
---@return integer words of 64 bits
local function summary_for(combine, working)
  if not combine then
    return "Spread", 3
  end
  return ("Reduction<%s, %s>"):format(CTYPES[working], counting.COMBINERS[combine]), 2
end

templates.ready_made(KERNELS, function(add)
  local summaries = { "Spread" }
  for working, ctype in pairs(CTYPES) do
    add(KERNELS.start_windows, ctype)
    for combine in pairs(counting.COMBINERS) do
      summaries[#summaries + 1] = summary_for(combine, working)
    end
  end
  add(KERNELS.summarise_blocks, summaries)
  add(KERNELS.reduce_windows, summaries)
end)

---@param name string a real scalar
---@return string dtype of 64 bits that holds its values
local function widest(name)
  return dtype.is_float(name) and "f64" or name == "u64" and "u64" or "i64"
end

---@class cuda.Window
---@field length integer
---@field starts? cuda.Buffer
---@field skips_nan boolean
---@field ddof number

---@param work cuda.Workspace
---@param segments cuda.Segments sorted
---@param column cuda.Buffer
---@param reduction cuda.WindowReduction
---@param window cuda.Window
---@return cuda.Buffer
local function reduce(work, segments, column, reduction, window)
  local values = columns.as(work:admit(column, "the column"), nil)
  local result, rows = reduction.result(values.dtype), #values
  local working = widest(result)
  local sorted, summary, words = segments:arrange(values, working), summary_for(reduction.combine, working)
  local sizes, entries = { rows }, rows
  while sizes[#sizes] > BLOCK do
    sizes[#sizes + 1] = (sizes[#sizes] - 1) // BLOCK + 1
    entries = entries + sizes[#sizes]
  end
  local prefixes, suffixes = work:temporary({ entries, words }, "u64"), work:temporary({ entries, words }, "u64")
  for level, size in ipairs(sizes) do
    local blocks, kernel = (size + BLOCK - 1) // BLOCK, KERNELS.summarise_blocks(summary)
    work:launch(kernel, blocks, prefixes, suffixes, sorted, rows, level - 1, window.skips_nan)
  end
  local out = segments:launch(
    KERNELS.reduce_windows(summary),
    work:temporary(rows, working),
    sorted,
    prefixes,
    suffixes,
    window.starts or core.null,
    window.length,
    window.skips_nan,
    reduction.finish,
    window.ddof
  )
  out = work:packed(out, result)
  local is_outside = dtype.is_whole(result) and segments:find_outside()
  if is_outside then
    return gaps.mark(work, out, is_outside)
  end
  return core.make_column(work:release(out), reduction.keeps_times and core.column_type(column) or nil)
end

---Sorts the segments by a column, and finds where the windows start that span so much of it.
---@param work cuda.Workspace
---@param segments cuda.Segments
---@param by any
---@param span any
---@return cuda.Segments
---@return cuda.Buffer starts
local function span_windows(work, segments, by, span)
  if check.type(span, "the size", "number") ~= span or span <= 0 then
    check.expected(span, "the size", "more than 0")
  elseif columns.labels_of(Segments.admit(work, by, "by", segments.rows)) then
    core.admit(by, "by")
  end
  local key, name = columns.as(by, nil), widest(by.dtype)
  segments = segments:without(gaps.find(work, by)):sort(key)
  local starts, kernel = work:temporary(#by, "i64"), KERNELS.start_windows(CTYPES[name])
  return segments, segments:launch(kernel, starts, segments:arrange(key, name), span + 0.0)
end

windows.define("rolling", {
  required = 2,
  options = "by ddof",
  kernels = { KERNELS },
  run = function(work, segments, column, size, name, options)
    local reduction = REDUCTIONS[check.choice(name, "reduction", REDUCTIONS)]
    local window = { length = 1, skips_nan = true, ddof = options.ddof == nil and 1.0 or statistics.ddof(options) }
    if options.ddof ~= nil and name ~= "std" then
      check.fail('the option ddof goes with "std", not "%s"', name)
    elseif options.by == nil then
      window.length = math.min(check.at_least(size, "the size", 1), #column + 1)
      segments:sort()
    else
      segments, window.starts = span_windows(work, segments, options.by, size)
    end
    if name == "count" then
      column = work:keep(work:keep(column:ismissing()):eq(false))
    end
    return reduce(work, segments, column, reduction, window)
  end,
})

windows.define("cumsum", {
  options = "skip_nan",
  is_for_groups_only = true,
  kernels = { KERNELS },
  run = function(work, segments, column, options)
    local window = { length = #column + 1, skips_nan = check.flag(options.skip_nan, "skip_nan"), ddof = 0.0 }
    return reduce(work, segments:sort(), column, RUNNING_TOTAL, window)
  end,
})
