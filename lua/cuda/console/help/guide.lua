-- The pages of the guide, and their sections, as topics of cuda.help.
local read_page = require("cuda.console.help.read_page")
local text = require("cuda.support.text")

local PAGES = [[install tutorial from-numpy from-pandas memory arrays fusion algorithms numerics devices files tables
  table-files plots kernels console
  embedding world guarantees]]

---@param markdown string
---@return string
local function plain(markdown)
  markdown = markdown:gsub("```%a*\n(.-)\n```", function(code)
    return "    " .. code:gsub("\n", "\n    ")
  end)
  return (markdown:gsub("!?%[([^%]]*)%]%([%w#./_-]+%)", "%1"):match("^\n*(.-)%s*$"))
end

---@return table<string, string[]> texts by the name of a page, or by a heading in small letters
return function()
  local topics = {}
  local function offer(name, body)
    topics[name] = topics[name] or {}
    table.insert(topics[name], body)
  end
  for page in PAGES:gmatch("%S+") do
    local markdown, headings, first = read_page(page) .. "\n## \n", {}, nil
    for heading, start in markdown:gmatch("\n## ([^\n]+)()") do
      local body = plain(markdown:match("^(.-)\n## ", start))
      headings[#headings + 1], first = text.lower(heading:gsub("`", "")), first or body
      offer(headings[#headings], ("%s (docs/%s.md)\n\n%s"):format(heading, page, body))
    end
    local opening = plain(markdown:match("^[^\n]*(.-)\n## "))
    local more = #headings > 0 and "\n\nIts sections are topics too: " .. table.concat(headings, "; ") or ""
    offer(page, ("docs/%s.md\n\n%s%s"):format(page, opening ~= "" and opening or first or "", more))
  end
  return topics
end
