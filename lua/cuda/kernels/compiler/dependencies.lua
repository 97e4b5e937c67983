-- The files on which compiled code depends: those that the compiler read, and those that it would have read
-- in their place had they been there.
local core = require("cuda.core")
local headers = require("cuda.kernels.compiler.headers")
local system = require("cuda.support.system")
local text = require("cuda.support.text")

local dependencies = {}

local ENTRY = "<s1s4s4"

-- Each gives text that changes when the file does. The toolkit's files are too many to read.
local STATES = { toolkit = system.identity }

---@param path string
---@return string
function STATES.contents(path)
  local contents = system.read(path)
  return contents and core.hash(contents) or ""
end

---@param path string
---@return string
function STATES.presence(path)
  return select(3, core.describe_path(path)) or ""
end

---Whether the text may compile differently at another time, with the same files read.
---@param source string
---@return boolean
local function is_unsteady(source)
  source = source:gsub("\\\r?\n", "")
  return (source:find("__has_include", 1, true) or source:find("__DATE__", 1, true) or source:find("__TIME", 1, true))
    ~= nil
end

---@param path string
---@param folder string
---@return string? name
local function name_within(path, folder)
  if folder == "." and not path:find("^/") then
    return path
  end
  return path:sub(1, #folder + 1) == folder .. "/" and path:sub(#folder + 2):match("^/*(.*)") or nil
end

---@param job cuda.Job
---@return table<string, boolean> folders that the user gave, and the current one
local function searched_folders(job)
  local folders = { ["."] = true }
  for _, folder in ipairs(job.folders) do
    folders[folder] = true
  end
  for _, option in ipairs(job.options) do
    local folder = option:match("^%-I[= ]?(.+)")
      or option:match("^%-%-include%-path[= ](.+)")
      or option:match("^[^-].*")
    if folder then
      folders[folder:gsub("^%./+(.)", "%1"):match("^(..-)/*$")] = true
    end
  end
  return folders
end

---The compiler does not say how an #include spelled a file, so every name that could have found it counts.
---@param files string[]
---@param folders table<string, boolean>
---@param names table<string, boolean> to add to
local function add_names(files, folders, names)
  for _, path in ipairs(files) do
    for folder in pairs(folders) do
      names[name_within(path, folder) or path:match("[^/]*$")] = true
    end
  end
end

---@param watched table<string, string> the kind of state, by path
---@param folders table<string, boolean>
---@param names table<string, boolean>
local function watch_other_places(watched, folders, names)
  for folder in pairs(folders) do
    for name in pairs(names) do
      local path = folder .. "/" .. name:match("^[^/]*") -- a missing folder stands for all that is below it
      if core.describe_path(path) then
        path = folder .. "/" .. name
      end
      watched[path] = watched[path] or "presence"
    end
  end
end

---@param path string
---@param toolkit string[]
---@return string? name
local function name_in_toolkit(path, toolkit)
  for i = #toolkit, 1, -1 do -- the later ones lie inside the first
    local name = name_within(path, toolkit[i])
    if name then
      return name
    end
  end
end

---@param job cuda.Job
---@param files string[] that the compiler read
---@param toolkit string[] its folders
---@param started integer when the compiler did
---@return string? record nil if the code must not be kept
function dependencies.record(job, files, toolkit, started)
  local watched, folders, names, own_files = {}, searched_folders(job), headers.public_names(), {}
  local texts = { job.source, table.unpack(job.options) }
  for _, contents in pairs(headers.given(job)) do
    texts[#texts + 1] = contents
  end
  for _, path in ipairs(files) do
    local name = name_in_toolkit(path, toolkit)
    if name then
      watched[path], names[name] = "toolkit", true
    else
      local contents = system.read(path)
      if not contents then
        return nil
      end
      watched[path], folders[system.folder_of(path)] = "contents", true
      own_files[#own_files + 1], texts[#texts + 1] = path, contents
    end
  end
  for _, source in ipairs(texts) do
    if is_unsteady(source) then
      return nil
    end
  end
  add_names(own_files, folders, names)
  watch_other_places(watched, folders, names)
  local entries = {}
  for i, path in ipairs(text.sorted_keys(watched)) do
    entries[i] = ENTRY:pack(watched[path], path, STATES[watched[path]](path))
    local _, changed, kind = core.describe_path(path)
    if changed and changed >= started and not kind:find("folder") then
      return nil
    end
  end
  return table.concat(entries)
end

---@param record string
---@return boolean
function dependencies.are_unchanged(record)
  local at = 1
  while at <= #record do
    local kind, path, state
    kind, path, state, at = ENTRY:unpack(record, at)
    if STATES[kind](path) ~= state then
      return false
    end
  end
  return true
end

return dependencies
