-- A file that has been checked and is ready to be read into buffers.
local Pieces = require("cuda.files.pieces")
local check = require("cuda.support.check")
local core = require("cuda.core")
local dtype = require("cuda.memory.dtype")
local formats = require("cuda.files.formats")
local text = require("cuda.support.text")

local UPLOAD_BYTES = 256 << 20 -- in one call, which Ctrl-C cannot end

---@class cuda.Input
---@field path string
---@field file file*
---@field size integer of the file, in bytes
---@field format string
---@field shape integer[]
---@field dtype string
---@field offset integer where the elements start
---@field swapped? boolean the bytes of each element are in reverse order
---@field column_major? boolean
---@field decode? fun(): string all the elements, for a compressed format
---@field pieces cuda.Pieces
local Input = {}
Input.__index = Input

---@param format string
---@param ... any
function Input:fail(format, ...)
  check.fail("cannot read %s: " .. format, self.path, ...)
end

---@param count integer
---@return string
function Input:take(count)
  local bytes, message = self.file:read(count)
  if not bytes and message then
    self:fail("%s", message)
  end
  return bytes or ""
end

---Fails unless the file holds all the elements that the shape claims.
function Input:check_size()
  local wanted = core.dtype(self.dtype).size + 0.0
  for _, extent in ipairs(self.shape) do
    wanted = wanted * extent
  end
  local held = self.size - self.offset
  if wanted > held then
    local shape = text.list(self.shape)
    self:fail("it is cut short: shape %s of %s takes %.0f bytes, and it holds %d", shape, self.dtype, wanted, held)
  end
end

---The shape as a buffer of this dtype: a vector dtype takes a last axis of lanes.
---@param name string
---@return integer[]
function Input:shape_as(name)
  local shape, lanes = check.shape(self.shape), dtype.lanes(name)
  local stored = dtype.lanes(self.dtype)
  if stored == 1 and lanes > 1 and shape[#shape] == lanes and #shape > 1 then
    shape[#shape] = nil
  elseif stored ~= lanes then
    self:fail("shape %s of %s cannot become %s: the numbers of lanes differ", shape, self.dtype, name)
  end
  return shape
end

---@private
---@param fault? string
function Input:check(fault)
  if fault then
    self:fail("%s", fault)
  end
end

---Whether the elements can go to the view as pageable memory does, with no step between.
---@private
---@param view cuda.Buffer
---@return boolean
function Input:can_upload(view)
  return view.memory == "device" and not self.swapped and dtype.is_complex(self.dtype) == dtype.is_complex(view.dtype)
end

---Reads the elements from `offset` on into a view that is in the file's order.
---@private
---@param view cuda.Buffer
---@param offset integer
function Input:stream(view, offset)
  if self:can_upload(view) then
    Pieces.cut(view, self.dtype, UPLOAD_BYTES, function(piece, bytes)
      self:check(core.upload_elements(self.file, offset, self.dtype, piece))
      offset = offset + bytes
    end)
    return
  end
  self.pieces:each(view, self.dtype, function(piece, pinned)
    self:check(core.read_bytes(self.file, offset, pinned))
    offset = offset + pinned.nbytes
    if not self.swapped then
      piece:copy(pinned)
      return
    end
    local reals = pinned:view(dtype.scalar(self.dtype).part)
    local bytes <close> = reals:reshape({ -1, 1 }):view("u8"):flip(2):to(piece.device)
    piece:copy(bytes:reshape(-1):view(self.dtype):reshape(piece.shape))
  end)
end

---Fills the buffer with rows of the file, from row `first` on.
---@param buffer cuda.Buffer
---@param first integer
---@return cuda.Buffer buffer
function Input:read_into(buffer, first)
  local view = buffer.ndim < #self.shape and buffer:split_lanes() or buffer
  local size = core.dtype(self.dtype).size
  if self.decode and view.dtype == self.dtype then
    view:copy(self.decode())
  elseif self.decode then
    local pixels <close> = core.empty(self.shape, self.dtype, { device = view.device }):copy(self.decode())
    view:copy(pixels)
  elseif not self.column_major then
    self:stream(view, self.offset + (first - 1) * (view.size // math.max(#view, 1)) * size)
  elseif #view == self.shape[1] then
    self:stream(view:transpose(), self.offset)
  else
    self:fail("it is in Fortran order, so its rows are not stored together; load it whole, or save it in C order")
  end
  return buffer
end

function Input:__close()
  self.pieces:free()
  if io.type(self.file) == "file" then
    self.file:close()
  end
end

local input = {}

local OPTION_FORMATS = { offset = "raw", channels = "png" }

---@param path string
---@param options table checked, with `dtype` by its own name
---@return cuda.Input
function input.open(path, options)
  local format = formats.choose(path, options.format)
  for name, owner in pairs(OPTION_FORMATS) do
    if options[name] ~= nil and format.name ~= owner then
      check.fail("the option %s is for %s files, and %s is %s", name, owner, path, format.name)
    end
  end
  local file, size = core.open_file(path)
  local source = { path = path, file = file, size = size, format = format.name, offset = 0, pieces = Pieces.new() }
  setmetatable(source, Input)
  local inspected, problem = pcall(format.inspect, source, options)
  if not inspected then
    file:close()
    error(problem, 0)
  end
  return source
end

return input
