-- Padding: in one launch of kernels/runtime/pad.h, by a copy and its borders, or inside cuda.fuse as joins.
local Workspace = require("cuda.arrays.workspace")
local axes = require("cuda.memory.axes")
local check = require("cuda.support.check")
local column_rules = require("cuda.tables.rules")
local core = require("cuda.core")
local edges = require("cuda.memory.edges")
local operation = require("cuda.arrays.operation")
local registry = require("cuda.arrays.registry")
local templates = require("cuda.kernels.templates")
local volumes = require("cuda.numerics.volumes")

local KERNELS = templates.declare("pad.h", { pad_volumes = {} })
local FEW_ELEMENTS = 1 << 18 -- For so few, one kernel that divides to find each place is quicker than several launches.

templates.ready_made(KERNELS, function(add)
  add(KERNELS.pad_volumes, templates.SIZES)
end)

-- Each gives the place from 0 that stands in for place $1, on an axis of extent $2.
local EDGES = {
  nearest = operation.of_code("pad", "i64 i64", "i64", "$1 < 0 ? 0 : $2 - 1"),
  wrap = operation.of_code("pad", "i64 i64", "i64", "modulo($1, $2)"),
  symmetric = operation.of_code("pad", "i64 i64", "i64", "least(modulo($1, 2 * $2), modulo(-1 - $1, 2 * $2))"),
  mirror = operation.of_code("pad", "i64 i64", "i64", "least(modulo($1, 2 * $2 - 2), modulo(-$1, 2 * $2 - 2))"),
}

---@param widths any
---@param ndim integer
---@return integer[][] before and after, for each axis
local function read_widths(widths, ndim)
  local function read_pair(entry)
    local pair = check.list(type(entry) == "table" and entry or { entry or false, entry }, "widths", 2, function(width)
      return axes.check_count(width, "a width")
    end)
    if #pair ~= 2 then
      check.fail("an axis takes one width, or {before, after}")
    end
    return pair
  end
  local pairs_of = {}
  if type(widths) == "table" then
    pairs_of = check.list(widths, "widths", axes.LIMIT, read_pair)
  else
    for axis = 1, ndim do
      pairs_of[axis] = read_pair(widths)
    end
  end
  if #pairs_of ~= ndim then
    check.fail("%d axes take as many widths, not %d; write {{before, after}} for two sides of one", ndim, #pairs_of)
  end
  return pairs_of
end

---@param work cuda.Workspace
---@param out cuda.Buffer
---@param x cuda.Buffer of up to three axes
---@param sides integer[][]
---@param edge string
local function pad_few(work, out, x, sides, edge)
  local source, before = volumes.of(work, volumes.as_reals(work, x)), {}
  for axis, side in ipairs(sides) do
    before[axis] = side[1]
  end
  local packed = volumes.pack(source, edge)
    .. ("jjj"):pack(table.unpack(volumes.three(out.shape, 1)))
    .. ("jjj"):pack(table.unpack(volumes.three(before, 0)))
  work:launch(KERNELS.pad_volumes(source.scalar.bits // 8), out.size * source.lanes, out, source.buffer, packed)
end

---@param work cuda.Workspace
---@param out cuda.Buffer
---@param x cuda.Buffer
---@param sides integer[][]
---@param edge string
---@param value any
local function pad_by_borders(work, out, x, sides, edge, value)
  local inner, known = x.shape, { out } -- entry k + 1 leaves out the borders of the first k axes
  for axis, side in ipairs(sides) do
    known[axis + 1] = axes.part(known[axis], axis, side[1] + 1, side[1] + inner[axis])
  end
  known[#known]:copy(x)
  for axis = #sides, 1, -1 do
    local before = sides[axis][1]
    for _, range in ipairs({ { 1, before }, { before + inner[axis] + 1, out.shape[axis] } }) do
      local border = axes.part(known[axis], axis, range[1], range[2])
      if edge == "constant" then
        border:fill(value == nil and 0 or value)
      elseif border.size > 0 then
        local places = work:keep(EDGES[edge](work:range(range[1] - before - 1, range[2] - before - 1), inner[axis]))
        border:copy(work:keep(known[axis + 1]:take(places, axis, { origin = 0, outside = "clamp" })))
      end
    end
  end
end

---What lies before the first element of an axis, as core.defer_join takes it.
---@param x cuda.Buffer
---@param axis integer
---@param width integer within the axis's extent
---@param edge string
---@return cuda.Buffer|integer
local function border_before(x, axis, width, edge)
  if edge == "constant" or width == 0 then
    return width
  elseif edge == "nearest" then
    return axes.part(x, axis, 1, 1):broadcast(axes.replace(x.shape, axis, width))
  elseif edge == "wrap" then
    return axes.part(x, axis, x.shape[axis] - width + 1, x.shape[axis])
  end
  local first = edge == "mirror" and 2 or 1
  return axes.part(x, axis, first, first + width - 1):flip(axis)
end

---Inside cuda.fuse, each axis becomes a join of its two borders and the buffer.
---@param x cuda.Buffer
---@param sides integer[][]
---@param edge string
---@param value any
---@return cuda.Buffer? padded nil if a border is not a view of the buffer
local function defer_padding(x, sides, edge, value)
  for axis, side in ipairs(sides) do
    if x.size == 0 or edge ~= "constant" and edge ~= "nearest" and math.max(side[1], side[2]) >= x.shape[axis] then
      return nil
    end
  end
  for axis, side in ipairs(sides) do
    local after = border_before(x:flip(axis), axis, side[2], edge)
    if type(after) ~= "number" then
      after = (after --[[@as cuda.Buffer]]):flip(axis)
    end
    x = core.defer_join(x, axis, value, border_before(x, axis, side[1], edge), x, after)
  end
  return x
end

registry.define("buffer.pad", {
  required = 1,
  options = "edge value",
  fuses = true,
  columns = column_rules.keep_with_gaps("value", function(options)
    return options.edge == nil or options.edge == "constant"
  end),
  kernels = { KERNELS },
  run = function(_, x, widths, options)
    local edge, sides, inner, shape = edges.read(options, "constant"), read_widths(widths, x.ndim), x.shape, {}
    for axis, side in ipairs(sides) do
      shape[axis] = side[1] + inner[axis] + side[2]
      if edge ~= "constant" and inner[axis] == 0 and shape[axis] > 0 then
        check.fail('axis %d is empty, so only edge = "constant" can pad it', axis)
      end
    end
    local is_few = options.value == nil
      and x.size > 0
      and x.ndim <= volumes.MOST_AXES
      and axes.size(shape) <= FEW_ELEMENTS
    local is_worth_fusing = not is_few or x.device.kind == "cpu"
    local deferred = is_worth_fusing and core.is_fusing() and defer_padding(x, sides, edge, options.value)
    if deferred then
      return deferred
    end
    local work <close> = Workspace.open():use(x.device)
    local out = work:result(shape, x.dtype)
    if is_few then
      pad_few(work, out, x, sides, edge)
    else
      pad_by_borders(work, out, x, sides, edge, options.value)
    end
    return out
  end,
})
