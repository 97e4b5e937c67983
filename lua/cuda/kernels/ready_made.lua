-- Reads the ready-made sets, which prepare.lua writes. A set is one file for one kind of processor. It starts with a
-- checksum and an index, and compiled units follow, which are loaded as they are needed.
--
-- A kernel's key is a hash of its source. The index also names our headers and the compiler that made the set, and has
-- a checksum of each unit. A set for which any of those is wrong is passed over.
local api = require("cuda.support.api")
local builtin = require("cuda.kernels.builtin")
local check = require("cuda.support.check")
local core = require("cuda.core")
local service = require("cuda.kernels.compiler.service")
local system = require("cuda.support.system")

---@class cuda.Set
---@field path string
---@field index string a line for each kernel: its key, its unit's place, size and checksum, and any details
---@field start integer the place of the first unit
---@field units table<string, cuda.Unit> by checksum

local ready_made = { HEAD = "<c32I4", INDEX = "<s4s4s4", UNIT = "<s4s4s4" }

local LONGEST_INDEX = 16 << 20

-- An install has its sets beside the core, since both are compiled.
local CORE_FOLDER = core.real_path(system.folder_of(package.searchpath("cuda.core", package.cpath) or "/"))

---@return string
function ready_made.version()
  return api._VERSION .. " " .. core.hash_of_headers()
end

---@param device cuda.Device
---@param name string of a set
---@return string
function ready_made.compiler_of(device, name)
  local compiler = service.TOOLS[device.kind].describe(device)
  compiler.target, compiler.system_folders = name, {}
  return core.identify_compiler(compiler)
end

---@param device cuda.Device
---@param in_loops boolean
---@return string[] names of the sets that suit it, best first
function ready_made.names(device, in_loops)
  return device.kind == "cpu" and not in_loops and { "emulated" } or service.TOOLS[device.kind].set_names(device)
end

---@param path string
---@param offset integer
---@param size integer
---@return string bytes fewer if the file is cut short or has gone
local function read(path, offset, size)
  local file <close> = io.open(path, "rb")
  return file and file:seek("set", offset) and file:read(size) or ""
end

---@param path string
---@param device cuda.Device
---@param name string
---@return cuda.Set? set
---@return string? problem
local function open(path, device, name)
  local head_size = ready_made.HEAD:packsize()
  local checksum, size = ready_made.HEAD:unpack(read(path, 0, head_size) .. ("\0"):rep(head_size))
  local bytes = read(path, head_size, math.min(size, LONGEST_INDEX))
  if core.hash(bytes) ~= checksum then
    return nil, "is damaged"
  end
  local version, compiler, index = ready_made.INDEX:unpack(bytes)
  if version ~= ready_made.version() then
    return nil, "is from another build of lua-cuda"
  elseif service.TOOLS[device.kind].is_installed() and compiler ~= ready_made.compiler_of(device, name) then
    return nil, "is from another compiler"
  end
  return { path = path, index = index, start = head_size + size, units = {} }
end

---@param device cuda.Device
---@param in_loops boolean
---@return cuda.Set[] sets best first
---@return string[] problems of those that were passed over
local function search(device, in_loops)
  local sets, problems, cache = {}, {}, service.cache_folder()
  for _, name in ipairs(ready_made.names(device, in_loops)) do
    for _, folder in ipairs({ CORE_FOLDER, cache }) do
      local path = ("%s/%s.set"):format(folder, name)
      if core.kind_of_path(path) and (folder ~= cache or core.open_cache(cache)) then
        local set, problem = open(path, device, name)
        table.insert(set and sets or problems, set or path .. " " .. problem)
      end
    end
  end
  return sets, problems
end

local found = { [true] = {}, [false] = {} } ---@type table<boolean, table<cuda.Device, cuda.Set[]>> by in_loops

---@param device cuda.Device
---@param in_loops boolean
---@return cuda.Set[]
local function sets_of(device, in_loops)
  found[in_loops][device] = found[in_loops][device] or search(device, in_loops)
  return found[in_loops][device]
end

---@param device cuda.Device
---@param in_loops boolean
---@return boolean
function ready_made.exists(device, in_loops)
  return sets_of(device, in_loops)[1] ~= nil
end

---@param set cuda.Set
---@param key string
---@return string? line of the index, after the key
local function look_up(set, key)
  local _, at = set.index:find("\n" .. key .. " ", 1, true)
  return at and set.index:match("[^\n]*", at + 1)
end

---@param set cuda.Set
---@param offset string as the index has it
---@param size string
---@param checksum string
---@return string? bytes of a unit, unless it is damaged
local function read_unit(set, offset, size, checksum)
  local bytes = read(set.path, set.start + tonumber(offset, 10), tonumber(size, 10))
  return core.hash(bytes) == checksum and bytes or nil
end

---@param key string
---@param device cuda.Device
---@param in_loops boolean
---@return cuda.Unit? unit that holds the kernel
---@return string? details as they were given to prepare.lua
function ready_made.find(key, device, in_loops)
  for _, set in ipairs(sets_of(device, in_loops)) do
    local offset, size, checksum, details = (look_up(set, key) or ""):match("(%d+) (%d+) (%x+) (.*)")
    local bytes = checksum and not set.units[checksum] and read_unit(set, offset, size, checksum)
    if bytes then
      local binary, ptx, symbols = ready_made.UNIT:unpack(bytes)
      local output = { binary = binary, ptx = ptx ~= "" and ptx or nil, symbols = symbols, is_cached = true }
      set.units[checksum] = builtin.load(output, device, details == "")
    end
    if set.units[checksum] then
      return set.units[checksum], details
    end
  end
end

---Reads the whole of the set that a device uses.
---@param device cuda.Device
---@return string path
function ready_made.summary(device)
  local sets, problems = search(device, device.kind == "cpu")
  for _, set in ipairs(sets) do
    local is_whole, is_damaged = {}, false
    for offset, size, checksum in set.index:gmatch("\n%x+ (%d+) (%d+) (%x+)") do
      is_whole[checksum] = is_whole[checksum] or read_unit(set, offset, size, checksum) ~= nil
      is_damaged = is_damaged or not is_whole[checksum]
    end
    if not is_damaged then
      return set.path
    end
    table.insert(problems, set.path .. " is damaged")
  end
  table.insert(problems, "lua-cuda --prepare builds one")
  return check.fail("%s", table.concat(problems, "; "))
end

return ready_made
