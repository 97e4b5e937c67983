-- Reads the entries of the manual: the annotations in meta/cuda.lua, and the CUDA names in console/help/cuda_c.md.
local system = require("cuda.support.system")
local text = require("cuda.support.text")

---@class cuda.Entry
---@field names string[]
---@field title string
---@field section string
---@field lines string[] Markdown, ending in an example
---@field example string

local entries = {}

local FOLDER = system.folder_of(system.folder_of(system.folder_of(debug.getinfo(1, "S").source:sub(2))))

---@param list cuda.Entry[]
---@param entry table
local function add(list, entry)
  entry.example = table.concat(entry.lines, "\n"):match("```lua\n(.-)\n```")
  list[#list + 1] = entry
end

---@return cuda.Entry[]
function entries.of_lua()
  local list, section = {}, ""
  for block in (assert(system.read(FOLDER .. "/meta/cuda.lua")) .. "\n"):gmatch("(.-\n)\n") do
    section = block:match("^%-%- ## ([^\n]+)") or section
    local lines, types, titles, names, fields, returns = {}, {}, {}, {}, {}, {}
    local class = block:match("@class cuda%.(%w+)")
    for line in block:gmatch("[^\n]+") do
      local owner, member, parameters = line:match("^function ([%w.]+[.:])([%w_]+)%((.*)%) end$")
      local field, kind, about = line:match("^%-%-%-@field ([%a_]+)%?? (%S+) ?(.*)")
      local parameter, parameter_type = line:match("^%-%-%-@param (%S+) (.+)")
      lines[#lines + 1] = line:match("^%-%-%-([^@].*)")
      types[#types + 1] = parameter and parameter .. ": " .. parameter_type
      returns[#returns + 1] = line:match("^%-%-%-@return (.+)")
      if owner then
        local prefix = owner:find(":") and text.lower(owner):gsub("glr", "gl_r") or owner
        local spelled = #types > 0 and table.concat(types, ", ") or parameters
        titles[#titles + 1] = ("%s%s(%s)%s"):format(
          prefix,
          member,
          spelled,
          #returns > 0 and " -> " .. table.concat(returns, ", ") or ""
        )
        names[#names + 1], types, returns = prefix .. member, {}, {}
      elseif field then
        names[#names + 1] = text.lower(class or "cuda") .. "." .. field
        fields[#fields + 1] = about ~= "" and ("- `.%s` (%s): %s"):format(field, kind, about) or nil
      end
    end
    if class then
      table.insert(names, 1, (text.lower(class):gsub("glr", "gl_r")))
      table.insert(titles, 1, names[1])
    end
    if #lines > 0 and #names > 0 then
      local fence = 1
      while fence <= #lines and lines[fence] ~= "```lua" do
        fence = fence + 1
      end
      table.move(lines, fence, #lines, fence + #fields)
      table.move(fields, 1, #fields, fence, lines)
      add(list, {
        names = names,
        title = #titles > 0 and table.concat(titles, "\n") or "cuda",
        section = section,
        lines = lines,
      })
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
