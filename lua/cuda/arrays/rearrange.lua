-- New buffers of another's elements, moved, repeated or masked.
local axes = require("cuda.memory.axes")
local check = require("cuda.support.check")
local column_rules = require("cuda.tables.rules")
local core = require("cuda.core")
local dtype = require("cuda.memory.dtype")
local operation = require("cuda.arrays.operation")
local registry = require("cuda.arrays.registry")

local LONGEST = axes.LONGEST
-- For so few elements, one kernel that divides to find each place is quicker than several that need not.
local FEW_ELEMENTS = 1 << 18

---@param like cuda.Buffer
---@param shape cuda.Shape
---@return cuda.Buffer
local function new_like(like, shape)
  return core.empty(shape, like.dtype, { device = like.device, memory = like.memory })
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
      return axes.check_count(count, "a count")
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
      return repeated(x, axis, axes.size(x.shape, 1, axis), axes.check_count(counts, "the count"))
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
