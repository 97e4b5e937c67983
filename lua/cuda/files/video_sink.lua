-- Writes frames to a video. The first chunk fixes their size, and starts ffmpeg.
local Ffmpeg = require("cuda.files.ffmpeg")
local Pieces = require("cuda.files.pieces")
local check = require("cuda.support.check")
local core = require("cuda.core")
local dtype = require("cuda.memory.dtype")
local pictures = require("cuda.files.pictures")
local text = require("cuda.support.text")
local video = require("cuda.files.formats.video")

---@class cuda.VideoSink
---@field private format cuda.Format
---@field private rate number
---@field private shape? integer[] of a frame
---@field private ffmpeg? cuda.Ffmpeg
---@field private pieces cuda.Pieces
local VideoSink = {}
VideoSink.__index = VideoSink

local USUAL_RATE, LOWEST_RATE, LONGEST_SIDE = 30, 0.01, 16384
-- A GIF counts in hundredths of a second, and viewers slow down a frame that lasts only one.
local HIGHEST_RATES = { mp4 = 1000, webm = 1000, gif = 50 }

---@param format cuda.Format
---@param options table
---@return cuda.VideoSink
function VideoSink.new(format, options)
  local rate = options.rate == nil and USUAL_RATE or check.type(options.rate, "rate", "number")
  if rate ~= rate or rate < LOWEST_RATE or rate > HIGHEST_RATES[format.name] then
    check.expected(rate, "rate", ("from 0.01 to the limit of %d frames a second"):format(HIGHEST_RATES[format.name]))
  end
  Ffmpeg.find()
  return setmetatable({ format = format, rate = rate, pieces = Pieces.new(), ffmpeg = false }, VideoSink)
end

function VideoSink:__close()
  local _ <close> = self.ffmpeg
  self.pieces:free()
end

---@param chunk cuda.Buffer
---@return integer[] shape of a frame
---@return integer frames
local function measure(chunk)
  local shape, scalar, lanes = chunk.shape, dtype.split(chunk.dtype)
  if lanes == 1 and #shape > 2 and shape[#shape] == 3 then
    lanes = table.remove(shape)
  end
  if
    lanes ~= 3
    or scalar ~= "u8" and not dtype.is_float(scalar)
    or #shape < 2
    or #shape > 3
    or core.column_type(chunk)
  then
    local forms = "{frames, height, width} or {height, width} of u8x3, or of three floats from 0 to 1"
    local advice = dtype.lanes(chunk.dtype) == 1 and "; cuda.image.colorize gives numbers their colours" or ""
    check.fail("a video's chunk is %s; this is %s of %s%s", forms, chunk.shape, chunk.dtype, advice)
  end
  return text.list({ table.unpack(shape, #shape - 1) }), #shape == 3 and shape[1] or 1
end

---@param chunk any
---@return integer frames
function VideoSink:check(chunk)
  local shape, frames = measure(check.type(chunk, "a chunk", "buffer"))
  if math.min(shape[1], shape[2]) < 1 or math.max(shape[1], shape[2]) > LONGEST_SIDE then
    check.fail("a frame's sides are from 1 to the limit of %d, and this is %s", LONGEST_SIDE, shape)
  elseif shape ~= (self.shape or shape) then
    check.fail("the video's frames are %s, and the chunk's are %s", self.shape, shape)
  end
  return frames
end

---@param file cuda.Output
---@param chunk cuda.Buffer which has been checked
function VideoSink:write(file, chunk)
  if chunk.size > 0 and not self.ffmpeg then
    self.shape = measure(chunk)
    self.ffmpeg = video.start_encoder(self.format, file.file, self.shape, self.rate)
  end
  local function send(bytes)
    if self.ffmpeg:pass(bytes:readonly()) < bytes.nbytes then
      file:check(false, self.ffmpeg:finish() or "ffmpeg stopped early")
    end
  end
  self.pieces:each(chunk, chunk.dtype, function(piece, pinned)
    local quantized <close> = dtype.is_float(chunk.dtype) and pictures.quantized(piece) or nil
    send(quantized or pinned:copy(piece))
  end)
end

---@param file cuda.Output
function VideoSink:finish(file)
  file:check(self.ffmpeg, "a video needs at least one frame")
  local reason = self.ffmpeg:finish()
  file:check(not reason, reason)
end

return VideoSink
