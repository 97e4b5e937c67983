-- Writes frames to one file, through bind/files/duckdb/sink.c. The device turns each piece into Arrow's buffers.
local Database = require("cuda.files.duckdb.database")
local Workspace = require("cuda.arrays.workspace")
local check = require("cuda.support.check")
local columns = require("cuda.tables.columns")
local core = require("cuda.core")
local file_types = require("cuda.files.duckdb.file_types")
local gaps = require("cuda.tables.gaps")
local strings = require("cuda.tables.strings")
local text = require("cuda.support.text")

---@class cuda.Sink: cuda.TableWriter
---@field private settings string of the COPY statement
---@field private is_text? boolean the format has no types to keep
---@field private database? cuda.Database
---@field private types cuda.FileType[]
---@field private row_bytes number the most that DuckDB has been given room for
local Sink = {}
Sink.__index = Sink

local ROW_GROUP, PIECE_CELLS, LEAST_PIECE_ROWS, ALIGNMENT = 122880, 1 << 22, 2048, 16
local LEAST_MEMORY, MOST_PINNED_BYTES = 512 << 20, 64 << 20
-- Text goes back to the type that it was spelled from only if that spells it the same.
local RECAST = "CASE WHEN TRY_CAST($c AS $type)::VARCHAR IS NOT DISTINCT FROM $c THEN $c::$type "
  .. "ELSE error('a column was loaded as $type, which one of its values is not; save cuda.text.from(c)') END"

---@param settings string
---@param is_text? boolean
---@return cuda.Sink
function Sink.new(settings, is_text)
  return setmetatable({ settings = settings, is_text = is_text, has_types = true, types = {}, row_bytes = 0 }, Sink)
end

function Sink:close()
  local _ <close> = self.database
end

---@param names string[]
local function check_names(names)
  local known = {}
  for _, name in ipairs(names) do
    local folded = text.lower(name)
    if known[folded] then
      check.fail("DuckDB cannot write both '%s' and '%s', which differ only in case; rename one", known[folded], name)
    end
    known[folded] = name
  end
end

---DuckDB takes rows faster than it encodes them, until they fill a quarter of its memory limit. So that limit is set to
---a few row groups for each thread.
---@private
---@param row_bytes number
function Sink:make_room(row_bytes)
  if row_bytes > self.row_bytes then
    self.row_bytes = row_bytes
    assert(self.database):set_memory_limit(math.max(16 * core.count_cores() * ROW_GROUP * row_bytes, LEAST_MEMORY))
  end
end

---@param file cuda.Output
---@param names string[]
---@param buffers cuda.Buffer[]
function Sink:start(file, names, buffers)
  check_names(names)
  core.check_not_recording("read or write a file")
  local work <close> = Workspace.open()
  local database = Database.for_writing(file.file, function(fault)
    check.fail("cannot write %s: %s", file.path, fault)
  end)
  self.database = database
  self:make_room(8 * #names)
  local declared, selected, has_casts = {}, {}, false
  for i, name in ipairs(names) do
    local type, cast = file_types.choose(work:use(buffers[i].device), buffers[i], self.is_text)
    self.types[i], declared[2 * i - 1], declared[2 * i], has_casts = type, name, type.format, has_casts or cast ~= nil
    selected[i] = cast
        and text.fill(RECAST, { c = ("COLUMNS([%s])"):format(database:parameter(name)), type = cast.sql })
      or "#" .. i
  end
  local statement = "COPY (SELECT %s FROM frame) TO (%s) (%s, USE_TMP_FILE false)"
  statement = statement:format(has_casts and table.concat(selected, ", ") or "*", database:file(), self.settings)
  database:run(core.start_sink, statement, declared)
end

---@param work cuda.Workspace
---@param part cuda.Buffer of text
---@param type cuda.FileType
---@return cuda.Buffer offsets
---@return cuda.Buffer fits
---@return cuda.Buffer bytes
local function encode_text(work, part, type)
  local cells = assert(columns.labels_of(part)):at(work, work:packed(columns.as(part, nil), "i32"))
  local ends, total = strings.measure(work, cells)
  local packed, offsets =
    { bytes = work:temporary(total, "u8"), spans = work:temporary(#part, "i64") }, work:zeros(#part + 1, "i64")
  strings.pack_into(work, packed, 0, cells, ends)
  offsets:slice({ 2, -1 }):copy(ends)
  return offsets, type.sql == "BLOB" and work:keep(cells.spans:ge(0)) or file_types.are_utf8(work, packed), packed.bytes
end

---@param work cuda.Workspace
---@param given cuda.Buffer
---@param type cuda.FileType
---@param parts (cuda.Buffer|false)[] gets its three buffers, which are temporaries
---@return integer? row of a value that the type cannot hold
local function add_column(work, given, type, parts)
  local part = work:use(given.device):local_copy(given)
  local values, fits, bytes
  local is_missing = gaps.find(work, part)
  if type.family == "text" then
    values, fits, bytes = encode_text(work, part, type)
  else
    values, fits = file_types.encode(work, columns.as(part, nil), type)
  end
  local is_present = is_missing and not type.keeps_nan and work:keep(~is_missing)
  table.move({ is_present or false, values, bytes or false }, 1, 3, #parts + 1, parts)
  return file_types.first_misfit(work, fits, is_missing)
end

---@param work cuda.Workspace
---@param parts (cuda.Buffer|false)[]
---@return cuda.Buffer bytes a temporary on the host, with them all
---@return (integer|false)[] offsets
local function download(work, parts)
  local size, offsets = 0, {}
  for i, part in ipairs(parts) do
    offsets[i], size = part and size, size + (part and (part.nbytes // ALIGNMENT + 1) * ALIGNMENT or 0)
  end
  -- A copy to pinned memory takes none of the cores that DuckDB is using.
  local memory = size <= MOST_PINNED_BYTES and "pinned" or "pageable"
  local bytes = work:keep(core.empty(size + ALIGNMENT, "u8", { device = work.device, memory = memory }))
  for i, part in ipairs(parts) do
    if part and part.size > 0 then
      bytes:slice({ offsets[i] + 1, offsets[i] + part.nbytes }):view(part.dtype):copy(part:reshape(-1))
    end
  end
  return bytes, offsets
end

---@param _ cuda.Output
---@param buffers cuda.Buffer[]
---@return integer? column of a cell that a file cannot hold
---@return integer? row
---@return string? type of that column
function Sink:write(_, buffers)
  core.check_not_recording("read or write a file")
  local database, step = assert(self.database), math.max(PIECE_CELLS // #buffers, LEAST_PIECE_ROWS)
  step = step > ROW_GROUP and step // ROW_GROUP * ROW_GROUP or step
  for first = 1, #buffers[1], step do
    local work <close> = Workspace.open()
    local parts, widths, last = {}, {}, math.min(first + step - 1, #buffers[1])
    for i, buffer in ipairs(buffers) do
      local row = add_column(work, buffer:slice({ first, last }), self.types[i], parts)
      if row then
        return i, first - 1 + row, self.types[i].sql
      end
      local values = parts[#parts - 1] --[[@as cuda.Buffer]]
      widths[i] = values.nbytes // #values
    end
    local bytes, offsets = download(work, parts)
    self:make_room(#bytes / (last - first + 1))
    database:check(core.feed_sink(database.native, last - first + 1, bytes, offsets, widths))
  end
end

function Sink:finish()
  local database = assert(self.database)
  database:check(core.finish_sink(database.native))
  database:pass_on()
end

return Sink
