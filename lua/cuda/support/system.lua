-- Finding and reading files.
local core = require("cuda.core")

local system = {}

---@param path string
---@return string
function system.folder_of(path)
  return path:match("^(.*)/") or "."
end

---The folder of the calling Lua file, as a path that holds after the process has changed folder.
---@return string
function system.folder_of_caller()
  local folder = system.folder_of(debug.getinfo(2, "S").source:sub(2))
  return core.real_path(folder) or folder
end

local MODULE = system.folder_of(system.folder_of_caller())

---A file that comes with lua-cuda. An install has it inside the module, and a checkout beside it.
---@param name string such as "docs/files.md"
---@return string? path
function system.own_file(name)
  return core.real_path(MODULE .. "/" .. name) or core.real_path(MODULE .. "/../../" .. name)
end

---The paths under a folder, whose name is plain text, that match a glob pattern.
---@param folder string
---@param pattern string
---@return string[]
function system.find(folder, pattern)
  return core.find_paths(folder:gsub("[][*?{},\\]", "\\%0") .. "/" .. pattern)
end

---All the paths in a folder, hidden ones too.
---@param folder string
---@return string[]
function system.list(folder)
  return system.find(folder, "{*,.[!.]*,..?*}")
end

---The folders in an environment variable such as PATH.
---@param variable string
---@return fun(): string?
function system.folders(variable)
  return (os.getenv(variable) or ""):gmatch("[^:]+")
end

---@param name string
---@return string?
function system.program(name)
  if name:find("/") then
    return core.kind_of_path(name) == "program" and name or nil
  end
  for folder in system.folders("PATH") do
    if system.program(folder .. "/" .. name) then
      return folder .. "/" .. name
    end
  end
end

---@param path string
---@return string? contents nil unless it is a regular file that can be read
function system.read(path)
  local kind = core.kind_of_path(path)
  local file <close> = (kind == "file" or kind == "program") and io.open(path, "rb") or nil
  return file and file:read("a")
end

return system
