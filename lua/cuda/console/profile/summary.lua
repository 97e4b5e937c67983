-- A profile as it is printed.
local statements = require("cuda.console.prompt.statements")
local system = require("cuda.support.system")
local text = require("cuda.support.text")

local MOST_ROWS, LONGEST_CODE = 25, 48

---@param row cuda.ProfileRow
---@param sources table<string, string[]> the lines of the files that have been read
---@return string
local function code_at(row, sources)
  if not sources[row.file] then
    sources[row.file] = {}
    for line in (statements.source_of(row.file) or system.read(row.file) or ""):gmatch("([^\n]*)\n?") do
      table.insert(sources[row.file], line)
    end
  end
  local code = (sources[row.file][row.line] or ""):gsub("%c", " "):match("^ *(.-) *$")
  if (utf8.len(code) or 0) > LONGEST_CODE then
    return code:sub(1, utf8.offset(code, LONGEST_CODE - 2) - 1) .. "..."
  end
  return code
end

---@param state cuda.ProfileState
---@return string[] lines
local function table_of(state)
  local cells, sources = { { "line", "operation", "calls", "ms", "share", "GB/s", "" } }, {}
  for i = 1, math.min(#state.rows, MOST_ROWS) do
    local row = state.rows[i]
    cells[i + 1] = {
      ("%s:%d"):format(row.file:match("[^/]*$"), row.line),
      row.operation,
      tostring(row.calls),
      text.format("%.3f", row.time),
      text.format("%.0f%%", state.device_time > 0 and 100 * row.time / state.device_time or 0),
      row.rate and text.format(row.rate < 10 and "%.2f" or "%.0f", row.rate) or "",
      code_at(row, sources),
    }
  end
  local lines = {}
  for column = 1, #cells[1] do
    local width, is_number = 0, column >= 3 and column <= 6
    for _, row in ipairs(cells) do
      width = math.max(width, #row[column])
    end
    for i, row in ipairs(cells) do
      local padding = (" "):rep(width - #row[column])
      lines[i] = (lines[i] or "") .. (is_number and padding .. row[column] or row[column] .. padding) .. "  "
    end
  end
  return lines
end

---@param state cuda.ProfileState
---@return string
return function(state)
  local lines = #state.rows > 0 and table_of(state) or {}
  if #state.rows > MOST_ROWS then
    lines[#lines + 1] = ("and %d shorter rows, which .rows has"):format(#state.rows - MOST_ROWS)
  end
  lines[#lines + 1] = text.format("%.3f ms in all, %.3f on the device", state.elapsed, state.device_time)
  lines[#lines + 1] = text.format(
    "waiting %.3f ms, transferring %.3f, compiling %.3f",
    state.waiting,
    state.transferring,
    state.compiling
  )
  table.move(state.notes, 1, #state.notes, #lines + 1, lines)
  return (table.concat(lines, "\n"):gsub(" +\n", "\n"))
end
