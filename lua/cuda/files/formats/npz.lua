-- NumPy's npz format, a zip archive of npy files, through libzip.
local check = require("cuda.support.check")
local dtype = require("cuda.memory.dtype")
local npy = require("cuda.files.formats.npy")
local optional = require("cuda.support.optional")

local npz = {}

local SKIPPED_BYTES, LONGEST_NAME = 1 << 20, 65531
-- How far stored and deflated data can expand, by zip's numbers for them. Other methods have no useful bound.
local BEST_RATIOS = { [0] = 1, [8] = 1032 }
local EMPTY_ARCHIVE = "PK\5\6" .. ("\0"):rep(18) -- libzip writes no file for it

---One file of an archive, which unpacks only forwards.
---@class cuda.Member
---@field archive userdata
---@field number integer
---@field size integer
---@field position integer
---@field last? integer where the elements end
local Member = {}
Member.__index = Member

---As a file's.
---@param count integer
---@return string? bytes
---@return string? fault
function Member:read(count)
  local libzip, bytes, fault = optional("cuda.libzip"), true, nil
  if self.position == 0 then
    bytes, fault = libzip.enter(self.archive, self.number)
  end
  if bytes then
    bytes, fault = libzip.read(self.archive, count)
  end
  self.position = bytes and self.position + #bytes or 0
  return bytes, fault
end

---libzip compares the checksum only at the end of the data, which damage can move past the size that is claimed.
---@return string? fault
function Member:check_rest()
  repeat
    local bytes, fault = self:read(math.min(self.size - self.position + 1, SKIPPED_BYTES))
    if not bytes then
      return fault
    elseif self.position > self.size then
      self.position = 0
      return "it is damaged: it unpacks to more bytes than it claims"
    end
  until #bytes == 0
end

---@param offset integer
---@param pinned cuda.Buffer
---@return string? fault
function Member:fill(offset, pinned)
  if self.position > offset then
    self.position = 0
  end
  repeat
    local is_wanted = self.position == offset
    local count = is_wanted and pinned.nbytes or math.min(offset - self.position, SKIPPED_BYTES)
    local bytes, fault = self:read(count)
    if not bytes or #bytes < count then
      return fault or "it is cut short"
    elseif is_wanted then
      pinned:copy(bytes)
    end
  until is_wanted
  if self.position == self.last then
    return self:check_rest()
  end
end

---@param source cuda.Input
function npz.inspect(source)
  local archive, members = optional("cuda.libzip").open(source.file)
  if not archive then
    source:fail("%s", members)
  end
  source.library, source.entries = archive, {}
  for number, member in ipairs(members) do
    local name = member.name:gsub("%.npy$", "")
    if source.entries[name] then
      source:fail("it has two entries named '%s'", name)
    elseif not (name:find("/$") or name:find("^__MACOSX/")) then -- what zipping on a desktop adds
      source.entries[name], member.number = member, number
    end
  end
end

---@param source cuda.Input
---@param name string
---@param inspect? fun(source: cuda.Input): any reads the whole entry, which is no buffer
---@return any found by `inspect`
function npz.enter(source, name, inspect)
  local member = source.entries[name]
  if member.size < 0 or member.size > (member.stored + 0.0) * (BEST_RATIOS[member.method] or math.huge) then
    source:fail("it claims %d bytes, more than its %d bytes of data hold", member.size, member.stored)
  end
  source.size = member.size
  source.member =
    setmetatable({ archive = source.library, number = member.number, size = member.size, position = 0 }, Member)
  if inspect then
    return inspect(source)
  end
  npy.inspect(source)
  source.member.last = source.offset + math.floor(source:stored_bytes())
  local fault = source.member.last == source.offset and source.member:check_rest()
  if fault then
    source:fail("%s", fault)
  end
end

---@param file cuda.Output
---@param entries (cuda.NamedBuffer|{name: string, word: string})[]
function npz.write(file, entries)
  local libzip, members = optional("cuda.libzip"), {}
  for i, entry in ipairs(entries) do
    if
      entry.name:find("\0")
      or entry.name:find("^__MACOSX/")
      or entry.name:find("/$")
      or #entry.name > LONGEST_NAME
    then
      check.fail("an entry of an npz file cannot have the name %q", entry.name:sub(1, 200))
    end
    local buffer = entry.buffer
    members[i] = { entry.name .. ".npy" }
    members[i][2] = buffer and npy.header(buffer.shape, dtype.split(buffer.dtype)) or npy.word_header(entry.word)
  end
  for i, entry in ipairs(entries) do
    members[i][3] = entry.word or entry.buffer:bytes()
  end
  if #members == 0 then
    file:write_text(EMPTY_ARCHIVE)
  else
    file:check(libzip.write(file.file, members))
  end
end

return npz
