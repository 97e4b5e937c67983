-- Medians and quantiles: the launcher of kernels/runtime/select.h.
local Reducing = require("cuda.arrays.reducing")
local check = require("cuda.support.check")
local column_rules = require("cuda.tables.rules")
local dtype = require("cuda.memory.dtype")
local operation = require("cuda.arrays.operation")
local order = require("cuda.arrays.order")
local registry = require("cuda.arrays.registry")
local sorting = require("cuda.arrays.sorting")
local takes = require("cuda.arrays.takes")
local templates = require("cuda.kernels.templates")
local types = require("cuda.arrays.types")

local KERNELS = templates.declare("select.h", { select_in_sorted = {}, select_in_rows = {}, select_in_chunks = {} })
local MOST_SHARES = 1 << 20
local SELECT_BITS, SEARCH_WORDS = 11, 4 + 2048
-- Sorting is quicker for shorter rows, or for more shares.
local LONGEST_SORTED, MOST_SELECTED = 1024, 4

templates.ready_made(KERNELS, function(add)
  for _, template in pairs(KERNELS) do
    add(template, templates.SIZES)
  end
end)

local quantiles = {}

local interpolate = operation.of_code("quantile", "real same f64", nil, "between(double($1), double($2), $3)", "into")

---The reduced axes as the rows of a packed matrix.
---@param work cuda.Workspace
---@param reducing cuda.Reducing
---@param rows integer
---@return cuda.Buffer
local function as_rows(work, reducing, rows)
  local moved = reducing.x
  for i, axis in ipairs(reducing.axes) do
    moved = moved:move_axis(axis - i + 1, -1)
  end
  return work:packed(moved):reshape({ rows, -1 })
end

---@param work cuda.Workspace
---@param target cuda.Buffer with the shares along its slowest axis
---@param x cuda.Buffer packed rows
---@param shares cuda.Buffer
---@param skips_nan boolean
local function find_quantiles(work, target, x, shares, skips_nan)
  local rows, length = table.unpack(x.shape)
  local targets, bytes = target.size, dtype.size(x.dtype)
  local pairs, fractions = work:temporary({ targets, 2 }, x.dtype), work:temporary(targets, "f64")
  local ordering = order.of(x.dtype)
  local function launch(template, config, elements, ...)
    local kernel = template(bytes)
    work:launch(kernel, config, pairs, fractions, elements, shares, rows, targets, length, skips_nan, ordering, ...)
  end
  local chunk = work:chunks(targets * length, 65536)
  local chunks = (length - 1) // chunk + 1
  if length <= LONGEST_SORTED or #shares > MOST_SELECTED then
    launch(KERNELS.select_in_sorted, targets, work:keep(sorting.along_last(work, x, false, false)))
  elseif chunks == 1 then
    launch(KERNELS.select_in_rows, { grid = targets, block = length < 16384 and 128 or 512 }, x)
  else
    local searches = work:zeros({ targets, SEARCH_WORDS }, "u64")
    for pass = 0, (8 * bytes - 1) // SELECT_BITS do
      launch(KERNELS.select_in_chunks, { grid = targets * chunks, block = 256 }, x, searches, pass, chunk, chunks)
      launch(KERNELS.select_in_chunks, { grid = targets, block = 512 }, x, searches, pass, 0, 0)
    end
  end
  local shape = target.shape
  interpolate(
    nil,
    target,
    pairs:slice({}, 1):reshape(shape),
    pairs:slice({}, 2):reshape(shape),
    fractions:reshape(shape)
  )
end

---@param share any
---@return number
function quantiles.check_share(share)
  if not (check.type(share, "q", "number") >= 0 and share <= 1) then
    check.expected(share, "q", "from 0 to 1")
  end
  return share
end

---@param work cuda.Workspace
---@param x cuda.Buffer
---@param q any
---@param given any the axes
---@param options table
---@return any
local function quantile(work, x, q, given, options)
  local shares =
    check.list(type(q) == "table" and q or { quantiles.check_share(q) }, "q", MOST_SHARES, quantiles.check_share)
  local skips_nan, natural = check.flag(options.skip_nan, "skip_nan"), types.fractional(dtype.scalar(x.dtype).name)
  local reducing = Reducing.new(x, given, options, natural, type(q) == "table" and #shares or nil)
  return reducing:deliver(work, function(target)
    local listed = work:operand(#shares == 1 and shares[1] or shares, "q", "f64")
    if x.size == 0 then
      target:copy(work:operand(0 / 0, "q", "f64"))
    else
      find_quantiles(work, target, as_rows(work, reducing, target.size // #shares), listed, skips_nan)
    end
  end)
end

registry.define("buffer.quantile", {
  required = 1,
  optional = 1,
  options = Reducing.OPTIONS,
  takes = takes.reals,
  columns = column_rules.average,
  kernels = { KERNELS, sorting.SHORT, sorting.LONG },
  run = quantile,
})

registry.define("buffer.median", {
  optional = 1,
  options = Reducing.OPTIONS,
  takes = takes.reals,
  columns = column_rules.average,
  kernels = { KERNELS, sorting.SHORT, sorting.LONG },
  run = function(work, x, given, options)
    return quantile(work, x, 0.5, given, options)
  end,
})

return quantiles
