-- Whether a table's first record has its names, what those are, and what its quotes mean.
local records = require("cuda.files.csv.records")
local table_columns = require("cuda.files.table_columns")

local header = {}

-- These are the numbers of kernels/runtime/text/looks.h.
local QUOTES_ON_NAMES_TOO, QUOTES_SAY_NOTHING, QUOTES_MAY_MARK_TEXT = 0, 1, 2
local NEEDLESS_QUOTES_MARK_TEXT, QUOTES_MARK_TEXT = 3, 4
header.QUOTES_ON_NAMES_TOO = QUOTES_ON_NAMES_TOO

---@param rows cuda.Record[] the first, and those below it
---@param number integer of a column
---@return string? kind of the cells below the first: that of a value, if there is one
---@return boolean is_quoted
local function kind_below(rows, number)
  local found = nil
  for i = 2, #rows do
    local kind = records.kind_of(rows[i][number])
    if kind and kind ~= "word" and kind ~= "whole" then
      return kind, rows[i].is_quoted[number] == true
    end
    found = kind and (not found or found.kind == "word") and { kind = kind, row = rows[i] } or found
  end
  return found and found.kind, found ~= nil and found.row.is_quoted[number] == true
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
    local below, is_below_quoted = nil, false
    if kind then
      below, is_below_quoted = kind_below(rows, number)
    end
    local differs = below and below ~= kind and not (IS_NUMBER[kind] and IS_NUMBER[below])
    if differs or below and below ~= "word" and first.is_quoted[number] and not is_below_quoted then
      return true
    elseif kind == "whole" then
      local value = tonumber(cell)
      has_repeat, is_seen[value] = has_repeat or is_seen[value] == true, true
      are_years, are_above_decimals = are_years and records.is_year(cell), are_above_decimals and below == "decimal"
      are_counted, wholes[#wholes + 1] = are_counted and (#wholes == 0 or value == wholes[#wholes] + 1), value
    end
    has_word = has_word or kind == "word" or number == 1 and cell == "" and #first > 1
    has_other = has_other or kind ~= nil and kind ~= "word" and kind ~= "whole"
  end
  if has_other then
    return #rows == 1 and first.is_quoted[1] == true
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

---@param rows cuda.Record[]
---@param first integer of those that have values
---@param markers string[]
---@return "words"|"values"|nil kind of the cells that have no quotes, if there are any
function header.find_bare_cells(rows, first, markers)
  local found, is_no_word = nil, { inf = true }
  for _, marker in ipairs(markers) do
    is_no_word[marker] = true
  end
  for i = first, #rows do
    for number, cell in ipairs(rows[i]) do
      if not rows[i].is_quoted[number] and cell:find("[^ ]") then
        if cell:find("^%a%D*$") and not is_no_word[cell] and records.kind_of(cell) == "word" then
          return "words"
        end
        found = "values"
      end
    end
  end
  return found
end

---lua-cuda quotes all text and no number. Where its text could be taken for numbers, it shows that by quoting one name
---that needs no quotes, which other programs do only if they quote them all.
---@param names? cuda.Record
---@param separator string
---@param bare_cells? string
---@return integer
function header.quote_style(names, separator, bare_cells)
  local bare, has_bare_spaces, needless, needless_but_for_spaces = 0, false, false, false
  for number, name in ipairs(names or {}) do
    local has_spaces = name:find(" ") ~= nil
    if not assert(names).is_quoted[number] then
      bare, has_bare_spaces = bare + (name ~= "" and 1 or 0), has_bare_spaces or has_spaces
    elseif not records.needs_quotes(name, separator) then
      needless, needless_but_for_spaces = needless or not has_spaces, needless_but_for_spaces or has_spaces
    end
  end
  if bare == 0 and (needless or needless_but_for_spaces) then
    return QUOTES_ON_NAMES_TOO
  elseif bare_cells == "words" then
    return QUOTES_SAY_NOTHING
  elseif needless or needless_but_for_spaces and has_bare_spaces then
    return QUOTES_MARK_TEXT
  elseif names and bare < 2 then
    return NEEDLESS_QUOTES_MARK_TEXT
  end
  return bare_cells and QUOTES_MAY_MARK_TEXT or QUOTES_SAY_NOTHING
end

return header
