-- The values of a statement, as the prompt shows them.
local core = require("cuda.core")
local help = require("cuda.console.help.init")
local plot = require("cuda.plots.plot")
local text = require("cuda.support.text")

local MOST_ENTRIES, DEEPEST, WIDTH, LONGEST_STRING = 20, 3, 100, 200

---@param value table
---@return any[] keys that are not the list's, in order
local function other_keys(value)
  local keys = {}
  for key in next, value do
    if math.type(key) ~= "integer" or key < 1 or key > rawlen(value) then
      keys[#keys + 1] = key
    end
  end
  table.sort(keys, function(a, b)
    return (type(a) == "string" and a or "") < (type(b) == "string" and b or "")
  end)
  return keys
end

---@param value any
---@param depth integer
---@return string
local function spell(value, depth)
  local metatable = debug.getmetatable(value)
  if type(value) == "string" and depth > 0 then
    return text.quoted(value, LONGEST_STRING, LONGEST_STRING - 3)
  elseif core.type(value) == "plot" and depth == 0 then
    return plot.spell(value, io.stdout)
  elseif type(value) ~= "table" or metatable and rawget(metatable, "__tostring") then
    local shown = tostring(value)
    return depth > 0 and shown:match("[^\n]*$") or shown -- a buffer's last line says what it is
  elseif depth == DEEPEST then
    return "{...}"
  end
  local entries, keys, length = {}, other_keys(value), rawlen(value)
  for i = 1, math.min(length + #keys, MOST_ENTRIES) do
    local key = i <= length and i or keys[i - length]
    local name = type(key) == "string" and key:match("^[%a_][%w_]*$") or ("[%s]"):format(spell(key, DEEPEST))
    entries[i] = (i <= length and "" or name .. " = ") .. spell(rawget(value, key), depth + 1)
  end
  if length + #keys > MOST_ENTRIES then
    entries[#entries + 1] = ("... %d more"):format(length + #keys - MOST_ENTRIES)
  end
  local line = "{" .. table.concat(entries, ", ") .. "}"
  return (#line <= WIDTH or depth > 0) and line or "{\n  " .. table.concat(entries, ",\n  ") .. "\n}"
end

---@param results table as table.pack gives it
---@return string
return function(results)
  local parts = {}
  for i = 1, results.n do
    parts[i] = type(results[i]) == "function" and help.of_function(results[i]) or spell(results[i], 0)
  end
  -- A value of several lines would lose its shape if it started in the middle of one.
  return table.concat(parts, table.concat(parts):find("\n") and "\n" or "\t")
end
