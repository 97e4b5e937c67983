-- Finding and filling the missing values of any column.
local api = require("cuda.support.api")
local check = require("cuda.support.check")
local column_rules = require("cuda.tables.rules")
local columns = require("cuda.tables.columns")
local core = require("cuda.core")
local registry = require("cuda.arrays.registry")

---@param column cuda.Buffer
---@return cuda.Buffer
local function ismissing(column)
  local type = core.column_type(check.receiver(column))
  if type and type ~= columns.TIME then
    return columns.as(column, nil):eq(columns.MISSING[type.kind])
  end
  return column:isnan()
end

---@param column cuda.Buffer
---@param value any
---@return cuda.Buffer
local function fill_missing(column, value)
  local type = core.column_type(check.receiver(column))
  check.type(value, "the value", "number", "string", "buffer", "boolean", "complex", "vector")
  local gaps <close> = ismissing(column)
  local filled = api.where(gaps, value, column)
  if type == columns.NULLABLE and value and core.column_type(value) ~= type then
    return core.make_column(filled, nil)
  end
  return filled
end

for name, call in pairs({ ismissing = ismissing, fill_missing = fill_missing }) do
  registry.add("buffer." .. name, { call = call, columns = column_rules.as_given })
end
