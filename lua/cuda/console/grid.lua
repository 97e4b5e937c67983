-- Prints buffers and arrays as aligned grids. Of a large one, only the corners are fetched.
local check = require("cuda.support.check")
local class = require("cuda.support.class")
local columns = require("cuda.tables.columns")
local core = require("cuda.core")
local dtype = require("cuda.memory.dtype")
local text = require("cuda.support.text")
local vector = require("cuda.memory.vector")

local grid = {}

local MOST_CELLS, WIDEST_ROW, EDGE = 256, 16, 3
local NOUNS = { text = "buffer of text", time = "buffer of times", nullable = "buffer with missing values" }
local GAP = core.null -- It is no string, because any of those could be a label.

---How many positions to show at each end of each axis; false for all of them.
---@param shape integer[]
---@param size integer
---@return (integer|false)[]
local function choose_edges(shape, size)
  local edges, room = {}, MOST_CELLS
  for axis = #shape, 1, -1 do
    local edge = math.max(1, math.min(EDGE, room >> axis))
    local fits = size <= MOST_CELLS and (axis < #shape or shape[axis] <= WIDEST_ROW)
    edges[axis] = not fits and shape[axis] > 2 * edge and edge
    room = room // math.min(shape[axis], 2 * edge)
  end
  return edges
end

---Nested tables of the values shown, with GAP for what is left out.
---@param part any a buffer, an array or a slice of one
---@param edges (integer|false)[]
---@param axis integer
---@return table
local function fetch(part, edges, axis)
  local cut = axis
  while edges[cut] == false do
    cut = cut + 1
  end
  if not edges[cut] then
    return part:totable()
  end
  local function corner(range)
    local key = {}
    for i = 1, cut do
      key[i] = i == cut and range or {}
    end
    return fetch(part:slice(table.unpack(key)), edges, cut + 1)
  end
  local function splice(head, tail, depth)
    if depth == cut then
      return table.move(tail, 1, #tail, #head + 2, table.move({ GAP }, 1, 1, #head + 1, head))
    end
    for i = 1, #head do
      splice(head[i], tail[i], depth + 1)
    end
    return head
  end
  return splice(corner({ 1, edges[cut] }), corner({ -edges[cut], -1 }), 1)
end

---@param cell string
---@return integer characters
function grid.width(cell)
  return utf8.len(cell) or #cell
end

---Turns the values into text in place, and returns the widest.
---@param cells table
---@param data cuda.Buffer|cuda.Array that they come from
---@return integer
function grid.to_text(cells, data)
  local width, scalar, column = 0, dtype.split(data.dtype), core.column_type(data)
  for i, cell in ipairs(cells) do
    if type(cell) == "table" then
      width = math.max(width, grid.to_text(cell, data))
    elseif cell ~= GAP then
      cells[i] = core.type(cell) == "vector" and vector.lanes_text(cell) or columns.spell(cell, scalar, column)
      width = math.max(width, grid.width(cells[i]))
    end
  end
  return width
end

---@param cells table
---@param width integer
---@param depth integer
---@param ndim integer
---@return string
local function arrange(cells, width, depth, ndim)
  local parts = {}
  for i, cell in ipairs(cells) do
    if type(cell) == "table" then
      parts[i] = arrange(cell, width, depth + 1, ndim)
    else
      parts[i] = cell == GAP and "..." or (" "):rep(width - grid.width(cell)) .. cell
    end
  end
  local separator = depth == ndim and ", " or (depth < ndim - 1 and ",\n\n" or ",\n") .. (" "):rep(depth)
  return "{" .. table.concat(parts, separator) .. "}"
end

---@param data cuda.Buffer|cuda.Array
---@return string
local function values_of(data)
  if data.size == 0 then
    return "{}"
  end
  local cells = fetch(data, choose_edges(data.shape, data.size), 1)
  return arrange(cells, grid.to_text(cells, data), 1, #data.shape)
end

for _, name in ipairs({ "buffer", "array" }) do
  class.prints(name, function(data)
    local memory = name == "buffer" and data.memory ~= "device" and data.memory .. " " or ""
    local column = core.column_type(data)
    local noun = column and (column.doubt and "buffer of unsettled text" or NOUNS[column.kind]) or name
    local summary = ("%s %s %s%s on %s"):format(data.dtype, data.shape, memory, noun, text.label(data.device))
    local fetched, values = check.attempt(values_of, data)
    return (fetched and values or "(no values: " .. tostring(values) .. ")") .. "\n" .. summary
  end)
end

return grid
