-- Brings some rows of a Parquet file to the device, as its conversions' SQL gives them. See bind/files/duckdb/rows.c.
local Labels = require("cuda.tables.labels")
local StringSet = require("cuda.tables.string_set")
local columns = require("cuda.tables.columns")
local core = require("cuda.core")
local file_types = require("cuda.files.duckdb.file_types")

---@class cuda.QueriedColumn: cuda.TableColumn
---@field field cuda.Field
---@field conversion cuda.Conversion
---@field length? integer of each row's list, for the option `key`

---@class cuda.Fetcher
---@field private source cuda.Input
---@field private database cuda.Database
---@field private rows fun(): string SQL for them all
---@field private count integer of those
---@field private text_bytes number that a cell is likely to have
local Fetcher = {}
Fetcher.__index = Fetcher

---@class cuda.Fetched
---@field values cuda.Buffer a temporary; text is a column
---@field is_missing? cuda.Buffer of numbers, if any is
---@field has_other_bytes? boolean than UTF-8

---@alias cuda.FetchedPiece {values: cuda.Buffer, masks: table<integer, cuda.Buffer>, bytes: cuda.Buffer}

local CELL_BYTES, LEAST_TEXT_BYTES = 8, 32

---@param source cuda.Input
---@param database cuda.Database
---@param rows fun(): string
---@param count integer
---@return cuda.Fetcher
function Fetcher.new(source, database, rows, count)
  local self = { source = source, database = database, rows = rows, count = count, text_bytes = LEAST_TEXT_BYTES }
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
  local rows, place = self.rows(), first == 0 and "file_row_number" or "file_row_number - " .. first
  if count < self.count then
    rows = ("%s WHERE file_row_number BETWEEN %d AND %d"):format(rows, first, first + count - 1)
  end
  if length then
    local form = "(SELECT (%s) * %d + unnest(range(%d)) AS place, unnest(%s) AS cell FROM %s)"
    place, rows = "place", form:format(place, length, length, wanted[1].field.sql, rows)
  end
  return ("SELECT count(store(%s, %s)) FROM %s"):format(place, table.concat(cells, ", "), rows)
end

---@private
---@param work cuda.Workspace
---@param wanted cuda.QueriedColumn[] with the text last
---@param numbers integer how many are not text
---@param first integer
---@param count integer
---@return cuda.FetchedPiece? piece nil if its text did not fit
function Fetcher:fetch_piece(work, wanted, numbers, first, count)
  local host <close> = work:inner()
  local source, cells, texts = self.source, count * (wanted[1].length or 1), #wanted - numbers
  local function on_host(shape, name)
    return host:keep(source:allocate(shape, name, { device = work.device, memory = "pageable" }))
  end
  local function upload(buffer)
    return work:keep(source:allocate(buffer.shape, buffer.dtype, { device = work.device })):copy(buffer)
  end
  local values, is_missing = on_host({ #wanted, cells }, "i64"), on_host({ numbers, cells }, "bool")
  local bytes = on_host(math.ceil(self.text_bytes * texts * (cells + 1)), "u8")
  local stored, used, has_gaps =
    self.database:run(core.read_rows, self:query(wanted, first, count), values, is_missing, bytes, numbers)
  if stored ~= cells then
    source:fail("it is damaged: it has other rows than it counts")
  elseif used > #bytes then
    self.text_bytes = 1.25 * used / (texts * cells)
    return nil
  end
  local piece = { values = upload(values), bytes = upload(bytes:slice({ 1, used })), masks = {} }
  for number in has_gaps:gmatch("()\1") do
    piece.masks[number] = upload(is_missing[number])
  end
  return piece
end

---Copies a piece's numbers and gaps to their columns, and checks its bytes.
---@param work cuda.Workspace
---@param piece cuda.FetchedPiece
---@param wanted cuda.QueriedColumn[]
---@param fetched table<cuda.QueriedColumn, cuda.Fetched>
---@param range integer[]
local function add_piece(work, piece, wanted, fetched, range)
  for i, column in ipairs(wanted) do
    local target, values = fetched[column], piece.values[i]
    if column.conversion.carrier ~= "text" then
      target.values:view("i64"):slice(range):copy(values)
    elseif column.conversion.may_be_other_bytes and not target.has_other_bytes then
      local own <close> = work:inner()
      local is_utf8 = file_types.are_utf8(own, { bytes = piece.bytes, spans = values })
      target.has_other_bytes = file_types.first_misfit(own, is_utf8, own:keep(values:lt(0))) ~= nil
    end
    if piece.masks[i] then
      target.is_missing = target.is_missing or work:zeros(#target.values, "bool")
      target.is_missing:slice(range):copy(piece.masks[i])
    end
  end
end

---@param work cuda.Workspace
---@param given cuda.QueriedColumn[]
---@param first integer from 0
---@param count integer
---@param piece_bytes integer
---@return table<cuda.QueriedColumn, cuda.Fetched>
function Fetcher:fetch(work, given, first, count, piece_bytes)
  local wanted, texts, fetched, length = {}, {}, {}, given[1].length or 1
  for _, column in ipairs(given) do
    local is_text = column.conversion.carrier == "text"
    local name = is_text and "i32" or column.conversion.carrier
    table.insert(is_text and texts or wanted, column)
    fetched[column] = { values = work:keep(self.source:allocate(count * length, name, { device = work.device })) }
  end
  local numbers, done = #wanted, 0
  table.move(texts, 1, #texts, numbers + 1, wanted)
  local set <close> = texts[1] and StringSet.new(work, #texts)
  local numbered <close> = work:result({ #texts, count * length }, "i32")
  while done < count and length > 0 do
    local own <close> = work:inner()
    local rows = math.min(count - done, self:rows_in(wanted, piece_bytes))
    local piece = self:fetch_piece(own, wanted, numbers, first + done, rows)
    if piece then
      local range = { done * length + 1, (done + rows) * length }
      add_piece(work, piece, wanted, fetched, range)
      if set then
        local spans = piece.values:slice({ numbers + 1, -1 })
        numbered:slice({}, range):copy(own:keep(set:add({ bytes = piece.bytes, spans = spans }, #piece.bytes)))
      end
      done = done + rows
    end
  end
  if set then
    local labels = Labels.of_set(set)
    set:renumber(numbered)
    for i, column in ipairs(texts) do
      core.make_column(fetched[column].values:copy(numbered[i]), columns.text(labels[i]))
    end
  end
  return fetched
end

return Fetcher
