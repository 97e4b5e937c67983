-- cuda.fft. The axes of a transform are moved last and packed, up to three at a time.
local axes = require("cuda.memory.axes")
local check = require("cuda.support.check")
local core = require("cuda.core")
local dtype = require("cuda.memory.dtype")
local expression = require("cuda.arrays.expression")
local operation = require("cuda.arrays.operation")
local registry = require("cuda.arrays.registry")
local takes = require("cuda.arrays.takes")
local transforms = require("cuda.numerics.transforms")
local types = require("cuda.arrays.types")

-- The power of the length by which a forward transform is divided. An inverse one is divided by the rest.
local NORMS = { backward = 0, ortho = 0.5, forward = 1 }

---@class cuda.Transform
---@field axes integer[] in the order given. If the signal is real, the last has half its spectrum
---@field lengths integer[] of the signal along them
---@field is_inverse boolean
---@field is_real boolean the signal

local write_scaled = transforms.writer("scale", "inexact number", "$1 * $2")

---@param buffer cuda.Buffer
---@param given any
---@return integer[]
local function read_axes(buffer, given)
  if next(axes.set(buffer, given)) == nil then -- which also refuses repeats
    check.fail("a transform needs at least one axis")
  end
  return check.list(type(given) == "table" and given or { given }, "axes", axes.LIMIT, function(axis)
    return check.position(axis, buffer.ndim, "an axis")
  end)
end

---@param buffer cuda.Buffer
---@param transform cuda.Transform without its lengths
---@param given any
---@return integer[]
local function read_lengths(buffer, transform, given)
  local lengths = {}
  if given == nil then
    for i, axis in ipairs(transform.axes) do
      local is_half = transform.is_real and transform.is_inverse and i == #transform.axes
      lengths[i] = is_half and 2 * (buffer.shape[axis] - 1) or buffer.shape[axis]
      if lengths[i] < 1 then
        check.fail("axis %d of shape %s is too short to transform; give a size", axis, buffer.shape)
      end
    end
    return lengths
  end
  lengths = check.list(type(given) == "table" and given or { given }, "sizes", axes.LIMIT, function(length)
    return check.at_least(length, "a size", 1)
  end)
  if #lengths ~= #transform.axes then
    check.fail("the %d axes of the transform take as many sizes, not %d", #transform.axes, #lengths)
  end
  return lengths
end

---A packed copy that is cropped or padded with zeros; or the buffer itself, if `may_share` and it will do.
---@param work cuda.Workspace
---@param buffer cuda.Buffer
---@param shape integer[]
---@param name string
---@param may_share boolean
---@return cuda.Buffer
local function fitted(work, buffer, shape, name, may_share)
  local is_aligned = core.address(buffer) % dtype.size(types.complex(name)) == 0
  if may_share and buffer.shape == shape and buffer.dtype == name and buffer.contiguous and is_aligned then
    return buffer
  end
  local copy, ranges = work:temporary(shape, name), {}
  for axis, extent in ipairs(buffer.shape) do
    ranges[axis] = { 1, math.min(extent, shape[axis]) }
  end
  if copy[ranges].size < copy.size then
    copy:fill(0)
  end
  copy[ranges]:copy(buffer[ranges])
  return copy
end

---cuFFT's result is undefined unless the bins that are their own mirror images are those of a real signal.
---Making them so gives NumPy's values.
---@param work cuda.Workspace
---@param spectrum cuda.Buffer
---@param count integer of its last axes
---@param length integer of the signal along the last
local function make_hermitian(work, spectrum, count, length)
  local last = spectrum.ndim
  local planes = axes.part(spectrum, last, 1, 1)
  if length % 2 == 0 then
    planes = spectrum:move_axis(last, 1):slice({ 1, -1, length // 2 }):move_axis(1, last)
  end
  if count == 1 then
    planes:imag():fill(0)
    return
  end
  local mirrored = work:keep(planes:conj())
  for axis = last - count + 1, last - 1 do
    mirrored = work:keep(mirrored:flip(axis):roll(1, axis))
  end
  write_scaled(nil, planes, work:keep(planes + mirrored), 0.5)
end

---@param ndim integer
---@param moved integer[] axes
---@return integer[] forth the order that puts them last
---@return integer[] back
local function orders(ndim, moved)
  local forth, back, is_moved = {}, {}, {}
  for _, axis in ipairs(moved) do
    is_moved[axis] = true
  end
  for axis = 1, ndim do
    if not is_moved[axis] then
      forth[#forth + 1] = axis
    end
  end
  for place, axis in ipairs(table.move(moved, 1, #moved, #forth + 1, forth)) do
    back[axis] = place
  end
  return forth, back
end

---@param outer cuda.Workspace
---@param buffer cuda.Buffer
---@param transform cuda.Transform of up to three axes
---@return cuda.Buffer result new and packed
local function transform_once(outer, buffer, transform)
  local work <close> = outer:inner()
  local count, complex = #transform.axes, types.complex(buffer.dtype)
  local forth, back = orders(buffer.ndim, transform.axes)
  local turned = buffer:permute(forth)
  local signal = table.move(transform.lengths, 1, count, buffer.ndim - count + 1, turned.shape)
  local from, to = { shape = signal, dtype = complex }, { shape = signal, dtype = complex }
  local length, to_real = signal[#signal], transform.is_real and transform.is_inverse
  if transform.is_real then
    local real, half = to_real and to or from, to_real and from or to
    real.dtype, half.shape = dtype.scalar(complex).part, axes.replace(signal, #signal, length // 2 + 1)
  end
  local out = work:result(to.shape, to.dtype)
  if out.size > 0 then
    local source = fitted(work, turned, from.shape, from.dtype, not to_real)
    if to_real then
      make_hermitian(work, source, count, length)
    end
    transforms.run(out, source, count, transform.is_inverse)
  end
  local result = out:permute(back)
  if result.contiguous then
    return core.reshape_result(out, result.shape)
  end
  work:keep(out)
  return result:clone()
end

---@param transform cuda.Transform
---@return cuda.Transform[] parts in the order in which they run
local function parts_of(transform)
  local parts = {}
  for last = #transform.axes, 1, -transforms.MOST_AXES do
    local first = math.max(last - transforms.MOST_AXES + 1, 1)
    table.insert(parts, transform.is_inverse and 1 or #parts + 1, {
      axes = { table.unpack(transform.axes, first, last) },
      lengths = { table.unpack(transform.lengths, first, last) },
      is_inverse = transform.is_inverse,
      is_real = transform.is_real and last == #transform.axes,
    })
  end
  return parts
end

---@param name string
---@param is_inverse boolean
---@param is_real boolean
local function define(name, is_inverse, is_real)
  registry.define("cuda.fft." .. name, {
    operands = { "the signal" },
    optional = 1,
    options = "size norm",
    takes = takes.scalars,
    run = function(work, buffer, given, options)
      if is_real and not is_inverse and dtype.is_complex(buffer.dtype) then
        check.fail("rfft takes real numbers; use fft, or the :real() of these")
      end
      local transform =
        { axes = read_axes(buffer, given == nil and -1 or given), is_inverse = is_inverse, is_real = is_real }
      transform.lengths = read_lengths(buffer, transform, options.size)
      local power = NORMS[check.choice(options.norm == nil and "backward" or options.norm, "norm", NORMS)]
      local result = buffer
      for i, part in ipairs(parts_of(transform)) do
        local _ <close> = i > 1 and result or nil
        result = transform_once(work, result, part)
      end
      local scale = axes.size(transform.lengths) ^ -(is_inverse and 1 - power or power)
      if scale ~= 1 then
        write_scaled(nil, result, result, scale)
      end
      return result
    end,
  })
end

define("fft", false, false)
define("ifft", true, false)
define("rfft", false, true)
define("irfft", true, true)

-- Bins past $1 have negative frequencies.
local write_frequencies = operation.new({
  ready_for = "i64 i64 number",
  express = function()
    local leaves = { { dtype = "i64" }, { dtype = "i64" }, { dtype = "f64" } }
    return expression.of_node(
      "frequencies",
      { dtype = "f64", inputs = leaves, code = "double(i > $1 ? i - $2 : i) * $3" }
    )
  end,
})("into")

registry.define("cuda.fft.frequencies", {
  required = 1,
  options = "spacing real",
  run = function(_, n, options)
    n = check.at_least(n, "the length", 1)
    local spacing = check.type(options.spacing == nil and 1 or options.spacing, "the spacing", "number")
    if spacing == 0 or spacing - spacing ~= 0 then
      check.expected(spacing, "the spacing", "finite, and not 0")
    end
    local is_real = check.flag(options.real, "real")
    local out = core.empty(is_real and n // 2 + 1 or n, "f64")
    return write_frequencies(nil, out, is_real and n or (n - 1) // 2, n, 1 / (1.0 * n * spacing))
  end,
})

for name, sign in pairs({ shift = 1, unshift = -1 }) do
  registry.define("cuda.fft." .. name, {
    operands = { "the spectrum" },
    takes_any_memory = true,
    optional = 1,
    run = function(_, buffer, given)
      local chosen, result = axes.set(buffer, given), nil
      for axis, extent in ipairs(buffer.shape) do
        if chosen[axis] then
          local before <close> = result
          result = (before or buffer):roll(sign * (extent // 2), axis)
        end
      end
      return result or buffer:clone()
    end,
  })
end
