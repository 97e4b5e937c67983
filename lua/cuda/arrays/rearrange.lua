-- New buffers of another's elements, moved, repeated or surrounded.
local Workspace = require("cuda.arrays.workspace")
local axes = require("cuda.memory.axes")
local check = require("cuda.support.check")
local column_rules = require("cuda.tables.rules")
local core = require("cuda.core")
local dtype = require("cuda.memory.dtype")
local edges = require("cuda.memory.edges")
local operation = require("cuda.arrays.operation")
local registry = require("cuda.arrays.registry")
local templates = require("cuda.kernels.templates")
local volumes = require("cuda.numerics.volumes")

local KERNELS = templates.declare("pad.h", { pad_volumes = {} })
local LONGEST = 1 << 56
-- For so few elements, one kernel that divides to find each place is quicker than several that need not.
local FEW_ELEMENTS = 1 << 18

templates.ready_made(KERNELS, function(add)
  add(KERNELS.pad_volumes, templates.SIZES)
end)

---@param like cuda.Buffer
---@param shape cuda.Shape
---@return cuda.Buffer
local function new_like(like, shape)
  return core.empty(shape, like.dtype, { device = like.device, memory = like.memory })
end

---@param value any
---@param what string
---@return integer
local function check_count(value, what)
  local count = check.at_least(value, what, 0)
  if count > LONGEST then
    check.fail("%s is %d, and the size limit is 2^56 bytes", what, count)
  end
  return count
end

registry.define("buffer.flatten", {
  takes_any_memory = true,
  columns = column_rules.keep,
  run = function(_, x)
    local flat = new_like(x, x.size)
    flat:reshape(x.shape):copy(x)
    return flat
  end,
})

registry.define("buffer.roll", {
  takes_any_memory = true,
  required = 1,
  optional = 1,
  fuses = true,
  columns = column_rules.keep,
  run = function(_, x, shift, given)
    local axis = axes.one(x, given)
    local length = x.shape[axis]
    shift = check.integer(shift, "the shift") % math.max(length, 1)
    local tail, head = axes.part(x, axis, length - shift + 1, length), axes.part(x, axis, 1, length - shift)
    local deferred = core.defer_join(x, axis, nil, tail, head)
    if deferred then
      return deferred
    end
    local out = new_like(x, x.shape)
    axes.part(out, axis, 1, shift):copy(tail)
    axes.part(out, axis, shift + 1, length):copy(head)
    return out
  end,
})

---Repeats each of `pieces` equal pieces of a buffer, which makes an axis `count` times as long.
---@param buffer cuda.Buffer
---@param axis integer
---@param pieces integer
---@param count integer
---@return cuda.Buffer
local function repeated(buffer, axis, pieces, count)
  local shape = buffer.shape
  if shape[axis] * 1.0 * count > LONGEST then
    check.fail("%d copies of shape %s are too large: the size limit is 2^56 bytes", count, shape)
  end
  local out = new_like(buffer, axes.replace(shape, axis, shape[axis] * count))
  if out.size > 0 then
    local packed <close> = not buffer.contiguous and buffer:clone() or nil
    out:reshape({ pieces, count, -1 }):copy((packed or buffer):reshape({ pieces, 1, -1 }))
  end
  return out
end

registry.define("buffer.tile", {
  takes_any_memory = true,
  required = 1,
  columns = column_rules.keep,
  run = function(_, x, counts)
    counts = check.list(type(counts) == "table" and counts or { counts or false }, "counts", axes.LIMIT, function(count)
      return check_count(count, "a count")
    end)
    local tiled, made = x, nil
    while tiled.ndim < #counts do
      tiled = tiled:unsqueeze(1)
    end
    for i = #counts, 1, -1 do
      local axis = tiled.ndim - #counts + i
      if counts[i] ~= 1 then
        local _ <close> = made
        made = repeated(tiled, axis, axes.size(tiled.shape, 1, axis - 1), counts[i])
        tiled = made
      end
    end
    return made or tiled:clone()
  end,
})

registry.define("buffer.repeat_each", {
  takes_any_memory = true,
  required = 1,
  optional = 1,
  columns = column_rules.keep,
  run = function(work, x, counts, given)
    local axis = axes.one(x, given)
    if type(check.type(counts, "the counts", "number", "table", "buffer")) == "number" then
      return repeated(x, axis, axes.size(x.shape, 1, axis), check_count(counts, "the count"))
    end
    work:admit(x, "the operand")
    local each, length = work:operand(counts, "the counts", "i64"), x.shape[axis]
    if not dtype.is_whole(each.dtype) or dtype.lanes(each.dtype) > 1 or each.ndim > 1 or #each ~= length then
      check.fail("axis %d takes %d integers as counts, not shape %s of %s", axis, length, each.shape, each.dtype)
    end
    core.check_not_recording("make a result whose shape depends on the data")
    each = work:packed(each, "i64")
    if length > 0 and (each:min() < 0 or each:sum({ dtype = "f64" }) > LONGEST) then
      check.fail("the counts must be 0 or more, with a total within the size limit of 2^56 bytes")
    end
    local ends = work:keep(each:cumsum())
    local sources = work:keep(ends:searchsorted(work:range(1, length > 0 and ends[-1] or 0)))
    return x:take(sources, axis, { outside = "clamp" })
  end,
})

for name, test in pairs({ tril = "<=", triu = ">=" }) do
  local by_positions = ("$2 %s $3 ? $1 : decltype($1)(0)"):format(test)
  local keep = operation.of_code(name, "held i64 i64", nil, by_positions, "operator", true)
  local diagonal = "int(uint32_t(i) % uint32_t($2)) - int(uint32_t(i) / uint32_t($2) % uint32_t($3))"
  local code = ("%s %s $4 ? $1 : decltype($1)(0)"):format(diagonal, test)
  local keep_few = operation.of_code(name, "held i64 i64 i64", nil, code, "operator", true)
  registry.define("buffer." .. name, {
    optional = 1,
    run = function(work, x, offset)
      if x.ndim < 2 then
        check.fail("%s is of the last two axes, and the shape is %s", name, x.shape)
      end
      local rows, columns = table.unpack(x.shape, x.ndim - 1)
      offset = math.min(math.max(check.integer(offset == nil and 0 or offset, "the offset"), -rows), columns)
      if x.size <= FEW_ELEMENTS then
        return keep_few(x, columns, rows, offset)
      end
      return keep(x, work:range(1, columns), work:range(1 + offset, rows + offset):unsqueeze(2))
    end,
  })
end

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
      return check_count(width, "a width")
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
    after = type(after) == "number" and after or after:flip(axis)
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
    local is_worth_fusing = not is_few or x.device.kind == "cpu" -- A GPU is quicker with one small launch than with boxes.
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
