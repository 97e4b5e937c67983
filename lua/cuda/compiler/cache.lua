-- Compiled code on disk. An entry is used only if it holds the whole key and passes its checksum, and
-- nothing that goes wrong here stops a run.
local core = require("cuda.core")
local headers = require("cuda.compiler.headers")
local system = require("cuda.compiler.system")
local text = require("cuda.text")

local cache = { limit = 256 << 20 }

local MOST_INCLUDED_FILES = 2000

local own_hash ---@type string?

---A change to the code in this folder may change what is compiled, or how it is stored.
---@return string
local function hash_of_this_folder()
  if not own_hash then
    local sources = system.find(system.folder_of(debug.getinfo(1, "S").source:sub(2)), "*.lua")
    for i, path in ipairs(sources) do
      sources[i] = system.read(path) or ""
    end
    own_hash = core.hash(table.concat(sources))
  end
  return own_hash --[[@as string]]
end

---@return string? folder nil unless it belongs to this user alone
local function private_folder()
  local function setting(variable, below)
    local value = os.getenv(variable)
    return value and value ~= "" and value .. below
  end
  local folder = setting("LUA_CUDA_CACHE_DIR", "/kernels")
    or setting("XDG_CACHE_HOME", "/lua-cuda/kernels")
    or setting("HOME", "/.cache/lua-cuda/kernels")
  if folder and not core.describe_path(folder) then
    system.make_folders(folder)
  end
  return folder and select(3, core.describe_path(folder)) == "private folder" and folder or nil
end

---Adds every file that the source could include, found or not. It fails if that cannot be known.
---@param parts string[]
---@param job cuda.Job
---@param toolkit string[]
---@return boolean
local function add_includes(parts, job, toolkit)
  local folders, seen, queue = { table.unpack(job.folders) }, {}, { { job.source, "." } }
  for _, option in ipairs(job.options) do
    local folder = option:match("^%-I=?(.+)") or option:match("^%-%-include%-path=(.+)")
    folders[#folders + 1] = folder
    if
      not folder
      and not option:find("^%-D")
      and (option:find("include") or option:find("^%-I") or option:find("^[^-]"))
    then
      return false
    end
    queue[#queue + 1] = { option }
  end
  for _, name in ipairs(text.sorted_keys(job.headers)) do
    queue[#queue + 1] = { job.headers[name], system.folder_of(name) }
    parts[#parts + 1] = name .. "\0" .. job.headers[name]
  end
  local function consider(path)
    local resolved = core.real_path(path)
    local place = resolved and resolved .. "\0" .. core.real_path(system.folder_of(path) .. "/")
    parts[#parts + 1] = place or ""
    local contents = place and not seen[place] and system.read(resolved)
    if contents then
      seen[place], parts[#parts + 1], queue[#queue + 1] =
        true, core.hash(contents), { contents, system.folder_of(path) }
    end
  end
  for i, file in ipairs(queue) do
    local source = file[1]:gsub("\\\r?\n", "")
    local computed = source:find('#%s*include%s+[^%s"<]')
      or source:find("#%s*include[_/]")
      or source:find("__has_include")
    if computed or source:find("__DATE__") or source:find("__TIME") or i > MOST_INCLUDED_FILES then
      return false
    end
    for name in source:gmatch('include%s*["<]([^">\n]+)') do
      if file[2] or name:find("^/") then
        consider(name:find("^/") and name or file[2] .. "/" .. name)
      end
      for _, folder in ipairs(folders) do
        consider(folder .. "/" .. name)
      end
      for _, folder in ipairs(toolkit) do
        parts[#parts + 1] = system.identity(folder .. "/" .. name)
      end
    end
  end
  return true
end

---Everything that the compiled code depends on; nil if that cannot be known.
---@param job cuda.Job
---@param kind string
---@param compiler string
---@param toolkit string[]
---@return string?
function cache.key(job, kind, compiler, toolkit)
  local parts = { hash_of_this_folder(), compiler, headers.built_in(kind).hash, job.name, job.source }
  for _, list in ipairs({ job.options, job.folders, job.instances, job.entries or {} }) do
    parts[#parts + 1] = table.concat(list, "\0")
  end
  if not add_includes(parts, job, toolkit) then
    return nil
  end
  for i, part in ipairs(parts) do
    parts[i] = string.pack("<s4", part)
  end
  return table.concat(parts)
end

---@param key string
---@return string?
function cache.get(key)
  local folder = private_folder()
  local path = folder and folder .. "/" .. core.hash(key)
  local entry = path and (core.describe_path(path) or 0) <= cache.limit and system.read(path)
  if not entry or entry:sub(33, 32 + #key) ~= key or entry:sub(1, 32) ~= core.hash(entry:sub(33)) then
    return nil
  end
  core.touch(path)
  return entry:sub(33 + #key)
end

---Removes the entries that were used longest ago, until the rest are within the limit.
---@param folder string
local function evict(folder)
  local entries, total = {}, 0
  for _, path in ipairs(system.find(folder, ("[0-9a-f]"):rep(32))) do
    local size, used = core.describe_path(path)
    entries[#entries + 1] = size and { path = path, size = size, used = used }
    total = total + (size or 0)
  end
  table.sort(entries, function(a, b)
    return a.used > b.used
  end)
  while total > cache.limit do
    local oldest = table.remove(entries)
    os.remove(oldest.path)
    total = total - oldest.size
  end
end

---@param key string
---@param value string
function cache.put(key, value)
  local folder = private_folder()
  if not folder then
    return
  end
  local temporary = folder .. "/" .. system.unique_name()
  if
    not (
      system.write(temporary, core.hash(key .. value) .. key .. value)
      and os.rename(temporary, folder .. "/" .. core.hash(key))
    )
  then
    os.remove(temporary)
  end
  evict(folder)
end

return cache
