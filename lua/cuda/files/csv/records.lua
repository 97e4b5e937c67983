-- Splits the first few records of a file on the host, to learn its layout before any kernel runs. Quotes count as they
-- do in kernels/runtime/text/split.h.
local check = require("cuda.support.check")
local text = require("cuda.support.text")

---@class cuda.Record
---@field [integer] string its cells, without their quotes
---@field is_quoted table<integer, true>
---@field first integer its place in the sample
---@field after integer that of the next line
---@field filled integer the cells that are not blank
---@field has_stray_quote? boolean in a cell that is not quoted
---@field follows_blank boolean a blank line is above it

local records = {}

local QUOTE, RETURN, LINE_FEED, SPACE = ('"\r\n '):byte(1, 4)
local MOST_RECORDS, LEAST_RECORDS, ENOUGH_CELLS = 40, 3, 2000
local MARKERS = check.names("na n/a null none nan #n/a - ? nat")

---@param cell string
---@return string
function records.trim(cell)
  return cell:find("^ ") and (cell:match("^ *(.*[^ ])") or "") or cell:match("^.*[^ ]") or ""
end

---@param sample string
---@param start integer
---@param separator string
---@return string? cell nil if the sample ends within it
---@return integer stop the place of the separator or the line end
---@return boolean is_quoted
function records.read_cell(sample, start, separator)
  local inside = sample:match(separator == " " and '^"()' or '^ *"()', start)
  local after = inside
  while after do
    after = sample:find('"', after, true)
    if not after then
      return nil, 0, false
    elseif sample:byte(after + 1) ~= QUOTE then
      break
    end
    after = after + 2
  end
  local stop = sample:find("[\r\n%" .. separator .. "]", after or start)
  if not stop then
    return nil, 0, false
  elseif after and sample:match("^ *()", after + 1) >= stop then
    return (sample:sub(inside, after - 1):gsub('""', '"')), stop, true
  end
  return sample:sub(start, stop - 1), stop, false
end

---@param sample string
---@param start integer
---@param separator string
---@return cuda.Record? record nil if the sample ends within it
function records.read(sample, start, separator)
  local record = { is_quoted = {}, first = start, filled = 0 }
  local bare_end = sample:match('^[^"\r\n]*()', start)
  if bare_end > #sample then
    return nil
  end
  -- The cells before any quote are taken in one loop, which is much quicker for a wide table.
  for cell, after in sample:sub(start, bare_end - 1):gmatch(("([^%%%s]*)%%%s()"):format(separator, separator)) do
    record[#record + 1], start = cell, record.first + after - 1
    record.filled = record.filled + ((cell:byte() or SPACE) ~= SPACE and 1 or cell:find("[^ ]") and 1 or 0)
  end
  for number = #record + 1, math.maxinteger do
    local cell, stop, is_quoted = records.read_cell(sample, start, separator)
    if not cell then
      return nil
    end
    record.has_stray_quote = record.has_stray_quote or not is_quoted and cell:find('"', 1, true) ~= nil
    record[number], record.is_quoted[number], start = cell, is_quoted or nil, stop + 1
    record.filled = record.filled + (cell:find("[^ ]") and 1 or 0)
    local ending = sample:byte(stop)
    if ending == RETURN or ending == LINE_FEED then
      record.after = ending == RETURN and sample:byte(start) == LINE_FEED and start + 1 or start
      return record
    end
  end
end

---@param sample string
---@param start integer
---@param separator string
---@return cuda.Record[] records without blank lines
---@return boolean is_enough
function records.read_some(sample, start, separator)
  local list, cells, follows_blank = {}, 0, false
  while #list < MOST_RECORDS and (#list < LEAST_RECORDS or cells < ENOUGH_CELLS) do
    local record = records.read(sample, start, separator)
    if not record then
      break
    end
    if #record > 1 or record.filled > 0 or record.is_quoted[1] then
      record.follows_blank, list[#list + 1], cells = follows_blank, record, cells + #record
    end
    start, follows_blank = record.after, record.filled == 0
  end
  return list, #list >= LEAST_RECORDS
end

---What a cell roughly is. This only tells names from values; the kernels give the types.
---@param cell? string
---@return "whole"|"decimal"|"date"|"truth"|"word"|nil kind nil if it is missing
function records.kind_of(cell)
  if cell and #cell > 5 and cell:find("^%a") and cell:byte(-1) ~= SPACE then
    return "word"
  end
  cell = records.trim(cell or "")
  if cell:find("^[-+]?%d+$") then
    return "whole"
  elseif cell:find("^%d+[-/]%d+[-/]%d+") or cell:find("^%d%d?%.%d%d?%.%d%d%d%d") then
    return "date"
  elseif cell:find("^[-+]?[.,]?%d[%d.,]*$") or cell:find("^[-+]?[%d.,]+[eE][-+]?%d+$") then
    return "decimal"
  end
  local word = #cell <= 5 and text.lower(cell) or cell
  if word == "" or MARKERS[word] then
    return nil
  end
  return (word == "true" or word == "false") and "truth" or "word"
end

---@param record? cuda.Record
---@return boolean whether it has a number or a date. Years do not count among words, since they are often names
function records.has_values(record)
  local has_word, has_year = false, false
  for _, cell in ipairs(record or {}) do
    local kind = records.kind_of(cell)
    if records.is_year(cell) then
      has_year = true
    elseif kind and kind ~= "word" then
      return true
    end
    has_word = has_word or kind == "word"
  end
  return has_year and not has_word
end

---@param cell string
---@return boolean
function records.is_year(cell)
  return cell:find("^ *1[89]%d%d *$") ~= nil or cell:find("^ *2[01]%d%d *$") ~= nil
end

---Whether a name would be misread without quotes.
---@param name string
---@param separator string
---@return boolean
function records.needs_quotes(name, separator)
  local is_special = name:find('[",;|\t\r\n]') or name:find(separator, 1, true) or name:find("^[ #]") or name:find(" $")
  return (is_special or name:find("^\xef\xbb\xbf")) ~= nil or records.kind_of(name) ~= "word"
end

return records
