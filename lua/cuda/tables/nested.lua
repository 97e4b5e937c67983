-- One Lua value, or lists of them at any depth, as a flat list and back.
local axes = require("cuda.memory.axes")
local check = require("cuda.support.check")

local nested = {}

local MOST_ENTRIES = 1 << 30

---@param value any
---@param flat any[]
---@param depth integer
local function collect(value, flat, depth)
  if type(value) ~= "table" then
    if value == nil then
      check.fail("a value cannot be nil; false stands for one that is missing")
    end
    flat[#flat + 1] = value
  elseif depth == axes.LIMIT then
    check.fail("the tables are nested too deeply, or contain themselves: a buffer has at most %d axes", axes.LIMIT)
  elseif check.at_least(#value, "a table's length", 0) > MOST_ENTRIES - #flat then
    check.fail("the data is too large for Lua tables: the limit is 2^30 entries")
  elseif #value == 0 and next(value) ~= nil then
    check.fail("the data must be lists, and one table has only other keys")
  else
    for i = 1, #value do
      collect(value[i], flat, depth + 1)
    end
  end
end

---@param value any
---@return any[] new
function nested.flatten(value)
  local flat = {}
  collect(value, flat, 0)
  return flat
end

---@param model any
---@param flat any[] as many as the model has
---@return any new with the model's nesting
function nested.reshape(model, flat)
  local used = 0
  local function copy(value)
    if type(value) ~= "table" then
      used = used + 1
      return flat[used]
    end
    local list = {}
    for i = 1, #value do
      list[i] = copy(value[i])
    end
    return list
  end
  return copy(model)
end

---@param value any
---@param change fun(leaf: any): any
---@return any new
function nested.map(value, change)
  local flat = nested.flatten(value)
  for i = 1, #flat do
    flat[i] = change(flat[i])
  end
  return nested.reshape(value, flat)
end

---@param value any
---@param depth? integer
---@return any leaf the first that is not false
function nested.first(value, depth)
  if type(value) ~= "table" or depth == axes.LIMIT then
    return value
  end
  for i = 1, math.min(rawlen(value), MOST_ENTRIES) do
    local leaf = nested.first(rawget(value, i), (depth or 0) + 1)
    if leaf ~= false then
      return leaf
    end
  end
  return false
end

return nested
