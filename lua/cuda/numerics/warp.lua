-- Affine warps: the launcher of kernels/runtime/affine.h.
local check = require("cuda.support.check")
local dtype = require("cuda.memory.dtype")
local edges = require("cuda.memory.edges")
local registry = require("cuda.arrays.registry")
local templates = require("cuda.kernels.templates")
local types = require("cuda.arrays.types")
local volumes = require("cuda.numerics.volumes")

local KERNELS = templates.declare("affine.h", { warp_affine = {} })
local FILTERS = check.names("linear nearest")
local FARTHEST = 2.0 ^ 60 -- so that a place fits an integer

templates.ready_made(KERNELS, function(add)
  for _, held in ipairs(dtype.HELD_REALS) do
    local linear = dtype.is_float(held) and templates.EITHER or false
    add(KERNELS.warp_affine, dtype.scalar(held).format, types.ctype(held), { 1, 2, 3 }, 0, linear)
  end
end)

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
    local is_linear = check.choice(options.filter == nil and "linear" or options.filter, "filter", FILTERS) == "linear"
    local edge, rows = edges.read(options, "constant"), read_rows(matrix)
    local shape, most = picture.shape, math.min(picture.ndim, volumes.MOST_AXES)
    if options.shape ~= nil then
      shape, most = volumes.read_shape(picture, options.shape)
    end
    local dimensions = dimensions_of(rows, most)
    if options.shape ~= nil and dimensions ~= most then
      check.fail("the matrix warps %d axes, and the shape has %d", dimensions, most)
    end
    local results = volumes.three({ table.unpack(shape, math.max(#shape - 2, 1)) }, 1)
    local packed_matrix = pack_matrix(rows, dimensions, results)
    local held = is_linear and volumes.floats_for(picture.dtype) or volumes.exact_for(picture.dtype)
    local constant =
      volumes.constant(work, options, is_linear and volumes.floating(picture.dtype) or picture.dtype, held)
    local out = work:result(shape, picture.dtype)
    if out.size > 0 then
      local reals, ctype = volumes.as_reals(work, picture), types.ctype(held)
      local format, lanes = dtype.scalar(reals.dtype).format, dtype.lanes(reals.dtype)
      local kernel = KERNELS.warp_affine(format, ctype, dimensions, lanes, is_linear)
      local function run(result, buffer)
        local source = volumes.of(work, buffer)
        local packed = volumes.pack(source, edge) .. ("jjj"):pack(table.unpack(results)) .. packed_matrix
        work:launch(kernel, result.size, result, source.buffer, constant, packed)
      end
      if work:has(32 * out.size * lanes, kernel) then
        run(out, reals)
      else
        kernel = KERNELS.warp_affine(dtype.scalar(held).format, ctype, dimensions, 0, is_linear)
        volumes.run_converted(work, held, volumes.as_reals(work, out), reals, run)
      end
    end
    return out
  end,
})
