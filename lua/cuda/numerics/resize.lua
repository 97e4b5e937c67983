-- Resizing: the launcher of kernels/runtime/resize.h.
local axes = require("cuda.memory.axes")
local check = require("cuda.support.check")
local core = require("cuda.core")
local dtype = require("cuda.memory.dtype")
local operation = require("cuda.arrays.operation")
local registry = require("cuda.arrays.registry")
local templates = require("cuda.kernels.templates")
local types = require("cuda.arrays.types")
local volumes = require("cuda.numerics.volumes")

---@class cuda.Resizer
---@field work cuda.Workspace
---@field held string the floats that it works in
---@field is_cubic boolean
---@field antialiases boolean
local Resizer = {}
Resizer.__index = Resizer

local KERNELS = templates.declare("resize.h", { write_taps = {}, resize_axis = {}, resize_slices = {} })
local FILTERS = check.names("nearest linear cubic")
local WARPS, PACKET, TAPS_BYTES = 8, 4, 16
local USUAL_BYTES, ROOM_BYTES = 5 << 10, 6 << 10 -- of a warp's shared memory

templates.ready_made(KERNELS, function(add)
  for _, held in ipairs({ "f32", "f64" }) do
    local format, ctype = dtype.scalar(held).format, types.ctype(held)
    add(KERNELS.write_taps, ctype)
    add(KERNELS.resize_axis, format, format, ctype)
    add(KERNELS.resize_slices, format, format, ctype, { 1, PACKET }, { 1, 2, 3, 4 })
  end
  local bytes = dtype.scalar("u8").format
  add(KERNELS.resize_slices, bytes, bytes, "float", { 1, PACKET }, { 1, 3, 4 })
end)

-- Gives the source of result $1, from 0, when $2 elements become $3. Doubles would misplace a centre between two.
local nearest_place = operation.of_code("resize", "i64 i64 i64", "i64", "(2 * $1 + 1) * $2 / (2 * $3)")

---@param given integer
---@param length integer
---@return number width of the filter
---@return integer taps the most that a result has
function Resizer:reach(given, length)
  local width = self.antialiases and math.max(given / length, 1) or 1
  return width, math.min(2 * math.ceil((self.is_cubic and 2 or 1) * width) + 1, given)
end

---@param given integer
---@param length integer
---@return cuda.Buffer
function Resizer:table_of(given, length)
  local width, taps = self:reach(given, length)
  local made = self.work:temporary({ length, TAPS_BYTES + taps * dtype.size(self.held) }, "u8")
  local kernel = KERNELS.write_taps(types.ctype(self.held))
  self.work:launch(kernel, length, made, length, given, width, self.is_cubic)
  return made
end

---@param template cuda.Template
---@param out cuda.Buffer
---@param source cuda.Buffer
---@param ... integer the later template arguments
---@return cuda.Instance? kernel nil if it is not there yet, and so the buffers must first be converted
function Resizer:instance(template, out, source, ...)
  local from, to = dtype.scalar(source.dtype), dtype.scalar(out.dtype)
  local kernel = template(from.format, to.format, types.ctype(self.held), ...)
  local is_held = from.name == self.held and to.name == self.held
  if not is_held and not self.work:has(12 * (source.size + out.size), kernel) then
    return nil
  end
  self.work:want(kernel)
  return kernel
end

---@param out cuda.Buffer
---@param source cuda.Buffer
---@param axis integer
function Resizer:along(out, source, axis)
  local outer, given, inner = axes.around(source.shape, axis)
  local length, lanes = out.shape[axis], dtype.lanes(source.dtype)
  local kernel = self:instance(KERNELS.resize_axis, out, source)
  if not kernel then
    return volumes.run_converted(self.work, self.held, out, source, function(wide_out, wide_source)
      self:along(wide_out, wide_source, axis)
    end)
  end
  local taps = self:table_of(given, length)
  self.work:launch(kernel, out.size * lanes, out, self.work:packed(source), taps, outer, given, length, inner * lanes)
end

---@param given integer the width
---@param length integer
---@param lanes integer
---@return integer? piece the results that a warp takes; nil if it has no room for the input of one
---@return integer room
function Resizer:piece_of(given, length, lanes)
  local step, taps = given / length, select(2, self:reach(given, length))
  local elements = USUAL_BYTES // dtype.size(self.held) // lanes
  local piece = math.max(math.floor((elements - taps - 2) / math.max(step, 1)), 1)
  piece = math.min(piece >= 32 and piece // 32 * 32 or piece, length)
  local room = ((math.ceil((piece - 1) * step) + taps + 1) * lanes // PACKET + 2) * PACKET
  return room * dtype.size(self.held) <= ROOM_BYTES and piece or nil, room
end

---@param out cuda.Buffer
---@param picture cuda.Buffer of the same shape, but for the last two axes
function Resizer:slices(out, picture)
  local source, height, width = volumes.of(self.work, picture), out.shape[out.ndim - 1] or 1, out.shape[out.ndim]
  local extents, lanes, size = source.extents, source.lanes, source.scalar.bits // 8
  local piece, room = self:piece_of(extents[3], width, lanes)
  local first = core.address(source.buffer) // size
  local offsets = first | source.steps[1] | source.steps[2] | source.steps[3] | extents[3] * lanes
  local rows, pieces = out.size // width, (width - 1) // piece + 1
  local band = math.min(rows, WARPS)
  local packed = volumes.pack(source) .. ("jjjiiixxxx"):pack(height, width, pieces, piece, room, band)
  local kernel = self:instance(KERNELS.resize_slices, out, picture, offsets % PACKET == 0 and PACKET or 1, lanes)
  if not kernel then
    return volumes.run_converted(self.work, self.held, out, picture, function(wide_out, wide_picture)
      self:slices(wide_out, wide_picture)
    end)
  end
  local warps = ((rows - 1) // band + 1) * band * pieces
  local config = { grid = (warps - 1) // WARPS + 1, block = 32 * WARPS, shared = WARPS * room * dtype.size(self.held) }
  local down = self:table_of(extents[2], height)
  local across = extents[2] == extents[3] and height == width and down or self:table_of(extents[3], width)
  self.work:launch(kernel, config, out, source.buffer, down, across, packed)
end

---@param result cuda.Buffer
---@param source cuda.Buffer
function Resizer:run(result, source)
  local shape, last, lanes = result.shape, result.ndim, dtype.lanes(source.dtype)
  local has_room = self:piece_of(source.shape[last], shape[last], lanes) ~= nil
  for axis = last, math.max(last - 2, 1), -1 do
    if source.shape[axis] ~= shape[axis] then
      local takes_both = has_room and axis >= last - 1
      local first = takes_both and math.max(last - 1, 1) or axis
      local reached = table.move(shape, first, last, first, source.shape)
      local out = reached == shape and result or self.work:temporary(reached, dtype.join(self.held, lanes))
      if takes_both then
        self:slices(out, source)
      else
        self:along(out, source, axis)
      end
      source = out
    end
  end
end

---@param work cuda.Workspace
---@param picture cuda.Buffer
---@param shape integer[] which differs
---@return cuda.Buffer
local function nearest(work, picture, shape)
  local result
  for axis, given in ipairs(picture.shape) do
    if given ~= shape[axis] then
      if 2.0 * given * shape[axis] >= 2 ^ 63 then
        check.fail("resizing %d elements to %d is past the limit of 2^62 for their product", given, shape[axis])
      end
      local before <close> = result
      local places = work:keep(nearest_place(work:range(0, shape[axis] - 1), given, shape[axis]))
      result = (before or picture):take(places, axis, { origin = 0, outside = "clamp" })
    end
  end
  return result
end

registry.define("cuda.image.resize", {
  operands = { "the picture" },
  required = 1,
  options = "filter antialias",
  kernels = { KERNELS },
  run = function(work, picture, given, options)
    local filter = check.choice(options.filter == nil and "linear" or options.filter, "filter", FILTERS)
    local antialiases = options.antialias == nil or check.flag(options.antialias, "antialias")
    local shape = volumes.read_shape(picture, given)
    if shape == picture.shape then
      return picture:clone()
    elseif filter == "nearest" and axes.size(shape) ~= 0 then
      return nearest(work, picture, shape)
    end
    local result = work:result(shape, picture.dtype)
    if result.size > 0 then
      local resizer = {
        work = work,
        held = volumes.floats_for(picture.dtype),
        is_cubic = filter == "cubic",
        antialiases = antialiases,
      }
      setmetatable(resizer, Resizer):run(volumes.as_reals(work, result), volumes.as_reals(work, picture))
    end
    return result
  end,
})
