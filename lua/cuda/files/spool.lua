-- The temporary copy of a pipe or of a compressed file, which grows as it is read. See bind/files/streams.c.
local compression = require("cuda.files.compression")
local core = require("cuda.core")
local text = require("cuda.support.text")

---@class cuda.Spool
---@field native any
---@field forgotten integer bytes at the start that it no longer has
---@field forgotten_lines integer that ended in those
---@field limit number of the bytes that it may have at once
---@field private source cuda.Input whose file it is
---@field private original file*
---@field private owns_original boolean
local Spool = { STEP_BYTES = 64 << 20 }
Spool.__index = Spool

---Takes the place of the source's file.
---@param source cuda.Input
---@param original file* which has been read as far as `start`
---@param start string
---@param extension? string of its compression
---@return cuda.Spool
function Spool.new(source, original, start, extension)
  local self = { source = source, original = original, owns_original = original == source.file, native = false }
  self.forgotten, self.forgotten_lines = 0, 0
  self.limit = extension and core.memory_limit(core.device(source.options.device)) or math.huge
  source.spool = setmetatable(self, Spool)
  local copy, reason = io.tmpfile()
  source.file, source.size, source.is_whole = copy or source:fail("there is no room for its copy: %s", reason), 0, false
  source.file:setvbuf("no")
  self.native = core.new_spool(original, copy, start, compression.open(extension))
  return self
end

function Spool:__close()
  local _ <close> = self.owns_original and io.type(self.original) == "file" and self.original or nil
  local _ <close> = self.native
end

---@param offset integer that the source's size is to reach, unless it ends first
function Spool:reach(offset)
  local source = self.source
  while source.size < offset and not source.is_whole do
    local step = math.min(Spool.STEP_BYTES, math.floor(math.min(self.limit, math.maxinteger // 2)) // 4 + 1)
    core.fill_spools({ self.native }, math.min(offset, source.size + step))
    local fault, size, is_over = core.measure_spool(self.native)
    if fault then
      source:fail("%s", fault)
    elseif size - self.forgotten > self.limit then
      source:fail("it expands past the device's memory limit of %s; read it with cuda.chunks", text.bytes(self.limit))
    end
    source.size, source.is_whole = size, is_over
  end
end

---Gives the space of the first bytes back, so that a stream of any length takes little.
---@param offset integer at the start of a line
function Spool:forget_before(offset)
  self.forgotten_lines = self.forgotten_lines + core.forget_bytes(self.source.file, self.forgotten, offset)
  self.forgotten = offset
end

return Spool
