-- Masks and positions as keys: the launcher of kernels/runtime/compact.h.
local Workspace = require("cuda.arrays.workspace")
local axes = require("cuda.memory.axes")
local check = require("cuda.support.check")
local column_rules = require("cuda.tables.rules")
local core = require("cuda.core")
local dtype = require("cuda.memory.dtype")
local registry = require("cuda.arrays.registry")
local scatter = require("cuda.arrays.scatter")
local operation = require("cuda.arrays.operation")
local selections = require("cuda.arrays.selections")
local takes = require("cuda.arrays.takes")
local templates = require("cuda.kernels.templates")
local text = require("cuda.support.text")

local KERNELS = templates.declare("compact.h", { count_chosen = {}, count_few_chosen = {}, keep_chosen = {} })
local SPAN, THREADS, FEW_SPANS = 512, 256, 16

templates.ready_made(KERNELS, function(add)
  add(KERNELS.count_chosen)
  add(KERNELS.count_few_chosen)
  add(KERNELS.keep_chosen, { 0, 1, 2, 4, 8, 16 })
end)

---@param size integer of a mask
---@return cuda.LaunchConfig
local function warp_for_each_span(size)
  return { threads = 32 * ((size - 1) // SPAN + 1), block = THREADS }
end

---Gives how many a packed mask has chosen by the end of each span. For a few, it also gives their total on the host.
local count_chosen = Workspace.planned(function(work, flags)
  local spans = (flags.size - 1) // SPAN + 1
  if spans <= FEW_SPANS then
    local ends, total = work:result(spans, "i64"), core.new_flag(work.device)
    work:launch(KERNELS.count_few_chosen(), { grid = 1, block = 32 }, ends, total, flags, flags.size)
    return ends, total
  end
  local counts = work:temporary(spans, "i32")
  work:launch(KERNELS.count_chosen(), warp_for_each_span(flags.size), counts, flags, flags.size)
  return counts:cumsum()
end)

---@param work cuda.Workspace
---@param mask cuda.Buffer
---@param elements? cuda.Buffer packed, aligned and shaped as the mask; without them, flat positions are kept
---@return cuda.Buffer
local function keep_chosen(work, mask, elements)
  core.check_not_recording("make a result whose shape depends on the data")
  local size, name = mask.size, elements and elements.dtype or "i64"
  if size == 0 then
    return work:result(0, name)
  end
  local flags, kernel = work:packed(mask), KERNELS.keep_chosen(elements and dtype.size(name) or 0)
  local ends, total = count_chosen(flags)
  work:keep(ends)
  local out = work:result(total and work:keep(total)[1] or ends[-1], name)
  work:launch(kernel, warp_for_each_span(size), out, elements or core.null, flags, ends, size)
  return out
end

local coordinate = operation.of_code("nonzero", "i64 i64 i64", "i64", "($1 - 1) / $2 % $3 + 1")

registry.define("buffer.nonzero", {
  takes = takes.scalars,
  columns = column_rules.positions,
  kernels = { KERNELS },
  run = function(work, x)
    local flat = keep_chosen(work, x.dtype == "bool" and x or work:keep(x:ne(0)))
    if x.ndim == 1 then
      return flat
    end
    local lists, shape = {}, x.shape
    for axis, extent in ipairs(shape) do
      lists[axis] = coordinate(flat, axes.size(shape, axis + 1), extent)
    end
    work:keep(flat)
    return table.unpack(lists)
  end,
})

---@param work cuda.Workspace
---@param buffer cuda.Buffer
---@param mask cuda.Buffer
---@return integer[] shape of what each entry of the mask stands for
local function row_shape(work, buffer, mask)
  if work:admit(mask, "the mask").shape ~= text.list(table.move(buffer.shape, 1, mask.ndim, 1, {})) then
    check.fail("a mask of shape %s does not match the first axes of shape %s", mask.shape, buffer.shape)
  end
  return { table.unpack(buffer.shape, mask.ndim + 1) }
end

registry.define("buffer.__index", {
  is_for_buffer_keys = true,
  required = 1,
  columns = column_rules.keep,
  selects = true,
  kernels = { KERNELS },
  run = function(work, buffer, key)
    if key.dtype ~= "bool" then
      return buffer:take(key, 1)
    end
    local row, bytes = row_shape(work, buffer, key), dtype.size(buffer.dtype)
    if #row == 0 and 16 % bytes == 0 and buffer.texture_offset % bytes == 0 then
      return keep_chosen(work, key, work:packed(buffer))
    end
    local rows = key.ndim == 1 and buffer or work:packed(buffer):reshape({ key.size, table.unpack(row) })
    return rows:take(work:keep(keep_chosen(work, key)), 1, { outside = "clamp" })
  end,
})

local replace_chosen = operation.of_code("assign", "held bool same", nil, "$2 ? $3 : $1", "into", true)

---Halves would pass through floats, which changes a NaN's bits.
---@param buffer cuda.Buffer
---@return cuda.Buffer
local function as_bits(buffer)
  local is_half = dtype.scalar(buffer.dtype).works_in ~= dtype.scalar(buffer.dtype).name
  return is_half and buffer:view(dtype.join("u16", dtype.lanes(buffer.dtype))) or buffer
end

registry.define("buffer.__newindex", {
  is_for_buffer_keys = true,
  required = 2,
  columns = column_rules.write,
  kernels = { scatter.KERNELS, selections.KERNELS },
  run = function(work, buffer, key, given)
    if key.dtype ~= "bool" then
      buffer:put(key, given, 1)
      return
    end
    local row, values = row_shape(work, buffer, key), work:operand(given, "the values", buffer.dtype)
    if values.ndim > #row + 1 or values.ndim > #row and #values ~= 1 then
      local lists = { key:nonzero() }
      for _, list in ipairs(lists) do
        work:keep(list)
      end
      scatter.assign(work, buffer, lists, values, true)
      return
    end
    values = work:packed(values, buffer.dtype):broadcast({ 1, table.unpack(row) })
    for _ = 1, #row do
      key = key:unsqueeze(-1)
    end
    replace_chosen(nil, as_bits(buffer), as_bits(buffer), key, as_bits(values))
  end,
})
