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

---@param scan cuda.Scan
---@param to string a scalar
---@param from string
---@param ... any the template arguments after those that all the kernels share
---@return any ...
local function arguments_of(scan, to, from, ...)
  return dtype.scalar(from).format, dtype.scalar(to).format, types.ctype(scan.working), scan.combine, ...
end

---@param scan cuda.Scan
---@param widest integer bytes of an element, before or after the scan
---@return integer rounds
---@return integer neighbours
local function shape_rows(scan, widest)
  local total_bytes = math.max(dtype.size(scan.working), 4)
  local neighbours = math.min(16 // widest, 32 // total_bytes)
  return BYTES_PER_THREAD // (neighbours * total_bytes), neighbours
end

---@param scan cuda.Scan
---@return integer
local function rows_at_once(scan)
  return COLUMN_BYTES_PER_THREAD // math.max(dtype.size(scan.working), 4)
end

local DOUBLES = { f32 = "f64", c64 = "c128" }

---A float that takes one term after another soon stops growing, so loops add in doubles.
---@param scan cuda.Scan
---@return cuda.Scan
local function in_order(scan)
  return { combine = scan.combine, working = scan.combine == "Sum" and DOUBLES[scan.working] or scan.working }
end

-- Each held type scans to itself, in every order that a scan of floats may take. The usual dtypes need no copy.
templates.ready_made(KERNELS, function(add, in_loops)
  for name, row in pairs(SCANS) do
    for _, held in ipairs(dtype.HELD) do
      local scan = { combine = row.combine, working = held }
      local is_used = row.initial and types.widened(held) == held or not row.initial and not dtype.is_complex(held)
      if is_used and in_loops then
        add(KERNELS.scan_in_order, arguments_of(in_order(scan), held, held))
      elseif is_used then
        add(KERNELS.scan_columns, arguments_of(scan, held, held, rows_at_once(scan), templates.EITHER))
        for _, widest in ipairs(dtype.is_float(held) and { 2, 4, 8 } or { dtype.size(held) }) do
          add(KERNELS.scan_rows, arguments_of(scan, held, held, "int", THREADS, shape_rows(scan, widest)))
        end
      end
    end
    for _, from in ipairs(in_loops and {} or { "bool", "u8", "i32", "f16" }) do
      local to, working = reductions.dtypes(name, row.like, from)
      local scan = { combine = row.combine, working = dtype.scalar(working).works_in }
      add(KERNELS.scan_rows, arguments_of(scan, to, from, "int", THREADS, shape_rows(scan, dtype.size(to))))
      if name == "cumsum" then
        add(KERNELS.scan_columns, arguments_of(scan, to, from, rows_at_once(scan), templates.EITHER))
      end
    end
  end
end)

---Calls `run` with the scan and its buffers, or if its tuned kernels are not there, with the same in a held type.
---@param work cuda.Workspace
---@param scan cuda.Scan
---@param out cuda.Buffer
---@param x cuda.Buffer
---@param kernels cuda.Instance[]
---@param run fun(scan: cuda.Scan, out: cuda.Buffer, x: cuda.Buffer)
local function run_or_convert(work, scan, out, x, kernels, run)
  local held = dtype.held(scan.working)
  if work:has(4 * x.size * dtype.size(held), table.unpack(kernels)) then
    return run(scan, out, x)
  end
  local wide = out.dtype == held and out or work:temporary(out.shape, held)
  run({ combine = scan.combine, working = held }, wide, work:packed(x, held))
  if wide ~= out then
    out:copy(wide)
  end
end

---@param work cuda.Workspace
---@param given cuda.Scan
---@param result cuda.Buffer
---@param elements cuda.Buffer
---@param length integer
local function scan_rows(work, given, result, elements, length)
  local function kernel_for(scan, out, x)
    local like_out, like_x = out, x
    if not dtype.is_whole(scan.working) then -- The order of the terms must not change with a conversion.
      like_out, like_x = result, elements
    end
    local rounds, neighbours = shape_rows(scan, math.max(dtype.size(like_out.dtype), dtype.size(like_x.dtype)))
    local column = length < 1 << 30 and "int" or "int64_t"
    local kernel = KERNELS.scan_rows(arguments_of(scan, out.dtype, x.dtype, column, THREADS, rounds, neighbours))
    return kernel, (x.size - 1) // (THREADS * rounds * neighbours) + 1
  end
  run_or_convert(work, given, result, elements, { (kernel_for(given, result, elements)) }, function(scan, out, x)
    local levels, kernel, tiles = 1, kernel_for(scan, out, x)
    while tiles >= 32 ^ levels do
      levels = levels + 1
    end
    local tails = work:zeros({ levels, tiles, math.max(dtype.size(scan.working), 4) // 4 }, "u64")
    work:launch(kernel, { grid = tiles, block = THREADS }, out, x, tails, levels, x.size, length)
  end)
end

---Up to 16 threads share a column. Where even that is too few, columns are cut into chunks, and read twice.
---@param scan cuda.Scan
---@param columns integer
---@param length integer
---@return cuda.LaunchConfig
---@return integer rows that a thread takes at once
---@return integer chunk
local function plan_columns(scan, columns, length)
  local rows, sharing, chunk = rows_at_once(scan), 1, length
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
---@param given cuda.Scan
---@param result cuda.Buffer packed, and shaped as the elements
---@param elements cuda.Buffer packed scalars, in three axes, of which the middle one is scanned
local function scan_middle(work, given, result, elements)
  local outer, length, inner = table.unpack(elements.shape)
  if work.in_loops then
    given = in_order(given)
    local kernels = { KERNELS.scan_in_order(arguments_of(given, result.dtype, elements.dtype)) }
    return run_or_convert(work, given, result, elements, kernels, function(scan, out, x)
      work:launch(KERNELS.scan_in_order(arguments_of(scan, out.dtype, x.dtype)), 1, out, x, outer, length, inner)
    end)
  elseif inner == 1 then
    return scan_rows(work, given, result, elements, length)
  elseif inner * dtype.size(result.dtype) < SECTOR_BYTES and length > 16 then -- columns would write parts of sectors
    local turned = work:temporary({ outer, inner, length }, result.dtype)
    scan_rows(work, given, turned, work:packed(elements:transpose(2, 3)), length)
    result:copy(turned:transpose(2, 3))
    return
  end
  local config, rows, chunk = plan_columns(given, outer * inner, length)
  local chunks = (length - 1) // chunk + 1
  local function kernels_for(scan, out, x)
    local function kernel(totals_only)
      return KERNELS.scan_columns(arguments_of(scan, out.dtype, x.dtype, rows, totals_only))
    end
    return { kernel(false), chunks > 1 and kernel(true) or nil }
  end
  run_or_convert(work, given, result, elements, kernels_for(given, result, elements), function(scan, out, x)
    local kernels, totals = kernels_for(scan, out, x), core.null
    work:want(kernels[1])
    if chunks > 1 then
      local each = work:temporary({ outer, chunks, inner }, scan.working)
      work:launch(kernels[2], config, each, x, core.null, outer, length, inner, chunk)
      totals = work:temporary(each.shape, scan.working)
      scan_middle(work, scan, totals, each)
    end
    work:launch(kernels[1], config, out, x, totals, outer, length, inner, chunk)
  end)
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
