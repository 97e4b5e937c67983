-- Checks of arguments. Errors are raised at the nearest line of the user's code.
local core = require("cuda.core")
local text = require("cuda.support.text")

local check = {
  RECEIVER = "the receiver (call methods with a colon, as in x:method())",
  expected = core.raise_expected, ---@type fun(value: any, what: string, expected: string)
  integer = core.check_integer, ---@type fun(value: any, what: string): integer
  position = core.check_position, ---@type fun(value: any, extent: integer, what: string): integer
  shape = core.check_shape, ---@type fun(shape: any, count?: integer): integer[]
}

---@param format string
---@param ... any
---@return any never it raises
function check.fail(format, ...)
  return core.raise(text.format(format, ...))
end

---Whether the error being handled was raised by a debug hook, since the innermost xpcall. in_c_locale and
---attempt raise again what they caught, and the hook has left the stack by then.
---@return boolean
local function comes_from_hook()
  for level = 2, math.maxinteger do
    local frame = debug.getinfo(level, "nf")
    if not frame or frame.func == xpcall then
      break
    elseif frame.namewhat == "hook" or frame.func == core.in_c_locale or frame.func == check.attempt then
      return true
    end
  end
  return false
end

---As pcall, for code that goes on after an error. Ctrl-C and time limits, which hooks raise, are not caught.
---@param f function
---@return boolean succeeded
---@return any ...
function check.attempt(f, ...)
  local is_ordinary = false
  local results = table.pack(xpcall(f, function(problem)
    is_ordinary = not comes_from_hook()
    return problem
  end, ...))
  if not results[1] and not is_ordinary then
    error(results[2], 0)
  end
  return table.unpack(results, 1, results.n)
end

---The value, if it has one of these Lua or lua-cuda types.
---@param value any
---@param what string
---@param ... string
---@return any
function check.type(value, what, ...)
  local found = core.type(value) or type(value)
  for i = 1, select("#", ...) do
    if found == select(i, ...) then
      return value
    end
  end
  local wanted = table.concat({ ... }, " or ")
  check.expected(value, what, (wanted:find("^[aeiou]") and "an " or "a ") .. wanted)
  return value
end

---@param value any what a method of buffers was called on
---@return cuda.Buffer
function check.receiver(value)
  return check.type(value, check.RECEIVER, "buffer")
end

---@param value any
---@param what string
---@return function
function check.callable(value, what)
  local metatable = debug.getmetatable(value)
  -- A buffer's __call only explains the mistake.
  local has_call = metatable and rawget(metatable, "__call") and core.type(value) ~= "buffer"
  return has_call and value or check.type(value, what, "function")
end

---@param value any
---@param what string
---@param least integer
---@return integer
function check.at_least(value, what, least)
  local count = check.integer(value, what)
  if count < least then
    check.expected(value, what, least .. " or more")
  end
  return count
end

---@param words string
---@return table<string, true>
function check.names(words)
  local names = {}
  for word in words:gmatch("%S+") do
    names[word] = true
  end
  return names
end

---A private copy of the options, which has no unknown field.
---@param options any
---@param names table<string, true>
---@return table<string, any>
function check.options(options, names)
  local copy = {}
  if options ~= nil then
    for name in next, check.type(options, "the options", "table") do
      if not names[name] then
        core.raise_unknown("option", name, names)
      end
    end
    for name in pairs(names) do
      copy[name] = options[name]
    end
  end
  return copy
end

---@param value any
---@return boolean
local function is_options(value)
  if type(value) ~= "table" then
    return false
  end
  for key in next, value do
    if type(key) == "string" then
      return true
    end
  end
  return next(value) == nil
end

---Gives the arguments that are left, which must end with the options.
---@param count integer
---@param ... any
---@return any ...
function check.at_most(count, ...)
  for extra = count + 1, select("#", ...) do
    if select(extra, ...) ~= nil then
      check.fail("too many arguments: the options come last, in one table")
    end
  end
  return ...
end

---Reads optional arguments, any of which may be left out before the options.
---@param count integer of the arguments
---@param names table<string, true> of the options
---@param ... any
---@return table<string, any> options
---@return any ... the arguments
function check.optional(count, names, ...)
  local given, last, options = { check.at_most(count + 1, ...) }, select("#", ...), nil
  while last > 0 and given[last] == nil do
    last = last - 1
  end
  if last > count or is_options(given[last]) then
    options, given[last] = given[last], nil
  end
  for _, name in ipairs({ "axis", "axes", "dim" }) do
    if count > 0 and not names[name] and type(options) == "table" and rawget(options, name) ~= nil then
      check.fail("%s is not an option: axes are arguments, and count from 1", name)
    end
  end
  return check.options(options, names), table.unpack(given, 1, count)
end

---@param value any nil is false
---@param what string
---@return boolean
function check.flag(value, what)
  return value ~= nil and check.type(value, what, "boolean")
end

---@param value any
---@param what string
---@param names table<string, any>
---@return string
function check.choice(value, what, names)
  if not names[check.type(value, what, "string")] then
    core.raise_unknown(what, value, names)
  end
  return value
end

---A private copy of a list, with `read` applied to each entry.
---@generic T
---@param list any
---@param what string
---@param limit integer of its length
---@param read fun(entry: any, number: integer): T
---@return T[]
function check.list(list, what, limit, read)
  local count, copy = check.at_least(#check.type(list, what, "table"), "the length of " .. what, 0), {}
  if count > limit then
    check.fail("the list of %s has %d entries, and the limit is %d", what, count, limit)
  end
  for number = 1, count do
    copy[number] = read(list[number], number)
  end
  return copy
end

---Reads `dtype?, opts?`. The dtype, by its own name, is in the options that are returned.
---@param dtype any
---@param options any
---@param names table<string, true>
---@return table<string, any>
function check.dtype_and_options(dtype, options, names)
  if type(dtype) == "table" and options == nil then
    dtype, options = nil, dtype
  end
  local checked = check.options(options, names)
  local before = dtype ~= nil and core.dtype(dtype).name or nil
  local inside = checked.dtype ~= nil and core.dtype(checked.dtype).name or nil
  if before and inside and before ~= inside then
    check.fail("the dtype is given twice, as %s and as %s", before, inside)
  end
  checked.dtype = before or inside
  return checked
end

return check
