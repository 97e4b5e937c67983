-- Files that hold one buffer, and the entries of archives.
local api = require("cuda.support.api")
local check = require("cuda.support.check")
local core = require("cuda.core")
local dtype = require("cuda.memory.dtype")
local temporary = require("cuda.memory.temporary")
local text = require("cuda.support.text")

local single = {}

---@param source cuda.Input
---@return table
function single.describe(source)
  return { shape = text.list(source.shape), dtype = source.dtype, rate = source.rate }
end

---@param source cuda.Input
---@param options table
---@return cuda.Buffer
local function check_into(source, options)
  local into = check.type(options.into, "into", "buffer")
  for _, name in ipairs({ "device", "memory", "pitched" }) do
    if options[name] ~= nil then
      check.fail("%s cannot be given together with into", name)
    end
  end
  local shape = source:shape_as(into.dtype)
  if options.shape ~= nil and source.format.name ~= "raw" then
    check.fail("shape cannot be given together with into; give into a :reshape of the buffer")
  elseif into.shape ~= shape then
    check.fail("%s has shape %s, and into has shape %s", source.path, shape, into.shape)
  elseif options.dtype and options.dtype ~= into.dtype and source.format.name ~= "raw" then
    check.fail("dtype is %s, and into is %s", options.dtype, into.dtype)
  end
  return into
end

---@param source cuda.Input
---@param options table
---@return cuda.Buffer
function single.load(source, options)
  if options.into ~= nil then
    return source:read_into(check_into(source, options), 1)
  end
  local name = options.dtype or source.dtype
  local place = { device = options.device, memory = options.memory, pitched = options.pitched }
  local buffer = options.memory == nil and options.pitched == nil and source:take_decoded(name)
    or source:read_into(source:allocate(source:shape_as(name), name, place), 1)
  if options.shape == nil or source.format.name == "raw" then
    return buffer
  end
  local loaded <close> = buffer
  place.shape = options.shape
  return api.from(loaded, place)
end

---@param source cuda.Input
---@param options table
---@return cuda.Chunker
function single.chunker(source, options)
  if source.coded or options.shape ~= nil and source.format.name ~= "raw" then
    source:fail(
      "chunks come from npy and raw files, entries of archives, tables and videos, and only a raw file takes a shape"
    )
  end
  local name = options.dtype or source.dtype
  local shape, row_bytes = source:shape_as(name), core.dtype(name).size
  local total, unfinished = shape[1], nil
  for axis = 2, #shape do
    row_bytes = row_bytes * shape[axis]
  end
  local place = { device = options.device, memory = options.memory, pitched = options.pitched }
  local chunker = { row_bytes = row_bytes }
  function chunker.count()
    return total
  end
  function chunker.drop_unfinished()
    local _ <close> = unfinished
    unfinished = nil
  end
  function chunker.read_exactly(before, rows)
    shape[1] = rows
    unfinished = core.empty(shape, name, place)
    local chunk = rows == 0 and unfinished or source:read_into(unfinished, before + 1)
    unfinished = nil
    return chunk, { chunk }
  end
  function chunker.read(before, rows)
    if before < total then
      return chunker.read_exactly(before, math.min(rows, total - before))
    end
  end
  return chunker
end

---@param file cuda.Output
---@param format cuda.Format
---@param data any
---@param options table
function single.write(file, format, data, options)
  local code = format.code
  if not code.header and not code.write then
    check.fail("%s files can only be loaded; save a wav", format.name)
  end
  if core.column_type(data) then
    core.check_convertible(data)
  end
  temporary.read(check.type(data, "what is saved", "buffer", "array"), function(buffer)
    if code.header then
      file:write_text(code.header(buffer.shape, dtype.split(buffer.dtype)))
      file:write_buffer(buffer, buffer.dtype)
    else
      code.write(file, buffer, options)
    end
  end)
end

return single
