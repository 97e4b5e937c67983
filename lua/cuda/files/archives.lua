-- Files that hold buffers by name.
local check = require("cuda.support.check")
local core = require("cuda.core")
local single = require("cuda.files.single")
local sparse_files = require("cuda.files.sparse")
local text = require("cuda.support.text")

---@class cuda.NamedBuffer
---@field name string
---@field buffer cuda.Buffer

local archives = {}

---Makes the source stand for one entry.
---@param source cuda.Input
---@param name any
---@return cuda.Input
local function enter(source, name)
  if not source.entries[check.type(name, "key", "string")] then
    core.raise_unknown("key", name, source.entries)
  end
  source.entry = name
  source.format.code.enter(source, name)
  return source
end

---@param source cuda.Input
---@param options table
---@return table
function archives.describe(source, options)
  if check.flag(options.sparse, "sparse") then
    local matrix <close> = sparse_files.load(source, options)
    return { shape = matrix.shape, dtype = matrix.dtype }
  elseif options.key ~= nil then
    return single.describe(enter(source, options.key))
  end
  local entries = {}
  for name in pairs(source.entries) do
    entries[name] =
      text.record(source:attempt(enter, source, name) and single.describe(source) or { problem = source.fault })
  end
  return { entries = text.record(entries) }
end

---@param source cuda.Input
---@param options table
---@return cuda.Buffer|table<string, cuda.Buffer>
function archives.load(source, options)
  if check.flag(options.sparse, "sparse") then
    return sparse_files.load(source, options)
  elseif options.key ~= nil then
    return single.load(enter(source, options.key), options)
  elseif options.into ~= nil or options.shape ~= nil then
    check.fail("%s holds several buffers, so into and shape need a key", source.path)
  end
  local names, bytes, buffers = text.sorted_keys(source.entries), 0, {}
  for _, name in ipairs(names) do
    if not source:attempt(enter, source, name) then
      local is_sparse = name == "format" and source.entries.shape and source.entries.data
      local advice = is_sparse and "sparse = true loads SciPy's sparse matrices, and " or ""
      source:fail("%s; %sthe option key loads the other entries one by one", source.fault, advice)
    end
    local dtype = options.dtype or source.dtype
    bytes = bytes
      + source:stored_bytes() / core.dtype(source.dtype).size * core.dtype(dtype).size / core.dtype(dtype).lanes
  end
  source.entry = nil
  source:check_room(bytes, options)
  for _, name in ipairs(names) do
    buffers[name] = single.load(enter(source, name), options)
  end
  return buffers
end

---@param source cuda.Input
---@param options table
---@return cuda.Chunker
function archives.chunker(source, options)
  if options.sparse ~= nil then
    check.fail("a sparse matrix has no chunks; cuda.load reads it whole")
  elseif options.key == nil then
    check.fail("%s holds several buffers, so chunks needs a key", source.path)
  end
  return single.chunker(enter(source, options.key), options)
end

---@param file cuda.Output
---@param format cuda.Format
---@param data any
---@param options table
function archives.write(file, format, data, options)
  if core.type(data) == "sparse" then
    return sparse_files.write(file, format, data, options)
  elseif type(data) ~= "table" then
    check.expected(data, "what is saved", "a table of buffers by name, as in {x = x}")
  end
  local entries = {}
  for name, buffer in next, data do
    if not utf8.len(check.type(name, "the name of an entry", "string")) then
      check.fail("the name of an entry must be UTF-8, and %q is not", name:sub(1, 200))
    end
    entries[#entries + 1] =
      { name = name, buffer = check.type(buffer, ("entry '%s'"):format(name:match("[^\0]*")), "buffer") }
    core.check_convertible(buffer)
  end
  core.in_c_locale(table.sort, entries, function(a, b)
    return a.name < b.name
  end)
  format.code.write(file, entries, options)
end

return archives
