-- The pages of docs/ that are written from the manual's entries.
local entries = require("cuda.console.help.entries")

---@param heading string
---@param list cuda.Entry[]
---@param render fun(entry: cuda.Entry): string
---@return string
local function page(heading, list, render)
  local parts, section = { heading }, list[1].section == "CUDA C" and list[1].section
  for _, entry in ipairs(list) do
    parts[#parts + 1] = entry.section ~= section and "## " .. entry.section or nil
    parts[#parts + 1] = render(entry) .. "\n\n" .. table.concat(entry.lines, "\n"):gsub("\n```lua", "\n%0")
    section = entry.section
  end
  return table.concat(parts, "\n\n") .. "\n"
end

---@return table<string, string> pages by path
return function()
  local note = "\n\n`cuda.help` shows the same entries. `make docs` writes this page from `lua/cuda/%s`."
  return {
    ["docs/reference.md"] = page("# Reference" .. note:format("meta"), entries.of_lua(), function(entry)
      local headings = entry.title:gsub("%(.-\n", ", "):gsub("%(.*", "")
      return "### " .. headings .. (entry.title:find("(", 1, true) and "\n\n```text\n" .. entry.title .. "\n```" or "")
    end),
    ["docs/from-cuda-c.md"] = page(
      "# From CUDA C" .. note:format("console/help/cuda_c.md"),
      entries.of_cuda_c(),
      function(entry)
        return "## `" .. entry.title:gsub(", ", "`, `") .. "`"
      end
    ),
  }
end
