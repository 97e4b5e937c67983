-- Writes a file of any size a chunk at a time.
local Partitions = require("cuda.files.partitions")
local TableSink = require("cuda.files.table_sink")
local VideoSink = require("cuda.files.video_sink")
local api = require("cuda.support.api")
local check = require("cuda.support.check")
local class = require("cuda.support.class")
local core = require("cuda.core")
local dtype = require("cuda.memory.dtype")
local formats = require("cuda.files.formats")
local output = require("cuda.files.output")
local text = require("cuda.support.text")

local Writer = class.methods("writer")
local OPTIONS = formats.options("writes", "dtype row_shape sync")

local state_of = class.owns("writer", function(state)
  local _ <close> = state.file
  local _ <close> = state.sink
end)

---@param state table
---@return string
local function header(state)
  local shape = { state.rows, table.unpack(state.row_shape or {}) }
  return state.format.code.header(shape, dtype.split(state.dtype or "f32"))
end

---@param path string|file*
---@param options? cuda.WriterOptions
---@return cuda.Writer
function api.writer(path, options)
  options = check.dtype_and_options(options, nil, OPTIONS)
  local format, compression = formats.choose(path, options, "writes")
  local state = { format = format, dtype = options.dtype, rows = 0, file = false }
  state.converts = options.dtype ~= nil
  if state.format.holds == "frame" then
    if options.dtype ~= nil or options.row_shape ~= nil then
      check.fail("dtype and row_shape are not for a table, such as %s: its first frame gives the columns", path)
    elseif options.partition_by ~= nil then
      state.sink = Partitions.new(path, format, compression, options)
      state.file = state.sink
      return core.new_object("writer", state)
    end
    state.sink = TableSink.new(state.format, options)
  elseif state.format.holds == "video" then
    if options.dtype ~= nil or options.row_shape ~= nil then
      check.fail("dtype and row_shape are not for a video, such as %s: its first chunk gives the size", path)
    end
    state.sink = VideoSink.new(state.format, options)
  elseif not state.format.code.header then
    check.fail("a writer makes npy and raw files, tables and videos, not %s; use cuda.save", state.format.name)
  elseif options.row_shape ~= nil then
    local is_empty = type(options.row_shape) == "table" and next(options.row_shape) == nil
    state.row_shape = is_empty and text.list({}) or check.shape(options.row_shape)
  end
  if not state.sink then
    header(state) -- refuses what the format cannot hold, before a file is made
  end
  state.file = output.create(path, options.sync, format, compression)
  return core.new_object("writer", state)
end

---Runs `f`. If that fails, part of a chunk may be missing, so the writer is given up.
---@param writer cuda.Writer
---@param f function
local function or_give_up(writer, f)
  local succeeded, problem = pcall(f)
  if not succeeded then
    state_of(writer) -- a finalizer may have freed it, which is then the cause
    writer:free()
    error(problem, 0)
  end
end

---@param chunk cuda.Buffer|cuda.Frame
---@return cuda.Writer
function Writer:write(chunk)
  local state = state_of(self)
  if state.sink then
    local rows = state.sink:check(chunk) or #chunk -- A video's chunk may be a single frame.
    or_give_up(self, function()
      state.sink:write(state.file, chunk)
      state.rows = state.rows + rows
    end)
    return self
  end
  local row_shape = check.type(chunk, "a chunk", "buffer").shape
  core.check_convertible(chunk)
  table.remove(row_shape, 1)
  local name = state.dtype or chunk.dtype
  if row_shape ~= (state.row_shape or row_shape) or dtype.lanes(name) ~= dtype.lanes(chunk.dtype) then
    check.fail(
      "the file's rows are %s of %s, and the chunk's are %s of %s",
      state.row_shape or row_shape,
      name,
      row_shape,
      chunk.dtype
    )
  elseif dtype.is_complex(chunk.dtype) and not dtype.is_complex(name) then
    check.fail("the file holds %s, and the chunk is %s; write its :real(), :imag() or :abs()", name, chunk.dtype)
  elseif not state.converts and chunk.size > 0 and not dtype.holds(name, chunk.dtype) then
    local advice = "give cuda.writer a dtype, to which it converts every chunk"
    check.fail("the file took %s from its first chunk, which cannot hold this one's %s; %s", name, chunk.dtype, advice)
  end
  local start = state.rows == 0 and header({ format = state.format, rows = 0, dtype = name, row_shape = row_shape })
  state.dtype, state.row_shape = name, row_shape
  or_give_up(self, function()
    state.file:write_text(start or "")
    state.file:write_buffer(chunk, name)
    state.rows = state.rows + #chunk
  end)
  return self
end

function Writer:close()
  local state = state_of(self)
  or_give_up(self, function()
    if state.sink then
      state.sink:finish(state.file)
    else
      state.file:write_text(header(state))
    end
    state.file:commit()
  end)
  self:free()
end

class.prints("writer", function(writer)
  local state = state_of(writer)
  local noun = state.format.holds == "video" and "frames" or "rows"
  return ("writer of %s, %d %s so far"):format(state.file.path, state.rows, noun)
end)
