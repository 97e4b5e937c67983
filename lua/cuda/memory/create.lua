-- New buffers made from other data.
local api = require("cuda.support.api")
local axes = require("cuda.memory.axes")
local check = require("cuda.support.check")
local class = require("cuda.support.class")
local columns = require("cuda.tables.columns")
local core = require("cuda.core")
local nested = require("cuda.tables.nested")
local recoding = require("cuda.tables.recoding")

local Buffer = class.methods("buffer")

local PLACE_OPTIONS = check.names("dtype device memory pitched")
local FROM_OPTIONS = check.names("dtype device memory pitched shape")

---Takes the `shape` option out, and checks it against the data.
---@param options table
---@param natural integer[]
---@return integer[]
local function take_shape(options, natural)
  local count, asked = axes.size(natural), options.shape
  options.shape = nil
  local shape = asked == nil and natural or check.shape(asked, count)
  if axes.size(shape) ~= count then
    check.fail("the data has %d elements, and shape %s takes %d", count, shape, axes.size(shape))
  end
  return shape
end

---@param data table
---@param options table
---@return cuda.Buffer
local function from_table(data, options)
  if options.dtype == nil and nested.starts_with_text(data) then
    local parts = { data }
    local text_type = recoding.of_strings(parts)
    options.dtype = "i32"
    local positions = from_table(parts[1], options)
    text_type.labels:move_if_many(positions.device)
    return core.make_column(positions, text_type)
  end
  local chosen, natural, dtype = options.dtype ~= nil, core.measure_table(data, options.dtype)
  options.dtype = dtype
  local buffer = core.empty(take_shape(options, check.shape(natural)), options)
  core.pour_table(buffer, data, not chosen)
  return buffer
end

---@param data string
---@param options table
---@return cuda.Buffer
local function from_string(data, options)
  options.dtype = options.dtype or "u8"
  local size = core.dtype(options.dtype).size
  if #data % size ~= 0 then
    check.fail("the string has %d bytes, which is not a whole number of %s elements of %d", #data, options.dtype, size)
  end
  return core.empty(take_shape(options, { #data // size }), options):copy(data)
end

---@param data cuda.Buffer|cuda.Array
---@param options table
---@return cuda.Buffer
local function from_memory(data, options)
  options.dtype = options.dtype or data.dtype
  if core.column_type(data) and options.dtype == data.dtype then
    return core.make_column(from_memory(columns.as(data, nil), options), core.column_type(data))
  end
  local buffer = core.empty(take_shape(options, data.shape), options)
  if buffer.shape == data.shape then
    return buffer:copy(data)
  end
  local packed <close> = core.empty(data.shape, data.dtype, { device = buffer.device }):copy(data)
  return buffer:copy(packed:reshape(buffer.shape))
end

local READERS = { table = from_table, string = from_string, buffer = from_memory, array = from_memory }

---@param data table|string|cuda.Buffer|cuda.Array
---@param dtype? string|table
---@param options? cuda.FromOptions
---@return cuda.Buffer
function api.from(data, dtype, options)
  check.type(data, "the data", "table", "string", "buffer", "array")
  return READERS[core.type(data) or type(data)](data, check.dtype_and_options(dtype, options, FROM_OPTIONS))
end

---@param make function
---@return fun(like: cuda.Buffer, dtype?: string|table, options?: table): cuda.Buffer
local function shaped_like(make)
  return function(like, dtype, options)
    check.type(like, "the model", "buffer", "array")
    options = check.dtype_and_options(dtype, options, PLACE_OPTIONS)
    options.dtype = options.dtype or like.dtype
    if options.device == nil then
      options.device = like.device
    end
    if options.memory == nil and core.type(like) == "buffer" then
      options.memory = like.memory
    end
    return make(like.shape, options)
  end
end

api.empty_like = shaped_like(core.unwritten)
api.zeros_like = shaped_like(core.zeros)
api.ones_like = shaped_like(core.ones)

---@param like cuda.Buffer
---@param value any
---@param ... any dtype?, opts?
---@return cuda.Buffer
function api.full_like(like, value, ...)
  return shaped_like(function(shape, options)
    return core.full(shape, value, options)
  end)(like, ...)
end

---@param rows integer
---@param ... any columns?, dtype?, opts?
---@return cuda.Buffer
function api.eye(rows, ...)
  local width, dtype, options = ...
  if type(width) == "string" or type(width) == "table" then
    width, dtype, options = nil, check.at_most(2, ...)
  end
  rows = check.at_least(rows, "the number of rows", 0)
  width = width == nil and rows or check.at_least(width, "the number of columns", 0)
  local matrix = core.zeros({ rows, width }, dtype, options)
  matrix:diagonal():fill(1)
  return matrix
end

---@param place cuda.Device|string|integer
---@return cuda.Buffer
function Buffer:to(place)
  if place == "pinned" or place == "pageable" or place == "device" then
    return Buffer.clone(self, { memory = place })
  end
  check.type(place, "where a buffer goes", "device", "string", "number")
  return Buffer.clone(self, { device = place, memory = "device" })
end
