-- Writes a file of any size a chunk at a time.
local Sink = require("cuda.files.duckdb.sink")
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

local inside_of = class.owns("writer", function(inside)
  local _ <close> = inside.file
  local _ <close> = inside.sink
end)

---@param inside table
---@return string
local function header(inside)
  local shape = { inside.rows, table.unpack(inside.row_shape or {}) }
  return inside.format.code.header(shape, dtype.split(inside.dtype or "f32"))
end

---@param path string
---@param options? cuda.WriterOptions
---@return cuda.Writer
function api.writer(path, options)
  options = check.dtype_and_options(options, nil, OPTIONS)
  local inside = { format = formats.choose(path, options, "writes"), dtype = options.dtype, rows = 0, file = false }
  inside.converts = options.dtype ~= nil
  if inside.format.holds == "frame" then
    if options.dtype ~= nil or options.row_shape ~= nil then
      check.fail("dtype and row_shape are not for a table, such as %s: its first frame gives the columns", path)
    end
    inside.sink = Sink.new(inside.format, options)
  elseif not inside.format.code.header then
    check.fail("a writer makes npy and raw files and tables, not %s; use cuda.save", inside.format.name)
  elseif options.row_shape ~= nil then
    local is_empty = type(options.row_shape) == "table" and next(options.row_shape) == nil
    inside.row_shape = is_empty and text.list({}) or check.shape(options.row_shape)
  end
  if not inside.sink then
    header(inside) -- refuses what the format cannot hold, before a file is made
  end
  inside.file = output.create(path, options.sync)
  return core.new_shell("writer", inside)
end

---Runs `f`. If that fails, part of a chunk may be missing, so the writer is given up.
---@param writer cuda.Writer
---@param f function
local function or_give_up(writer, f)
  local succeeded, problem = pcall(f)
  if not succeeded then
    inside_of(writer) -- a finalizer may have freed it, which is then the cause
    writer:free()
    error(problem, 0)
  end
end

---@param chunk cuda.Buffer|cuda.Frame
---@return cuda.Writer
function Writer:write(chunk)
  local inside = inside_of(self)
  if inside.sink then
    inside.sink:check(chunk)
    or_give_up(self, function()
      inside.sink:write(inside.file, chunk)
      inside.rows = inside.rows + #chunk
    end)
    return self
  end
  local row_shape = check.type(chunk, "a chunk", "buffer").shape
  table.remove(row_shape, 1)
  local name = inside.dtype or chunk.dtype
  if row_shape ~= (inside.row_shape or row_shape) or dtype.lanes(name) ~= dtype.lanes(chunk.dtype) then
    check.fail(
      "the file's rows are %s of %s, and the chunk's are %s of %s",
      inside.row_shape or row_shape,
      name,
      row_shape,
      chunk.dtype
    )
  elseif dtype.is_complex(chunk.dtype) and not dtype.is_complex(name) then
    check.fail("the file holds %s, and the chunk is %s; write its :real(), :imag() or :abs()", name, chunk.dtype)
  elseif not inside.converts and chunk.size > 0 and not dtype.holds(name, chunk.dtype) then
    local advice = "give cuda.writer a dtype, to which it converts every chunk"
    check.fail("the file took %s from its first chunk, which cannot hold this one's %s; %s", name, chunk.dtype, advice)
  end
  local start = inside.rows == 0 and header({ format = inside.format, rows = 0, dtype = name, row_shape = row_shape })
  inside.dtype, inside.row_shape = name, row_shape
  or_give_up(self, function()
    inside.file:write_text(start or "")
    inside.file:write_buffer(chunk, name)
    inside.rows = inside.rows + #chunk
  end)
  return self
end

function Writer:close()
  local inside = inside_of(self)
  or_give_up(self, function()
    if inside.sink then
      inside.sink:finish(inside.file)
    else
      inside.file:write_text(header(inside))
    end
    inside.file:commit()
  end)
  self:free()
end

class.prints("writer", function(writer)
  local inside = inside_of(writer)
  return ("writer of %s, %d rows so far"):format(inside.file.path, inside.rows)
end)
