-- Prints a frame as an aligned table. Of a large one, only the ends are fetched.
local check = require("cuda.support.check")
local class = require("cuda.support.class")
local columns = require("cuda.tables.columns")
local core = require("cuda.core")
local frames = require("cuda.tables.frame")
local grid = require("cuda.console.grid")
local screen = require("cuda.console.screen")
local text = require("cuda.support.text")

local MOST_ROWS, EDGE_ROWS, MOST_COLUMNS, EDGE_COLUMNS, LONGEST_NAME = 20, 5, 12, 5, 32
local GAP, SPACE = "...", "  "

---A column's cells, from its name down.
---@alias cuda.PrintedColumn {[integer]: string, width: integer}

---@param count integer
---@return integer[][] ranges of the rows that are shown, with a gap between them
local function ranges_of(count)
  local most = screen.settings.rows
  if count <= (most or MOST_ROWS) then
    return { { 1, count } }
  end
  local head, tail = most and (most + 1) // 2 or EDGE_ROWS, most and most // 2 or EDGE_ROWS
  return { { 1, head }, { count - tail + 1, count } }
end

---@param cells string[] the heading
---@param ranges integer[][]
---@param cells_in fun(range: integer[]): string[]
---@return cuda.PrintedColumn
local function column_of(cells, ranges, cells_in)
  for i, range in ipairs(ranges) do
    if i > 1 then
      cells[#cells + 1] = GAP
    end
    local more = cells_in(range)
    table.move(more, 1, #more, #cells + 1, cells)
  end
  local column = table.move(cells, 1, #cells, 1, { width = 0 })
  for _, cell in ipairs(cells) do
    column.width = math.max(column.width, core.text_width(cell))
  end
  return column
end

---@param spell fun(row: integer): string
---@return fun(range: integer[]): string[]
local function for_each_row(spell)
  return function(range)
    local cells = {}
    for row = range[1], range[2] do
      cells[#cells + 1] = spell(row)
    end
    return cells
  end
end

---@param name string
---@param buffer cuda.Buffer
---@param ranges integer[][]
---@param room number
---@param digits? integer
---@return cuda.PrintedColumn
local function column_of_buffer(name, buffer, ranges, room, digits)
  local column = core.column_type(buffer)
  local kind = column and column.doubt and "unsettled" or columns.type_of(buffer)
  name = text.fit(text.printable(name), room < math.huge and math.min(room, LONGEST_NAME) or room, core.text_width)
  return column_of({ name, kind }, ranges, function(range)
    local cells = range[1] <= range[2] and buffer:slice(range):totable() or {}
    grid.to_text(cells, buffer, room, digits)
    return cells
  end)
end

---Takes columns from both ends in turn, as long as they fit.
---@param state cuda.FrameState
---@param ranges integer[][]
---@param room number
---@param digits? integer
---@return cuda.PrintedColumn[] shown with a gap in place of any others
---@return string[] others their names
local function choose_columns(state, ranges, room, digits)
  local names, left, right = state.names, {}, {}
  local most = (room < math.huge or #names <= MOST_COLUMNS) and #names or 2 * EDGE_COLUMNS
  local widest = room - #SPACE - (#names > 1 and #SPACE + #GAP or 0)
  for count = 1, most do
    local is_left = count % 2 == 1
    local name = is_left and names[#left + 1] or names[#names - #right]
    local column = column_of_buffer(name, state.buffers[name], ranges, widest, digits)
    room = room - #SPACE - column.width
    if count > 1 and room < (count < #names and #SPACE + #GAP or 0) then
      break
    end
    table.insert(is_left and left or right, column)
  end
  local others = table.move(names, #left + 1, #names - #right, 1, {})
  if others[1] then
    left[#left + 1] = column_of(
      { GAP, "" },
      ranges,
      for_each_row(function()
        return GAP
      end)
    )
  end
  for i = #right, 1, -1 do
    left[#left + 1] = right[i]
  end
  return left, others
end

---@param state cuda.FrameState
---@return string
local function aligned(state)
  local ranges, width, lines = ranges_of(state.rows), screen.width(), {}
  local numbers = column_of({ "", "" }, ranges, for_each_row(tostring))
  local shown, others = choose_columns(state, ranges, (width or math.huge) - numbers.width)
  if width and others[1] and not screen.settings.digits then
    shown, others = choose_columns(state, ranges, width - numbers.width, grid.CROWDED_DIGITS)
  end
  table.insert(shown, 1, numbers)
  for _, column in ipairs(shown) do
    for line, cell in ipairs(column) do
      lines[line] = (lines[line] and lines[line] .. SPACE or "")
        .. (" "):rep(column.width - core.text_width(cell))
        .. cell
    end
  end
  if width and others[1] then
    lines[#lines + 1] = text.fit(text.printable("not shown: " .. table.concat(others, ", ")), width, core.text_width)
  end
  return table.concat(lines, "\n") .. "\n"
end

class.extend("frame", {
  __tostring = function(frame)
    local state = frames.state_of(frame)
    local summary = ("frame of %s and %s"):format(text.counted(state.rows, "row"), text.counted(#state.names, "column"))
    if #state.names == 0 then
      return summary
    end
    local fetched, values = check.attempt(aligned, state)
    return (fetched and values or "(no values: " .. tostring(values) .. ")\n") .. summary
  end,
})
