-- How a file that lua-cuda writes shows that every quoted cell is text, since many programs quote numbers too.
--
-- It needs no sign if its text is plainly words. Otherwise one name is quoted without need, as in `"id",code`; others
-- quote all their names or none. With fewer than two plain names, needless quotes round the cells are the sign. What
-- even that leaves open, such as the text "1,5" or a column of text that is named 2020, gets a blank first line.
local check = require("cuda.support.check")
local columns = require("cuda.tables.columns")
local records = require("cuda.files.csv.records")
local text = require("cuda.support.text")

-- These are the numbers of kernels/runtime/text/looks.h.
local marks = { QUOTES_ON_NAMES_TOO = 0 }
local QUOTES_SAY_NOTHING, QUOTES_MAY_MARK_TEXT, NEEDLESS_QUOTES_MARK_TEXT, QUOTES_MARK_TEXT = 1, 2, 3, 4

local SAMPLED_LABELS, SAMPLED_ROWS = 1024, 100
local DATE_WORDS = check.names("jan feb mar apr may jun jul aug sep oct nov dec mon tue wed thu fri sat sun")

---@param label string
---@return boolean whether it could be taken for a number or a time
local function may_be_value(label)
  local is_word = label:find("^[A-Za-z\xc3-\xe1\xe3-\xff]") and not DATE_WORDS[text.lower(label:sub(1, 3))]
  return label:find("%d") ~= nil and not is_word or label:find("^%A*[Ii][Nn][Ff]") ~= nil and #label <= 11
end

---@param labels cuda.TextLabels
---@return boolean
local function are_plainly_words(labels)
  local has_word = false
  for _, label in ipairs(labels.count <= SAMPLED_LABELS and labels.list or {}) do
    if may_be_value(label) then
      return false
    end
    has_word = has_word or records.kind_of(label) == "word"
  end
  return has_word
end

---@param column cuda.Buffer of text
---@param separator string
---@return boolean whether each of its first cells could be a value that another program would quote too
local function needs_its_quotes(column, separator)
  local has_value, first = false, column:slice({ 1, math.min(#column, SAMPLED_ROWS) })
  for _, position in ipairs(columns.as(first, nil):totable()) do
    if position < 0 or position > assert(columns.labels_of(column)).count then
      return false -- Writing the cell will say what is wrong.
    end
  end
  for _, cell in ipairs(first:totable()) do
    if cell and records.kind_of(cell) then
      if not (cell:find(" ") or cell:find(separator, 1, true)) or not may_be_value(cell) then
        return false
      end
      has_value = true
    end
  end
  return has_value
end

---@param name string
---@return boolean
local function is_value(name)
  return (records.kind_of(name) or "word") ~= "word"
end

---@param names? string[] nil if the file has no header
---@param buffers cuda.Buffer[]
---@param separator string
---@return string lines that start the file
function marks.write_header(names, buffers, separator)
  local cells, plain, chosen = {}, 0, nil
  for i, name in ipairs(names or {}) do
    cells[i] = records.needs_quotes(name, separator) and '"' .. name:gsub('"', '""') .. '"' or name
    if cells[i] == name then
      plain, chosen = plain + 1, (not chosen or cells[chosen]:find(" ") and not name:find(" ")) and i or chosen
    end
  end
  local needs_mark, needs_line = false, false
  for i, buffer in ipairs(buffers) do
    local labels = columns.labels_of(buffer)
    if labels then
      local may_mislead = not are_plainly_words(labels)
      needs_mark = needs_mark or may_mislead
      needs_line = needs_line
        or names and is_value(names[i])
        or may_mislead and plain < 2 and needs_its_quotes(buffer, separator)
    end
  end
  if chosen and needs_mark and plain > 1 and not needs_line then
    cells[chosen] = '"' .. cells[chosen] .. '"'
  end
  return (needs_line and "\n" or "") .. (names and table.concat(cells, separator) .. "\n" or "")
end

---@param rows cuda.Record[]
---@param first integer of those that have values
---@param markers string[]
---@return "words"|"values"|nil kind of the cells that have no quotes, if there are any
function marks.find_bare_cells(rows, first, markers)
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

---Whether a blank first line is our sign.
---@param rows cuda.Record[]
---@param given cuda.CsvOptions
---@return boolean
function marks.has_line(rows, given)
  local first, plain, has_quoted_value = rows[1], 0, false
  if first.first ~= 2 or given.skip or marks.find_bare_cells(rows, 2, given.missing) == "words" then
    return false
  end
  for number, cell in ipairs(given.header ~= false and first or {}) do
    if is_value(cell) and not first.is_quoted[number] then
      return false
    end
    plain, has_quoted_value = plain + (first.is_quoted[number] and 0 or 1), has_quoted_value or is_value(cell)
  end
  return plain < 2 or has_quoted_value
end

---@param names? cuda.Record
---@param separator string
---@param bare_cells? string
---@param is_sure boolean it has the blank line
---@param could_be_ours boolean even with no bare cell
---@return integer
function marks.quote_style(names, separator, bare_cells, is_sure, could_be_ours)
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
    return marks.QUOTES_ON_NAMES_TOO
  elseif bare_cells == "words" then
    return QUOTES_SAY_NOTHING
  elseif is_sure or needless or needless_but_for_spaces and has_bare_spaces then
    return QUOTES_MARK_TEXT
  elseif needless_but_for_spaces then -- It is from a program that quotes whatever has a space.
    return QUOTES_SAY_NOTHING
  elseif names and bare < 2 then
    return NEEDLESS_QUOTES_MARK_TEXT
  end
  return (bare_cells or could_be_ours) and QUOTES_MAY_MARK_TEXT or QUOTES_SAY_NOTHING
end

return marks
