-- Writes frames as a text file: the launcher of kernels/runtime/text/write_cells.h. Text is always quoted and numbers
-- never are, so "007" comes back as text.
local Workspace = require("cuda.arrays.workspace")
local check = require("cuda.support.check")
local columns = require("cuda.tables.columns")
local core = require("cuda.core")
local dtype = require("cuda.memory.dtype")
local marks = require("cuda.files.csv.marks")
local registry = require("cuda.arrays.registry")
local strings = require("cuda.tables.strings")
local templates = require("cuda.kernels.templates")

local KERNELS = templates.declare("text/write_cells.h", { place_text = {}, spell_cells = {} })
templates.ready_made(KERNELS, function(add)
  add(KERNELS.place_text)
  add(KERNELS.spell_cells, templates.EITHER)
end)
registry.add_kernels(KERNELS)

---@class cuda.CsvWriter: cuda.TableWriter
---@field private given cuda.CsvOptions
---@field private separator string
---@field private missing string
---@field private has_dates table<integer, boolean> by column: its first times were all midnights
local Writer = { has_types = false, PIECE_CELLS = { gpu = 1 << 21, cpu = 1 << 18 } }
Writer.__index = Writer

-- These are the kernels' numbers for how to spell a column.
local AS_I64, AS_U64, AS_I64_WITH_GAPS, AS_F64, AS_TRUTH, AS_TEXT, AS_STAMP, AS_DATE_OR_STAMP = 0, 1, 2, 3, 4, 5, 6, 7
local HELD_AS = { [AS_U64] = "u64", [AS_F64] = "f64", [AS_STAMP] = "f64", [AS_DATE_OR_STAMP] = "f64" }
local DAY, SAMPLED_TIMES, RUN_ROWS = 86400, 1000, 32
local LEAST_PIECE_ROWS, MOST_PIECE_BYTES = 512, 128 << 20

---@param given cuda.CsvOptions
---@return cuda.CsvWriter
function Writer.new(given)
  local decimal, missing = given.decimal or ".", given.missing[1] or ""
  local separator = given.separator or decimal == "," and ";" or ","
  if separator:find("[-+.: ]") or separator == decimal then
    check.fail("the separator %q would also be in numbers or times; give another", separator)
  elseif missing:find('["\r\n]') or missing:find(separator, 1, true) or not utf8.len(missing) then
    check.fail("missing must be UTF-8, and cannot hold the separator, a quote or a line's end")
  elseif next(given.missing_by_name) then
    check.fail("saving takes one string for missing, and not a table by column")
  elseif given.time_format:find('["\r\n]') then
    check.fail("time_format cannot hold a quote or a line's end")
  end
  return setmetatable({ given = given, separator = separator, missing = missing, has_dates = {} }, Writer)
end

---@param file cuda.Output
---@param names string[]
---@param buffers cuda.Buffer[]
function Writer:start(file, names, buffers)
  local guarded = {}
  for i, name in ipairs(names) do
    guarded[i] = not self.given.keeps_formulas and name:find("^'*[-=+@\t\r]") and "'" .. name or name
  end
  file:write_text(marks.write_header(self.given.header ~= false and guarded or nil, buffers, self.separator))
end

---@private
---@param number integer
---@param buffer cuda.Buffer
---@return integer
function Writer:spelling_of(number, buffer)
  local column = core.column_type(buffer)
  if column == columns.TIME then
    if self.has_dates[number] == nil and #buffer > 0 then
      self.has_dates[number] = true
      for _, seconds in ipairs(buffer:slice({ 1, math.min(#buffer, SAMPLED_TIMES) }):totable()) do
        self.has_dates[number] = self.has_dates[number] and (seconds % DAY == 0 or seconds ~= seconds)
      end
    end
    return self.has_dates[number] and AS_DATE_OR_STAMP or AS_STAMP
  elseif column then
    return column.labels and AS_TEXT or AS_I64_WITH_GAPS
  end
  local name = buffer.dtype
  return name == "bool" and AS_TRUTH or name == "u64" and AS_U64 or dtype.is_float(name) and AS_F64 or AS_I64
end

---What the kernels need for all the pieces of a frame.
---@class cuda.CsvSpelling
---@field buffers cuda.Buffer[]
---@field spellings integer[]
---@field kinds string[] equal for columns that can be stacked
---@field table cuda.Buffer a ColumnSpelling for each
---@field strings cuda.Buffer
---@field style string

---@param work cuda.Workspace
---@param frame cuda.CsvSpelling
---@param range integer[]
---@param fault cuda.Buffer
---@return cuda.Buffer values a temporary, with 64 bits for each cell
local function gather_values(work, frame, range, fault)
  local rows = range[2] - range[1] + 1
  local values, positions = work:temporary({ #frame.buffers, rows }, "i64"), work:temporary(rows, "i64")
  local alike = {} -- Neighbours of one dtype are stacked, which takes a launch for many.
  for i, buffer in ipairs(frame.buffers) do
    local part, labels = columns.as(buffer, nil):slice(range), columns.labels_of(buffer)
    if labels then
      local all, first_cell = labels:on(work), (i - 1) * rows
      strings.launch(
        work,
        KERNELS.place_text,
        rows,
        values[i],
        frame.table[i],
        fault,
        positions:copy(part),
        all.bytes,
        all.spans,
        labels.count,
        rows,
        first_cell
      )
    else
      alike[#alike + 1] = part
      if frame.kinds[i] ~= frame.kinds[i + 1] then
        local stacked <close> = #alike > 1 and core.stack(alike) or nil
        values:slice({ i - #alike + 1, i }):view(HELD_AS[frame.spellings[i]] or "i64"):copy(stacked or part)
        alike = {}
      end
    end
  end
  return values
end

---@param outer cuda.Workspace
---@param file cuda.Output
---@param frame cuda.CsvSpelling
---@param first integer
---@param last integer
---@return integer? column of a cell that a file cannot hold
---@return integer? row
local function write_rows(outer, file, frame, first, last)
  local work <close> = outer:inner()
  local rows, width = last - first + 1, #frame.buffers
  local fault, lengths = work:zeros(1, "u64"), work:temporary(rows * width, "i64")
  local values, threads =
    gather_values(work, frame, { first, last }, fault), (rows + RUN_ROWS - 1) // RUN_ROWS * RUN_ROWS * width
  local function spell_cells(writes, bytes, ends)
    local kernel = KERNELS.spell_cells(writes)
    strings.launch(
      work,
      kernel,
      threads,
      bytes,
      ends,
      fault,
      values,
      frame.table,
      frame.strings,
      frame.style,
      rows,
      width
    )
  end
  spell_cells(false, core.null, lengths)
  local ends = work:keep(lengths:cumsum())
  local size, place = ends[-1], fault[1]
  if place ~= 0 then
    return ~place // rows + 1, first + ~place % rows
  elseif size > MOST_PIECE_BYTES and rows > 1 then
    work:free()
    local step = math.max(rows * MOST_PIECE_BYTES // size // 2, 1)
    for start = first, last, step do
      write_rows(outer, file, frame, start, math.min(start + step - 1, last))
    end
    return nil
  end
  local bytes = work:temporary(size, "u8")
  spell_cells(true, bytes, ends)
  file:write_buffer(bytes, "u8")
end

---@param file cuda.Output
---@param buffers cuda.Buffer[]
---@return integer? column of a cell that a file cannot hold
---@return integer? row
function Writer:write(file, buffers)
  core.check_not_recording("read or write a file")
  local work <close> = Workspace.open():use(buffers[1].device)
  local given, spellings, kinds, packed, marked = self.given, {}, {}, {}, nil
  for i, buffer in ipairs(buffers) do
    spellings[i] = self:spelling_of(i, buffer)
    kinds[i] = ("%d %s %p"):format(spellings[i], buffer.dtype, buffer.device)
    packed[i] = ("<i8i8"):pack(spellings[i], 0)
    local has_marker = spellings[i] == AS_I64_WITH_GAPS or HELD_AS[spellings[i]] == "f64"
    marked = marked or has_marker and self.missing == "" and i or nil
  end
  local format = given.time_format
  local frame = {
    buffers = buffers,
    spellings = spellings,
    kinds = kinds,
    strings = strings.upload_bytes(work, format .. self.missing),
  }
  frame.table = strings.upload_bytes(work, table.concat(packed)):reshape({ #buffers, -1 })
  frame.style = ("<i4i4i4i4i4i4i4"):pack(
    self.separator:byte(),
    (given.decimal or "."):byte(),
    given.keeps_formulas and 1 or 0,
    format:find(self.separator, 1, true) and 1 or 0,
    #format,
    #self.missing,
    (marked or 0) - 1
  )
  local step = math.max(Writer.PIECE_CELLS[work.device.kind] // #buffers, LEAST_PIECE_ROWS)
  for first = 1, #buffers[1], step do
    local column, row = write_rows(work, file, frame, first, math.min(first + step - 1, #buffers[1]))
    if column then
      return column, row
    end
  end
end

return Writer
