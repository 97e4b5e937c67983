-- The rows of docs/from-numpy.md, as topics of cuda.help.
local read_page = require("cuda.console.help.read_page")

---@class cuda.NumpyRow
---@field name? string such as "np.fft.rfft"; an operator's row has none
---@field python string
---@field lua string
---@field note string

local numpy = {}

---@return cuda.NumpyRow[]
function numpy.rows()
  local rows = {}
  for python, lua, note in read_page("from-numpy"):gmatch("\n| `([^\n]-)` | `([^\n]-)` | ([^\n]-) ?|%f[\n]") do
    local name = python:match("^np%.[%w_.]+")
    rows[#rows + 1] = { name = name, python = python, lua = lua:gsub("\\|", "|"), note = note }
  end
  return rows
end

---@return table<string, string> texts by the function's name
function numpy.topics()
  local topics = {}
  for _, row in ipairs(numpy.rows()) do
    if row.name then
      local note = row.note == "" and "" or "   -- " .. row.note:gsub("%[(.-)%]%b()", "%1")
      topics[row.name] = ('%s\n\n    %s%s\n\ncuda.help("what differs") has the rules.'):format(
        row.python,
        row.lua,
        note
      )
    end
  end
  return topics
end

return numpy
