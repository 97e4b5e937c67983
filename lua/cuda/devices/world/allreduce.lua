-- Totals over the ranks, for every dtype, from the few that MPI and NCCL add up.
local Call = require("cuda.devices.world.call")
local api = require("cuda.support.api")
local dtype = require("cuda.memory.dtype")

local allreduce = { OPERATIONS = { sum = 0, prod = 1, min = 2, max = 3 } } -- as src/backend/messages.h numbers them

-- NCCL lacks 16-bit integers, and MPI 16-bit floats. Open MPI's vector code saturates narrow sums.
local WIDER = {
  gpu = { i16 = "i32", u16 = "u32", f8e4m3 = "f32", f8e5m2 = "f32" },
  cpu = { i8 = "i32", u8 = "u32", i16 = "i32", u16 = "u32", f16 = "f32", bf16 = "f32", f8e4m3 = "f32", f8e5m2 = "f32" },
}
local FOR_BOOLS = { sum = "max", prod = "min", min = "min", max = "max" }

---@param call cuda.WorldCall
---@param data cuda.Buffer packed
---@param operation string
local function reduce(call, data, operation)
  if data.dtype == "bool" then
    data, operation = data:view("u8"), FOR_BOOLS[operation]
  end
  call:with_all("allreduce", data, allreduce.OPERATIONS[operation])
end

---The libraries may pass over a NaN, where our own minimum and maximum keep it.
---@param call cuda.WorldCall
---@param data cuda.Buffer
---@param operation string
local function reduce_keeping_nan(call, data, operation)
  local had_nan = call:keep(data:isnan())
  reduce(call, had_nan, "max")
  reduce(call, data, operation)
  data:copy(call:keep(api.where(had_nan, 0 / 0, data)))
end

---@param call cuda.WorldCall
---@param data cuda.Buffer
local function multiply_complex(call, data)
  local all = call:temporary({ call.member.size, data.size, 1 }, data.dtype)
  call:with_all("allgather", all, data:readonly())
  data:copy(call:keep(all:prod(1)):reshape(data.shape))
end

---@param call cuda.WorldCall
---@param buffer cuda.Buffer which is not a column
---@param operation string
function allreduce.buffer(call, buffer, operation)
  local scalar, lanes = dtype.split(buffer.dtype)
  local working = WIDER[call.device.kind][scalar] or scalar
  local packed = call:packed(buffer, dtype.join(working, lanes))
  local data = packed:reshape(-1):view(working)
  if dtype.is_complex(working) then
    if operation == "prod" then
      multiply_complex(call, data)
    else
      reduce(call, data:view(dtype.scalar(working).part), operation)
    end
  elseif dtype.is_float(working) and (operation == "min" or operation == "max") then
    reduce_keeping_nan(call, data, operation)
  else
    reduce(call, data, operation)
  end
  Call.put_back(buffer, packed)
end

---@type table<string, fun(a: number, b: number): number>
local COMBINE = {
  sum = function(a, b)
    return a + b
  end,
  prod = function(a, b)
    return a * b
  end,
  min = function(a, b)
    return (b < a or b ~= b) and b or a
  end,
  max = function(a, b)
    return (b > a or b ~= b) and b or a
  end,
}

---Every rank combines all the numbers in rank order, so all get the same result, and integers stay exact.
---@param call cuda.WorldCall
---@param number number
---@param operation string
---@return number
function allreduce.number(call, number, operation)
  local format = math.type(number) == "integer" and "j" or "n"
  local doing, total = ("allreduce (%s) of a number"):format(operation), nil
  for _, packed in ipairs(call:agree(doing, format .. format:pack(number))) do
    local value = packed:sub(1, 1):unpack(packed, 2)
    total = total and COMBINE[operation](total, value) or value
  end
  return total
end

return allreduce
