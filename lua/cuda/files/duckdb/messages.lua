-- Says what is wrong with a Parquet file in the user's terms, and which option settles it.
local dtype = require("cuda.memory.dtype")
local table_columns = require("cuda.files.table_columns")

local messages = {}

---@param fault string DuckDB's
---@return string
function messages.of_library(fault)
  return (fault:match("[^\n]*"):gsub("^[%a ]*Error: ", "", 1))
end

---@param column cuda.QueriedColumn
---@param cell string
---@return string
local function advice_for(column, cell)
  local function types(name)
    return table_columns.advice("types", column.name, name)
  end
  if column.type == "time" and cell:find(":%d%d%.%d%d%d") and not column.asked then
    return ("an f64 would round it; give %s to allow that, or %s"):format(types("time"), types("text"))
  elseif cell:find("^%s*[+-]?%d+%s*$") then
    return ("it would be rounded or cut; give %s, or another dtype there"):format(types("text"))
  elseif (tonumber(cell) or cell == "") and column.type ~= "time" and not dtype.is_float(column.type) then
    return "give " .. types("f64")
  end
  return "give " .. types("text")
end

---@param column cuda.QueriedColumn
---@param cell string
---@param row integer
---@return string
function messages.of_mismatch(column, cell, row)
  local shown = cell == "" and "no value" or table_columns.quote(cell)
  local type = column.type == "time" and "a time" or column.type
  local form = "row %d of column %s has %s, which does not fit %s: %s"
  return form:format(row, table_columns.quote(column.name), shown, type, advice_for(column, cell))
end

return messages
