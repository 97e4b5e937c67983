-- Reads a page of docs/.
local system = require("cuda.support.system")

---@param page string
---@return string
return function(page)
  local path = system.own_file(("docs/%s.md"):format(page))
  return path and system.read(path) or ""
end
