-- A buffer as the stack of volumes that kernels/runtime/volumes.h reads: four axes, with dense rows.
local axes = require("cuda.memory.axes")
local check = require("cuda.support.check")
local core = require("cuda.core")
local dtype = require("cuda.memory.dtype")
local edges = require("cuda.memory.edges")

---@class cuda.Volumes
---@field buffer cuda.Buffer for a launch
---@field count integer
---@field extents integer[] depth, height and width
---@field steps integer[] in scalars, from one volume, slice and row to the next
---@field scalar cuda.Scalar
---@field lanes integer

local volumes = { MOST_AXES = 3 }

---A list with `fill` put before it, up to three entries.
---@generic T
---@param list T[]
---@param fill T
---@return T[]
function volumes.three(list, fill)
  return table.move(list, 1, #list, 4 - #list, { fill, fill, fill })
end

---The buffer, or a view in which complex numbers are two lanes.
---@param work cuda.Workspace
---@param buffer cuda.Buffer
---@return cuda.Buffer
function volumes.as_reals(work, buffer)
  if not dtype.is_complex(buffer.dtype) then
    return buffer
  end
  return work:packed(buffer):view(dtype.join(dtype.scalar(buffer.dtype).part, 2))
end

---@param work cuda.Workspace
---@param buffer cuda.Buffer not empty
---@return cuda.Volumes
function volumes.of(work, buffer)
  local scalar, lanes, shape = dtype.scalar(buffer.dtype), dtype.lanes(buffer.dtype), buffer.shape
  local size = scalar.bits // 8
  if #shape > 4 or shape[#shape] > 1 and buffer.strides[#shape] ~= size * lanes then
    buffer = work:packed(buffer)
  end
  local strides, extents, steps = buffer.strides, {}, {}
  for place = 1, 3 do
    local axis = #shape - 3 + place
    extents[place], steps[place] = shape[axis] or 1, (strides[axis - 1] or 0) // size
  end
  if #shape > 4 then -- an axis of one element may have any stride
    steps[1] = axes.size(extents) * lanes
  end
  local count = axes.size(shape, 1, #shape - 3)
  buffer = buffer:unchecked()
  return { buffer = buffer, count = count, extents = extents, steps = steps, scalar = scalar, lanes = lanes }
end

---@param source cuda.Volumes
---@param edge? string
---@return string
function volumes.pack(source, edge)
  local extents, steps = source.extents, source.steps
  return ("jjjjjjjii"):pack(
    source.count,
    extents[1],
    extents[2],
    extents[3],
    steps[1],
    steps[2],
    steps[3],
    source.lanes,
    edges.CODES[edge] or 0
  )
end

---The floats in which a picture is worked out: they hold each of its values.
---@param name string
---@return string scalar
function volumes.floats_for(name)
  local scalar = dtype.SCALARS[dtype.scalar(name).part]
  if scalar.kind == "float" then
    return scalar.works_in
  end
  return scalar.bits > 16 and "f64" or "f32"
end

---The scalar of 32 bits or more in which a picture's own values are held.
---@param name string
---@return string
function volumes.exact_for(name)
  return dtype.held(dtype.scalar(name).part)
end

---Calls `run` with a result and a source of the held type, for kernels that are ready-made only for that. The result is
---then rounded as the other kernels round theirs.
---@param work cuda.Workspace
---@param held string
---@param out cuda.Buffer packed
---@param source cuda.Buffer
---@param run fun(out: cuda.Buffer, source: cuda.Buffer)
---@param keeps_results? boolean `run` replaces only some of them
function volumes.run_converted(work, held, out, source, run, keeps_results)
  local own <close> = work:inner()
  local name, wide = dtype.join(held, dtype.lanes(out.dtype)), out
  if out.dtype ~= name then
    wide = keeps_results and own:packed(out, name) or own:temporary(out.shape, name)
  end
  run(wide, source.dtype == name and source or own:packed(source, name))
  if wide ~= out then
    out:copy(dtype.is_whole(dtype.scalar(out.dtype).name) and dtype.is_float(held) and own:keep(wide:round()) or wide)
  end
end

---The value beyond a constant edge, as a kernel reads it.
---@param work cuda.Workspace
---@param options {value: any}
---@param name string a dtype that must hold it
---@param scalar string in which the kernel has it
---@return cuda.Buffer|userdata
function volumes.constant(work, options, name, scalar)
  if options.value == nil then
    return core.null
  end
  local value = work:keep(core.full(1, options.value, name, { device = work.device }))
  value = dtype.is_complex(scalar) and value or volumes.as_reals(work, value)
  return work:packed(value, dtype.join(scalar, dtype.lanes(value.dtype)))
end

---The dtype of a picture's elements as floats.
---@param name string
---@return string
function volumes.floating(name)
  return dtype.is_complex(name) and name or dtype.join(volumes.floats_for(name), dtype.lanes(name))
end

---One entry for each of a buffer's last axes, from a list of them or one for all.
---@generic T
---@param buffer cuda.Buffer
---@param given any
---@param what string plural
---@param read fun(entry: any): T
---@return T[]
function volumes.per_axis(buffer, given, what, read)
  if type(given) == "table" then
    local list = check.list(given, what, volumes.MOST_AXES, read)
    if #list == 0 or #list > buffer.ndim then
      check.fail("there are %d %s, for shape %s; lanes are not an axis", #list, what, buffer.shape)
    end
    return list
  elseif buffer.ndim > volumes.MOST_AXES then
    check.fail(
      "a number serves up to 3 axes, and the shape is %s; give a list of %s for the last ones",
      buffer.shape,
      what
    )
  end
  local list = {}
  for axis = 1, buffer.ndim do
    list[axis] = read(given)
  end
  return list
end

---The picture's shape, with these extents for its last axes.
---@param picture cuda.Buffer
---@param given any
---@return integer[] shape
---@return integer count of the extents
function volumes.read_shape(picture, given)
  local extents, shape = check.shape(given), picture.shape
  if #extents > math.min(#shape, volumes.MOST_AXES) then
    check.fail("the new shape %s has more axes than 3, or than the picture's %s; lanes are not an axis", extents, shape)
  end
  table.move(extents, 1, #extents, #shape - #extents + 1, shape)
  if picture.size == 0 and axes.size(shape) ~= 0 then
    check.fail("an empty picture, of shape %s, has no values for shape %s", picture.shape, shape)
  end
  return shape, #extents
end

return volumes
