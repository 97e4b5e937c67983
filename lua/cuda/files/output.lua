-- A file that appears under its name only when it is whole.
local Pieces = require("cuda.files.pieces")
local check = require("cuda.support.check")
local compression = require("cuda.files.compression")
local core = require("cuda.core")

---@class cuda.Output
---@field path string
---@field file file* false if the bytes go straight to the target
---@field task? any the thread that writes the rest and commits it
---@field in_background? boolean one buffer ends the file, and a thread is to write it
---@field package draft? any removes the file when it is closed or collected, unless it was committed
---@field package syncs? boolean
---@field package target? file* gets the bytes in order: at once, or if there is another `file`, from that at the end
---@field package owns_target? boolean
---@field package compression? lightuserdata
---@field private size integer
---@field private pieces cuda.Pieces
---@field private pending? cuda.Buffer the last piece, still on its way from the device
---@field private writing? any the piece before it, on its way to the file
local Output = {}
Output.__index = Output

local PASSED_BYTES = 32 << 20

---Removes what has been written. It does nothing after `commit`.
function Output:discard()
  local _ <close> = self.draft
  local _ <close> = self.owns_target and self.target or nil
  local _ <close> = self.file
  local _ <close> = self.writing
  self.pieces:free()
end
Output.__close = Output.discard

---@param succeeded any
---@param reason? string
function Output:check(succeeded, reason)
  if not succeeded then
    self:discard()
    check.fail("cannot write %s: %s", self.path, reason)
  end
end

---@private
---@param bytes string
function Output:pass_on(bytes)
  local target = assert(self.target)
  self:check(io.type(target) == "file", "it has been closed")
  self:check(target:write(self.compression and core.compress(self.compression, bytes) or bytes))
  self:check(target:flush())
end

---Writes at the start of the file.
---@param bytes string
function Output:write_text(bytes)
  if not self.file then
    return self:pass_on(bytes)
  end
  self:check(self.file:seek("set"))
  self:check(self.file:write(bytes))
  self.size = math.max(self.size, #bytes)
end

---@private
function Output:await_write()
  local writing <close> = self.writing
  self.writing = nil
  local fault = writing and core.finish_codec(writing)
  self:check(not fault, fault)
end

---@private
function Output:start_write()
  local pending = self.pending
  if pending then
    self.writing = core.start_codec(core.write_codec, self.file, pending:readonly(), self.size)
    self.size, self.pending = self.size + pending.nbytes, nil
  end
end

---Appends the elements. A piece is written by a thread while the next is downloaded, and the script goes on.
---@param buffer cuda.Buffer
---@param dtype string what the file holds
function Output:write_buffer(buffer, dtype)
  if self.in_background then
    return self:encode(core.write_codec, buffer, self.size)
  end
  self.pieces:each(buffer, dtype, function(piece, pinned)
    if not self.file then
      return self:pass_on(pinned:copy(piece):bytes())
    end
    self:await_write() -- which was from the same pinned memory
    pinned:copy(piece)
    self:start_write()
    self.pending = pinned
  end)
end

---Has a codec write the whole file.
---@param codec lightuserdata
---@param buffer cuda.Buffer
---@param ... integer its options
function Output:encode(codec, buffer, ...)
  if self.in_background then
    local copy <close> = buffer:clone({ memory = Pieces.host_memory_for(buffer.nbytes) })
    self.task = core.start_saving(self.draft, self.syncs, codec, self.file, copy:readonly(), ...)
    return
  end
  local downloaded <close> = (buffer.memory == "device" or not buffer.contiguous) and buffer:to("pageable") or nil
  local fault = core.run_codec(codec, self.file, (downloaded or buffer):readonly(), ...)
  self:check(not fault, fault)
end

---@private
function Output:flush()
  self:await_write()
  self:start_write()
  self:await_write()
end

---Passes on a file that had to be whole first.
---@private
function Output:finish()
  self:flush()
  if self.target and self.file then
    self:check(self.file:seek("set"))
    repeat
      local bytes, reason = self.file:read(PASSED_BYTES)
      self:check(not reason, reason)
      self:pass_on(bytes or "")
    until #(bytes or "") < PASSED_BYTES
  end
end

function Output:commit()
  self:finish()
  if self.draft then
    self:check((self.target or self.file):close())
    self:check(core.commit_draft(self.draft, self.syncs))
  end
  self:discard()
end

---For a file in memory.
---@return string
function Output:contents()
  self:finish()
  local file = self.target or self.file
  self:check(file:seek("set"))
  return file:read("a")
end

---For a file in memory: gives it, to be read from its start.
---@param bytes string
---@return file*
function Output:holding(bytes)
  self:write_text(bytes)
  self:check(self.file:seek("set"))
  return self.file
end

local output = {}

---@param name string in errors
---@return cuda.Output
local function new(name)
  -- The fields are there already, so that running out of memory cannot leave the new file to the collector.
  return setmetatable(
    { path = name, size = 0, pieces = Pieces.new(), file = false, draft = false, target = false },
    Output
  )
end

---Has the bytes go in order to its file so far, or to the user's.
---@param created cuda.Output
---@param format cuda.Format
---@param target? file*
local function redirect(created, format, target)
  created.owns_target = not target
  created.target = target or created.file
  created.file = false ---@diagnostic disable-line: assign-type-mismatch
  if not format.is_streamed then
    local file, reason = io.tmpfile()
    created.file = file
    created:check(file, reason)
    created.file:setvbuf("no")
  end
end

---@param given any a path or an open file
---@param sync? any the user's option
---@param format? cuda.Format
---@param extension? string of a compression
---@return cuda.Output
function output.create(given, sync, format, extension)
  local created = new(io.type(given) and "the open file" or given)
  created.syncs, created.compression = sync == nil or check.flag(sync, "sync"), compression.open(extension)
  if not io.type(given) then
    created.file, created.draft = core.create_beside(given)
  end
  if format and (io.type(given) or extension) then
    redirect(created, format, io.type(given) and given or nil)
  end
  return created
end

---@param name string in errors
---@param format? cuda.Format
---@param extension? string of a compression
---@return cuda.Output
function output.in_memory(name, format, extension)
  local created = new(name)
  local reason
  created.compression = compression.open(extension)
  created.file, reason = core.memory_file()
  created:check(created.file, reason)
  if format and extension then
    redirect(created, format)
  end
  return created
end

return output
