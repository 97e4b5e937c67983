-- Reads a page of docs/. An install has the pages inside the module, and a checkout beside it.
local system = require("cuda.support.system")

local MODULE = system.folder_of(system.folder_of(system.folder_of_caller()))

---@param page string
---@return string
return function(page)
  return system.read(("%s/docs/%s.md"):format(MODULE, page))
    or system.read(("%s/../../docs/%s.md"):format(MODULE, page))
    or ""
end
