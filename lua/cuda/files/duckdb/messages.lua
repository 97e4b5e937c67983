-- Says what is wrong with a table in the user's terms, and which option settles it.
local dtype = require("cuda.memory.dtype")
local text = require("cuda.support.text")

local messages = {}

local LONGEST_CELL, FIRST_ROWS, FIRST_LINES = 60, 3, 20

---@param cell string
---@return string
function messages.quote(cell)
  return text.quoted(utf8.len(cell) and cell or cell:sub(1, 4 * LONGEST_CELL), LONGEST_CELL, LONGEST_CELL - 1)
end

---@param fault string DuckDB's
---@return string
function messages.of_library(fault)
  return (fault:match("[^\n]*"):gsub("^[%a ]*Error: ", "", 1))
end

---@param fault string DuckDB's, of a text file
---@return string
function messages.of_text_file(fault)
  local number, line = fault:match("CSV Error on Line: (%d+)"), fault:match("Original Line: [\r\n]*([^\r\n]*)")
  local place = ("line %s, %s,"):format(number, messages.quote(line or ""))
  local wanted, found = fault:match("Expected Number of Columns: (%d+) Found: (%d+)")
  if wanted then
    local advice = "mend it"
    if tonumber(number) <= FIRST_LINES then
      advice = "mend it, or give skip for the lines above the table, or separator, or decimal"
    end
    local comparison = tonumber(found) < tonumber(wanted) and "fewer" or "more"
    return ("%s has %s than the table's %s cells; %s"):format(place, comparison, wanted, advice)
  elseif fault:find("Invalid unicode") or fault:find("not utf%-8 encoded") then
    return (number and "line " .. number or "it") .. " is not UTF-8; save the file as UTF-8"
  elseif fault:find("Maximum line size") then
    return "a line is past the limit of 2 MB, or a quote is never closed"
  elseif number and fault:find("unterminated quote") then
    return place .. " has a quote that is not closed, or text after one"
  elseif fault:find("invalid state") or fault:find("automatically detect") then
    return "its lines end in two ways, it has a stray quote, or it is not text; save it again"
  elseif fault:find("format specifier") then
    return "time_format is wrong: " .. messages.of_library(fault)
  end
  return messages.of_library(fault)
end

---@param column cuda.TableColumn
---@param cell string
---@param is_text_file boolean
---@return string
local function advice_for(column, cell, is_text_file)
  local function types(name)
    local key = column.name:find("^[%a_][%w_]*$") and column.name or ("[%s]"):format(messages.quote(column.name))
    return ('types = { %s = "%s" }'):format(key, name)
  end
  local as_text, is_time = types("text"), column.type == "time"
  if cell:find("^%s*[Tt][Oo][Tt][Aa][Ll]") then
    return "remove that row of totals, or give " .. as_text
  elseif is_time and cell:find(":%d%d%.%d%d%d") and not column.asked then
    return ("an f64 would round it; give %s to allow that, or time_format, or %s"):format(types("time"), as_text)
  elseif is_time and cell:find("%d") then
    return ('give time_format, such as "%%d/%%m/%%y %%H:%%M", or %s'):format(as_text)
  elseif cell:find("^%s*[+-]?0%d+%s*$") and not column.asked then
    return ("a number would lose its leading zeros; give %s, or %s"):format(as_text, types("i64"))
  elseif cell:find("^%s*[+-]?%d+%s*$") and column.type ~= "nothing" then
    return ("it would be rounded or cut; give %s, or another dtype there"):format(as_text)
  elseif (tonumber(cell) or cell:find("^%s*$")) and column.type ~= "nothing" and not dtype.is_float(column.type) then
    return "give " .. types("f64")
  elseif is_text_file and cell:find("%d,%d") then
    return ('give decimal = "," if that is a decimal comma, or %s; thousands separators are not read'):format(as_text)
  elseif is_text_file and (cell:find("^#") or not cell:find("[%d\x80-\xff]")) then
    return ("give missing = %s if it means that, or %s"):format(messages.quote(cell), as_text)
  end
  return ("mend it, or give %s"):format(as_text)
end

---@param column cuda.TableColumn
---@param cell string
---@param row integer
---@param is_text_file boolean
---@return string
function messages.of_mismatch(column, cell, row, is_text_file)
  local form = "row %d of column %s has %s, which does not fit %s: %s%s"
  local shown, type =
    cell == "" and "no value" or messages.quote(cell), column.type == "time" and "a time" or column.type
  local above = is_text_file and row <= FIRST_ROWS and ". For rows above the values, give skip and header" or ""
  return form:format(row, messages.quote(column.name), shown, type, advice_for(column, cell, is_text_file), above)
end

return messages
