-- Whether a table's first record has its names, and what those are.
local records = require("cuda.files.csv.records")
local table_columns = require("cuda.files.table_columns")

local header = {}

---@param rows cuda.Record[] the first, and those below it
---@param number integer of a column
---@return string? kind of the cells below the first: that of a value, if there is one
local function kind_below(rows, number)
  local found = nil
  for i = 2, #rows do
    local kind = records.kind_of(rows[i][number])
    if kind and kind ~= "word" and kind ~= "whole" then
      return kind
    end
    found = (not found or found == "word") and kind or found
  end
  return found
end

---Whether the first record's cell has quotes where the next below it has none, or the other way round. Quotes that the
---cell may need do not count.
---@param rows cuda.Record[]
---@param number integer of a column
---@return boolean
local function is_quoted_otherwise(rows, number)
  local function has_needless_quotes(row)
    return row.is_quoted[number] == true and not row[number]:find('[,;|\t"\r\n]')
  end
  for i = 2, #rows do
    if rows[i].is_quoted[number] or records.kind_of(rows[i][number]) then
      local quoted = rows[1].is_quoted[number] and rows[1] or rows[i]
      return rows[1].is_quoted[number] ~= rows[i].is_quoted[number] and has_needless_quotes(quoted)
    end
  end
  return has_needless_quotes(rows[1])
end

local IS_NUMBER = { whole = true, decimal = true }

---@param source cuda.Input
---@param rows cuda.Record[]
---@param has_own_names boolean the user gave some
---@return boolean
function header.is_present(source, rows, has_own_names)
  local first, wholes, has_word, has_other = rows[1], {}, false, false
  local is_seen, has_repeat, are_years, are_counted, are_above_decimals = {}, false, true, true, true
  for number, cell in ipairs(first) do
    local kind = records.kind_of(cell)
    local below = kind and kind_below(rows, number)
    local differs = below and below ~= kind and not (IS_NUMBER[kind] and IS_NUMBER[below])
    if differs or kind and kind ~= "word" and is_quoted_otherwise(rows, number) then
      return true
    elseif kind == "whole" then
      local value = assert(tonumber(cell))
      has_repeat, is_seen[value] = has_repeat or is_seen[value] == true, true
      are_years, are_above_decimals = are_years and records.is_year(cell), are_above_decimals and below == "decimal"
      are_counted, wholes[#wholes + 1] = are_counted and (#wholes == 0 or value == wholes[#wholes] + 1), value
    end
    has_word = has_word or kind == "word" or number == 1 and cell == "" and #first > 1
    has_other = has_other or kind ~= nil and kind ~= "word" and kind ~= "whole"
  end
  if has_other then
    return false
  elseif
    #wholes == 0 or has_word and (are_years or not has_repeat and (are_counted and #wholes > 1 or are_above_decimals))
  then
    return true
  elseif has_repeat or has_own_names then
    return false
  end
  return source:fail(
    "its first row has %s, which could be a name or a value; give header = false, or header = true",
    table_columns.quote(tostring(wholes[1]))
  )
end

---@param first cuda.Record
---@return boolean whether spaces pad the cells, as they do the names
function header.is_padded(first)
  for number, cell in ipairs(first) do
    if not first.is_quoted[number] and cell ~= records.trim(cell) then
      return true
    end
  end
  return false
end

---Empty names become column3 and so on, and a repeated one gets _2.
---@param cells string[]
---@param keeps_formulas boolean
---@return string[]
function header.names(cells, keeps_formulas)
  local names, is_taken, repeats = {}, {}, {}
  for number, cell in ipairs(cells) do
    names[number] = not keeps_formulas and cell:match("^'('*[-=+@\t\r].*)$") or cell
    is_taken[names[number]] = true
  end
  for number, own in ipairs(names) do
    local stem = own == "" and "column" .. number or own
    if repeats[stem] or own == "" and is_taken[stem] then
      repeat
        repeats[stem] = (repeats[stem] or 1) + 1
        names[number] = ("%s_%d"):format(stem, repeats[stem])
      until not is_taken[names[number]]
    else
      names[number], repeats[stem] = stem, 1
    end
    is_taken[names[number]] = true
  end
  return names
end

return header
