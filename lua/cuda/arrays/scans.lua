-- Running totals, and differences: the launcher of kernels/runtime/scan.h.
local axes = require("cuda.memory.axes")
local check = require("cuda.support.check")
local core = require("cuda.core")
local dtype = require("cuda.memory.dtype")
local reductions = require("cuda.arrays.reductions")
local registry = require("cuda.arrays.registry")
local templates = require("cuda.kernels.templates")
local types = require("cuda.arrays.types")

local KERNELS = templates.declare("scan.h", { scan_in_order = {}, scan_rows = {}, scan_columns = {} })
local SCANS = {
  cumsum = { like = "sum", combine = "Sum", initial = 0 },
  cumprod = { like = "prod", combine = "Product", initial = 1 },
  cummin = { like = "min", combine = "Extreme<false>" },
  cummax = { like = "max", combine = "Extreme<true>" },
}

local THREADS, BYTES_PER_THREAD = 256, 128
local SECTOR_BYTES, COLUMN_THREADS, COLUMN_BYTES_PER_THREAD = 32, 512, 64
local ENOUGH_COLUMNS, ENOUGH_THREADS = 3000, 1 << 18 -- to keep an H100's memory busy

---@class cuda.Scan
---@field combine string
---@field working string the dtype of the totals

---@param template cuda.Template
---@param scan cuda.Scan
---@param out cuda.Buffer
---@param x cuda.Buffer
---@param ... any the template arguments after those that all the kernels share
---@return cuda.Instance
local function instance(template, scan, out, x, ...)
  local from, to = dtype.scalar(x.dtype).format, dtype.scalar(out.dtype).format
  return template(from, to, types.ctype(scan.working), scan.combine, ...)
end

---@param work cuda.Workspace
---@param scan cuda.Scan
---@param out cuda.Buffer
---@param x cuda.Buffer
---@param length integer
local function scan_rows(work, scan, out, x, length)
  local total_bytes = math.max(dtype.size(scan.working), 4)
  local neighbours = math.min(16 // math.max(dtype.size(x.dtype), dtype.size(out.dtype)), 32 // total_bytes)
  local rounds = BYTES_PER_THREAD // (neighbours * total_bytes)
  local tiles, levels = (x.size - 1) // (THREADS * rounds * neighbours) + 1, 1
  while tiles >= 32 ^ levels do
    levels = levels + 1
  end
  local tails = work:zeros({ levels, tiles, total_bytes // 4 }, "u64")
  local column = length < 1 << 30 and "int" or "int64_t"
  local kernel = instance(KERNELS.scan_rows, scan, out, x, column, THREADS, rounds, neighbours)
  work:launch(kernel, { grid = tiles, block = THREADS }, out, x, tails, levels, x.size, length)
end

---Up to 16 threads share a column. Where even that is too few, columns are cut into chunks, and read twice.
---@param scan cuda.Scan
---@param columns integer
---@param length integer
---@return cuda.LaunchConfig
---@return integer rows that a thread takes at once
---@return integer chunk
local function plan_columns(scan, columns, length)
  local rows, sharing, chunk = COLUMN_BYTES_PER_THREAD // math.max(dtype.size(scan.working), 4), 1, length
  while sharing < 16 and sharing * rows < length and sharing * columns < ENOUGH_THREADS do
    sharing = 2 * sharing
  end
  if columns < ENOUGH_COLUMNS then
    local step = sharing * rows
    chunk = (length * columns // (4 * ENOUGH_THREADS * rows) + 1) * step
  end
  local across, strips = COLUMN_THREADS // sharing, columns * ((length - 1) // chunk + 1)
  return { grid = (strips - 1) // across + 1, block = { across, sharing } }, rows, chunk
end

---@param work cuda.Workspace
---@param scan cuda.Scan
---@param out cuda.Buffer packed, and shaped as x
---@param x cuda.Buffer packed scalars, in three axes, of which the middle one is scanned
local function scan_middle(work, scan, out, x)
  local outer, length, inner = table.unpack(x.shape)
  if work.in_loops then
    work:launch(instance(KERNELS.scan_in_order, scan, out, x), 1, out, x, outer, length, inner)
    return
  elseif inner == 1 then
    scan_rows(work, scan, out, x, length)
    return
  elseif inner * dtype.size(out.dtype) < SECTOR_BYTES and length > 16 then -- columns would write parts of sectors
    local turned = work:temporary({ outer, inner, length }, out.dtype)
    scan_rows(work, scan, turned, work:packed(x:transpose(2, 3)), length)
    out:copy(turned:transpose(2, 3))
    return
  end
  local config, rows, chunk = plan_columns(scan, outer * inner, length)
  local chunks, totals = (length - 1) // chunk + 1, core.null
  local kernel = instance(KERNELS.scan_columns, scan, out, x, rows, false)
  work:want(kernel)
  if chunks > 1 then
    local each = work:temporary({ outer, chunks, inner }, scan.working)
    local totals_only = instance(KERNELS.scan_columns, scan, out, x, rows, true)
    work:launch(totals_only, config, each, x, core.null, outer, length, inner, chunk)
    totals = work:temporary(each.shape, scan.working)
    scan_middle(work, scan, totals, each)
  end
  work:launch(kernel, config, out, x, totals, outer, length, inner, chunk)
end

for name, row in pairs(SCANS) do
  registry.define("buffer." .. name, {
    optional = 1,
    options = row.initial and "dtype initial" or nil,
    kernels = { KERNELS },
    run = function(work, x, given, options)
      local starts_early = check.flag(options.initial, "initial")
      local wanted = options.dtype ~= nil and core.dtype(options.dtype).name or nil
      local axis, shape = axes.one(x, given), x.shape
      local result, working = reductions.dtypes(name, row.like, x.dtype, wanted)
      local out = work:result(shape, result)
      if x.size > 0 then
        local outer, length, inner = axes.around(shape, axis)
        local function as_three_axes(buffer)
          return buffer
            :reshape(-1)
            :view(dtype.scalar(buffer.dtype).name)
            :reshape({ outer, length, inner * dtype.lanes(result) })
        end
        local scan = { combine = row.combine, working = dtype.scalar(working).works_in }
        scan_middle(work, scan, as_three_axes(out), as_three_axes(work:packed(x)))
      end
      if not starts_early then
        return out
      end
      local longer = work:result(axes.replace(shape, axis, shape[axis] + 1), result)
      axes.part(longer, axis, 1, 1):fill(row.initial)
      axes.part(longer, axis, 2, shape[axis] + 1):copy(work:keep(out))
      return longer
    end,
  })
end

registry.define("buffer.diff", {
  optional = 1,
  fuses = true,
  run = function(_, x, given)
    local axis = axes.one(x, given, -1)
    local length = x.shape[axis]
    return axes.part(x, axis, 2, length) - axes.part(x, axis, 1, length - 1)
  end,
})
