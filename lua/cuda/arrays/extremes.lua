-- The ends of a scale, such as a histogram's or a picture's: the options `min` and `max`, or else the data's own.
local check = require("cuda.support.check")
local expression = require("cuda.arrays.expression")
local operation = require("cuda.arrays.operation")

local extremes = {}

local reduce = operation.new({
  ready_for = "real",
  express = function(operands)
    return expression.of_reducer("extremes", {
      dtype = "c128",
      inputs = expression.leaves(operands, "f64"),
      total = "Complex<double>",
      code = "fabs(double($1)) < HUGE_VAL ? T(double($1), double($1)) : T(HUGE_VAL, -HUGE_VAL)",
      identity = "T(HUGE_VAL, -HUGE_VAL)",
      combine = "T(b.re < a.re ? b.re : a.re, b.im > a.im ? b.im : a.im)",
    })
  end,
})("reduce into")

---Finds the least and the greatest finite element in one pass. If there is none, the first is above the second.
---@param target cuda.Buffer one c128, which gets them as its parts
---@param x cuda.Buffer
---@return cuda.Buffer target
function extremes.finite(target, x)
  return reduce(nil, target, x)
end

---@param value any
---@param what string
---@return number NaN if it is left out
function extremes.read_bound(value, what)
  if value == nil then
    return 0 / 0
  elseif math.abs(check.type(value, what, "number")) == math.huge or value ~= value then
    check.expected(value, what, "finite")
  end
  return value
end

---@param options table
---@return number low NaN if it is left out
---@return number high likewise
function extremes.read_bounds(options)
  local low, high = extremes.read_bound(options.min, "min"), extremes.read_bound(options.max, "max")
  if low > high then
    check.fail("min is %s, which is above max, %s", low, high)
  end
  return low, high
end

return extremes
