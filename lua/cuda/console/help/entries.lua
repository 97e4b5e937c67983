-- Reads the entries of the manual: the annotations in meta/, and the CUDA names in console/help/cuda_c.md.
local system = require("cuda.support.system")
local text = require("cuda.support.text")

---@class cuda.Entry
---@field names string[]
---@field title string
---@field topic? string the page of the reference
---@field section string
---@field lines string[] Markdown, ending in an example
---@field example string

local entries = {}

local FOLDER = system.folder_of(system.folder_of(system.folder_of(debug.getinfo(1, "S").source:sub(2))))
local META_FILES = {
  "cuda",
  "devices",
  "memory/elements",
  "memory/buffers",
  "memory/textures",
  "memory/opengl",
  "memory/lifetime",
  "arrays",
  "algorithms/positions",
  "algorithms/order",
  "algorithms/statistics",
  "algorithms/counting",
  "algorithms/shapes",
  "numerics/matrices",
  "numerics/transforms",
  "numerics/filters",
  "kernels",
  "files",
  "tables/frames",
  "tables/verbs",
  "tables/windows",
  "tables/text",
  "plots",
  "console",
  "embedding",
  "world",
}

---@param list cuda.Entry[]
---@param entry table
local function add(list, entry)
  entry.example = table.concat(entry.lines, "\n"):match("```lua\n(.-)\n```")
  list[#list + 1] = entry
end

---@return string[] blocks the runs of lines between blank ones
---@return string[] topics of each
local function annotations()
  local blocks, topics = {}, {}
  for _, file in ipairs(META_FILES) do
    for block in (assert(system.read(("%s/meta/%s.lua"):format(FOLDER, file))) .. "\n"):gmatch("(.-\n)\n") do
      blocks[#blocks + 1], topics[#topics + 1] = block, file == "cuda" and "basics" or file:match("%a+")
    end
  end
  return blocks, topics
end

---@param class string such as "GlResource"
---@return string name as cuda.type gives it
local function name_of(class)
  return text.lower((class:gsub("(%l)(%u)", "%1_%2")))
end

---A type ends at the first space that is outside its brackets.
---@param declared string
---@return string kind
---@return string about
local function split_type(declared)
  local stop = declared
    :gsub("%b<>", function(part)
      return ("-"):rep(#part)
    end)
    :find(" ") or #declared + 1
  return declared:sub(1, stop - 1), declared:sub(stop + 1)
end

---@param lines string[] gets one for each field of the block
---@param block string
---@param prefix string
---@return string[] names of the fields
local function list_fields(lines, block, prefix)
  local names = {}
  for field, declared in block:gmatch("@field ([%w_]+)%?? ([^\n]*)") do
    names[#names + 1] = field
    lines[#lines + 1] = ("- `%s%s` (%s): %s"):format(prefix, field, split_type(declared))
  end
  return names
end

---Lists the fields of a plain table, after those of the tables that it extends.
---@param lines string[]
---@param class string
---@param tables table<string, string> their blocks by class
local function list_table(lines, class, tables)
  for parent in tables[class]:match("^[^\n:]*([^\n]*)"):gmatch("cuda%.(%u%w*)") do
    list_table(lines, parent, tables)
  end
  list_fields(lines, tables[class], "")
end

---Lists each plain table that `mentions` names, under its name.
---@param lines string[]
---@param mentions string
---@param tables table<string, string>
local function list_tables(lines, mentions, tables)
  local listed = {}
  for class in mentions:gmatch("cuda%.(%u%w*)") do
    if tables[class] and not listed[class] then
      listed[class] = true
      lines[#lines + 1] = ("\n`cuda.%s` has:"):format(class)
      list_table(lines, class, tables)
    end
  end
end

---@param blocks string[]
---@return table<string, string> blocks by class
local function plain_tables(blocks)
  local tables = {}
  for _, block in ipairs(blocks) do
    local class = block:match("^%-%-%-@class cuda%.(%w+)")
    if class and not block:find("\nlocal ") and not block:find("@overload") then
      tables[class] = block
    end
  end
  return tables
end

---Adds the functions that a block declares.
---@param block string
---@param names string[]
---@param titles string[]
local function read_functions(block, names, titles)
  for tags, owner, separator, member in block:gmatch("(.-)\nfunction ([%w.]+)([.:])([%w_]+)%b() end") do
    local parameters, returns = {}, {}
    for parameter, kind in tags:gmatch("@param (%S+) ([^\n]+)") do
      parameters[#parameters + 1] = parameter .. ": " .. kind
    end
    for kind in tags:gmatch("@return ([^\n]+)") do
      returns[#returns + 1] = kind
    end
    local name = name_of(owner) .. separator .. member
    local gives = #returns > 0 and " -> " .. table.concat(returns, ", ") or ""
    names[#names + 1] = name
    titles[#titles + 1] = ("%s(%s)%s"):format(name, table.concat(parameters, ", "), gives)
  end
end

---@param block string
---@param tables table<string, string>
---@return table entry
local function read_entry(block, tables)
  local names, titles, lines = {}, {}, {}
  local prose, example, declared = block:match("^(.-)(%-%-%-```lua\n.-```\n)(.*)$")
  for line in prose:gmatch("%-%-%-([^\n]+)") do
    lines[#lines + 1] = line
  end
  local class = declared:match("@class cuda%.(%w+)")
  if class then
    names[1], titles[1] = name_of(class), name_of(class)
    for _, field in ipairs(list_fields(lines, declared, ".")) do
      names[#names + 1] = names[1] .. "." .. field
    end
  end
  read_functions("\n" .. declared, names, titles)
  list_tables(lines, declared, tables)
  for line in example:gmatch("%-%-%-([^\n]+)") do
    lines[#lines + 1] = line
  end
  return { names = names, title = table.concat(titles, "\n"), lines = lines }
end

---@return cuda.Entry[]
function entries.of_lua()
  local blocks, topics = annotations()
  local tables, list, section = plain_tables(blocks), {}, ""
  for number, block in ipairs(blocks) do
    section = block:match("^%-%- ## ([^\n]+)") or section
    if block:find("```lua", 1, true) then
      local entry = read_entry(block, tables)
      entry.topic, entry.section = topics[number], section
      add(list, entry)
    end
  end
  return list
end

---@return cuda.Entry[]
function entries.of_cuda_c()
  local list = {}
  for title, body in
    (assert(system.read(FOLDER .. "/console/help/cuda_c.md")) .. "\n## "):gmatch("([^\n#]+)\n(.-)\n+##")
  do
    local entry = { names = {}, title = title:match("^ *(.*)"), section = "CUDA C", lines = {} }
    for name in title:gmatch("[%w_]+") do
      entry.names[#entry.names + 1] = name
    end
    for line in body:gmatch("[^\n]+") do
      entry.lines[#entry.lines + 1] = line
    end
    add(list, entry)
  end
  return list
end

return entries
