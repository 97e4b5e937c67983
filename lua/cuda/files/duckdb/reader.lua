-- Reads a Parquet file's rows as columns. Chunks are cut from a window of many rows, since DuckDB decodes whole row
-- groups, and needs several to use its threads.
local Fetcher = require("cuda.files.duckdb.fetch")
local Workspace = require("cuda.arrays.workspace")
local check = require("cuda.support.check")
local conversions = require("cuda.files.duckdb.conversions")
local core = require("cuda.core")
local file_types = require("cuda.files.duckdb.file_types")
local nanoseconds = require("cuda.files.duckdb.nanoseconds")
local schema = require("cuda.files.duckdb.schema")
local table_columns = require("cuda.files.table_columns")
local widening = require("cuda.tables.widening")

---@class cuda.QueryReader: cuda.TableReader
---@field private source cuda.Input
---@field private options table
---@field private device cuda.Device
---@field private fetcher cuda.Fetcher
---@field private wanted cuda.QueriedColumn[]
---@field private count integer of all the rows
---@field private done integer rows
---@field private is_surveyed? boolean each column has one type left
---@field private window? {first: integer, rows: integer, buffers: cuda.Buffer[]}
local Reader = { PIECE_BYTES = 1 << 30, WINDOW_BYTES = 256 << 20 }
Reader.__index = Reader

---@param source cuda.Input
---@param database cuda.Database
---@param column cuda.QueriedColumn
local function check_decodable(source, database, column)
  local field = column.field
  if (field.precision or 0) > 38 and field.sql_type == "DOUBLE" and (field.bytes or 1) % 8 ~= 0 then
    if database:ask("SELECT version()")[1][1]:find("^v1%.") then
      local form =
        "column %s has decimals of %d digits, which DuckDB misreads before 2.0; install that, or give columns"
      source:fail(form, table_columns.quote(column.name), field.precision)
    end
  end
end

---@param source cuda.Input
---@param database cuda.Database
---@param column cuda.QueriedColumn
---@return string sql_type of its elements
local function measure_lists(source, database, column)
  local element, shown = column.field.sql_type:match("^(.*)%[%d*%]$"), table_columns.quote(column.name)
  local type = element and file_types.named(element)
  if not type or type.family ~= "number" and type.family ~= "decimal" then
    source:fail("key is for lists of numbers, and column %s holds %s", shown, column.field.sql_type:sub(1, 80))
  end
  local query = "SELECT min(n), max(n) FROM (SELECT coalesce(len(%s), -1) AS n FROM %s)"
  local least, most = table.unpack(database:ask(query:format(column.field.sql, column.rows()))[1], 1, 2)
  if least ~= most or least == "-1" then
    local found = least == "-1" and "a row that has none" or ("some of %s elements and some of %s"):format(least, most)
    source:fail("key needs lists of one length, and column %s has %s", shown, found)
  end
  column.length = math.tointeger(least) or 0
  return element
end

---@param source cuda.Input
---@param database cuda.Database
---@param options table
---@param is_from_json? boolean
---@return cuda.QueryReader
function Reader.new(source, database, options, is_from_json)
  local file = schema.read(source, database)
  local names, choice = {}, options
  for i, field in ipairs(file.fields) do
    names[i] = field.name
  end
  if options.key ~= nil then
    if options.columns ~= nil or options.types ~= nil then
      check.fail("key gives one buffer, so it goes with dtype, and not with columns or types")
    end
    choice = { columns = { check.type(options.key, "key", "string") }, types = { [options.key] = options.dtype } }
  end
  local wanted = table_columns.choose(source, names, choice) --[[@as cuda.QueriedColumn[] ]]
  for _, column in ipairs(wanted) do
    column.field, column.rows = file.fields[column.number], file.rows
    check_decodable(source, database, column)
  end
  nanoseconds.recover(source, database, file, wanted)
  for _, column in ipairs(wanted) do
    local sql_type = options.key and measure_lists(source, database, column) or column.field.sql_type
    column.conversion = conversions.choose(column, sql_type, is_from_json)
    if column.conversion.file_type and sql_type == "TIMESTAMP" and column.field.unit == "MilliSeconds" then
      column.conversion.file_type = file_types.named("TIMESTAMP_MS")
    end
    local own = column.length and column.conversion.file_type
    if own and own.dtype then -- A buffer keeps its dtype, as that of any other file does.
      column.conversion.types = { own.dtype, table.unpack(column.conversion.types) }
    end
  end
  local self = { source = source, options = options, wanted = wanted, count = file.count, done = 0 }
  self.width, self.gives_buffer = math.max(wanted[1].length or #wanted, 1), options.key ~= nil
  self.device, self.fetcher = core.device(options.device), Fetcher.new(source, database, file.count)
  return setmetatable(self, Reader)
end

---@return integer
function Reader:count_rows()
  return self.count
end

function Reader:close()
  for _, buffer in ipairs(self.window and self.window.buffers or {}) do
    buffer:free()
  end
  self.window = nil
end

---@private
---@param work cuda.Workspace
---@param column cuda.QueriedColumn
---@param row integer from 1, in the file
function Reader:refuse(work, column, row)
  local spelled = setmetatable({ conversion = conversions.spelled(column), length = false }, { __index = column })
  local cell = self.fetcher:fetch(work, { spelled }, row - 1, 1, 1)[spelled].values[1] or ""
  local is_inexact = not column.length and cell:find("^%s*[+-]?%d+%s*$")
  local is_number = (tonumber(cell) or cell == "") and column.asked ~= "time" and not is_inexact
  local advice = table_columns.advice("types", column.name, is_number and column.asked ~= "f64" and "f64" or "text")
  self.source:fail(
    "row %d of column %s has %s, which does not fit %s: %s",
    row,
    table_columns.quote(column.name),
    cell == "" and "no value" or table_columns.quote(cell),
    column.asked == "time" and "a time" or column.asked or "any dtype",
    column.length and "give another dtype" or "give " .. advice
  )
end

---Takes from the column's types those that do not hold its values.
---@private
---@param work cuda.Workspace
---@param column cuda.QueriedColumn
---@param fetched cuda.Fetched
---@param first integer the rows before those
---@param tries_all? boolean and not only up to the first that holds them
---@return cuda.Buffer? values of the first type that is left. If there is none, the column is to be read again as text
function Reader:narrow(work, column, fetched, first, tries_all)
  local conversion, left, found, misfit = column.conversion, {}, nil, nil
  for _, name in ipairs(fetched.has_other_bytes and {} or conversion.types) do
    local own = work:keep(work:inner())
    local values, row = nil, nil
    if tries_all or not found then
      values, row = conversions.convert(own, conversion, fetched.values, fetched.is_missing, name, column.asked ~= nil)
    end
    left[#left + 1], misfit = not row and name or nil, row or misfit
    found = found or not row and values and work:keep(own:release(values)) or nil
    own:release(fetched.values)
    own:free()
  end
  if misfit and not found and (column.asked or column.length) then
    self:refuse(work, column, first + (misfit - 1) // (column.length or 1) + 1)
  elseif not found then
    local reason = fetched.has_other_bytes and "has bytes that are not UTF-8"
      or "has values that no dtype holds exactly"
    column.conversion = conversions.spelled(column, conversion.file_type, not column.asked and reason or nil)
    return nil
  end
  conversion.types = left
  return found
end

---@private
---@return integer
function Reader:window_bytes()
  return math.min(Reader.WINDOW_BYTES, core.memory_limit(self.device) // 8)
end

---Finds each column's type from all its rows, in bounded memory.
---@private
---@param count integer of the rows
function Reader:survey(count)
  local work <close> = Workspace.open():use(self.device)
  local first = 0
  while first < count do
    local open = {}
    for _, column in ipairs(self.wanted) do
      local conversion = column.conversion
      local is_plain_text = conversion.types[1] == "text" and not conversion.may_be_other_bytes
      local is_known = conversion.is_certain or is_plain_text or column.asked and not conversion.types[2]
      open[#open + 1] = not is_known and column or nil
    end
    if not open[1] then
      return
    end
    local own <close> = work:inner()
    local rows = math.min(count - first, self.fetcher:rows_in(open, self:window_bytes()))
    for column, fetched in pairs(self.fetcher:fetch(own, open, first, rows, self:window_bytes())) do
      self:narrow(own, column, fetched, first, true)
    end
    first = first + rows
  end
end

---@param wanted integer
---@return integer rows
---@return string[] names
---@return string[] types
function Reader:describe(wanted)
  local rows, names, types = math.min(self.count, wanted), {}, {}
  self:survey(rows)
  for i, column in ipairs(self.wanted) do
    names[i], types[i] = column.name, column.conversion.types[1]:gsub("nullable", "i64")
  end
  return rows, names, types
end

---@private
---@param first integer from 0
---@param rows integer
---@param piece_bytes integer
---@return cuda.Buffer[] columns new
function Reader:read_columns(first, rows, piece_bytes)
  local work <close> = Workspace.open():use(self.device)
  local left, finished, buffers = self.wanted, {}, {}
  while left[1] do
    local all, again = self.fetcher:fetch(work, left, first, rows, piece_bytes), {}
    for _, column in ipairs(left) do
      local own <close> = work:inner()
      local fetched = all[column]
      local values = self:narrow(own, column, fetched, first)
      if values then
        finished[column] = work:keep(
          conversions.finish(
            column.conversion,
            own:release(values),
            column.conversion.types[1],
            fetched.is_missing ~= nil
          )
        )
      end
      local _ <close> = not rawequal(values, fetched.values) and fetched.values or nil
      again[#again + 1] = not values and column or nil
    end
    left = again
  end
  for i, column in ipairs(self.wanted) do
    buffers[i] = column.length and core.reshape_result(finished[column], { rows, column.length }) or finished[column]
  end
  work:release_all(finished)
  return buffers
end

---@private
---@param rows integer
---@return cuda.Buffer[] columns new
function Reader:cut_chunk(rows)
  if not self.is_surveyed then
    self:survey(self.count)
    self.is_surveyed = true
  end
  if not self.window or self.done + rows > self.window.first + self.window.rows then
    self:close()
    local most = self.fetcher:rows_in(self.wanted, self:window_bytes())
    local count = math.min(math.max(most // math.max(rows, 1), 1) * rows, self.count - self.done)
    self.window =
      { first = self.done, rows = count, buffers = self:read_columns(self.done, count, self:window_bytes()) }
  end
  local buffers, before = {}, self.done - self.window.first
  for i, buffer in ipairs(self.window.buffers) do
    buffers[i] =
      buffer:slice(rows > 0 and { before + 1, before + rows } or { 1, 0 }):clone({ memory = self.options.memory })
  end
  return buffers
end

---A window at a time, so that the table need not fit the device.
---@private
---@param rows integer
---@return cuda.Buffer[] columns new
function Reader:read_to_host(rows)
  local work <close> = Workspace.open():use(self.device)
  local buffers, parts, start = {}, {}, self.done
  repeat
    local before = self.done - start
    local count = math.min(rows - before, self.fetcher:rows_in(self.wanted, self:window_bytes()))
    for i, part in ipairs(self:cut_chunk(count)) do
      parts[i] = parts[i] or {}
      table.insert(parts[i], work:keep(part))
    end
    self.done = self.done + count
  until self.done == start + rows
  for i, column in ipairs(self.wanted) do
    local joined = widening.concat(column.name, parts[i])
    buffers[i] = joined.memory == self.options.memory and joined
      or work:keep(joined):clone({ memory = self.options.memory })
  end
  self.done = start
  return buffers
end

---@param wanted integer rows at most
---@param is_chunk boolean
---@return cuda.ColumnBatch
function Reader:read(wanted, is_chunk)
  local batch = { names = {}, rows = math.min(wanted, self.count - self.done) }
  self.source:check_room(is_chunk and 0 or batch.rows * 1.0 * self.width, self.options)
  if is_chunk then
    batch.buffers = self:cut_chunk(batch.rows)
  elseif (self.options.memory or "device") ~= "device" then
    batch.buffers = self:read_to_host(batch.rows)
  else
    local piece_bytes = math.min(Reader.PIECE_BYTES, core.memory_limit(self.device) // 4)
    batch.buffers = self:read_columns(self.done, batch.rows, piece_bytes)
  end
  for i, column in ipairs(self.wanted) do
    batch.names[i] = column.name
  end
  self.done = self.done + batch.rows
  return batch
end

return Reader
