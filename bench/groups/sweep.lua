-- A seeded sweep over kinds of layout, each of about 256 MiB. Tune on other seeds than the published one.
local cuda = require("cuda")
local run_layout = require("bench.layout")

local SEED = math.tointeger(os.getenv("SEED")) or 2612
local SOURCES, DESTINATIONS, BYTES = 14, 4, 256 << 20 -- layouts of each kind
local TYPES = { "u8", "f16", "f32", "f64", "u8", "i16", "f32", "i64" }
local TARGETS = { "f32", "f16", "u8", "f64", "i32" }
local random = math.random

---Random extents, the first of which brings the product near `count`.
---@param count integer
---@param ... integer[] the bounds of the other extents
---@return integer[]
local function extents(count, ...)
  local shape = { count }
  for i, bounds in ipairs({ ... }) do
    shape[i + 1] = random(bounds[1], bounds[2])
    shape[1] = math.max(shape[1] // shape[i + 1], 2)
  end
  return shape
end

---@param axes integer
---@return fun(count: integer): integer[], string, ...
local function permutation(axes)
  return function(count)
    local side, bounds, order = math.floor(count ^ (1 / axes)), {}, {}
    for i = 1, axes do
      bounds[i] = i < axes and { side // 3, side * 2 } or nil
      table.insert(order, random(i), i)
    end
    return extents(count, table.unpack(bounds)), "permute", table.unpack(order)
  end
end

-- Each gives the shape of an allocation of about `count` elements, then a method and its arguments.
local KINDS = {
  {
    "offset",
    function(count)
      return { count + random(99) }, "slice", { random(2, 16), -1 }
    end,
  },
  {
    "crop",
    function(count)
      return extents(count, { 200, 20000 }), "slice", { random(9), -random(9) }, { random(9), -random(9) }
    end,
  },
  {
    "short rows",
    function(count)
      return extents(count, { 8, 100 }), "slice", {}, { random(3), -random(2, 3) }
    end,
  },
  {
    "transpose",
    function(count)
      return extents(count, { 1000, 20000 }), "transpose"
    end,
  },
  {
    "tall and thin",
    function(count)
      local shape = extents(count, { 5, 60 })
      return random(2) == 1 and shape or { shape[2], shape[1] }, "transpose"
    end,
  },
  {
    "small matrices",
    function(count)
      return extents(count, { 2, 40 }, { 2, 40 }), "transpose", 2, 3
    end,
  },
  {
    "to planar",
    function(count)
      return extents(count, { 1000, 9000 }, { 2, 4 }), "permute", 3, 1, 2
    end,
  },
  {
    "to interleaved",
    function(count)
      local shape = extents(count, { 1000, 9000 }, { 2, 4 })
      return { shape[3], shape[1], shape[2] }, "permute", 2, 3, 1
    end,
  },
  {
    "turn pixels",
    function(count)
      return extents(count, { 1000, 9000 }, { 2, 4 }), "transpose", 1, 2
    end,
  },
  {
    "flip",
    function(count)
      return extents(count, { 1000, 20000 }), "flip", random(2)
    end,
  },
  {
    "flip pixels",
    function(count)
      return extents(count, { 1000, 9000 }, { 2, 4 }), "flip", random(2, 3)
    end,
  },
  {
    "step",
    function(count)
      return extents(count, { 1000, 20000 }), "slice", { 1, -1, random(2) }, { random(3), -1, random(2, 5) }
    end,
  },
  {
    "broadcast",
    function(count)
      local shape = extents(count, { 300, 3000 }, { 2, random(2) == 1 and 4 or 300 })
      local base = { table.unpack(shape) }
      base[random(3)] = 1
      return base, "broadcast", shape
    end,
  },
  { "3-D permutation", permutation(3) },
  { "4-D permutation", permutation(4) },
  { "5-D permutation", permutation(5) },
}

---@param value any
---@return string
local function show(value)
  if type(value) ~= "table" then
    return tostring(value)
  end
  local parts = {}
  for i, entry in ipairs(value) do
    parts[i] = show(entry)
  end
  return "{" .. table.concat(parts, ",") .. "}"
end

---@param kind table
---@param dtype string of the view
---@param other string the dtype of the contiguous side
---@param into_view boolean
---@return table
local function make_row(kind, dtype, other, into_view)
  local made = { kind[2](BYTES // math.max(cuda.dtype(dtype).size, cuda.dtype(other).size)) }
  local arguments = { table.unpack(made, 3) }
  local function view(base)
    return base[made[2]](base, table.unpack(arguments))
  end
  local title = into_view and "into " .. kind[1] or kind[1]
  local spelled = ("%s %s:%s(%s)"):format(dtype, show(made[1]), made[2], show(arguments):sub(2, -2))
  return {
    group = "sweep",
    kind = title,
    into_view = into_view,
    name = ("%s: %s %s %s"):format(title, spelled, into_view and "from" or "to", other),
    unit = "GB/s",
    of_peer = 0.9,
    run = function()
      return run_layout({ shape = made[1], dtype = dtype, to = other, view = view, into_view = into_view })
    end,
  }
end

math.randomseed(SEED)
local rows = {}
for _, kind in ipairs(KINDS) do
  for i = 1, SOURCES do
    local dtype = TYPES[(i - 1) % #TYPES + 1]
    rows[#rows + 1] = make_row(kind, dtype, i > #TYPES and TARGETS[random(#TARGETS)] or dtype, false)
  end
end
for _, kind in ipairs(KINDS) do
  for i = 1, kind[1] == "broadcast" and 0 or DESTINATIONS do
    rows[#rows + 1] = make_row(kind, TYPES[i], i == DESTINATIONS and TARGETS[random(#TARGETS)] or TYPES[i], true)
  end
end
return rows
