-- Reads a file of any size a chunk at a time, one chunk ahead of the loop.
local api = require("cuda.support.api")
local check = require("cuda.support.check")
local core = require("cuda.core")
local formats = require("cuda.files.formats")
local kinds = require("cuda.files.kinds")
local open_source = require("cuda.files.sources")
local read_progress = require("cuda.files.progress")
local scope = require("cuda.devices.scope")
local text = require("cuda.support.text")

---What a kind of file gives this loop.
---@class cuda.Chunker
---@field row_bytes integer
---@field count fun(): integer of all the rows
---@field read fun(before: integer, rows: integer): any?, cuda.Buffer[]? a chunk and its buffers, or nil at the end
---@field drop_unfinished? fun() frees what a read that failed has left
---@field read_exactly? fun(before: integer, rows: integer): any, cuda.Buffer[] for files that ranks can share
---@field read_none? fun(): any, cuda.Buffer[] an empty chunk, for a table whose files ranks share
---@field defers_errors? boolean a read that failed will fail again, so the chunk before it can still be given

local OPTIONS = formats.options("reads", "part progress dtype shape device memory pitched")
local CHUNK_BYTES = 64 << 20

---The chunks of one rank's share. Ranks with fewer rows end with an empty chunk, so that all make the same calls.
---@param chunker cuda.Chunker
---@param world cuda.World
---@param rows integer
---@return fun(before: integer, number: integer): any?, cuda.Buffer[]? read
---@return integer skipped the rows before the share
---@return fun(): integer count
local function share_of(chunker, world, rows)
  local total = chunker.count()
  local first, last = world:share(total)
  local longest = (total + world.size - 1) // world.size
  local chunks = longest == 0 and 0 or (longest - 1) // rows + 1
  local function read(before, number)
    if number <= chunks then
      return chunker.read_exactly(first - 1 + before, math.min(rows, last - first + 1 - before))
    end
  end
  return read, first - 1, function()
    return last - first + 1
  end
end

---@param path string|string[]|file*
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
  local world = options.part ~= nil and check.type(options.part, "part", "world")
  options.device, options.rows = core.device(options.device), nil -- For a whole file, `rows` is another option.
  local source = open_source(path, options)
  local shares_files = world and source.format.holds == "frame"
  local started, chunker = pcall(kinds[source.format.holds].chunker, source, options)
  if not started then
    local _ <close> = source
    error(chunker, 0)
  end
  row_bytes = chunker.row_bytes
  local rows = asked or (row_bytes == 0 and math.maxinteger or math.max(CHUNK_BYTES // row_bytes, 1))
  local skipped, count = 0, chunker.count
  local read = function(before, _)
    return chunker.read(before, rows)
  end
  if world and not shares_files then
    read, skipped, count = share_of(chunker, world, rows)
  end

  -- Chunks are kept by their number, and only once whole, so a step that failed can be tried again.
  local uploads, ready, done, given = core.stream({ device = options.device }), {}, 0, 0
  local current, closed
  local function read_chunk(before, number)
    if not ready[number] then
      local chunk, buffers = read(before, number)
      ready[number] = chunk and { value = chunk, rows = #chunk, buffers = buffers }
    end
  end
  local function free(chunk, after_its_work)
    if not chunk then
      return
    end
    for _, buffer in ipairs(chunk.buffers) do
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
    elseif progress.report then
      local total = count() -- A stream is counted before any of it is read.
      if current and done > 0 then
        progress.report(done, total)
      end
    end
    drop_unfinished()
    local before, number = done, given + 1
    scope.run(uploads, read_chunk, before, number)
    local chunk = ready[number]
    if shares_files and world:allreduce(chunk and 1 or 0) > 0 and not chunk then
      local frame, buffers = chunker.read_none()
      chunk = { value = frame, rows = 0, buffers = buffers }
    end
    -- The next is read while the device works on the current chunk.
    if chunk and chunker.defers_errors then
      check.attempt(scope.run, uploads, read_chunk, before + chunk.rows, number + 1)
    elseif chunk then
      scope.run(uploads, read_chunk, before + chunk.rows, number + 1)
    end
    free(current, true) -- so that a slow device cannot make chunks pile up
    if not chunk then
      return close()
    end
    current, done, given, ready[number] = chunk, before + chunk.rows, number, nil
    return chunk.value, skipped + before + 1
  end
  return step, nil, nil, setmetatable({}, { __close = close })
end
