-- Text for numbers, sizes and the tables that are returned for looking at.
local core = require("cuda.core")

local text = {}

local FLOAT_FORMATS = { f16 = "%.4g", bf16 = "%.3g", f32 = "%.7g", f64 = "%.14g" }

---@param value number|boolean
---@param scalar string the dtype of one lane
---@return string
function text.scalar(value, scalar)
  if math.type(value) == "float" then
    return value ~= value and "nan" or FLOAT_FORMATS[scalar]:format(value)
  elseif scalar == "u64" and value < 0 then
    local tens = (value >> 1) // 5
    return ("%d%d"):format(tens, value - tens * 10)
  end
  return tostring(value)
end

---@param bytes number
---@return string
function text.bytes(bytes)
  local units, unit = { "bytes", "KiB", "MiB", "GiB", "TiB", "PiB" }, 1
  while bytes >= 1024 and unit < #units do
    bytes, unit = bytes / 1024, unit + 1
  end
  return (unit == 1 and "%.0f %s" or "%.1f %s"):format(bytes, units[unit])
end

---@param number integer 1000 * major + 10 * minor, or 0
---@return string?
function text.version(number)
  return number > 0 and ("%d.%d"):format(number // 1000, number % 1000 // 10) or nil
end

---@param path string
---@return string extension in lower case, or empty
function text.extension(path)
  return (path:match("%.(%w+)$") or ""):lower()
end

---@param list any[]
---@param separator string
---@return string
function text.join(list, separator)
  local parts = {}
  for i, value in ipairs(list) do
    parts[i] = tostring(value)
  end
  return table.concat(parts, separator)
end

---@param map table<string, any>
---@return string[]
function text.sorted_keys(map)
  local keys = {}
  for key in pairs(map) do
    keys[#keys + 1] = key
  end
  table.sort(keys)
  return keys
end

---@param shape any[]
---@return string
function core.shape_metatable.__tostring(shape)
  return "{" .. text.join(shape, ", ") .. "}"
end

---@param a any[]
---@param b any[]
---@return boolean
function core.shape_metatable.__eq(a, b)
  for i = 1, math.max(rawlen(a), rawlen(b)) do
    if rawget(a, i) ~= rawget(b, i) then
      return false
    end
  end
  return true
end

---Makes a list print on one line and compare with ==, as shapes do.
---@generic T
---@param list T
---@return T
function text.list(list)
  return setmetatable(list, core.shape_metatable)
end

local RECORD = {}

---@param record table
---@return string
function RECORD.__tostring(record)
  local fields = {}
  for name, value in pairs(record) do
    fields[#fields + 1] = (type(value) == "string" and "%s = %q" or "%s = %s"):format(name, value)
  end
  table.sort(fields)
  local line = "{" .. table.concat(fields, ", ") .. "}"
  return #line <= 120 and line or "{\n  " .. table.concat(fields, ",\n  ") .. "\n}"
end

---Makes a table print its fields, sorted.
---@generic T
---@param record T
---@return T
function text.record(record)
  return setmetatable(record, RECORD)
end

---@param device cuda.Device
---@return string
function text.label(device)
  return device.kind .. ":" .. device.id
end

return text
