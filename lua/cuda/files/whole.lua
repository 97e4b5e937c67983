-- Loading and saving whole files, and strings that hold one.
local Partitions = require("cuda.files.partitions")
local api = require("cuda.support.api")
local check = require("cuda.support.check")
local core = require("cuda.core")
local formats = require("cuda.files.formats")
local input = require("cuda.files.input")
local kinds = require("cuda.files.kinds")
local open_source = require("cuda.files.sources")
local output = require("cuda.files.output")
local text = require("cuda.support.text")

local LOAD_OPTIONS = formats.options("reads", "dtype shape device memory pitched into")
local SHARED_LOAD_OPTIONS = formats.options("reads", "dtype shape device memory pitched into part")
local SAVE_OPTIONS, ENCODE_OPTIONS = formats.options("writes", "sync"), formats.options("writes", "")
local STRING = "the string" -- in place of a path

---@param path string|file*
---@param options? cuda.LoadOptions
---@return table
function api.info(path, options)
  options = check.dtype_and_options(nil, options, LOAD_OPTIONS)
  if options.device ~= nil or options.memory ~= nil or options.pitched ~= nil then
    -- They change nothing that it tells, but it takes what `load` does, and so must refuse what `load` would.
    core.empty(0, { device = options.device, memory = options.memory, pitched = options.pitched }):free()
  end
  local source <close> = input.open(path, options)
  local facts = kinds[source.format.holds].describe(source, options)
  facts.format = source.format.name
  return text.record(facts)
end

---@param path string|string[]|file*
---@param options? cuda.WholeOptions
---@return any
function api.load(path, options)
  options = check.dtype_and_options(options, nil, SHARED_LOAD_OPTIONS)
  local source <close> = open_source(path, options)
  if options.part ~= nil and source.format.holds ~= "frame" then
    check.fail("part is for the files of a table; cuda.chunks shares the rows of %s", source.path)
  end
  return kinds[source.format.holds].load(source, options)
end

---@param path string|file*
---@param data any
---@param options? cuda.SaveOptions
function api.save(path, data, options)
  if core.type(data) == "plot" then
    check.fail("a plot has a method for this: p:save(path)")
  end
  options = check.options(options, SAVE_OPTIONS)
  local format, compression = formats.choose(path, options, "writes")
  if options.partition_by ~= nil then
    local folder <close> = Partitions.new(path, format, compression, options)
    folder:check(data)
    folder:write(folder, data)
    folder:finish()
    return folder:commit()
  end
  local file <close> = output.create(path, options.sync, format, compression)
  kinds[format.holds].write(file, format, data, options)
  file:commit()
end

---@param options table
---@return table options
local function with_format(options)
  if options.format == nil then
    check.fail('a string has no extension, so give {format = "png"} or another')
  end
  return options
end

---@param bytes string
---@param options cuda.LoadOptions
---@return any
function api.decode(bytes, options)
  check.type(bytes, "what is decoded", "string")
  options = with_format(check.dtype_and_options(nil, options, LOAD_OPTIONS))
  local source <close> = input.open(STRING, options, bytes)
  return kinds[source.format.holds].load(source, options)
end

---@param data any
---@param options cuda.SaveOptions
---@return string
function api.encode(data, options)
  options = with_format(check.options(options, ENCODE_OPTIONS))
  local format, compression = formats.choose(STRING, options, "writes")
  if options.partition_by ~= nil then
    check.fail("partition_by makes a folder, and so is for cuda.save")
  end
  local file <close> = output.in_memory(STRING, format, compression)
  kinds[format.holds].write(file, format, data, options)
  return file:contents()
end
