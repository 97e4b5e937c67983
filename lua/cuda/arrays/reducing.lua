-- A reduction that a launcher carries out. bind/arrays/reduce.c reads its axes and options, as it does the others'.
local check = require("cuda.support.check")
local core = require("cuda.core")
local dtype = require("cuda.memory.dtype")

---@class cuda.Reducing
---@field x cuda.Buffer of scalars: any lanes are one more axis, which is kept
---@field axes integer[] those that are reduced, in order
---@field shape integer[] of the result
---@field dtype string of the result
---@field out? cuda.Buffer
local Reducing = { OPTIONS = "keepdims dtype out skip_nan" }
Reducing.__index = Reducing

---@param buffer cuda.Buffer
---@param given any the axes
---@param options table
---@param natural string the result's scalar, unless the options choose another
---@param leading? integer the extent of an axis that the result has before the others
---@return cuda.Reducing
function Reducing.new(buffer, given, options, natural, leading)
  local lanes, shape, wanted = dtype.lanes(buffer.dtype), core.describe_reduction(buffer, given, options, leading)
  if wanted and dtype.lanes(wanted) ~= lanes then
    check.fail("the result has %d lanes, so it cannot be %s", lanes, wanted)
  end
  return setmetatable({
    x = lanes > 1 and buffer:split_lanes() or buffer,
    axes = core.list_axes(buffer, given),
    shape = shape,
    dtype = wanted or dtype.join(natural, lanes),
    out = options.out,
  }, Reducing)
end

---Has `write` fill the result, which it sees as scalars, and gives what the call returns.
---@param work cuda.Workspace
---@param write fun(target: cuda.Buffer)
---@return any
function Reducing:deliver(work, write)
  local target = self.out or work:result(#self.shape > 0 and self.shape or 1, self.dtype)
  if target.size > 0 then
    write(dtype.lanes(self.dtype) > 1 and target:split_lanes() or target)
  end
  return self.out or work:deliver(target, self.shape)
end

return Reducing
