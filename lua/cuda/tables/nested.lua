-- One Lua value, or lists of them at any depth, as a flat list and back.
local axes = require("cuda.memory.axes")
local check = require("cuda.support.check")
local core = require("cuda.core")

local nested = {}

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
  else
    for i = 1, check.at_least(#value, "a table's length", 0) do
      collect(value[i], flat, depth + 1)
    end
  end
end

---@param value any
---@return any[] new
function nested.flatten(value)
  local flat = {}
  if type(value) == "table" then
    core.measure_table(value, "i32") -- This refuses what is no list, or is too large.
  end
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
---@return any
function nested.first(value)
  for _ = 1, axes.LIMIT do
    if type(value) == "table" then
      value = rawget(value, 1)
    end
  end
  return value
end

---@param value any
---@param depth integer
---@return any
local function first_present(value, depth)
  if type(value) ~= "table" or depth == axes.LIMIT then
    return value
  end
  for i = 1, rawlen(value) do
    local leaf = rawget(value, i) and first_present(rawget(value, i), depth + 1)
    if leaf then
      return leaf
    end
  end
  return false
end

---@param value table
---@return boolean whether its first leaf that is not false is a string
function nested.starts_with_text(value)
  if nested.first(value) ~= false then
    return type(nested.first(value)) == "string"
  end
  core.measure_table(value, "i32")
  return type(first_present(value, 0)) == "string"
end

return nested
