-- Reading pictures between their elements: the launcher of kernels/runtime/resample.h.
local axes = require("cuda.memory.axes")
local check = require("cuda.support.check")
local core = require("cuda.core")
local dtype = require("cuda.memory.dtype")
local edges = require("cuda.memory.edges")
local registry = require("cuda.arrays.registry")
local takes = require("cuda.arrays.takes")
local templates = require("cuda.kernels.templates")
local types = require("cuda.arrays.types")
local volumes = require("cuda.numerics.volumes")

local KERNELS = templates.declare("resample.h", { warp_affine = {}, sample_points = {} })
local FILTERS = check.names("linear nearest")
local RESULTS_OF_BLOCK, POINTS_OF_THREAD = 256, 4
local FARTHEST_INTERIOR = (1 << 30) - 1 -- The kernel clamps places to just beyond this.
local FARTHEST = 2.0 ^ 60 -- so that a place fits an integer

templates.ready_made(KERNELS, function(add)
  for _, held in ipairs(dtype.HELD_REALS) do
    local linear = dtype.is_float(held) and templates.EITHER or false
    local format, ctype = dtype.scalar(held).format, types.ctype(held)
    add(KERNELS.warp_affine, format, ctype, { 1, 2, 3 }, 0, linear)
    add(KERNELS.sample_points, format, ctype, { 1, 2, 3 }, 0, linear, "double", 1)
  end
end)

---@class cuda.Resampling
---@field template cuda.Template
---@field dimensions integer the last axes of the picture that have places
---@field shape integer[] of the result
---@field tuned {[1]: string?, [2]: integer?} any more template arguments: the type of a place, and a thread's results
---@field general {[1]: string?, [2]: integer?} the same for the ready-made kernel
---@field arguments fun(source: string, size: integer): ...any the kernel's last ones, from the packed volumes

---@param source cuda.Volumes
---@param edge string
---@return string packed as a Resampled
local function pack_source(source, edge)
  local extents, steps, interior = source.extents, source.steps, { 0, 0, 0 }
  local span = extents[1] * math.abs(steps[2]) + extents[2] * math.abs(steps[3]) + extents[3] * source.lanes
  for axis, extent in ipairs(span < 1 << 31 and extents or {}) do
    interior[axis] = math.min(extent - 1, FARTHEST_INTERIOR)
  end
  return volumes.pack(source, edge) .. ("iiixxxx"):pack(table.unpack(interior))
end

---@param work cuda.Workspace
---@param picture cuda.Buffer
---@param options table with `filter`, `edge` and `value`
---@param how cuda.Resampling
---@return cuda.Buffer
local function resample(work, picture, options, how)
  local is_linear = check.choice(options.filter == nil and "linear" or options.filter, "filter", FILTERS) == "linear"
  local edge = edges.read(options, "constant")
  local held = is_linear and volumes.floats_for(picture.dtype) or volumes.exact_for(picture.dtype)
  local constant = volumes.constant(work, options, is_linear and volumes.floating(picture.dtype) or picture.dtype, held)
  local out = work:result(how.shape, picture.dtype)
  if out.size == 0 then
    return out
  end
  local reals, ctype = volumes.as_reals(work, picture), types.ctype(held)
  local format, lanes = dtype.scalar(reals.dtype).format, dtype.lanes(reals.dtype)
  local per_thread = how.tuned[2] or 1
  local kernel = how.template(format, ctype, how.dimensions, lanes, is_linear, table.unpack(how.tuned))
  local function run(result, buffer)
    local source = volumes.of(work, buffer)
    local config = { grid = (out.size - 1) // RESULTS_OF_BLOCK + 1, block = RESULTS_OF_BLOCK // per_thread }
    work:launch(kernel, config, result, source.buffer, constant, how.arguments(pack_source(source, edge), out.size))
  end
  if work:has(32 * out.size * lanes, kernel) then
    run(out, reals)
  else
    kernel, per_thread =
      how.template(dtype.scalar(held).format, ctype, how.dimensions, 0, is_linear, table.unpack(how.general)), 1
    volumes.run_converted(work, held, volumes.as_reals(work, out), reals, run)
  end
  return out
end

---@param given any
---@return number[][] rows all of one length
local function read_rows(given)
  local longest = volumes.MOST_AXES + 1
  if type(check.type(given, "the matrix", "table", "buffer")) ~= "table" then
    if given.ndim ~= 2 or given.size > longest * longest then
      check.fail("the matrix has two axes of up to %d elements, not shape %s", longest, given.shape)
    end
    given = given:totable()
  end
  local rows = check.list(given, "the matrix's rows", longest, function(row)
    return check.list(row, "a row of the matrix", longest, function(entry)
      return check.type(entry, "an entry of the matrix", "number")
    end)
  end)
  for _, row in ipairs(rows) do
    if #row ~= #rows[1] then
      check.fail("the rows of the matrix have %d and %d entries", #rows[1], #row)
    end
  end
  return rows
end

---A square matrix has no offsets if there are as many axes, and is otherwise homogeneous.
---@param rows number[][]
---@param most integer axes that can be warped
---@return integer dimensions
local function dimensions_of(rows, most)
  local count, columns = #rows, #(rows[1] or {})
  if count >= 1 and count <= most and (columns == count or columns == count + 1) then
    return count
  elseif count ~= most + 1 or columns ~= count then
    check.fail(
      "for n axes, up to %d here, the matrix is n by n, n by n + 1 or n + 1 by n + 1, not %d by %d",
      most,
      count,
      columns
    )
  end
  for column, entry in ipairs(rows[count]) do
    if entry ~= (column == count and 1 or 0) then
      check.fail("the last row of a homogeneous matrix is zeros and a 1")
    end
  end
  return most
end

---@param rows number[][]
---@param dimensions integer
---@param results integer[] three extents
---@return string
local function pack_matrix(rows, dimensions, results)
  local packed = { ("\0"):rep(4 * 8 * (3 - dimensions)) }
  for _, row in ipairs({ table.unpack(rows, 1, dimensions) }) do
    local entries, offset = volumes.three({ table.unpack(row, 1, dimensions) }, 0), row[dimensions + 1] or 0
    local reach = math.abs(offset + 0.0)
    for axis, entry in ipairs(entries) do
      reach = reach + math.abs(entry + 0.0) * results[axis]
    end
    if reach > FARTHEST or reach ~= reach then
      check.fail("the matrix must be finite, and keep places within the limit of 2^60")
    end
    packed[#packed + 1] = ("dddd"):pack(entries[1], entries[2], entries[3], offset)
  end
  return table.concat(packed)
end

registry.define("cuda.image.warp", {
  operands = { "the picture" },
  required = 1,
  options = "shape filter edge value",
  kernels = { KERNELS },
  run = function(work, picture, matrix, options)
    local rows = read_rows(matrix)
    local shape, most = picture.shape, math.min(picture.ndim, volumes.MOST_AXES)
    if options.shape ~= nil then
      shape, most = volumes.read_shape(picture, options.shape)
    end
    local dimensions = dimensions_of(rows, most)
    if options.shape ~= nil and dimensions ~= most then
      check.fail("the matrix warps %d axes, and the shape has %d", dimensions, most)
    end
    local results = volumes.three({ table.unpack(shape, math.max(#shape - 2, 1)) }, 1)
    local packed = ("jjj"):pack(table.unpack(results)) .. pack_matrix(rows, dimensions, results)
    local function arguments(source)
      return source .. packed
    end
    local how = { template = KERNELS.warp_affine, dimensions = dimensions, shape = shape, arguments = arguments }
    how.tuned, how.general = {}, {}
    return resample(work, picture, options, how)
  end,
})

---@param work cuda.Workspace
---@param given any
---@param picture cuda.Buffer
---@return cuda.Buffer[] coordinates packed, of one shape, and all floats or all doubles
local function read_coordinates(work, given, picture)
  local shapes, name = {}, "f32"
  local coordinates = check.list(given, "coordinates", volumes.MOST_AXES, function(entry, axis)
    local coordinate = work:operand(check.type(entry, "a coordinate", "buffer", "table"), "a coordinate", "f64")
    takes.real_scalars("a coordinate", coordinate.dtype)
    shapes[axis], name = coordinate.shape, dtype.holds(name, coordinate.dtype) and name or "f64"
    return coordinate
  end)
  if #coordinates == 0 or #coordinates > picture.ndim then
    check.fail("there are %d buffers of coordinates, for shape %s; lanes are not an axis", #coordinates, picture.shape)
  end
  local shape = axes.joint(shapes)
  for axis, coordinate in ipairs(coordinates) do
    coordinates[axis] = work:packed(coordinate:broadcast(shape), name)
  end
  return coordinates
end

registry.define("cuda.image.sample", {
  operands = { "the picture" },
  required = 1,
  options = "filter edge value",
  kernels = { KERNELS },
  run = function(work, picture, given, options)
    local coordinates = read_coordinates(work, given, picture)
    local first, kept = coordinates[1], picture.ndim - #coordinates
    local shape = table.move(first.shape, 1, first.ndim, kept + 1, { table.unpack(picture.shape, 1, kept) })
    if picture.size == 0 and axes.size(shape) > 0 then
      check.fail("an empty picture, of shape %s, has no values to sample", picture.shape)
    end
    local zs, ys, xs = table.unpack(volumes.three(coordinates, core.null))
    local function arguments(source, size)
      return source, zs, ys, xs, first.dtype == "f64", first.size, size
    end
    local how = {
      template = KERNELS.sample_points,
      dimensions = #coordinates,
      shape = shape,
      arguments = arguments,
    }
    how.tuned, how.general =
      { types.ctype(first.dtype), (work.in_loops or kept > 0) and 1 or POINTS_OF_THREAD }, { "double", 1 }
    return resample(work, picture, options, how)
  end,
})
