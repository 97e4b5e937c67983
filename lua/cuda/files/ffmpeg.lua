-- One run of the program ffmpeg. It gets its file as a descriptor and its words from us alone, so no path can become an
-- option or a URL. Frames pass through its standard input or output.
local check = require("cuda.support.check")
local core = require("cuda.core")
local system = require("cuda.support.system")
local text = require("cuda.support.text")

---@class cuda.Ffmpeg
---@field private program any
---@field private errors file*
local Ffmpeg = { FILE = "file:/proc/self/fd/3" }
Ffmpeg.__index = Ffmpeg

local LONGEST_LOG, MOST_REASONS = 4096, 3

---@return string path
function Ffmpeg.find()
  return system.program("ffmpeg")
    or check.fail("video needs the program ffmpeg, 5.1 or later: install it (ffmpeg on Debian and Ubuntu)")
end

---@param words string separated by spaces
---@param file file*
---@return cuda.Ffmpeg
function Ffmpeg.start(words, file)
  local list = { Ffmpeg.find(), "-nostdin", "-loglevel", "error", "-xerror" }
  for word in words:gmatch("%S+") do
    list[#list + 1] = word
  end
  local self = setmetatable({ errors = false, program = false }, Ffmpeg)
  local errors, reason = core.memory_file()
  self.errors = errors or check.fail("cannot run ffmpeg: %s", reason)
  local has_started, program = pcall(core.start_program, list, errors, file)
  if not has_started then
    errors:close()
    error(program, 0)
  end
  self.program = program
  return self
end

function Ffmpeg:__close()
  local _ <close> = self.errors
  local _ <close> = self.program
end

---Sends a read-only buffer, and fills any other.
---@param buffer cuda.Buffer contiguous, in the host's memory
---@return integer bytes which are fewer than the buffer's only if ffmpeg has stopped
function Ffmpeg:pass(buffer)
  return core.pass_bytes(self.program, buffer)
end

---ffmpeg goes on after some kinds of damage, and ends well, so any message is a failure.
---@return string? reason
function Ffmpeg:complaint()
  local reasons = {}
  self.errors:seek("set")
  for line in (self.errors:read(LONGEST_LOG) or ""):gmatch("[^\n]+") do
    local reason = line:gsub("^%[.- @ %w+%] ", ""):gsub(Ffmpeg.FILE .. ":? ?", "")
    reasons[#reasons + 1] = #reasons < MOST_REASONS and text.printable(reason:match("^%s*(.-)[%s.]*$")) or nil
  end
  return reasons[1] and "ffmpeg says: " .. table.concat(reasons, "; ")
end

---Ends its input, and waits for it.
---@return string? reason why it failed
function Ffmpeg:finish()
  local failure = core.finish_program(self.program)
  return self:complaint() or failure and "ffmpeg failed: " .. failure
end

return Ffmpeg
