-- Evenly spaced values.
local api = require("cuda.support.api")
local check = require("cuda.support.check")
local core = require("cuda.core")
local dtype = require("cuda.memory.dtype")
local temporary = require("cuda.memory.temporary")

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

---The gap from a float of this size to the next.
---@param value number
---@return number
local function ulp(value)
  local bits = string.unpack("i8", string.pack("d", math.abs(value + 0.0)))
  return string.unpack("d", string.pack("i8", bits + 1)) - math.abs(value + 0.0)
end

---@param dividend integer taken as unsigned
---@param divisor integer taken as unsigned
---@return integer
local function unsigned_quotient(dividend, divisor)
  if divisor < 0 then
    return math.ult(dividend, divisor) and 0 or 1
  end
  local quotient = ((dividend >> 1) // divisor) << 1
  return quotient + (math.ult(dividend - quotient * divisor, divisor) and 0 or 1)
end

---@param name? string
---@return boolean
local function holds_integers(name)
  return name ~= nil and dtype.is_integer(name)
end

---Refuses a sequence that an integer dtype would wrap or round.
---@param first number
---@param step number
---@param last number
---@param count integer
---@param name string
local function check_integers(first, step, last, count, name)
  core.vector(name, first) -- raises unless it is whole and in range
  core.vector(name, last)
  if name == "u64" and (first < 0) ~= (last < 0) then
    check.fail("a sequence from %s to %s would wrap in u64", first, last)
  elseif count > 1 and step % 1 ~= 0 then
    check.fail("a step of %s does not give the whole numbers that %s needs", step, name)
  elseif count > 2 and (math.type(first) == "float" or math.type(step) == "float") then
    local gap = ulp(math.abs(first + 0.0) + math.abs(last + 0.0))
    if first + 0.0 ~= first or step + 0.0 ~= step or first % gap ~= 0 or step % gap ~= 0 then
      check.fail("the values from %s to %s would be rounded as floats; give Lua integers", first, last)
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
  local whole = math.type(first) == "integer" and math.type(step) == "integer" and math.type(last) == "integer"
  if dtype.lanes(name) > 1 then
    check.fail("a sequence has one lane, and %s has more", name)
  elseif dtype.is_complex(name) then
    check.fail('a sequence is real; convert it with :astype("%s")', name)
  elseif whole and not options.dtype then
    check_exact(first --[[@as integer]], step --[[@as integer]], count)
  elseif count > 0 and holds_integers(name) then
    check_integers(first, whole and step or step + 0.0, last, count, name)
  end
  return temporary.write(core.empty(count, options), function(target)
    core.write_sequence(target, first, step, not whole and last or nil)
  end)
end

---The steps that fit, and whether they reach the end once rounding is allowed for: that of the quotient, and that
---of ends which are large beside their distance.
---@param first number
---@param last number
---@param step number
---@return number steps negative if there are no values
---@return boolean reaches_end
local function count_real_steps(first, last, step)
  local quotient = (last + 0.0 - first) / step
  local nearest = (quotient + 0.5) // 1
  local rounding_of_ends = first ~= 0
      and math.min(ulp(math.max(math.abs(first + 0.0), math.abs(last + 0.0))) / math.abs(step), 0.01)
    or 0
  if nearest >= 1 and math.abs(nearest - quotient) <= 4 * ulp(nearest) + rounding_of_ends then
    return nearest, true
  end
  return quotient // 1, false
end

---@param first integer
---@param last number
---@param step integer
---@return number? steps negative if there are no values; nil if they go past the range of Lua's integers
local function count_integer_steps(first, last, step)
  if step > 0 and last < first or step < 0 and last > first then
    return -1
  end
  local stop = math.tointeger(step > 0 and last // 1 or -(-last // 1))
  local limit = stop or step > 0 and math.maxinteger or math.mininteger
  local steps = unsigned_quotient(step > 0 and limit - first or first - limit, math.abs(step))
  if steps < 0 or steps == math.maxinteger then
    return math.huge
  elseif not stop and math.abs(first + steps * step + 0.0 + step) <= math.abs(last) then
    return nil
  end
  return steps
end

---@param first number
---@param last number
---@param step number
---@param name? string
---@return number steps
---@return number final the last value
local function measure_range(first, last, step, name)
  local steps, reaches_end = count_real_steps(first, last, step)
  if math.type(first) == "integer" and math.type(step) == "integer" then
    local is_rounded = reaches_end and last % 1 ~= 0
    local whole_steps = is_rounded and holds_integers(name) and math.tointeger(steps)
      or not is_rounded and count_integer_steps(first --[[@as integer]], last, step --[[@as integer]])
    if whole_steps then
      return whole_steps, first + whole_steps * step
    end
  end
  return steps, reaches_end and not holds_integers(name) and last + 0.0 or first + steps * step
end

---@param first number
---@param last number
---@param ... any step?, dtype?, opts?
---@return cuda.Buffer
function api.arange(first, last, ...)
  if math.type(first) and (last == nil or type(last) == "string" or type(last) == "table") then
    local advice =
      "arange takes a first and a last value, and includes both: write cuda.arange(1, %s) or cuda.arange(0, %s)"
    check.fail(advice, first, first - 1)
  end
  local step, name, given = ...
  if type(step) == "string" or type(step) == "table" then
    step, name, given = nil, check.at_most(2, ...)
  end
  local options = check.dtype_and_options(name, given, ARANGE_OPTIONS)
  if step ~= nil and options.step ~= nil and step ~= options.step then
    check.fail("the step is given twice, as %s and as %s", step, options.step)
  end
  if step == nil then
    step = options.step == nil and 1 or options.step
  end
  options.step = nil
  check_finite(first, "first")
  check_finite(last, "last")
  if check_finite(step, "the step") == 0 then
    check.fail("the step cannot be 0")
  end
  if options.dtype and not dtype.is_float(options.dtype) then
    first, step = math.tointeger(first) or first, math.tointeger(step) or step
  end
  ---@cast last number
  local steps, final = measure_range(first, last, step, options.dtype)
  local count = math.tointeger(math.max(steps + 1, 0))
  if not count then
    check.fail("from %s to %s in steps of %s is too large a sequence", first, last, step)
  end
  ---@cast count integer
  return make(first, step, final, count, options)
end

---The step between integers, which may wrap as the values never do.
---@param first integer
---@param last integer
---@param steps integer
---@param name string
---@return integer
local function integer_step(first, last, steps, name)
  local distance = last >= first and last - first or first - last
  local step = unsigned_quotient(distance, steps)
  if step * steps ~= distance then
    check.fail("a step of %s does not give the whole numbers that %s needs", (last + 0.0 - first) / steps, name)
  end
  return last >= first and step or -step
end

---@param first number
---@param last number
---@param count integer
---@param name? string|table
---@param options? cuda.PlaceOptions
---@return cuda.Buffer
function api.linspace(first, last, count, name, options)
  options = check.dtype_and_options(name, options, LINSPACE_OPTIONS)
  check_finite(first, "first")
  check_finite(last, "last")
  count = check.at_least(count, "the count", 0)
  if holds_integers(options.dtype) then
    first, last = math.tointeger(first) or first, math.tointeger(last) or last
  end
  if count <= 1 then
    return make(first, holds_integers(options.dtype) and 0 or 0.0, first, count, options)
  end
  local step = check_finite((last + 0.0 - first) / (count - 1), "the step")
  if math.type(first) == "integer" and math.type(last) == "integer" then
    ---@cast first integer
    ---@cast last integer
    if not options.dtype then
      check_exact(first, last - first, 2)
    elseif holds_integers(options.dtype) then
      step = integer_step(first, last, count - 1, options.dtype)
    end
  end
  return make(first, step, last, count, options)
end
