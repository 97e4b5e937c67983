-- Loading and saving whole files.
local api = require("cuda.support.api")
local check = require("cuda.support.check")
local core = require("cuda.core")
local dtype = require("cuda.memory.dtype")
local input = require("cuda.files.input")
local formats = require("cuda.files.formats")
local output = require("cuda.files.output")
local temporary = require("cuda.memory.temporary")
local text = require("cuda.support.text")

local LOAD_OPTIONS = check.names("format dtype shape offset channels device memory pitched into")
local SAVE_OPTIONS = check.names("format")

---@param path string
---@param options? cuda.LoadOptions
---@return table
function api.info(path, options)
  local source <close> = input.open(path, check.dtype_and_options(nil, options, LOAD_OPTIONS))
  return text.record({ format = source.format, shape = text.list(source.shape), dtype = source.dtype })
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
  if into.shape ~= shape then
    check.fail("%s has shape %s, and into has shape %s", source.path, shape, into.shape)
  elseif options.dtype and options.dtype ~= into.dtype and source.format ~= "raw" then
    check.fail("dtype is %s, and into is %s", options.dtype, into.dtype)
  end
  return into
end

---@param path string
---@param options? cuda.LoadOptions
---@return cuda.Buffer
function api.load(path, options)
  options = check.dtype_and_options(options, nil, LOAD_OPTIONS)
  local source <close> = input.open(path, options)
  if options.into ~= nil then
    return source:read_into(check_into(source, options), 1)
  end
  local name = options.dtype or source.dtype
  local place = { device = options.device, memory = options.memory, pitched = options.pitched }
  local buffer = source:read_into(core.empty(source:shape_as(name), name, place), 1)
  if options.shape == nil or source.format == "raw" then
    return buffer
  end
  local loaded <close> = buffer
  place.shape = options.shape
  return api.from(loaded, place)
end

---@param path string
---@param data cuda.Buffer|cuda.Array
---@param options? cuda.SaveOptions
function api.save(path, data, options)
  local format = formats.choose(path, check.options(options, SAVE_OPTIONS).format)
  temporary.read(check.type(data, "what is saved", "buffer", "array"), function(buffer)
    local scalar, lanes = dtype.split(buffer.dtype)
    local head = format.encode and format.encode(buffer) or format.header(buffer.shape, scalar, lanes)
    local file <close> = output.create(path)
    file:write_text(head)
    if not format.encode then
      file:write_buffer(buffer, buffer.dtype)
    end
    file:commit()
  end)
end
