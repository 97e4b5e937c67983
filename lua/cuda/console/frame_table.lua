-- Prints a frame as an aligned table. Of a large one, only the ends are fetched.
local check = require("cuda.support.check")
local class = require("cuda.support.class")
local columns = require("cuda.tables.columns")
local core = require("cuda.core")
local frames = require("cuda.tables.frame")
local grid = require("cuda.console.grid")

local MOST_ROWS, EDGE_ROWS, MOST_COLUMNS, EDGE_COLUMNS = 20, 5, 12, 5
local GAP = "..."

---@param count integer
---@param most integer
---@param edge integer
---@return integer[][] ranges that are shown, with a gap between them
local function ranges_of(count, most, edge)
  return count <= most and { { 1, count } } or { { 1, edge }, { count - edge + 1, count } }
end

---@param heading string[]
---@param ranges integer[][]
---@param cells_in fun(range: integer[]): string[]
---@return string[]
local function cells_of(heading, ranges, cells_in)
  for i, range in ipairs(ranges) do
    if i > 1 then
      heading[#heading + 1] = GAP
    end
    local cells = cells_in(range)
    table.move(cells, 1, #cells, #heading + 1, heading)
  end
  return heading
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
---@return string[]
local function column_cells(name, buffer, ranges)
  local column = core.column_type(buffer)
  local kind = column and column.doubt and "unsettled" or columns.type_of(buffer)
  return cells_of({ (name:gsub("%c", "?")), kind }, ranges, function(range)
    local cells = buffer:slice(range):totable()
    grid.to_text(cells, buffer)
    return cells
  end)
end

---@param state cuda.FrameState
---@return string
local function aligned(state)
  local ranges = ranges_of(state.rows, MOST_ROWS, EDGE_ROWS)
  local shown, lines = { cells_of({ "", "" }, ranges, for_each_row(tostring)) }, {}
  for i, range in ipairs(ranges_of(#state.names, MOST_COLUMNS, EDGE_COLUMNS)) do
    if i > 1 then
      shown[#shown + 1] = cells_of(
        { GAP, "" },
        ranges,
        for_each_row(function()
          return GAP
        end)
      )
    end
    for _, name in ipairs({ table.unpack(state.names, range[1], range[2]) }) do
      shown[#shown + 1] = column_cells(name, state.buffers[name], ranges)
    end
  end
  for _, cells in ipairs(shown) do
    local width = 0
    for _, cell in ipairs(cells) do
      width = math.max(width, grid.width(cell))
    end
    for line, cell in ipairs(cells) do
      lines[line] = (lines[line] and lines[line] .. "  " or "") .. (" "):rep(width - grid.width(cell)) .. cell
    end
  end
  return table.concat(lines, "\n") .. "\n"
end

---@param count integer
---@param noun string
---@return string
local function counted(count, noun)
  return ("%d %s%s"):format(count, noun, count == 1 and "" or "s")
end

class.extend("frame", {
  __tostring = function(frame)
    local state = frames.state_of(frame)
    local summary = ("frame of %s and %s"):format(counted(state.rows, "row"), counted(#state.names, "column"))
    if #state.names == 0 then
      return summary
    end
    local fetched, values = check.attempt(aligned, state)
    return (fetched and values or "(no values: " .. tostring(values) .. ")\n") .. summary
  end,
})
