-- What the output can show, and the settings of printing.
local api = require("cuda.support.api")
local check = require("cuda.support.check")
local core = require("cuda.core")

---@class cuda.Screen
---@field columns integer
---@field rows integer
---@field has_colour boolean it takes escape codes

local screen = {
  settings = {}, ---@type {digits?: integer, rows?: integer, width?: integer}
}

local LIMITS = { digits = 17, rows = 1000000, width = 10000 }
local USUAL_COLUMNS, USUAL_ROWS = 80, 40

---@param options? cuda.PrintOptions
function api.set_print(options)
  local chosen = options == nil and {} or check.options(screen.settings, LIMITS)
  for name, value in pairs(check.options(options, LIMITS)) do
    chosen[name] = check.at_least(value, name, 1)
    if chosen[name] > LIMITS[name] then
      check.expected(value, name, "within the limit of " .. LIMITS[name])
    end
  end
  screen.settings = chosen
end

---@return integer? columns that printing must stay within
function screen.width()
  return screen.settings.width or (core.terminal_size(io.stdout))
end

---@param file? file* nil for text that may go anywhere
---@return cuda.Screen
function screen.of(file)
  local columns, rows = core.terminal_size(file)
  return {
    columns = screen.settings.width or columns or USUAL_COLUMNS,
    rows = rows or USUAL_ROWS,
    has_colour = columns ~= nil and (os.getenv("NO_COLOR") or "") == "" and os.getenv("TERM") ~= "dumb",
  }
end

---@param ink? string the bytes of red, green and blue, or nil for the terminal's own
---@param paper? string likewise
---@return string code
function screen.colour(ink, paper)
  local ink_code = ink and (";38;2;%d;%d;%d"):format(ink:byte(1, 3)) or ""
  return "\27[0" .. ink_code .. (paper and (";48;2;%d;%d;%d"):format(paper:byte(1, 3)) or "") .. "m"
end

return screen
