-- Text for numbers, sizes and the tables that are returned for looking at.
local core = require("cuda.core")

local text = {}

---As string.format, whatever the locale.
---@param format string
---@return string
function text.format(format, ...)
  return core.in_c_locale(string.format, format, ...)
end

---@param word string
---@return string
function text.lower(word)
  return core.in_c_locale(string.lower, word)
end

---The usual digits, or as many more as it takes to give the same value back.
---@param value number
---@param scalar string
---@return string
local function exact_float(value, scalar)
  local digits = core.scalars[scalar].shown_digits
  local spelled = text.format("%." .. digits .. "g", value)
  while tonumber(spelled) and digits < 17 and core.vector(scalar, tonumber(spelled)):unpack() ~= value do
    digits = digits + 1
    spelled = text.format("%." .. digits .. "g", value)
  end
  return spelled
end

---A C++ expression of exactly this number, which is a double for a Lua float.
---@param value number
---@return string
function text.literal(value)
  if value == math.mininteger and math.type(value) == "integer" then
    return "(-9223372036854775807 - 1)" -- the digits alone would be unsigned
  elseif math.type(value) == "integer" then
    return tostring(value)
  elseif value ~= value then
    return "double(NAN)"
  elseif math.abs(value) == math.huge then
    return value > 0 and "double(INFINITY)" or "double(-INFINITY)"
  end
  return (exact_float(value, "f64"):gsub("^%-?%d+$", "%0.0"))
end

---@param value any a number, a boolean or a complex number
---@param scalar string the dtype of one lane
---@param digits? integer the most that a float gets
---@return string
function text.scalar(value, scalar, digits)
  if value ~= value and math.type(value) then
    return "nan"
  elseif math.type(value) == "float" then
    local exact = exact_float(value --[[@as number]], scalar)
    local has_more = digits and #exact:gsub("e.*", ""):gsub("%D", ""):gsub("^0+", "") > digits
    return has_more and text.format("%." .. digits .. "g", value) or exact
  elseif core.type(value) == "complex" then
    local part = core.scalars[scalar].part
    return text.scalar(value.re, part, digits) .. text.scalar(value.im, part, digits):gsub("^[^-]", "+%0") .. "i"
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
  return text.format(unit == 1 and "%.0f %s" or "%.1f %s", bytes, units[unit])
end

---@param number integer 1000 * major + 10 * minor, or 0
---@return string?
function text.version(number)
  return number > 0 and ("%d.%d"):format(number // 1000, number % 1000 // 10) or nil
end

---@param path string
---@return string extension in lower case, or empty
function text.extension(path)
  return text.lower(path:match("%.(%w+)$") or "")
end

---Quoted, and on one line. Past `longest` characters, only `kept` are shown.
---@param words string
---@param longest integer
---@param kept integer
---@return string
function text.quoted(words, longest, kept)
  if (utf8.len(words) or 0) > longest then
    words = words:sub(1, utf8.offset(words, kept + 1) - 1) .. "..."
  end
  return (("%q"):format(words):gsub("\n", "n"))
end

---Valid UTF-8 on one line, with a question mark for each character that could command a terminal, and each stray byte.
---@param words string
---@return string
function text.printable(words)
  return (
    words:gsub("[\0-\31\127-\255][\128-\191]*", function(character)
      local code = utf8.len(character) == 1 and utf8.codepoint(character) or 0
      local is_noncharacter = code & 0xfffe == 0xfffe or code >= 0xfdd0 and code <= 0xfdef
      return (code < 0xa0 or is_noncharacter) and "?" or character
    end)
  )
end

---Cuts UTF-8 short, with an ellipsis, if it is too wide.
---@param words string
---@param room number
---@param measure fun(words: string): number
---@return string
function text.fit(words, room, measure)
  if measure(words) <= room then
    return words
  end
  local fitting, too_many = 0, utf8.len(words) or 1
  while too_many - fitting > 1 do
    local tried = (fitting + too_many) // 2
    if measure(words:sub(1, utf8.offset(words, tried + 1) - 1) .. "…") <= room then
      fitting = tried
    else
      too_many = tried
    end
  end
  return words:sub(1, utf8.offset(words, fitting + 1) - 1) .. "…"
end

---@param count integer
---@param noun string
---@return string
function text.counted(count, noun)
  return ("%d %s%s"):format(count, noun, count == 1 and "" or "s")
end

---@param list any[]
---@param separator string
---@return string
function text.join(list, separator)
  local parts = {}
  for i, value in ipairs(list) do
    parts[i] = core.in_c_locale(tostring, value)
  end
  return table.concat(parts, separator)
end

---@generic K
---@param map table<K, any>
---@return K[]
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
    fields[#fields + 1] = text.format(type(value) == "string" and "%s = %q" or "%s = %s", name, value)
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

---Replaces each $name in the template. What it puts in is not looked at again.
---@param template string
---@param parts table<string, any>
---@return string
function text.fill(template, parts)
  return (template:gsub("%$([%a_]+)", function(name)
    return tostring(parts[name])
  end))
end

---Every list that has one choice from each entry, the first varying slowest.
---@param choices any[] each a list, or one value
---@return any[][]
function text.combinations(choices)
  local lists = { {} }
  for place, entry in ipairs(choices) do
    local longer = {}
    for _, list in ipairs(lists) do
      for _, choice in ipairs(type(entry) == "table" and entry or { entry }) do
        table.insert(longer, table.move({ choice }, 1, 1, place, { table.unpack(list) }))
      end
    end
    lists = longer
  end
  return lists
end

return text
