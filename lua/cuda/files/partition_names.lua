-- Folders such as day=2026-03-01, which stand for a column. Names and values are percent-encoded, so none is a path.
local columns = require("cuda.tables.columns")
local frames = require("cuda.tables.frame")
local input = require("cuda.files.input")

local partition_names = {}

local MISSING = "__HIVE_DEFAULT_PARTITION__"

---@param byte string
---@return string
local function escape(byte)
  return ("%%%02X"):format(byte:byte())
end

---@param word string
---@return string
local function encode(word)
  return (word:gsub("[^-._0-9A-Za-z\x80-\xff]", escape):gsub("^%.", escape))
end

---@param word string
---@return string
local function decode(word)
  return (word:gsub("%%(%x%x)", function(digits)
    return string.char(tonumber(digits, 16))
  end))
end

---Values are read as a text file's cells are. But one whose first byte is escaped makes them all text.
---@param spelled string[] as folders have them
---@param asked? string a type
---@param device? cuda.Device
---@return cuda.Buffer
function partition_names.read_values(spelled, asked, device)
  local values, lines, is_text = {}, { "n,value" }, false
  for i, word in ipairs(spelled) do
    local value = decode(word)
    values[i] = word ~= MISSING and value
    is_text = is_text or word == "" or word:find("^%%") ~= nil or not utf8.len(value) or value:find('[,"%c]') ~= nil
    lines[i + 1] = "0," .. (values[i] and values[i]:gsub('[,"%c]', "?") or "")
  end
  if asked ~= "text" and (asked or not is_text) then
    local options = { format = "csv", separator = ",", header = true, columns = { "value" }, device = device }
    options.types = asked and { value = asked } or nil
    local source <close> = input.open("the names of the folders", options, table.concat(lines, "\n") .. "\n")
    local column = source.table:read(math.maxinteger, false).buffers[1]
    if not columns.labels_of(column) then
      return column
    end
  end
  return frames.text_of(values, device)
end

---@param name string
---@param key cuda.Buffer
---@param values (string|false)[] of the key, as text
---@return string[] folders one for each
function partition_names.spell(name, key, values)
  local spelled = {}
  for i, value in ipairs(values) do
    spelled[i] = value and encode(value) or MISSING
  end
  local must_mark = columns.labels_of(key)
    and not columns.labels_of(partition_names.read_values(spelled, nil, key.device))
  for i, value in ipairs(values) do
    if value == MISSING or value and must_mark then
      spelled[i] = spelled[i]:gsub("^[^%%]", escape)
    end
    spelled[i] = encode(name) .. "=" .. spelled[i]
  end
  return spelled
end

---@param paths string[]
---@return string[] names of the columns that their folders stand for
---@return table<string, string[]> spelled each one's value for each path
function partition_names.find(paths)
  local names, spelled = {}, {}
  for number, path in ipairs(paths) do
    for folder in path:gmatch("([^/]*)/") do
      local name, value = folder:match("^([^=]+)=(.*)$")
      name = name and decode(name)
      if name and not spelled[name] then
        names[#names + 1], spelled[name] = name, {}
        for i = 1, #paths do
          spelled[name][i] = MISSING
        end
      end
      if name then
        spelled[name][number] = value
      end
    end
  end
  return names, spelled
end

return partition_names
