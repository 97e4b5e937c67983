-- The loop nest of a gather or a scatter over its three operands, as kernels/runtime/gather.h takes it.

---@class cuda.LoopNest
---@field unit integer bytes that one access moves
---@field ctype string
---@field packed string
---@field config cuda.LaunchConfig

local GENERAL_AXES, GENERAL_UNITS = 10, 4
local loop_nest =
  { GENERAL = ("LoopNest<0, uint32_t, int64_t, %d, 1>"):format(GENERAL_UNITS), UNITS = { 1, 2, 4, 8, 16 } }

local THREADS, UNITS_PER_THREAD = 256, 8
local BYTES_PER_POSITION, MOST_MOVES = 4, 16 -- for a thread that repeats; the fastest on an H100
local NO_REPEATS = { string.pack("jj", 0, 0) }

---@class cuda.NestAxis
---@field extent integer
---@field [integer] integer the strides of the indexed buffer, the positions, and the other operand

---Fastest first, from the bytes of an element on, and merged where all three operands allow it.
---@param shape integer[]
---@param strides integer[][]
---@param element_bytes integer
---@return cuda.NestAxis[]
local function merged_axes(shape, strides, element_bytes)
  local merged = { { 1, 0, 1, extent = element_bytes } }
  for axis = #shape, 1, -1 do
    local inner, continues = merged[#merged], true
    for operand = 1, 3 do
      continues = continues and strides[operand][axis] == inner[operand] * inner.extent
    end
    if continues then
      inner.extent = inner.extent * shape[axis]
    elseif shape[axis] > 1 then
      merged[#merged + 1] = { strides[1][axis], strides[2][axis], strides[3][axis], extent = shape[axis] }
    end
  end
  return merged
end

---As base/divider.h prepares a division.
---@param axis cuda.NestAxis
---@return string
local function pack_axis(axis)
  local extent, shift = math.min(axis.extent, 1 << 31), 0
  while 1 << shift < extent do
    shift = shift + 1
  end
  return string.pack("jI4I4jjj", axis.extent, ((1 << shift) - extent << 32) // extent + 1, shift, table.unpack(axis))
end

---Narrow units take longer to find than to move. So the longest axis along which positions stay the same is cut into
---parts, and a thread moves its unit in each. The last parts may overlap.
---@param merged cuda.NestAxis[] of which one is shortened to a part
---@param count integer
---@return string[] distances of the parts, packed
local function cut_into_repeats(merged, count)
  local longest
  for _, axis in ipairs(merged) do
    if axis[2] == 0 and axis.extent > (longest and longest.extent or 1) then
      longest = axis
    end
  end
  if not longest then
    return NO_REPEATS
  end
  local part, distances = (longest.extent - 1) // count + 1, {}
  for i = 1, count do
    local first = math.min((i - 1) * part, longest.extent - part)
    distances[i] = string.pack("jj", first * longest[1], first * longest[3])
  end
  longest.extent = part
  return distances
end

---@param shape integer[] not empty
---@param strides integer[][] of the indexed buffer and the other operand in bytes, and of the positions between them
---@param element_bytes integer
---@param address_bits integer of the operands' addresses, of the stride that positions count, and of the widest unit
---@param form? "repeating"|"general" a unit may be moved more than once; or the kernel is to be ready-made
---@return cuda.LoopNest
function loop_nest.plan(shape, strides, element_bytes, address_bits, form)
  local merged = merged_axes(shape, strides, element_bytes)
  address_bits = address_bits | merged[1].extent
  for i = 2, #merged do
    address_bits = address_bits | merged[i][1] | merged[i][3]
  end
  local unit = address_bits & -address_bits
  merged[1] = { unit, 0, unit, extent = merged[1].extent // unit }
  if merged[1].extent == 1 and #merged > 1 then
    table.remove(merged, 1)
  end
  local repeats = NO_REPEATS
  if form == "repeating" and unit < BYTES_PER_POSITION then
    repeats = cut_into_repeats(merged, BYTES_PER_POSITION // unit)
  end
  local units = math.min(UNITS_PER_THREAD, MOST_MOVES // #repeats)
  local packed, size, farthest = {}, 1, 0
  for i, axis in ipairs(merged) do
    packed[i], size = pack_axis(axis), size * axis.extent
    farthest = farthest + (axis.extent - 1) * math.max(math.abs(axis[1]), axis[2], math.abs(axis[3]))
  end
  local index, offset = size < 1 << 31 and "uint32_t" or "uint64_t", farthest < 1 << 31 and "int" or "int64_t"
  local ctype = ("LoopNest<%d, %s, %s, %d, %d>"):format(#merged, index, offset, units, #repeats)
  if form == "general" and index == "uint32_t" then
    ctype, units = loop_nest.GENERAL, GENERAL_UNITS
    table.insert(packed, ("\0"):rep(#packed[1] * (GENERAL_AXES - #merged)))
  end
  return {
    unit = unit,
    ctype = ctype,
    packed = string.pack("j", size) .. table.concat(packed) .. table.concat(repeats),
    config = { grid = (size - 1) // (THREADS * units) + 1, block = THREADS },
  }
end

return loop_nest
