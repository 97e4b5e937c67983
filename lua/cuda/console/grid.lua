-- Prints buffers and arrays as aligned grids. Of a large one, only the corners are fetched.
local check = require("cuda.support.check")
local class = require("cuda.support.class")
local columns = require("cuda.tables.columns")
local core = require("cuda.core")
local dtype = require("cuda.memory.dtype")
local screen = require("cuda.console.screen")
local text = require("cuda.support.text")
local vector = require("cuda.memory.vector")

local grid = { CROWDED_DIGITS = 6 } -- Floats give up digits before a cell is cut, or a frame gives up columns.

local MOST_CELLS, WIDEST_ROW, EDGE, NARROWEST_CELL = 256, 16, 3, 3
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
  local rows, of_rows = screen.settings.rows, math.max(#shape - 1, 1)
  if rows then
    local most_columns = math.max((screen.width() or 0) // NARROWEST_CELL, WIDEST_ROW)
    edges[#shape] = shape[#shape] > most_columns and most_columns // 2
    edges[of_rows] = shape[of_rows] > math.max(rows, 2) and math.max(rows // 2, 1)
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

---Turns the values into text in place, and returns the widest.
---@param cells table
---@param data cuda.Buffer|cuda.Array that they come from
---@param room number for one
---@param digits? integer by default, those of cuda.set_print
---@return integer
function grid.to_text(cells, data, room, digits)
  digits = digits or screen.settings.digits
  local width, scalar, column = 0, dtype.split(data.dtype), core.column_type(data)
  local function spell(cell, most_digits)
    if core.type(cell) == "vector" then
      return vector.lanes_text(cell, most_digits)
    end
    return columns.spell(cell, scalar, column, most_digits)
  end
  for i, cell in ipairs(cells) do
    if type(cell) == "table" then
      width = math.max(width, grid.to_text(cell, data, room, digits))
    elseif cell ~= GAP then
      local spelled = spell(cell, digits)
      if not digits and core.text_width(spelled) > room then
        spelled = spell(cell, grid.CROWDED_DIGITS)
      end
      cells[i] = text.fit(spelled, room, core.text_width)
      width = math.max(width, core.text_width(cells[i]))
    end
  end
  return width
end

---@param cells table
---@param width integer
---@param depth integer
---@param ndim integer
---@param room number for a row's cells, each with its comma and space
---@return string
local function arrange(cells, width, depth, ndim, room)
  local parts, used, indent = { "{" }, 0, (" "):rep(depth)
  for i, cell in ipairs(cells) do
    local separator = (depth < ndim - 1 and ",\n\n" or ",\n") .. indent
    if type(cell) == "table" then
      cell = arrange(cell, width, depth + 1, ndim, room)
    elseif depth < ndim then
      cell = "..."
    else
      local taken = 2 + (cell == GAP and 3 or width)
      local fits = used + taken <= room
      separator, used = fits and ", " or separator, (fits and used or 0) + taken
      cell = cell == GAP and "..." or (" "):rep(width - core.text_width(cell)) .. cell
    end
    parts[i + 1] = (i > 1 and separator or "") .. cell
  end
  return table.concat(parts) .. "}"
end

---A list that is too wide goes on in more lines, and a matrix loses its middle columns.
---@param data cuda.Buffer|cuda.Array
---@return string
local function values_of(data)
  if data.size == 0 then
    return "{}"
  end
  local shape = data.shape
  local ndim, edges = #shape, choose_edges(shape, data.size)
  local room = (screen.width() or math.huge) - 2 * ndim + 2 -- The braces take the rest.
  local cells = fetch(data, edges, 1)
  local width = grid.to_text(cells, data, room - 2)
  local row_width = edges[ndim] and 2 * edges[ndim] * (width + 2) + 5 or shape[ndim] * (width + 2)
  if ndim > 1 and shape[ndim] > 2 and row_width > room then
    edges[ndim] = math.max((room - 5) // (width + 2) // 2, 1) --[[@as integer]]
    cells = fetch(data, edges, 1)
    width = grid.to_text(cells, data, room - 2)
  end
  return arrange(cells, width, 1, ndim, room)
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
