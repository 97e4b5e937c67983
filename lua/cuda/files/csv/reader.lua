-- Reads a text file's rows as columns: the launcher of kernels/runtime/text/read_cells.h.
--
-- The first piece is read once to choose the types, and again to store its values. Every later one is stored in those
-- types while its cells' looks are tallied. If the tallies then give other types, the rest is only tallied, and all the
-- rows are read again. So no more than a few pieces of the file are ever on the device.
local Batch = require("cuda.files.csv.batch")
local Splitter = require("cuda.files.csv.splitter")
local Workspace = require("cuda.arrays.workspace")
local columns = require("cuda.tables.columns")
local core = require("cuda.core")
local records = require("cuda.files.csv.records")
local registry = require("cuda.arrays.registry")
local strings = require("cuda.tables.strings")
local table_columns = require("cuda.files.table_columns")
local templates = require("cuda.kernels.templates")
local types = require("cuda.files.csv.types")

local KERNELS = templates.declare("text/read_cells.h", { read_cells = {}, check_rows = {}, choose_types = {} })
templates.ready_made(KERNELS, templates.each_once(KERNELS))
registry.add_kernels(KERNELS, Splitter.KERNELS)

---@class cuda.CsvReader: cuda.TableReader
---@field private source cuda.Input
---@field private layout cuda.CsvLayout
---@field private given cuda.CsvOptions
---@field private options table
---@field private wanted cuda.TableColumn[]
---@field private dialect string packed for the kernels
---@field private texts string the time format, and then the lists of markers
---@field private markers_at integer[] each column's list
---@field private work? cuda.Workspace has the buffers below, which are made by the first read
---@field private splitter cuda.CsvSplitter
---@field private strings cuda.Buffer
---@field private tallies cuda.Buffer
---@field private spare_tallies cuda.Buffer for cells that have been tallied already
---@field private plans cuda.Buffer
---@field private choices? string a type, a reading, a doubt and a look for each column
---@field private planned? string the choices that the plans were made from
---@field private heights table<integer|"text", integer>
---@field private slots integer[]
---@field private kept_cells table<integer, string> by their offsets, which a stream has forgotten
local Reader = {}
Reader.__index = Reader

local PLAN, PLAN_BYTES, RUN_ROWS, WARP = "<i4i4i4BBBx", 16, 128, 32
local CHECKED_CELLS = 16 -- Each thread checks so many, since a piece of a wide table has too few rows to fill a GPU.

---@param markers string[]
---@return string
local function pack_markers(markers)
  local packed = {}
  for i, marker in ipairs(markers) do
    marker = records.trim(marker)
    packed[i] = marker == "" and "" or ("s1"):pack(marker)
  end
  return table.concat(packed)
end

---@param source cuda.Input
---@param given cuda.CsvOptions
---@param layout cuda.CsvLayout
---@param options table
---@return cuda.CsvReader
function Reader.new(source, given, layout, options)
  local wanted, named = table_columns.choose(source, layout.names, options)
  local common, own_at, markers_at = pack_markers(given.missing) .. "\0", {}, {}
  local texts, size = { given.time_format, common }, #given.time_format + #common
  for name, markers in pairs(given.missing_by_name) do
    texts[#texts + 1] = pack_markers(markers) .. common
    own_at[named(name)], size = size, size + #texts[#texts]
  end
  for i, column in ipairs(wanted) do
    markers_at[i] = own_at[column] or #given.time_format
  end
  local mark, is_padded = (given.decimal or "\0"):byte(), layout.is_padded and 1 or 0
  return setmetatable({
    source = source,
    layout = layout,
    given = given,
    options = options,
    wanted = wanted,
    width = #wanted,
    texts = table.concat(texts),
    markers_at = markers_at,
    kept_cells = {},
    dialect = ("<i4i4i4i4i4i4"):pack(
      layout.separator:byte(),
      #layout.names,
      mark,
      layout.quote_style,
      is_padded,
      #given.time_format
    ),
  }, Reader)
end

function Reader:__close()
  local _ <close> = self.splitter
  local _ <close> = self.work
end

---Says how the kernel is to store each column: as `choices` have it, or not at all.
---@private
---@param choices? string
function Reader:plan(choices)
  local plans, heights, slots = {}, {}, {}
  for i, column in ipairs(self.wanted) do
    local number, reading, slot = types.UNKNOWN, 0, 0
    if choices then
      number, reading = choices:byte(4 * i - 3, 4 * i - 2)
      local block = types.BY_NUMBER[number].block
      slot, heights[block] = heights[block] or 0, (heights[block] or 0) + 1
    end
    local asked = column.asked and types.BY_NAME[column.asked].number or types.UNKNOWN
    plans[i], slots[i] = PLAN:pack(column.number - 1, slot, self.markers_at[i], asked, number, reading), slot + 1
  end
  self.plans:copy(table.concat(plans))
  self.planned, self.heights, self.slots = choices, heights, slots
end

---@private
---@param outer cuda.Workspace which is to use the reader's device
function Reader:open(outer)
  core.check_not_recording("read or write a file")
  if not self.work then
    local work = Workspace.open(true):use(core.device(self.options.device))
    self.work, self.splitter = work, Splitter.new(self.source, self.layout, work.device)
    self.strings, self.plans = strings.upload_bytes(work, self.texts), work:temporary(PLAN_BYTES * self.width, "u8")
    local both = work:zeros({ 2, self.width, types.TALLY_WORDS }, "i64")
    self.tallies, self.spare_tallies = both[1], both[2]
    self:plan(nil)
  end
  outer:use(self.work.device)
end

---@private
---@param work cuda.Workspace
---@param piece cuda.CsvPiece
---@param tallies cuda.Buffer
---@param batch? cuda.CsvBatch
function Reader:read_cells(work, piece, tallies, batch)
  local function launch(blocks)
    local none, threads = core.null, ((piece.rows - 1) // RUN_ROWS + 1) * self.width * WARP
    strings.launch(
      work,
      KERNELS.read_cells,
      threads,
      tallies,
      piece.report,
      blocks[1] or none,
      blocks[2] or none,
      blocks[4] or none,
      blocks[8] or none,
      blocks.text or none,
      piece.bytes,
      piece.cell_ends,
      piece.row_ends,
      self.plans,
      self.strings,
      self.dialect,
      piece.rows,
      self.width,
      piece.offset,
      self.given.keeps_formulas and 1 or 0
    )
  end
  if batch then
    batch:add(work, piece, launch)
  else
    launch({})
  end
end

---@private
---@param work cuda.Workspace
---@param is_chunk boolean
---@return cuda.Buffer choices a temporary
function Reader:choose_types(work, is_chunk)
  local choices = work:temporary({ self.width, 4 }, "u8")
  strings.launch(
    work,
    KERNELS.choose_types,
    self.width,
    choices,
    self.tallies,
    self.plans,
    self.dialect,
    self.width,
    is_chunk and 1 or 0
  )
  return choices
end

---@private
---@return boolean whether the choices store values as the plans do
function Reader:is_as_planned()
  local choices, planned = assert(self.choices), self.planned
  return choices == planned or planned ~= nil and choices:gsub("(..)..", "%1") == planned:gsub("(..)..", "%1")
end

---@private
---@param offset integer
---@return string cell or its start
function Reader:cell_at(offset)
  if self.kept_cells[offset] then
    return self.kept_cells[offset]
  end
  self.source.file:seek("set", offset)
  local sample = self.source:take(400):gsub("[\xc0-\xff][\x80-\xbf]*$", "")
  local cell = records.read_cell(sample .. "\n", 1, self.layout.separator)
  return records.trim(cell or sample)
end

---@private
---@param piece cuda.CsvPiece
---@param faults table<string, integer>
---@param has_stored boolean
function Reader:refuse_faults(piece, faults, has_stored)
  local source, width = self.source, #self.layout.names
  local function line_at(place)
    return self.splitter:line_at(piece.offset + place)
  end
  if faults.stray_quote then
    source:fail("line %d has a quote that is not closed at the end of a cell; mend it", line_at(faults.stray_quote))
  elseif faults.long_row then
    local line = line_at(faults.long_row)
    local advice = line <= 50 and ", or give skip for the lines above the table, or separator" or ""
    source:fail("line %d has more than the table's %d cells; mend it%s", line, width, advice)
  elseif faults.cut_row then
    source:fail(
      "it is cut short: its last line, %d, has no end and fewer than the table's %d cells",
      line_at(faults.cut_row),
      width
    )
  elseif faults.misfit and has_stored then
    local column, place = self.wanted[(faults.misfit & 0xffff) + 1], faults.misfit >> 16
    local cell = self:cell_at(piece.offset + place)
    local shown, type =
      cell == "" and "no value" or table_columns.quote(cell), column.asked == "time" and "a time" or column.asked
    source:fail(
      "line %d of column %s has %s, which does not fit %s; %s",
      line_at(place),
      table_columns.quote(column.name),
      shown,
      type,
      types.advise_on_misfit(column, cell)
    )
  end
end

---Calls `use` with each piece of the next rows. It launches kernels, and gives a function that says, once they have
---run, whether they stored the values in the right types.
---@private
---@param work cuda.Workspace
---@param wanted integer rows
---@param use fun(own: cuda.Workspace, piece: cuda.CsvPiece): function
---@return integer rows
function Reader:each_piece(work, wanted, use)
  local rows, threads_per_row = 0, (#self.layout.names - 1) // CHECKED_CELLS + 1
  while true do
    local own <close> = work:inner()
    local piece = self.splitter:next(own, wanted - rows)
    if not piece then
      return rows
    end
    rows = rows + piece.rows
    strings.launch(
      own,
      KERNELS.check_rows,
      piece.rows * threads_per_row,
      piece.report,
      piece.bytes,
      piece.cell_ends,
      piece.row_ends,
      piece.rows,
      threads_per_row,
      #self.layout.names,
      piece.unfinished_row
    )
    local has_stored = use(own, piece)
    local faults = self.splitter:finish(piece, wanted - rows)
    self:refuse_faults(piece, faults, has_stored())
  end
end

---@private
---@param work cuda.Workspace
---@return cuda.CsvBatch temporary for the types that have been chosen
function Reader:start_batch(work)
  if not self:is_as_planned() then
    self:plan(self.choices)
  end
  local memory = self.options.memory ~= "device" and self.options.memory or nil
  return work:keep(Batch.new(work, self.source, memory, self.heights))
end

---Tallies the next rows, and stores them for as long as the types hold.
---@private
---@param work cuda.Workspace
---@param wanted integer
---@param stores boolean
---@param is_chunk boolean
---@return integer rows
---@return cuda.CsvBatch? batch if it has them all
function Reader:tally(work, wanted, stores, is_chunk)
  local batch = stores and self.choices and self:start_batch(work) or nil
  local rows = self:each_piece(work, wanted, function(own, piece)
    self:read_cells(own, piece, self.tallies, batch)
    local choices = self:choose_types(own, is_chunk)
    if stores and not self.choices then
      self.choices = choices:bytes()
      batch = self:start_batch(work)
      self:read_cells(own, piece, self.spare_tallies, batch)
    end
    return function()
      self.choices = choices:bytes()
      if batch and not self:is_as_planned() then
        batch:free()
        batch = nil
        self:plan(nil)
      end
      return batch ~= nil
    end
  end)
  self.choices = self.choices or self:choose_types(work, is_chunk):bytes()
  return rows, batch
end

---@private
---@param number integer of a wanted column
---@return cuda.CsvType? type nil if it has neither a name nor a value, and is left out
---@return string? doubt
function Reader:verdict_on(number)
  local column = self.wanted[number]
  local type, _, doubt, look = self.choices:byte(4 * number - 3, 4 * number)
  if type == types.NO_VALUES and self.layout.is_unnamed[column.number] and not column.is_chosen and self.width > 1 then
    return nil
  elseif doubt == 0 then
    return types.BY_NUMBER[type]
  end
  local firsts = self.tallies[number]:totable()
  local explained =
    types.explain(column, doubt, look, self:cell_at(~firsts[look + 1]), firsts[types.TIME_LOOK + 1] ~= 0)
  if column.asked then
    self.source:fail("%s", explained)
  end
  return types.BY_NUMBER[type], explained
end

---@return integer
function Reader:count_rows()
  local work <close> = Workspace.open()
  self:open(work)
  local splitter <close> = Splitter.new(self.source, self.layout, work.device)
  local rows = 0
  if self.source.spool then
    self.source.spool.limit = math.huge -- It must be kept whole, to be read again.
  end
  while true do
    local own <close> = work:inner()
    local piece = splitter:next(own, math.maxinteger)
    if not piece then
      return rows
    end
    splitter:finish(piece, math.maxinteger)
    rows = rows + piece.rows
  end
end

---@param wanted integer
---@return integer rows
---@return string[] names
---@return string[] types
function Reader:describe(wanted)
  local work <close> = Workspace.open()
  self:open(work)
  local rows, names, type_names = self:tally(work, wanted, false, false), {}, {}
  for number, column in ipairs(self.wanted) do
    local type = self:verdict_on(number)
    if type then
      names[#names + 1], type_names[#names + 1] = column.name, type.name
    end
  end
  return rows, names, type_names
end

---Lets a stream forget the rows that have been given, but for the cells that a later doubt may show.
---@private
---@param spool cuda.Spool
function Reader:forget_rows(spool)
  local start = self.splitter.offset
  if start - spool.forgotten >= math.min(spool.STEP_BYTES, spool.limit / 4) then
    for _, word in ipairs(self.tallies:reshape(-1):totable()) do
      if ~word >= spool.forgotten and ~word < start then
        self.kept_cells[~word] = self:cell_at(~word)
      end
    end
    spool:forget_before(start)
  end
end

---@param wanted integer
---@param is_chunk boolean
---@return cuda.ColumnBatch
function Reader:read(wanted, is_chunk)
  local work <close> = Workspace.open()
  self:open(work)
  if self.source.spool then
    self:forget_rows(self.source.spool)
  end
  local start = self.splitter.offset
  local rows, batch = self:tally(work, wanted, true, is_chunk)
  local verdicts, doubts = {}, {}
  for number = 1, self.width do
    verdicts[number], doubts[number] = self:verdict_on(number)
  end
  if not batch then
    batch, self.splitter.offset = self:start_batch(work), start
    local again = self:each_piece(work, rows, function(own, piece)
      self:read_cells(own, piece, self.spare_tallies, batch)
      return function()
        return true
      end
    end)
    if again ~= rows then
      self.source:fail("it has changed since it was opened")
    end
  end
  batch:join()
  local read = { names = {}, buffers = {}, rows = rows }
  for number, column in ipairs(self.wanted) do
    local type = verdicts[number]
    if type then
      local buffer, labels = batch:column(type, self.slots[number], rows)
      table.insert(read.names, column.name)
      table.insert(
        read.buffers,
        core.make_column(buffer, labels and columns.text(labels, doubts[number]) or type.column)
      )
    end
  end
  for _, block in pairs(batch.shared) do
    table.insert(read.buffers, block)
  end
  return read
end

return Reader
