-- New buffers made from other data.
local api = require("cuda.support.api")
local check = require("cuda.support.check")
local class = require("cuda.support.class")
local core = require("cuda.core")

local Buffer = class.methods("buffer")

local PLACE_OPTIONS = check.names("dtype device memory pitched")
local FROM_OPTIONS = check.names("dtype device memory pitched shape")

---@param shape integer[]
---@return integer
local function count_of(shape)
  local count = 1
  for _, extent in ipairs(shape) do
    count = count * extent
  end
  return count
end

---Takes the `shape` option out, and checks it against the data.
---@param options table
---@param natural integer[]
---@return integer[]
local function take_shape(options, natural)
  local count, asked = count_of(natural), options.shape
  options.shape = nil
  local shape = asked == nil and natural or check.shape(asked, count)
  if count_of(shape) ~= count then
    check.fail("the data has %d elements, and shape %s takes %d", count, shape, count_of(shape))
  end
  return shape
end

---@param data table
---@param options table
---@return cuda.Buffer
local function from_table(data, options)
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
---@param options? table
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

local empty_like = shaped_like(core.empty)
api.empty_like = shaped_like(core.unwritten)
api.zeros_like = shaped_like(core.zeros)

---@param options? table
---@return cuda.Buffer
function Buffer:clone(options)
  return empty_like(self, nil, options):copy(self)
end

---@param dtype string
---@return cuda.Buffer
function Buffer:astype(dtype)
  return empty_like(self, core.dtype(dtype).name):copy(self)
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

---@param list any
---@return cuda.Buffer first
local function check_parts(list)
  local first = check.type(check.type(list, "the buffers", "table")[1], "the first of the list", "buffer")
  for i = 2, #list do
    local part = check.type(list[i], "entry " .. i .. " of the list", "buffer")
    if part.dtype ~= first.dtype then
      check.fail("buffer %d is %s and the first is %s; convert one with :astype", i, part.dtype, first.dtype)
    elseif part.device ~= first.device then
      check.fail("buffer %d is on %s and the first is on %s", i, part.device, first.device)
    end
  end
  return first
end

---@param axis integer
---@param index any
---@return table
local function key_along(axis, index)
  local key = {}
  for i = 1, axis do
    key[i] = i == axis and index or {}
  end
  return key
end

---@param list cuda.Buffer[]
---@param axis? integer
---@return cuda.Buffer
function api.concat(list, axis)
  local first = check_parts(list)
  axis = check.position(axis == nil and 1 or axis, first.ndim, "an axis")
  local shape, ends = first.shape, { [0] = 0 }
  for i = 1, #list do
    local part = list[i].shape
    ends[i] = ends[i - 1] + (part[axis] or 0)
    shape[axis] = part[axis]
    if part ~= shape or #part ~= first.ndim then
      check.fail("cannot join shapes %s and %s along axis %d", first.shape, part, axis)
    end
  end
  shape[axis] = ends[#ends]
  local joined = core.empty(shape, first.dtype, { device = first.device, memory = first.memory })
  for i = 1, #ends do
    joined[key_along(axis, { ends[i - 1] + 1, ends[i] })] = list[i]
  end
  return joined
end

---@param list cuda.Buffer[]
---@param axis? integer
---@return cuda.Buffer
function api.stack(list, axis)
  local first = check_parts(list)
  axis = check.position(axis == nil and 1 or axis, first.ndim + 1, "an axis")
  local shape, parts = first.shape, {}
  table.insert(shape, axis, 1)
  for i = 1, #list do
    if list[i].shape ~= first.shape then
      check.fail("cannot stack shapes %s and %s", first.shape, list[i].shape)
    end
    parts[i] = list[i]:reshape(shape)
  end
  return api.concat(parts, axis)
end
