-- Finds where a text file's table lies, and how it is spelled, from a sample of its start and of its end.
--
-- For example, of the lines `Rain in March`, `city;mm`, `Oslo;4,5` and `Bern;0,25`, semicolons split three alike and
-- commas only two. The first line is then a single cell above two names, so it is a title.
local frames = require("cuda.tables.frame")
local header = require("cuda.files.csv.header")
local marks = require("cuda.files.csv.marks")
local records = require("cuda.files.csv.records")
local strings = require("cuda.tables.strings")

---@class cuda.CsvLayout
---@field separator string
---@field names string[]
---@field is_unnamed table<integer, boolean> the header has a gap there
---@field start integer the offset of the first row of values
---@field finish integer that of the end of the last, so far
---@field is_final boolean no rows follow that
---@field extend fun(offset: integer) reads on in a stream, until the finish is past the offset or final
---@field last_byte string before that
---@field row_bytes integer a guess
---@field quote_style integer
---@field is_padded boolean

local SEPARATORS = { "\t", ";", "|", "," } -- Of two that fit equally well, the rarer in text is the separator.
local BLOCK, PLENTY = 1 << 15, 1 << 22

---@param source cuda.Input
---@param offset integer
---@param count integer
---@return string
local function read_at(source, offset, count)
  source.file:seek("set", offset)
  return source:take(math.min(count, source.size - offset))
end

---@param source cuda.Input
---@param lines integer
---@return integer offset after any byte order mark, and so many lines
local function pass_lines(source, lines)
  local offset = read_at(source, 0, 3) == "\xef\xbb\xbf" and 3 or 0
  while lines > 0 and offset < source.size do
    source:reach(offset + BLOCK + 2)
    local block, at = read_at(source, offset, BLOCK + 1), 1
    while lines > 0 and at <= BLOCK do
      local stop = block:find("[\r\n]", at)
      if not stop or stop > BLOCK then
        at = BLOCK + 1
      else
        at, lines = stop + (block:sub(stop, stop + 1) == "\r\n" and 2 or 1), lines - 1
      end
    end
    offset = math.min(offset + at - 1, source.size)
  end
  return offset
end

---@param rows cuda.Record[]
---@return integer width the commonest count of cells above 1, or else 1
---@return number share of the rows that have it
local function usual_width(rows)
  local counts, width = { 0 }, 1
  for _, row in ipairs(rows) do
    if #row > 1 then
      counts[#row] = (counts[#row] or 0) + 1
      width = counts[#row] > counts[width] and #row or width
    end
  end
  return width, counts[width] / math.max(#rows, 1)
end

---@param rows cuda.Record[]
---@param width integer
---@return boolean whether two or more rows at the end have the width, and none before them. A column of lists does not
local function is_regular(rows, width)
  local count = 0
  for _, row in ipairs(rows) do
    if #row == width then
      count = count + 1
    elseif count > 0 then
      return false
    end
  end
  return count > 1
end

---One column of numbers with decimal commas looks like two.
---@param rows cuda.Record[] as commas split them
---@param decimal? string
---@return boolean
local function is_one_column(rows, decimal)
  for i, row in ipairs(rows) do
    local is_number = #row <= 2 and row[1]:find("^ *[-+]?[%d.]+$") and (row[2] or "0"):find("^%d+[eE]?[-+]?%d* *$")
    local is_word = #row == 1 and (i == 1 or not records.kind_of(row[1]))
    if not is_word and not (is_number and (i > 1 or decimal == ",") and not row.is_quoted[1]) then
      return false
    end
  end
  return true
end

---@param sample string
---@param start integer
---@param given cuda.CsvOptions
---@return string
local function choose_separator(sample, start, given)
  local best, best_share = ",", 0
  for _, separator in ipairs(SEPARATORS) do
    if sample:find(separator, start, true) then
      local rows = records.read_some(sample, start, separator)
      local width, share = usual_width(rows)
      for _, row in ipairs(rows) do
        share = row.has_stray_quote and 0.99 * share or share -- It may have cut a quoted cell.
      end
      if separator == "," and best_share == 0 and share > 0 and is_one_column(rows, given.decimal) then
        return ";"
      elseif share > best_share and (#rows[1] > 1 or separator == "," or is_regular(rows, width)) then
        best, best_share = separator, share
      end
    end
  end
  return best
end

---Whether the lines that start with # are comments, and not rows such as colours or a header such as `# x,y`.
---@param sample string
---@param start integer of the first
---@param last integer the start of the last
---@param rows cuda.Record[] that follow them
---@param separator string
---@return "all"|"all but the last"|"none"
local function count_comments(sample, start, last, rows, separator)
  local width, first, final =
    usual_width(rows), records.read(sample, start, separator), records.read(sample, last, separator)
  local is_spaced = sample:find("^#[ #\r\n]", start) ~= nil
  if #rows == 0 or first and #first == width and first.filled == width and not is_spaced then
    return "none"
  end
  local is_header = final and #final == width and final.filled == width and not records.has_values(final)
  return is_header and records.has_values(rows[1]) and not rows[1].follows_blank and "all but the last" or "all"
end

---@param rows cuda.Record[]
---@param number integer of one above which there are only titles
---@param width integer
---@return boolean
local function is_title(rows, number, width)
  local row, below = rows[number], rows[number + 1]
  if not below or width == 1 or row.filled == #row and #row == width then
    return false
  elseif row.filled == 0 then
    return not records.has_values(below)
  elseif #row == 1 then
    local is_set_apart = below.follows_blank or not records.has_values(below) and records.has_values(rows[number + 2])
    return records.kind_of(row[1]) == "word" and (width > 2 or is_set_apart or #below ~= 2)
  end
  -- Any other line is a title only if there is a header below it, and it is not like that.
  for later = number + 1, #rows do
    local names = rows[later]
    if #names >= width and 2 * names.filled > #names and (#row ~= #names or 2 * row.filled <= names.filled) then
      local is_set_apart = names.follows_blank or #row <= #names and records.has_values(rows[later + 1])
      local is_alone = row.filled == 1 and row[1] ~= "" and #row > 2
      return not records.has_values(names) and (is_set_apart or is_alone)
    elseif #names == #row and names.filled == #names and #row == width then
      return false
    end
  end
  return false
end

---@param sample string
---@param given cuda.CsvOptions
---@return cuda.Record[] rows from the header on
---@return string separator
---@return boolean is_enough
local function find_rows(sample, given)
  local named, after = sample:match('^"?sep=([\t !#-/:-@[-`{-~])"?[,; ]*[\r\n]()')
  local start = sample:match("^[ \r\n]*[\r\n]()", after) or after or 1
  local body, last = start, start
  while not given.skip and sample:find("^#[^\r\n]*[\r\n]", body) do
    last, body = body, sample:match("^#[^\r\n]*[\r\n]\n?()", body)
    body = sample:match("^[ \r\n]*[\r\n]()#", body) or body
  end
  local separator = given.separator
    or named
    or choose_separator(sample, sample:find("[^\r\n]", body) and body or start, given)
  local rows, is_enough = records.read_some(sample, body, separator)
  local comments = body > start and count_comments(sample, start, last, rows, separator) or "all"
  if comments == "none" or comments == "all but the last" and given.header ~= false then
    rows = records.read_some(sample, comments == "none" and start or last, separator)
  end
  local width, share = usual_width(rows)
  width = (share >= 0.5 or #rows > 0 and #rows[#rows] == width) and width or 1
  while not given.skip and given.header ~= false and rows[1] and is_title(rows, 1, width) do
    table.remove(rows, 1)
  end
  return rows, separator, is_enough
end

---Spreadsheets write rows of bare separators below a table.
---@param source cuda.Input
---@param layout cuda.CsvLayout
---@return integer offset of the end of the last row that has a value
local function end_of_values(source, layout)
  local may_quote = layout.quote_style == marks.QUOTES_ON_NAMES_TOO
  local empty, size = "^[\r\n %" .. layout.separator .. (may_quote and '"]*' or "]*"), 256
  local tail, offset
  repeat
    offset, size = math.max(source.size - size, layout.start), 4 * size
    tail = read_at(source, offset, source.size - offset):reverse():match(empty):reverse()
  until #tail < source.size - offset or offset == layout.start
  local kept = #tail == source.size - layout.start and 0 or tail:match("^[^\r\n]*\r?\n?()") - 1
  for line, after in (may_quote and tail or ""):gmatch("([^\r\n]*)\r?\n?()") do
    if line:find('"""') or line:gsub('""', ""):find('"') then
      kept = math.max(kept, after - 1)
    end
  end
  return source.size - #tail + kept
end

---Whether each row has a first cell that the header has no name for, as R writes them.
---@param rows cuda.Record[]
---@return boolean
local function has_row_names(rows)
  local has_last = false
  for i = 2, #rows do
    if #rows[i] ~= #rows[1] + 1 then
      return false
    end
    has_last = has_last or rows[i][#rows[i]]:find("[^ ]") ~= nil
  end
  return has_last
end

---@param source cuda.Input
---@param given cuda.CsvOptions
---@return cuda.Record[] rows
---@return string separator
---@return integer offset of the sample that they are in
local function sample_rows(source, given)
  local start = read_at(source, 0, 4)
  if
    start:find("^\xff\xfe")
    or start:find("^\xfe\xff")
    or start:find("^[^\0]\0[^\0]\0")
    or start:find("^\0[^\0]\0")
  then
    local order = start:find("^\0") and "BE" or start:find("^.\0") and "LE" or ""
    source:fail('it is not UTF-8; give encoding = "UTF-16%s"', order)
  end
  local offset, size = pass_lines(source, given.skip or 0), BLOCK
  while true do
    source:reach(offset + size + 1)
    local is_whole = offset + size >= source.size
    local sample = read_at(source, offset, size) .. (is_whole and "\n" or "")
    local rows, separator, is_enough = {}, ",", false
    if is_whole or size >= PLENTY or select(2, sample:gsub("[\r\n]+", "", 3)) == 3 then
      -- A return at the very end may be half of a line end.
      rows, separator, is_enough = find_rows(sample:byte(-1) == 13 and sample:sub(1, -2) or sample, given)
    end
    if rows[1] and (is_enough or is_whole or size >= PLENTY) then
      return rows, separator, offset
    elseif is_whole and not sample:find("[^ \r\n]") then
      source:fail(given.skip and "it has no line after those that skip leaves out" or "it is empty")
    elseif is_whole or size > strings.LONGEST then
      source:fail("it has no header, or that has a quote that is never closed, or is past the limit of 256 MiB")
    end
    size = 4 * size
  end
end

---@param source cuda.Input
---@param given cuda.CsvOptions
---@return cuda.CsvLayout
return function(source, given)
  local rows, separator, offset = sample_rows(source, given)
  local first = rows[1]
  local lacks_first_name = given.header ~= false and has_row_names(rows)
  if #first + (lacks_first_name and 1 or 0) > frames.MOST_COLUMNS then
    source:fail("it has %d columns, and the limit is %d", #first, frames.MOST_COLUMNS)
  end
  local has_header, has_line = given.header, marks.has_line(rows, given)
  if has_header == nil then
    has_header = has_line or lacks_first_name or header.is_present(source, rows, given.names ~= nil)
  end
  local layout = { separator = separator, is_padded = has_header and header.is_padded(first), is_unnamed = {} }
  local cells = { lacks_first_name and "" or nil }
  for number, cell in ipairs(first) do
    cell = not has_header and "" or first.is_quoted[number] and cell or records.trim(cell)
    if not utf8.len(cell) then
      source:fail('its header is not UTF-8; give its encoding, such as encoding = "WINDOWS-1252"')
    end
    cells[#cells + 1] = cell
    layout.is_unnamed[#cells] = cell == "" and has_header and not given.names
  end
  if given.names and #given.names ~= #cells then
    source:fail("it has %d columns, and names has %d", #cells, #given.names)
  end
  layout.names = given.names or header.names(cells, given.keeps_formulas)
  local bare_cells = marks.find_bare_cells(rows, has_header and 2 or 1, given.missing)
  layout.quote_style =
    marks.quote_style(has_header and first or nil, separator, bare_cells, has_line, given.header == false)
  layout.start = math.min(offset + (has_header and first.after or first.first) - 1, source.size)
  layout.row_bytes = (rows[#rows].after - first.first) // #rows + 1
  -- In a table of our own text alone, an empty row is the only way to write one whose values are all missing.
  local keeps_empty_rows = not bare_cells and layout.quote_style ~= marks.QUOTES_ON_NAMES_TOO
  local function find_finish()
    layout.finish, layout.is_final = keeps_empty_rows and source.size or end_of_values(source, layout), source.is_whole
    layout.last_byte = read_at(source, layout.finish - 1, 1)
  end
  function layout.extend(wanted)
    while layout.finish <= wanted and not layout.is_final do
      source:reach(math.max(wanted + 1, 2 * source.size - layout.finish + 1))
      find_finish()
    end
  end
  find_finish()
  return layout
end
