-- Packs several keys into one integer, in the same order: the first key decides first.
--
-- For example, a month from 1 to 12 and a day from 1 to 31 become (month - 1) * 31 + (day - 1). A key that is no
-- integer, or whose range is wide, is first replaced by a number for each of its distinct values.
local check = require("cuda.support.check")
local counting = require("cuda.arrays.counting")
local dtype = require("cuda.memory.dtype")
local operation = require("cuda.arrays.operation")

---Numbers the values of one key, which has a buffer in each of some tables. It gives temporaries, and a number that
---theirs are below.
---@alias cuda.Numbering fun(work: cuda.Workspace, buffers: cuda.Buffer[]): cuda.Buffer[], integer

local key_packing = {}

local WIDEST_RANGE = 1 << 31

local start = operation.of_code("keys", "integer i64", nil, "int64_t($1) - $2", "into")
local append = operation.of_code("keys", "label integer i64 i64", nil, "$1 * $4 + (int64_t($2) - $3)", "into")

---It waits for the device.
---@param buffers cuda.Buffer[]
---@return integer? least nil unless they are integers in a narrow range
---@return integer size of that range
function key_packing.range_of(buffers)
  local low, high = math.maxinteger, math.mininteger
  for _, buffer in ipairs(buffers) do
    if not dtype.is_whole(buffer.dtype) then
      return nil, 0
    elseif buffer.dtype == "bool" then
      low, high = math.min(low, 0), math.max(high, 1)
    elseif #buffer > 0 then
      local signed = buffer.dtype == "u64" and buffer:view("i64") or buffer
      low, high = math.min(low, signed:min()), math.max(high, signed:max())
      if low < 0 and buffer.dtype == "u64" then
        return nil, 0
      end
    end
  end
  if low > high then
    return 0, 1
  end
  return math.ult(high - low, WIDEST_RANGE) and low or nil, high - low + 1
end

---@param work cuda.Workspace
---@param key cuda.Buffer of integers
---@param least integer
---@param size integer of its range
---@return cuda.Buffer offsets a temporary
function key_packing.from_zero(work, key, least, size)
  return start(nil, work:temporary(#key, counting.label_dtype(size)), key, least)
end

---@param work cuda.Workspace
---@param keys cuda.Buffer[][] for each key, its buffer in each table
---@param number cuda.Numbering
---@return cuda.Buffer[] packed a temporary for each table, of integers from 0
---@return integer size that they are below
function key_packing.pack(work, keys, number)
  local packed, size = {}, 1
  for i, buffers in ipairs(keys) do
    local own <close> = work:inner()
    local least, own_size = key_packing.range_of(buffers)
    if not least then
      least, buffers, own_size = 0, number(own, buffers)
    end
    if size * 1.0 * own_size >= 2 ^ 63 then
      packed, size = number(own, packed)
    end
    if size * 1.0 * own_size >= 2 ^ 63 then
      check.fail("the keys have too many distinct values: the limit of their product is 2^63")
    end
    size = size * own_size
    for side, buffer in ipairs(buffers) do
      if i == 1 then
        packed[side] = key_packing.from_zero(work, buffer, least, size)
      else
        local so_far <close> = packed[side]
        local out = work:temporary(#buffer, counting.label_dtype(size))
        packed[side] = append(nil, out, so_far, buffer, least, own_size)
      end
    end
  end
  return packed, size
end

return key_packing
