-- Reads a file of any size a chunk at a time, one chunk ahead of the loop.
local api = require("cuda.support.api")
local check = require("cuda.support.check")
local core = require("cuda.core")
local input = require("cuda.files.input")
local scope = require("cuda.devices.scope")
local text = require("cuda.support.text")

local OPTIONS = check.names("rows progress format dtype shape offset device memory pitched")
local CHUNK_BYTES, BAR_WIDTH, REDRAW_MS = 64 << 20, 24, 100

---@param row_bytes integer
---@return fun(done: integer, total: integer) draw
---@return fun() finish
local function progress_bar(row_bytes)
  local start, drawn = core.clock(), nil
  local function draw(done, total)
    local now = core.clock()
    if drawn and now - drawn < REDRAW_MS and done < total then
      return
    end
    drawn = now
    local seconds, filled = math.max(now - start, 1e-3) / 1e3, BAR_WIDTH * done // total
    local bar, rate = ("#"):rep(filled) .. ("-"):rep(BAR_WIDTH - filled), text.bytes(done * row_bytes / seconds)
    io.stderr:write(
      ("\r[%s] %3d%%  %s/s  %.0f s left\27[K"):format(bar, 100 * done // total, rate, seconds * (total - done) / done)
    )
  end
  return draw, function()
    io.stderr:write(drawn and "\n" or "")
    drawn = nil
  end
end

---@param path string
---@param options? cuda.ChunkOptions
---@return fun(): cuda.Buffer?, integer? next
---@return nil, nil
---@return table closing so that `break` and errors release everything
function api.chunks(path, options)
  options = check.dtype_and_options(nil, options, OPTIONS)
  local asked = options.rows ~= nil and check.at_least(options.rows, "rows", 1)
  local progress = options.progress
  if progress ~= nil and type(progress) ~= "boolean" then
    check.callable(progress, "progress")
  end
  local place = { device = core.device(options.device), memory = options.memory, pitched = options.pitched }
  local source = input.open(path, options)
  if source.decode or options.shape ~= nil and source.format ~= "raw" then
    local _ <close> = source
    source:fail("chunks come from npy and raw files, and only a raw file takes a shape")
  end
  local name = options.dtype or source.dtype
  local shape, row_bytes = source:shape_as(name), core.dtype(name).size
  for axis = 2, #shape do
    row_bytes = row_bytes * shape[axis]
  end
  local total, rows = shape[1], asked or (row_bytes == 0 and math.maxinteger or math.max(CHUNK_BYTES // row_bytes, 1))
  local finish_bar
  if progress == true then
    progress = nil
    if core.terminal_size(io.stderr) then
      progress, finish_bar = progress_bar(row_bytes)
    end
  end

  -- Chunks are kept by the rows before them, and only once whole, so a step that failed can be tried again.
  local uploads, ready, done = core.stream({ device = place.device }), {}, 0
  local current, unfinished, closed
  local function read_chunk(before)
    if before < total and not ready[before] then
      shape[1] = math.min(rows, total - before)
      unfinished = core.empty(shape, name, place)
      ready[before] = source:read_into(unfinished, before + 1)
      unfinished = nil
    end
  end
  local function drop_unfinished()
    local _ <close> = unfinished
    unfinished = nil
  end
  local function close()
    closed = true
    drop_unfinished()
    for _, chunk in pairs(ready) do
      chunk:free()
    end
    local _ <close> = source
    local _ <close> = uploads
    local _ <close> = current
    return finish_bar and finish_bar()
  end
  local function step()
    if closed then
      return nil
    elseif current and progress then
      progress(done, total)
    end
    drop_unfinished()
    local before, after = done, done + math.min(rows, total - done)
    scope.run(uploads, read_chunk, before)
    scope.run(uploads, read_chunk, after) -- while the device works on the current chunk
    if current and not current.freed then
      current:synchronize():free() -- so that a slow device cannot make chunks pile up
    end
    if before == total then
      return close()
    end
    current, done, ready[before] = ready[before], after, nil
    return current, before + 1
  end
  return step, nil, nil, setmetatable({}, { __close = close })
end
