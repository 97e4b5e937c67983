-- What Tab does. It reads tables raw and asks only our own objects for their fields, so it runs nothing of the user's.
local check = require("cuda.support.check")
local core = require("cuda.core")
local frames = require("cuda.tables.frame")
local help = require("cuda.console.help.init")
local system = require("cuda.support.system")
local text = require("cuda.support.text")

local KEYWORDS = check.names(
  "and break do else elseif end false for function goto if in local nil not or repeat return then true until while"
)
local LONGEST_CHAIN, MOST_LISTED = 16, 200

---The value, if it is a table, and those that it inherits from.
---@param value any
---@return table[]
local function tables_of(value)
  local kind = core.type(value)
  if kind then
    return { kind == "frame" and frames.state_of(value).buffers or core.classes[kind].members }
  end
  local tables = {}
  for _ = 1, LONGEST_CHAIN do
    if type(value) == "table" then
      tables[#tables + 1] = value
    end
    value = rawget(debug.getmetatable(value) or {}, "__index")
    if type(value) ~= "table" then
      break
    end
  end
  return tables
end

---@param object any
---@param name string
---@return any
local function index(object, name)
  return object[name]
end

---@param value any
---@param name string
---@return any
local function field(value, name)
  for _, members in ipairs(tables_of(value)) do
    local found = rawget(members, name)
    if found ~= nil and core.type(value) then
      local has_value, computed = pcall(index, value, name)
      return has_value and computed or nil
    elseif found ~= nil then
      return found
    end
  end
end

---@param value any
---@param separator string "." or ":"
---@return string[]
local function names_in(value, separator)
  local names, is_ours = {}, core.type(value) ~= nil
  for _, members in ipairs(tables_of(value)) do
    for name, member in next, members do
      local is_method = type(member) == "function"
      local fits = separator == ":" and is_method or separator == "." and not (is_ours and is_method)
      if fits and type(name) == "string" and name:find("^[%a_][%w_]*$") and not KEYWORDS[name] then
        names[#names + 1] = name
      end
    end
  end
  return names
end

---@param line string
---@return string[] candidates
---@return string typed the start of one
local function code_candidates(line)
  local before, typed = line:match("^(.-)([%w_]*)$")
  local lead, path, separator = before:gsub("%.%.", "  "):match("(.?)%f[%w_.:]([%w_.]*)([.:])$")
  if not separator then
    local keywords = text.sorted_keys(KEYWORDS)
    local globals = names_in(_G, ".")
    return table.move(keywords, 1, #keywords, #globals + 1, globals), typed
  elseif path == "" and separator == ":" and lead:find("[%])]") then -- most likely a buffer
    return names_in(core.classes.buffer.members, ":"), typed
  end
  local value = path:find("^[%a_]") and _G or nil
  for name in path:gmatch("[^.]+") do
    value = field(value, name)
  end
  return names_in(value, separator), typed
end

---@param start string
---@return string[]
local function paths_after(start)
  local folder = start:match("^(.*/)") or ""
  local paths = system.find(folder == "" and "." or folder:sub(1, -2), "*")
  for i, path in ipairs(paths) do
    local is_folder = core.kind_of_path(path) == "folder"
    paths[i] = folder .. path:match("[^/]*$") .. (is_folder and "/" or "")
  end
  return paths
end

---@param line string
---@return string? text of the string that is open at the end
local function open_string(line)
  local at = 1
  while true do
    local quote, start = line:match("([\"'])()", at)
    at = quote and select(2, line:find(quote, start, true))
    if not at then
      return quote and line:sub(start)
    end
    at = at + 1
  end
end

---@param line string
---@return string[] candidates
---@return string typed
local function candidates_for(line)
  local topic, quoted = line:match("^%s*%?%s*(.*)"), open_string(line)
  if topic or quoted and line:find("help%s*%(?%s*[\"'][^\"']*$") then
    return text.sorted_keys(help.topics()), topic or quoted
  elseif quoted then
    return paths_after(quoted), quoted
  end
  return code_candidates(line)
end

---@param names string[]
---@return string
local function in_columns(names)
  local width, lines = 0, {}
  local shown = math.min(#names, MOST_LISTED)
  for i = 1, shown do
    width = math.max(width, #names[i] + 2)
  end
  local across = math.max(((core.terminal_size(io.stdout)) or 80) // width, 1)
  local down = (shown + across - 1) // across
  for i = 1, shown do
    local row = (i - 1) % down + 1
    lines[row] = (lines[row] or "")
      .. names[i]:gsub("%c", "?")
      .. (i + down <= shown and (" "):rep(width - #names[i]) or "")
  end
  if #names > shown then
    lines[#lines + 1] = ("and %d more"):format(#names - shown)
  end
  return table.concat(lines, "\n")
end

---@param line string up to the cursor
---@return string? insertion
---@return string? listing of the choices, when they share nothing more
return function(line)
  if not line:match("[^\n]*$"):find("%S") then
    return "  " -- pasted code may be indented with tabs
  end
  local candidates, typed = candidates_for(line)
  local fitting = {}
  for _, name in ipairs(candidates) do
    fitting[name] = name:sub(1, #typed) == typed or nil
  end
  local names = text.sorted_keys(fitting)
  local common = names[1] or typed
  for _, name in ipairs(names) do
    while name:sub(1, #common) ~= common or not utf8.len(common) and #common > #typed do
      common = common:sub(1, -2)
    end
  end
  if #common > #typed then
    return common:sub(#typed + 1)
  end
  return nil, #names > 1 and in_columns(names) or nil
end
