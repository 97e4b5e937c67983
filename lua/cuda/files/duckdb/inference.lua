-- Counts what the cells of a text file look like, and gives each column the type that most of them have. A cell that
-- is then left over is an error when it is read.
local Database = require("cuda.files.duckdb.database")
local conversions = require("cuda.files.duckdb.conversions")
local text = require("cuda.support.text")

---@class cuda.CellCounts
---@field counts table<string, integer> by look, and of `all`, and of those that are `formatted` as time_format says
---@field examples table<string, string[]> by look: the first and the last in byte order

local inference = {}

---@param dates string[]
---@return string[] formats with and without a time of day
local function with_clocks(dates)
  local formats = {}
  for _, clock in ipairs({ "", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p" }) do
    for _, date in ipairs(dates) do
      formats[#formats + 1] = date .. clock
    end
  end
  return formats
end

local TIME_FORMATS = {
  day_first = with_clocks({ "%d/%m/%Y", "%d.%m.%Y", "%d-%m-%Y" }),
  month_first = with_clocks({ "%m/%d/%Y", "%m.%d.%Y", "%m-%d-%Y" }),
  month_named = with_clocks({ "%d %b %Y", "%d-%b-%Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y" }),
}

local MONTH = [[(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)\pL*\.?]]
local DATES = {
  [[\d{4}[-/.]\d\d?[-/.]\d\d?]],
  [[\d\d?[-/.]\d\d?[-/.](\d\d){1,2}]],
  [[\d\d?[ -]%s[ -]\d{2,4}]],
  [[%s \d\d?,? \d{4}]],
}
local LIKE_DATE = [[\s*(]] .. table.concat(DATES, "|"):format(MONTH, MONTH) .. [[)([ T,].*|\s*)]]
-- With other separators, signs, brackets, a currency, a per cent or a short unit.
local LIKE_NUMBER = [[\s*[-+\x{2212}(]*\p{Sc}?\s?-?(\p{Nd}{1,3}([.,''\x{2019}\pZ]\p{Nd}{2,3})*|\p{Nd}*)[.,]?\p{Nd}+]]
  .. [[([eE][-+]?\d+)?(\pZ?[\p{Sc}%]|\pZ[\pL\x{b0}/]{1,4}|[-)])?\s*]]
local LIKE_MISSING = [[(?i)\s*(n/?a|nat|null|none|nil|missing|\\n|-+|\?|\.|#[a-z/0]+[!?]?)\s*]]

local LOOK = [[CASE
  WHEN $blank THEN 'blank'
  WHEN $whole AND TRY_CAST(c AS BIGINT) IS NOT NULL THEN 'whole'
  WHEN $zero THEN 'leading_zero'
  WHEN TRY_CAST($number AS DOUBLE) IS NOT NULL AND NOT contains(c, '_') THEN CASE
    WHEN NOT regexp_matches(c, '\d') THEN 'not_finite'
    WHEN abs(TRY_CAST($number AS DOUBLE)) > 9e15 THEN 'huge'
    WHEN regexp_full_match(c, '\s*-?[1-9]\d{0,2}\.\d{3}\s*') THEN 'maybe_thousands'
    ELSE 'number' END
  WHEN lower(trim(c)) IN ('true', 'false') THEN 'bool'
  WHEN regexp_full_match(c, '$like_date') THEN CASE
    WHEN $iso IS NOT NULL THEN 'iso'
    WHEN NOT regexp_matches(c, '^\D*\d\d?\D+(\d\d?\D+)?\d{4}') THEN 'like_date'
    WHEN $day_first IS NOT NULL THEN CASE WHEN $month_first IS NULL THEN 'day_first' ELSE 'either_first' END
    WHEN $month_first IS NOT NULL THEN 'month_first'
    WHEN $month_named IS NOT NULL THEN 'month_named'
    ELSE 'like_date' END
  WHEN regexp_full_match(c, '$like_missing') THEN 'like_missing'
  WHEN regexp_full_match(c, '$like_number') THEN 'like_number'
  ELSE 'text' END]]

---@param decimal string
---@return string
local function look_of_cell(decimal)
  local parts = {
    blank = conversions.IS_BLANK,
    whole = conversions.IS_WHOLE,
    zero = conversions.HAS_LEADING_ZERO,
    number = conversions.with_point(decimal),
    iso = conversions.ISO_MICROS,
    like_date = LIKE_DATE,
    like_number = LIKE_NUMBER,
    like_missing = LIKE_MISSING,
  }
  for name, formats in pairs(TIME_FORMATS) do
    parts[name] = conversions.micros_by("'" .. table.concat(formats, "', '") .. "'")
  end
  return conversions.fill(text.fill(LOOK, parts), "c")
end

local ZERO_BY_DEFAULT = {
  __index = function()
    return 0
  end,
}

---@param database cuda.Database
---@param rows string SQL for the rows to count
---@param count integer of their columns
---@param dialect cuda.Dialect
---@return cuda.CellCounts[]
function inference.count_cells(database, rows, count, dialect)
  local formatted = dialect.time_format and conversions.micros_by(database:parameter(dialect.time_format)) or "NULL"
  local query = [[SELECT k, %s AS look, count(*), count(%s), min(c), max(c)
    FROM (SELECT unnest(range(1, %d)) AS k, unnest([%s]) AS c FROM %s) GROUP BY k, look]]
  local look, cells, all_seen = look_of_cell(dialect.decimal), Database.for_each_column(count, "c#"), {}
  for number = 1, count do
    all_seen[number] = { counts = setmetatable({}, ZERO_BY_DEFAULT), examples = {} }
  end
  for _, row in ipairs(database:ask(query:format(look, conversions.fill(formatted, "c"), count + 1, cells, rows))) do
    local counts, examples = all_seen[tonumber(row[1])].counts, all_seen[tonumber(row[1])].examples
    counts[row[2]], examples[row[2]] = tonumber(row[3]), { row[5], row[6] }
    counts.all, counts.formatted = counts.all + tonumber(row[3]), counts.formatted + tonumber(row[4])
  end
  return all_seen
end

---@param column cuda.TableColumn
---@param seen cuda.CellCounts
---@param dialect cuda.Dialect
---@return string? ambiguity
local function choose_time_formats(column, seen, dialect)
  local n = seen.counts
  local best, most = nil, n.iso
  for _, name in ipairs({ "day_first", "month_first", "month_named" }) do
    local count = n[name] + (name == "month_named" and 0 or n.either_first)
    if count > most then
      best, most = name, count
    end
  end
  column.time_formats = n.formatted > 0 and { dialect.time_format } or TIME_FORMATS[best]
  if n.formatted == 0 and best == "day_first" and n.day_first == 0 then
    local cell = seen.examples.either_first[2]
    local advice = cell:gsub("%d+(%D)%d+(%D)%d+.*", 'give time_format = "%%d%1%%m%2%%Y" or "%%m%1%%d%2%%Y"')
    return ("has %q, whose day and month could be either way round; %s"):format(cell, advice)
  end
end

---@param column cuda.TableColumn
---@param seen cuda.CellCounts
---@param dialect cuda.Dialect
---@return string? ambiguity
local function choose_number_type(column, seen, dialect)
  local n = seen.counts
  column.type, column.has_leading_zeros = n.whole == n.all and "i64" or "f64", n.leading_zero > 0
  local is_bare = dialect.decimal == "." and #dialect.missing == 0 and not dialect.is_padded
  column.is_plain = column.type == "f64" and is_bare and n.whole + n.maybe_thousands + n.number + n.blank == n.all
  if dialect.may_group_thousands and n.maybe_thousands > 0 and n.number == 0 and n.like_number == 0 then
    local form = 'has %q, whose point may group thousands; give decimal = "." if it does not'
    return form:format(seen.examples.maybe_thousands[1])
  end
end

---Sets the column's type.
---@param column cuda.TableColumn
---@param seen cuda.CellCounts
---@param dialect cuda.Dialect
---@return string? ambiguity that the user must settle, unless more rows do
function inference.choose_type(column, seen, dialect)
  local n = seen.counts
  local numbers = n.whole + n.leading_zero + n.maybe_thousands + n.huge + n.number
  local dates = n.iso + n.day_first + n.month_first + n.either_first + n.month_named + n.like_date
  local telling = n.all - n.blank - n.like_missing - n.not_finite
  column.type, column.time_formats, column.has_leading_zeros, column.is_plain =
    column.asked or "text", nil, false, false
  if column.asked then
    return column.asked == "time" and choose_time_formats(column, seen, dialect) or nil
  elseif telling == 0 then
    local has_spaces_or_quotes = n.not_finite == 0 and n.blank > 0 and seen.examples.blank[1] ~= nil
    column.type = (n.like_missing > 0 or has_spaces_or_quotes) and "text" or "f64"
  elseif 2 * math.max(dates, numbers < telling and n.formatted or 0) >= telling then
    column.type = "time"
    return choose_time_formats(column, seen, dialect)
  elseif 2 * (numbers + n.like_number) >= telling then
    return choose_number_type(column, seen, dialect)
  elseif n.bool == n.all then
    column.type = "bool"
  end
end

return inference
