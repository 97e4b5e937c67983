-- A file that appears under its name only when it is whole.
local Pieces = require("cuda.files.pieces")
local check = require("cuda.check")
local core = require("cuda.core")

---@class cuda.Output
---@field path string
---@field private file? file*
---@field private temporary string
---@field private target string
---@field private size integer
---@field private pieces cuda.Pieces
---@field private pending? cuda.Buffer the last piece, still on its way from the device
local Output = {}
Output.__index = Output

---Removes what has been written. It does nothing after `commit`.
function Output:discard()
  if self.file then
    if io.type(self.file) == "file" then
      self.file:close()
    end
    os.remove(self.temporary)
    self.file = nil
  end
  self.pieces:free()
end
Output.__close, Output.__gc = Output.discard, Output.discard

---@private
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
function Output:flush()
  local pending = self.pending
  if pending then
    local fault = core.write_bytes(self.file, self.size, pending)
    self:check(not fault, fault)
    self.size, self.pending = self.size + pending.nbytes, nil
  end
end

---Appends the elements. Each piece is written while the next one is downloaded.
---@param buffer cuda.Buffer
function Output:write_buffer(buffer)
  self.pieces:each(buffer, buffer.dtype, function(piece, pinned)
    pinned:copy(piece)
    self:flush()
    self.pending = pinned
  end)
end

function Output:commit()
  self:flush()
  self:check(self.file:close())
  self:check(os.rename(self.temporary, self.target))
  self.file = nil
  self.pieces:free()
end

local output = {}

---@param path string
---@return cuda.Output
function output.create(path)
  local created = setmetatable({ path = path, size = 0, pieces = Pieces.new() }, Output)
  ---@diagnostic disable-next-line: invisible
  created.file, created.temporary, created.target = core.create_beside(path)
  return created
end

return output
