-- A file that appears under its name only when it is whole.
local Pieces = require("cuda.files.pieces")
local check = require("cuda.support.check")
local core = require("cuda.core")

---@class cuda.Output
---@field path string
---@field file file*
---@field private draft? any removes the file when it is closed or collected, unless it was committed
---@field private syncs? boolean
---@field private size integer
---@field private pieces cuda.Pieces
---@field private pending? cuda.Buffer the last piece, still on its way from the device
---@field private writing? any the piece before it, on its way to the file
local Output = {}
Output.__index = Output

---Removes what has been written. It does nothing after `commit`.
function Output:discard()
  local _ <close> = self.draft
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

---Writes at the start of the file.
---@param bytes string
function Output:write_text(bytes)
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
  self.pieces:each(buffer, dtype, function(piece, pinned)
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

function Output:commit()
  self:flush()
  self:check(self.file:close())
  self:check(core.commit_draft(self.draft, self.syncs))
  self.pieces:free()
end

---For a file in memory.
---@return string
function Output:contents()
  self:flush()
  self:check(self.file:seek("set"))
  return self.file:read("a")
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

---@param path string
---@param sync? any the user's option
---@return cuda.Output
function output.create(path, sync)
  local syncs = sync == nil or check.flag(sync, "sync")
  -- The fields are there already, so that running out of memory cannot leave the new file to the collector.
  local created = { path = path, syncs = syncs, size = 0, pieces = Pieces.new(), file = false, draft = false }
  setmetatable(created, Output)
  created.file, created.draft = core.create_beside(path)
  return created
end

---@param name string in errors
---@return cuda.Output
function output.in_memory(name)
  local created = setmetatable({ path = name, size = 0, pieces = Pieces.new(), file = false }, Output)
  local reason
  created.file, reason = core.memory_file()
  created:check(created.file, reason)
  return created
end

return output
