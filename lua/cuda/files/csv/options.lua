-- The options of CSV files, checked.
local check = require("cuda.support.check")
local columns = require("cuda.tables.columns")
local time_format = require("cuda.tables.time_format")

---Each is nil where the file is to show it.
---@class cuda.CsvOptions
---@field separator? string
---@field decimal? string
---@field header? boolean
---@field skip? integer
---@field names? string[]
---@field missing string[] for all columns
---@field missing_by_name table<string, string[]>
---@field time_format string as the kernels take it, or empty
---@field keeps_formulas boolean

local DECIMALS = check.names(". ,")
local LONGEST_MARKER = 255

---@param given any
---@return string[]
local function read_markers(given)
  check.type(given, "missing", "string", "table")
  local markers = type(given) == "string" and { given } or columns.read_strings(given, "missing")
  for _, marker in ipairs(markers) do
    if #marker > LONGEST_MARKER then
      check.fail("a cell that means missing has a limit of %d bytes", LONGEST_MARKER)
    end
  end
  return markers
end

---@param options table
---@param format cuda.Format
---@return cuda.CsvOptions
return function(options, format)
  local separator = options.separator
  if separator ~= nil and not check.type(separator, "separator", "string"):find("^[\t !#-/:-@[-`{-~]$") then
    check.expected(separator, "separator", "one mark of ASCII, a tab or a space, and no quote")
  end
  local read = {
    separator = separator or format.name == "tsv" and "\t" or nil,
    decimal = options.decimal ~= nil and check.choice(options.decimal, "decimal", DECIMALS) or nil,
    skip = options.skip ~= nil and check.at_least(options.skip, "skip", 0) or nil,
    names = options.names ~= nil and columns.read_strings(options.names, "names") or nil,
    missing = options.missing ~= nil and read_markers(options.missing) or {},
    missing_by_name = {},
    time_format = options.time_format ~= nil and time_format.read(options.time_format) or "",
    keeps_formulas = check.flag(options.formulas, "formulas"),
  }
  if options.header ~= nil then
    read.header = check.flag(options.header, "header")
  end
  for name, markers in next, type(options.missing) == "table" and options.missing or {} do
    if math.type(name) ~= "integer" then
      read.missing_by_name[check.type(name, "a column's name", "string")] = read_markers(markers)
    end
  end
  return read
end
