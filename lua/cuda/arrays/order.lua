-- The order of each dtype, as kernels/runtime/order.h takes it.
local dtype = require("cuda.memory.dtype")

local order = {}

local known = { [false] = {}, [true] = {} } ---@type table<boolean, table<string, string>>

---@param scalar cuda.Scalar
---@param descending boolean
---@return string
local function pack(scalar, descending)
  local all, sign = ~(-1 << scalar.bits), 1 << scalar.bits - 1
  local reversal = descending and all or 0
  local format = (scalar.bits == 64 and "j" or "I4"):rep(6)
  if scalar.kind ~= "float" then
    local flip = (scalar.kind == "signed" and sign or 0) ~ reversal
    return format:pack(flip, flip, 0, 0, 0, all)
  end
  local nans, positive, negative = (1 << scalar.digits - 1) - 1, sign ~ reversal, all ~ reversal
  if scalar.name == "f8e4m3" then
    nans = 1
  end
  return format:pack(positive, negative, nans, (sign ~ negative) - nans, positive - nans, all - 2 * nans + 1)
end

---@param name string a real scalar
---@param descending? boolean
---@return string
function order.of(name, descending)
  descending = descending or false
  known[descending][name] = known[descending][name] or pack(dtype.SCALARS[name], descending)
  return known[descending][name]
end

---The dtype that holds sort keys.
---@param name string
---@return string
function order.key_dtype(name)
  return dtype.size(name) == 8 and "u64" or "u32"
end

return order
