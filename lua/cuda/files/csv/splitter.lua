-- Cuts a text file into pieces of whole rows, and finds their cells: the launcher of kernels/runtime/text/split.h.
local Uploads = require("cuda.files.csv.uploads")
local strings = require("cuda.tables.strings")
local templates = require("cuda.kernels.templates")

local KERNELS = templates.declare("text/split.h", { sum_up_tiles = {}, scan_tiles = {}, write_ends = {} })
templates.ready_made(KERNELS, templates.each_once(KERNELS))

---Its buffers are temporaries.
---@class cuda.CsvPiece
---@field offset integer in the file
---@field rows integer
---@field bytes cuda.Buffer
---@field cell_ends cuda.Buffer
---@field row_ends cuda.Buffer
---@field report cuda.Buffer a PieceReport
---@field unfinished_row integer from 0: the one that has no line end, or -1

---@class cuda.CsvSplitter
---@field offset integer of the next row
---@field private source cuda.Input
---@field private layout cuda.CsvLayout
---@field private uploads cuda.Uploads
---@field private row_bytes number the mean of the last piece
---@field private most_bytes integer of the next piece
---@field private largest integer of any piece whose rows are short
local Splitter = {
  KERNELS = KERNELS,
  -- A GPU needs large pieces to hide the waits between them, and on the CPU device small ones stay in the cache.
  PIECE_BYTES = { gpu = 24 << 20, cpu = 2 << 20 },
}
Splitter.__index = Splitter

local STRIP_BYTES, TILE_BYTES, WARP, INSIDE_QUOTES, REPORT_WORDS = 64, 64 * 256, 32, 1, 6
local MOST_CELLS = 1 << 22 -- This bounds the memory for a piece of very short cells.

---@param source cuda.Input
---@param layout cuda.CsvLayout
---@param device cuda.Device
---@return cuda.CsvSplitter
function Splitter.new(source, layout, device)
  local largest = Splitter.PIECE_BYTES[device.kind]
  return setmetatable({
    source = source,
    layout = layout,
    uploads = Uploads.new(source, device, layout),
    offset = layout.start,
    row_bytes = layout.row_bytes,
    largest = largest,
    most_bytes = largest // 4 + 1, -- The first piece is read twice, and nothing runs while it goes up.
  }, Splitter)
end

function Splitter:__close()
  local _ <close> = self.uploads
end

---@param offset integer
---@return integer
function Splitter:line_at(offset)
  return self.uploads:line_at(offset)
end

---@private
---@param rows integer
---@return integer rows that a piece may have, of those
---@return integer bytes that they are likely to take
function Splitter:measure(rows)
  rows = math.min(rows, MOST_CELLS // #self.layout.names)
  local most = math.max(self.most_bytes, math.min(2 * self.row_bytes, strings.LONGEST))
  return rows, math.ceil(math.min(rows * self.row_bytes * 1.05 + 4096, most))
end

---@private
---@param work cuda.Workspace
---@param size integer of the file's bytes
---@param most_rows integer
---@return cuda.CsvPiece? piece nil if no row ends in them
---@return boolean? ends_inside_quotes
function Splitter:split(work, size, most_rows)
  local layout = self.layout
  local is_last = self.offset + size == layout.finish
  local total = is_last and layout.last_byte ~= "\n" and size + 1 or size
  local bytes = work:temporary(total // STRIP_BYTES * STRIP_BYTES + STRIP_BYTES, "u8")
  bytes:slice({ size + 1, -1 }):fill(0)
  self.uploads:copy_to(bytes:slice({ 1, size }), self.offset)
  if total > size then
    bytes[total] = ("\n"):byte()
  end
  local tiles, separator, skips_blank_lines =
    (total - 1) // TILE_BYTES + 1, layout.separator:byte(), #layout.names > 1 and 1 or 0
  local summaries, progress = work:temporary({ tiles, 3 }, "u64"), work:temporary(tiles + 1, "u64")
  strings.launch(work, KERNELS.sum_up_tiles, tiles * WARP, summaries, bytes, total, separator, skips_blank_lines, tiles)
  work:launch(KERNELS.scan_tiles(), { grid = 1, block = WARP }, progress, summaries, tiles)
  local whole = progress[-1]
  local state, cells, rows = whole & 3, whole >> 2 & 0x7fffffff, whole >> 33
  if rows == 0 then
    return nil, state == INSIDE_QUOTES
  end
  local piece =
    { offset = self.offset, rows = math.min(rows, most_rows), bytes = bytes, report = work:zeros(REPORT_WORDS, "i64") }
  piece.cell_ends, piece.row_ends = work:temporary(cells, "i32"), work:temporary(piece.rows, "i32")
  piece.unfinished_row = total > size and layout.last_byte ~= "\r" and state ~= INSIDE_QUOTES and rows - 1 or -1
  strings.launch(
    work,
    KERNELS.write_ends,
    tiles * WARP,
    piece.cell_ends,
    piece.row_ends,
    piece.report,
    progress,
    bytes,
    total,
    separator,
    skips_blank_lines,
    tiles,
    piece.rows
  )
  return piece
end

---The caller launches its own kernels on the piece, and must then call `finish`.
---@param work cuda.Workspace
---@param wanted integer rows, of which the piece may have fewer
---@return cuda.CsvPiece? piece nil at the file's end
function Splitter:next(work, wanted)
  local rows, size = self:measure(wanted)
  self.layout.extend(rows > 0 and self.offset + size or 0)
  while self.offset < self.layout.finish and rows > 0 do
    size = math.min(size, self.layout.finish - self.offset)
    local own = work:keep(work:inner())
    local piece, ends_inside_quotes = self:split(own, size, rows)
    if piece then
      return piece
    end
    own:free()
    local is_last = self.offset + size == self.layout.finish
    if is_last and not ends_inside_quotes then
      self.offset = self.layout.finish
    elseif is_last or size >= strings.LONGEST then
      local fault = is_last and "has a quote that is never closed"
        or "is past the limit of 256 MiB, or has a quote that is never closed"
      self.source:fail("the row at line %d %s", self:line_at(self.offset), fault)
    end
    size = math.min(4 * size, strings.LONGEST)
    self.layout.extend(self.offset + size)
  end
end

---Uploads more while the device works, and then moves past the piece.
---@param piece cuda.CsvPiece
---@param wanted integer the rows that are to follow it
---@return table<string, integer> faults of its PieceReport that were found, as offsets in the piece
function Splitter:finish(piece, wanted)
  self.most_bytes = self.largest
  if wanted > 0 then
    local _, size = self:measure(wanted)
    self.uploads:fetch_ahead(piece.offset + #piece.bytes // 2, piece.offset + #piece.bytes + size + size // 4)
  end
  local report, faults = piece.report:totable(), {}
  for i, name in ipairs({ "not_utf8", "stray_quote", "long_row", "cut_row", "misfit" }) do
    faults[name] = report[i + 1] ~= 0 and ~report[i + 1] or nil
  end
  if faults.not_utf8 and faults.not_utf8 < report[1] then
    local line = self:line_at(piece.offset + faults.not_utf8)
    self.source:fail('line %d is not UTF-8; give its encoding, such as encoding = "WINDOWS-1252"', line)
  end
  self.offset, self.row_bytes = math.min(piece.offset + report[1], self.layout.finish), report[1] / piece.rows
  return faults
end

return Splitter
