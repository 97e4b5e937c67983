-- Evenly spaced values.
local api = require("cuda.api")
local check = require("cuda.check")
local core = require("cuda.core")
local dtype = require("cuda.dtype")
local temporary = require("cuda.temporary")

local ARANGE_OPTIONS = check.names("step dtype device memory pitched")
local LINSPACE_OPTIONS = check.names("dtype device memory pitched")

---@param value any
---@param what string
---@return number
local function check_finite(value, what)
  if check.type(value, what, "number") - value ~= 0 then
    check.expected(value, what, "finite")
  end
  return value
end

---Refuses integers that f32 would round. Spacing is widest at the ends, so a few values there decide.
---@param first integer
---@param step integer
---@param count integer
local function check_exact(first, step, count)
  for k = 0, math.min(count, 3) - 1 do
    for _, value in ipairs({ first + k * step, first + (count - 1 - k) * step }) do
      if string.unpack("f", string.pack("f", value)) ~= value then
        check.fail('the integer %d would be rounded as f32, the default; give a dtype such as "i64" or "f64"', value)
      end
    end
  end
end

---@param first number
---@param step number
---@param last number
---@param count integer
---@param options table
---@return cuda.Buffer
local function make(first, step, last, count, options)
  local name = options.dtype or "f32"
  local whole = math.type(first) == "integer" and math.type(step) == "integer"
  if dtype.lanes(name) > 1 then
    check.fail("a sequence has one lane, and %s has more", name)
  elseif whole and not options.dtype then
    check_exact(first --[[@as integer]], step --[[@as integer]], count)
  elseif count > 0 and name ~= "bool" and not dtype.is_float(name) then
    core.vector(name, first) -- raises unless it is whole and in range
    core.vector(name, last)
    if count > 1 and step % 1 ~= 0 then
      check.fail("a step of %s does not give the whole numbers that %s needs", step, name)
    end
  end
  return temporary.write(core.empty(count, options), function(target)
    core.write_sequence(target, first, step, not whole and last or nil)
  end)
end

---@param first integer
---@param last number
---@param step integer
---@return number
local function count_integers(first, last, step)
  local stop = math.tointeger(step > 0 and last // 1 or -(-last // 1))
  if not stop or math.abs(stop + 0.0 - first) >= 2.0 ^ 62 then
    return (last + 0.0 - first) // step + 1
  end
  return (stop - first) // step + 1
end

---@param first number
---@param last number
---@param ... any step?, dtype?, opts?
---@return cuda.Buffer
function api.arange(first, last, ...)
  local step, name, given = ...
  if type(step) == "string" or type(step) == "table" then
    step, name, given = nil, ...
  end
  local options = check.dtype_and_options(name, given, ARANGE_OPTIONS)
  if step ~= nil and options.step ~= nil and step ~= options.step then
    check.fail("the step is given twice, as %s and as %s", step, options.step)
  end
  step = step == nil and (options.step == nil and 1 or options.step) or step
  options.step = nil
  check_finite(first, "first")
  check_finite(last, "last")
  if check_finite(step, "the step") == 0 then
    check.fail("the step cannot be 0")
  end
  if options.dtype and not dtype.is_float(options.dtype) then
    first, step = math.tointeger(first) or first, math.tointeger(step) or step
  end
  local whole = math.type(first) == "integer" and math.type(step) == "integer"
  local steps = whole and count_integers(first --[[@as integer]], last, step) or ((last + 0.0 - first) / step) // 1 + 1
  local count = math.tointeger(math.max(steps, 0))
  if not count then
    check.fail("from %s to %s in steps of %s is too large a sequence", first, last, step)
  end
  ---@cast count integer
  return make(first, step, first + (count - 1) * step, count, options)
end

---@param first number
---@param last number
---@param count integer
---@param name? string|table
---@param options? table
---@return cuda.Buffer
function api.linspace(first, last, count, name, options)
  options = check.dtype_and_options(name, options, LINSPACE_OPTIONS)
  check_finite(first, "first")
  check_finite(last, "last")
  count = check.at_least(count, "the count", 0)
  local step = count > 1 and check_finite((last + 0.0 - first) / (count - 1), "the step") or 0.0
  if math.type(first) == "integer" and math.type(last) == "integer" and count > 1 then
    if not options.dtype then
      check_exact(first --[[@as integer]], last - first --[[@as integer]], 2)
    elseif
      not dtype.is_float(options.dtype)
      and (last - first) % (count - 1) == 0
      and math.abs(step * count) < 2 ^ 62
    then
      step = (last - first) // (count - 1)
    end
  end
  return make(first, step, count > 1 and last or first, count, options)
end
