-- The memory that a checked launch may touch, as kernels/runtime/checks.h reads it.
local core = require("cuda.core")
local dtype = require("cuda.memory.dtype")

---@class cuda.Rows only the first `width` bytes of each `pitch` belong to a range
---@field pitch integer
---@field width integer

---@class cuda.Range
---@field low integer for shared memory, it counts from the start of the dynamic part
---@field bytes integer
---@field title? string what messages call it
---@field rows? cuda.Rows[] the outermost first
---@field parameter? integer
---@field is_null? boolean
---@field reached_by? integer a bit for each parameter whose pointer may lead here

---@class cuda.Allowed
---@field arguments cuda.Range[]
---@field shared cuda.Range[]
---@field variables cuda.Range[]

local ranges = {
  LAST_TRACED = 63, -- later parameters share a bit
  LIKELY = 4, -- as checks.h has it
}

---@param buffer cuda.Buffer
---@return {extent: integer, stride: integer}[] axes that move, the shortest stride first
---@return integer lowest address
local function moving_axes(buffer)
  local axes, low, strides = {}, core.address(buffer), buffer.strides
  for i, extent in ipairs(buffer.shape) do
    if extent > 1 and strides[i] ~= 0 then
      axes[#axes + 1] = { extent = extent, stride = math.abs(strides[i]) }
      low = low + math.min(strides[i], 0) * (extent - 1)
    end
  end
  table.sort(axes, function(a, b)
    return a.stride < b.stride
  end)
  return axes, low
end

---Of a view's gaps, only those of its two longest strides are kept, and none where its axes interleave.
---@param buffer cuda.Buffer
---@return cuda.Range
local function of_buffer(buffer)
  local axes, low = moving_axes(buffer)
  local bytes, rows, next_in_step = dtype.size(buffer.dtype), {}, nil
  for _, axis in ipairs(axes) do
    if axis.stride < bytes or axis.stride == bytes and #rows == 0 then
      rows = {}
    elseif #rows == 0 or axis.stride ~= next_in_step then
      rows = { { pitch = axis.stride, width = bytes }, rows[1] }
    end
    bytes, next_in_step = bytes + (axis.extent - 1) * axis.stride, axis.extent * axis.stride
  end
  return { low = low, bytes = buffer.size > 0 and bytes or 0, rows = rows }
end

---@param parameter cuda.Parameter
---@return boolean
function ranges.is_address(parameter)
  return parameter.role == "pointer" or parameter.role == "pitched"
end

---A pointer may lead to another argument only if both are views of one buffer.
---@param parameters cuda.Parameter[]
---@param arguments any[]
---@return cuda.Range[]
function ranges.of_arguments(parameters, arguments)
  local list, bits_of_base = {}, {}
  for number, parameter in ipairs(parameters) do
    local buffer = arguments[number]
    if parameter.role == "pointer" and buffer == core.null then
      list[#list + 1] = { low = 0, bytes = 0, parameter = number, is_null = true }
    elseif ranges.is_address(parameter) then
      local range = of_buffer(buffer)
      range.parameter, range.title = number, ("argument %d, %s %s"):format(number, buffer.dtype, buffer.shape)
      list[#list + 1] = range
      bits_of_base[buffer.base] = (bits_of_base[buffer.base] or 0) | 1 << math.min(number - 1, ranges.LAST_TRACED)
    end
  end
  for _, range in ipairs(list) do
    range.reached_by = not range.is_null and bits_of_base[arguments[range.parameter].base] or 0
  end
  return list
end

---The variables and all memory whose `ptr` was taken, in order and apart.
---@param variables cuda.Range[]
---@param device cuda.Device
---@return cuda.Range[]
local function others(variables, device)
  local all, exposed = table.move(variables, 1, #variables, 1, {}), core.exposed_spans(device)
  for at = 1, #exposed, 16 do
    local low, high = string.unpack("i8i8", exposed, at)
    all[#all + 1] = { low = low, bytes = high - low }
  end
  table.sort(all, function(a, b)
    return a.low < b.low
  end)
  local merged = {}
  for _, range in ipairs(all) do
    local last = merged[#merged]
    if last and range.low <= last.low + last.bytes then
      last.bytes = math.max(last.bytes, range.low + range.bytes - last.low)
    else
      merged[#merged + 1] = { low = range.low, bytes = range.bytes }
    end
  end
  return merged
end

---The first arguments that have no gaps, and then all of a GPU's shared memory.
---@param allowed cuda.Allowed
---@return string
function ranges.pack_likely(allowed)
  local packed = {}
  for _, range in ipairs(allowed.arguments) do
    if #packed < ranges.LIKELY and range.rows and #range.rows == 0 then
      packed[#packed + 1] = string.pack("i8i8", range.low, range.low + range.bytes)
    end
  end
  local dynamic, static = allowed.shared[1], allowed.shared[2] or { low = 0 }
  local unused = string.pack("i8i8", 0, 0):rep(ranges.LIKELY - #packed)
  return table.concat(packed) .. unused .. string.pack("i8i8", static.low, dynamic.bytes)
end

---@param rows? cuda.Rows
---@return string
local function pack_rows(rows)
  if not rows then
    return string.pack("i8i8i8", 0, 0, 0)
  end
  return string.pack("i8i8i8", math.maxinteger // rows.pitch * 2, rows.pitch, rows.width)
end

---@param allowed cuda.Allowed
---@param device cuda.Device
---@return string table of all the ranges
---@return integer[] counts of each kind
function ranges.pack(allowed, device)
  local packed, counts = {}, {}
  for i, list in ipairs({ allowed.arguments, allowed.shared, others(allowed.variables, device) }) do
    counts[i] = #list
    for _, range in ipairs(list) do
      local rows = range.rows or {}
      packed[#packed + 1] = string.pack("i8i8", range.low, range.bytes)
        .. pack_rows(rows[1])
        .. pack_rows(rows[2])
        .. string.pack("i8", range.reached_by or 0)
    end
  end
  return table.concat(packed), counts
end

return ranges
