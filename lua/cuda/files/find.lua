-- Lists a folder's files, which Lua by itself cannot do.
local api = require("cuda.support.api")
local check = require("cuda.support.check")
local core = require("cuda.core")
local system = require("cuda.support.system")

---@param path string
---@return boolean
local function is_folder(path)
  return core.kind_of_path(path) == "folder"
end

---@param folder string
---@param pattern? string
---@return string[]
function api.find_files(folder, pattern)
  check.type(folder, "the folder", "string")
  pattern = check.type(pattern == nil and "*" or pattern, "the pattern", "string")
  if not is_folder(folder) then
    check.fail("there is no folder %s", folder)
  end
  local files = {}
  for _, path in ipairs(system.find(folder:match("^(.-)/*$"), pattern)) do
    if not is_folder(path) then
      files[#files + 1] = path
    end
  end
  if #files == 0 then
    check.fail("no file in %s matches %s", folder, pattern)
  end
  return (core.sorted_strings(files))
end
