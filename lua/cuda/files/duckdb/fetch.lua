-- Brings some rows of a Parquet file to the device, as its conversions' SQL gives them. See bind/files/duckdb/rows.c.
local Labels = require("cuda.tables.labels")
local StringSet = require("cuda.tables.string_set")
local columns = require("cuda.tables.columns")
local core = require("cuda.core")
local file_types = require("cuda.files.duckdb.file_types")
local strings = require("cuda.tables.strings")

---@class cuda.QueriedColumn: cuda.TableColumn
---@field field cuda.Field
---@field rows fun(): string SQL for all the rows of the file that it is read from
---@field conversion cuda.Conversion
---@field length? integer of each row's list, for the option `key`

---@class cuda.Fetcher
---@field private source cuda.Input
---@field private database cuda.Database
---@field private count integer of the rows
---@field private text_bytes number that a cell is likely to have
local Fetcher = {}
Fetcher.__index = Fetcher

---@class cuda.Fetched
---@field values cuda.Buffer a temporary; text is a column
---@field is_missing? cuda.Buffer of numbers, if any is
---@field has_other_bytes? boolean than UTF-8
---@field set? cuda.StringSet while its text is read

local CELL_BYTES, LEAST_TEXT_BYTES, TOTALS = 8, 32, "i8i8i8"

---@param source cuda.Input
---@param database cuda.Database
---@param count integer
---@return cuda.Fetcher
function Fetcher.new(source, database, count)
  local self = { source = source, database = database, count = count, text_bytes = LEAST_TEXT_BYTES }
  return setmetatable(self, Fetcher)
end

---@param wanted cuda.QueriedColumn[]
---@param bytes integer
---@return integer rows that are likely to take so much of the host's memory
function Fetcher:rows_in(wanted, bytes)
  local row_bytes = 0
  for _, column in ipairs(wanted) do
    row_bytes = row_bytes
      + (column.length or 1) * CELL_BYTES
      + (column.conversion.carrier == "text" and self.text_bytes or 0)
  end
  return math.max(math.floor(bytes / math.max(row_bytes, 1)), 1)
end

---@private
---@param wanted cuda.QueriedColumn[]
---@param first integer from 0
---@param count integer
---@return string
function Fetcher:query(wanted, first, count)
  local length, cells = wanted[1].length, {}
  for i, column in ipairs(wanted) do
    cells[i] = column.conversion.sql:gsub("%$c", length and "cell" or column.field.sql)
  end
  local rows, place = wanted[1].rows(), first == 0 and "file_row_number" or "file_row_number - " .. first
  if count < self.count then
    rows = ("%s WHERE file_row_number BETWEEN %d AND %d"):format(rows, first, first + count - 1)
  end
  if length then
    local form = "(SELECT (%s) * %d + unnest(range(%d)) AS place, unnest(%s) AS cell FROM %s)"
    place, rows = "place", form:format(place, length, length, wanted[1].field.sql, rows)
  end
  return ("SELECT count(store(%s, %s)) FROM %s"):format(place, table.concat(cells, ", "), rows)
end

---@param work cuda.Workspace
---@param column cuda.QueriedColumn
---@param target cuda.Fetched
---@param cells cuda.Buffer a part of its values, which has the numbers of entries, and gets those of its set
---@param entries cuda.Strings
---@param size integer of those
local function add_text(work, column, target, cells, entries, size)
  if column.conversion.may_be_other_bytes and not target.has_other_bytes then
    target.has_other_bytes = file_types.first_misfit(work, file_types.are_utf8(work, entries)) ~= nil
  end
  local numbers = work:keep(assert(target.set):add(entries, size))
  cells:copy(work:keep(strings.look_up(work, numbers, cells, 0)))
end

---@private
---@param outer cuda.Workspace
---@param wanted cuda.QueriedColumn[] with the text last
---@param numbers integer how many are not text
---@param fetched table<cuda.QueriedColumn, cuda.Fetched>
---@param rows {first: integer, count: integer, done: integer} in the file, and how many are in the columns
---@return boolean whether its text fitted. If not, the next try has room
function Fetcher:fetch_piece(outer, wanted, numbers, fetched, rows)
  local work <close> = outer:inner()
  local source, length, texts = self.source, wanted[1].length or 1, #wanted - numbers
  local count = rows.count * length
  local function on_host(shape, name)
    return work:keep(source:allocate(shape, name, { device = work.device, memory = "pageable" }))
  end
  local function upload(own, buffer)
    return own:keep(source:allocate(#buffer, buffer.dtype, { device = work.device })):copy(buffer)
  end
  local values, is_missing = on_host({ numbers, count }, "i64"), on_host({ numbers, count }, "bool")
  local cells, spans = on_host({ texts, count }, "i32"), on_host({ texts, count }, "i64")
  local bytes, query =
    on_host(math.ceil(self.text_bytes * texts * count), "u8"), self:query(wanted, rows.first, rows.count)
  local range, targets = { rows.done * length + 1, rows.done * length + count }, {}
  for i, column in ipairs(wanted) do
    targets[i] = fetched[column].values:slice(range):view(i > numbers and "i32" or "i64")
  end
  local stored, used, totals =
    self.database:run(core.read_rows, query, values, is_missing, cells, spans, bytes, targets)
  if stored ~= count then
    source:fail("it is damaged: it has other rows than it counts")
  elseif used > #bytes then
    self.text_bytes = 1.25 * used / (texts * count)
    return false
  end
  bytes = upload(work, bytes:slice({ 1, used }))
  for i, column in ipairs(wanted) do
    local target, has_gaps, entries, size = fetched[column], TOTALS:unpack(totals, TOTALS:packsize() * (i - 1) + 1)
    if i > numbers then
      local own <close> = work:inner()
      local used_spans = upload(own, spans[i - numbers]:slice({ 1, entries }))
      add_text(own, column, target, targets[i], { bytes = bytes, spans = used_spans }, size)
    end
    if has_gaps ~= 0 then
      target.is_missing = target.is_missing or outer:zeros(#target.values, "bool")
      target.is_missing:slice(range):copy(is_missing[i])
    end
  end
  return true
end

---@param work cuda.Workspace
---@param given cuda.QueriedColumn[]
---@param first integer from 0
---@param count integer
---@param piece_bytes integer
---@return table<cuda.QueriedColumn, cuda.Fetched>
function Fetcher:fetch(work, given, first, count, piece_bytes)
  local wanted, texts, length = {}, {}, given[1].length or 1
  local here, elsewhere = {}, {}
  for _, column in ipairs(given) do
    table.insert(column.rows == given[1].rows and here or elsewhere, column)
  end
  local fetched = elsewhere[1] and self:fetch(work, elsewhere, first, count, piece_bytes) or {}
  for _, column in ipairs(here) do
    local is_text = column.conversion.carrier == "text"
    local name = is_text and "i32" or column.conversion.carrier
    table.insert(is_text and texts or wanted, column)
    fetched[column] = { values = work:keep(self.source:allocate(count * length, name, { device = work.device })) }
    fetched[column].set = is_text and work:keep(StringSet.new(work, 1)) or nil
  end
  local numbers, done = #wanted, 0
  table.move(texts, 1, #texts, numbers + 1, wanted)
  while done < count and length > 0 do
    local rows =
      { first = first + done, count = math.min(count - done, self:rows_in(wanted, piece_bytes)), done = done }
    done = self:fetch_piece(work, wanted, numbers, fetched, rows) and done + rows.count or done
  end
  for _, column in ipairs(texts) do
    local set <close> = assert(fetched[column].set)
    local labels = Labels.of_set(set)[1]
    set:renumber(fetched[column].values)
    core.make_column(fetched[column].values, columns.text(labels))
  end
  return fetched
end

return Fetcher
