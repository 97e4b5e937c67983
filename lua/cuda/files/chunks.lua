-- Reads a file of any size a chunk at a time, one chunk ahead of the loop.
local api = require("cuda.support.api")
local check = require("cuda.support.check")
local core = require("cuda.core")
local formats = require("cuda.files.formats")
local input = require("cuda.files.input")
local kinds = require("cuda.files.kinds")
local read_progress = require("cuda.files.progress")
local scope = require("cuda.devices.scope")
local text = require("cuda.support.text")

---What a kind of file gives this loop.
---@class cuda.Chunker
---@field row_bytes integer
---@field count fun(): integer of all the rows
---@field read fun(before: integer, rows: integer): any?, cuda.Buffer[]? a chunk and its buffers, or nil at the end
---@field drop_unfinished? fun() frees what a read that failed has left
---@field defers_errors? boolean a read that failed will fail again, so the chunk before it can still be given

local OPTIONS = formats.options("reads", "rows progress dtype shape device memory pitched")
local CHUNK_BYTES = 64 << 20

---@param path string
---@param options? cuda.ChunkOptions
---@return fun(): any, integer? next
---@return nil, nil
---@return table closing so that `break` and errors release everything
function api.chunks(path, options)
  options = check.dtype_and_options(nil, options, OPTIONS)
  local asked, row_bytes = options.rows ~= nil and check.at_least(options.rows, "rows", 1), 0
  local progress = read_progress(options.progress, function(rows)
    return text.bytes(rows * row_bytes)
  end)
  options.device = core.device(options.device)
  local source = input.open(path, options)
  local started, chunker = pcall(kinds[source.format.holds].chunker, source, options)
  if not started then
    local _ <close> = source
    error(chunker, 0)
  end
  row_bytes = chunker.row_bytes
  local rows = asked or (row_bytes == 0 and math.maxinteger or math.max(CHUNK_BYTES // row_bytes, 1))

  -- Chunks are kept by the rows before them, and only once whole, so a step that failed can be tried again.
  local uploads, ready, done = core.stream({ device = options.device }), {}, 0
  local current, closed
  local function read_chunk(before)
    if not ready[before] then
      local chunk, buffers = chunker.read(before, rows)
      ready[before] = chunk and { value = chunk, rows = #chunk, buffers = buffers }
    end
  end
  local function free(chunk, after_its_work)
    for _, buffer in ipairs(chunk and chunk.buffers or {}) do
      if after_its_work and not buffer.freed then
        buffer:synchronize()
      end
      buffer:free()
    end
  end
  local drop_unfinished = chunker.drop_unfinished or function() end
  local function close()
    closed = true
    drop_unfinished()
    for _, chunk in pairs(ready) do
      free(chunk)
    end
    free(current)
    local _ <close> = source
    local _ <close> = uploads
    progress.finish()
  end
  local function step()
    if closed then
      return nil
    elseif current and progress.report then
      progress.report(done, chunker.count())
    end
    drop_unfinished()
    local before = done
    scope.run(uploads, read_chunk, before)
    local chunk = ready[before]
    -- The next is read while the device works on the current chunk.
    if chunk and chunker.defers_errors then
      check.attempt(scope.run, uploads, read_chunk, before + chunk.rows)
    elseif chunk then
      scope.run(uploads, read_chunk, before + chunk.rows)
    end
    free(current, true) -- so that a slow device cannot make chunks pile up
    if not chunk then
      return close()
    end
    current, done, ready[before] = chunk, before + chunk.rows, nil
    return chunk.value, before + 1
  end
  return step, nil, nil, setmetatable({}, { __close = close })
end
