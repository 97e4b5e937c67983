-- The types that kernels/runtime/text/looks.h chooses for columns, and the words for its doubts.
local columns = require("cuda.tables.columns")
local dtype = require("cuda.memory.dtype")
local table_columns = require("cuda.files.table_columns")
local time_format = require("cuda.tables.time_format")

---@class cuda.CsvType
---@field number integer as the kernels have it
---@field name string as `info` gives it
---@field dtype string
---@field block integer|"text" the bytes of an element, which say where the kernel stores it
---@field column? cuda.ColumnType

local types = { BY_NUMBER = {}, BY_NAME = {}, NO_VALUES = 20, UNKNOWN = 21, TALLY_WORDS = 32 }

local quote, advice = table_columns.quote, table_columns.advice

local SCALARS = "bool i8 u8 i16 u16 i32 u32 i64 u64 f16 bf16 f32 f64" -- in the order of base/scalar.h
local OTHERS = {
  [16] = { name = "text", dtype = "i32", block = "text" },
  [17] = { name = "time", dtype = "f64", block = 8, column = columns.TIME },
  [18] = { name = "text", dtype = "i32", block = "text" },
  [19] = { name = "i64", dtype = "i64", block = 8, column = columns.NULLABLE },
  [20] = { name = "f64", dtype = "f64", block = 8 },
}
local STRAY_CELL, DECIMAL_MARK, DAY_OR_MONTH, WOULD_ROUND = 1, 2, 3, 4
local WORD, TRUTH, LIKE_NUMBER, NUMBER, NOT_BY_POINT, INEXACT, LIKE_TIME, TIME = 5, 6, 7, 8, 9, 18, 22, 23
types.TIME_LOOK = TIME

do
  local number = 0
  for name in SCALARS:gmatch("%S+") do
    types.BY_NUMBER[number] = { number = number, name = name, dtype = name, block = dtype.size(name) }
    types.BY_NAME[name], number = types.BY_NUMBER[number], number + 1
  end
  for other, type in pairs(OTHERS) do
    type.number, types.BY_NUMBER[other] = other, type
  end
  types.BY_NAME.text, types.BY_NAME.time = OTHERS[16], OTHERS[17]
end

---@param cell string
---@return string? advice
local function formats_for(cell)
  local formats = time_format.guess(cell)
  for i, format in ipairs(formats) do
    formats[i] = ("time_format = %q"):format(format)
  end
  return formats[1] and table.concat(formats, " or ")
end

---@param cell string
---@return string? call nil if dropping characters would change the value, as for (5), 5-, <5 and 5k
local function how_to_read(cell)
  local others, is_listed = {}, {}
  for character in cell:gmatch(utf8.charpattern) do
    if not character:find("[-+%d.,]") and not is_listed[character] then
      others[#others + 1], is_listed[character] = character, true
    end
  end
  if #others == 0 or cell:find("[(<>]") or cell:find("[-+]$") or cell:find("%d[kKMB]$") or tonumber(cell) then
    return nil
  end
  return ("cuda.text.number(c, { strip = %s })"):format(quote(table.concat(others)))
end

---@param name string of the column
---@param cell string
---@param look integer
---@return string problem
---@return string? advice
local function of_stray(name, cell, look)
  if look == WORD or look == TRUTH then
    return "is neither a number nor a time", #cell <= 60 and advice("missing", name, cell) .. " if it means that" or nil
  elseif look == LIKE_NUMBER then
    return "is not a plain number", nil
  elseif look == NUMBER then
    return "is a number among times", nil
  elseif look == NOT_BY_POINT then
    return "has another decimal mark than other cells", nil
  elseif look == LIKE_TIME then
    return "is not a time with a whole year", formats_for(cell)
  end
  return "has its day and month the other way round than other cells", nil
end

---Why a column is unsettled, and what settles it.
---@param column cuda.TableColumn
---@param doubt integer
---@param look integer
---@param cell string that has that look
---@param is_like_time boolean the column has times
---@return string
function types.explain(column, doubt, look, cell, is_like_time)
  local name = column.name
  local problem, remedy
  if doubt == STRAY_CELL then
    problem, remedy = of_stray(name, cell, look)
  elseif doubt == DECIMAL_MARK then
    problem, remedy = "could have decimals or thousands", 'decimal = "." or decimal = ","'
  elseif doubt == DAY_OR_MONTH then
    problem, remedy = "could have its day or its month first", formats_for(cell)
  elseif doubt == WOULD_ROUND then
    problem, remedy =
      "an f64 would round", advice("types", name, look == INEXACT and "f64" or "time") .. " to allow that"
  else
    problem = "is quoted like text, though other columns are bare"
    remedy = advice("types", name, is_like_time and "time" or cell:find("^[-+]?%d+$") and "i64" or "f64")
  end
  local as_text = advice("types", name, "text")
  if doubt == STRAY_CELL and look == LIKE_NUMBER and how_to_read(cell) then
    as_text = ("%s, and read it with %s"):format(as_text, how_to_read(cell))
  end
  return ("column %s has %s, which %s; give %s%s"):format(
    quote(name),
    quote(cell),
    problem,
    remedy and remedy .. ", or " or "",
    as_text
  )
end

---What to do about a cell that does not fit the type that the user gave.
---@param column cuda.TableColumn
---@param cell string
---@return string
function types.advise_on_misfit(column, cell)
  local remedy
  if column.asked == "time" then
    remedy = formats_for(cell)
  elseif cell == "" or tonumber(cell) and column.asked ~= "f64" then
    remedy = advice("types", column.name, cell:find("^[-+]?%d*$") and column.asked ~= "i64" and "i64" or "f64")
  end
  if not remedy and cell ~= "" and #cell <= 60 then
    remedy = advice("missing", column.name, cell) .. " if it means that"
  end
  return ("give %s%s"):format(remedy and remedy .. ", or " or "", advice("types", column.name, "text"))
end

return types
