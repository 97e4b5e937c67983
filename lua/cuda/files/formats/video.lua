-- MP4, WebM and GIF videos: the words with which ffmpeg reads and writes each.
local Ffmpeg = require("cuda.files.ffmpeg")
local core = require("cuda.core")
local text = require("cuda.support.text")

local video = {}

-- Naming the demuxer keeps a playlist that is called .mp4 from making ffmpeg open other files.
local DEMUXERS = { mp4 = "mov", webm = "matroska", gif = "gif" }
-- Players take a large picture without tags for BT.709, and ffmpeg would convert by BT.601.
local BT709 =
  "-vf scale=out_color_matrix=bt709:flags=accurate_rnd -colorspace bt709 -color_primaries bt709 -color_trc iec61966-2-1"
local ENCODERS = {
  mp4 = BT709 .. " -c:v libx264 -preset veryfast -crf 18 -pix_fmt $pixels -movflags +faststart -f mp4",
  webm = BT709 .. " -c:v libvpx-vp9 -cpu-used 4 -row-mt 1 -crf 24 -b:v 0 -pix_fmt $pixels -f webm",
  -- One palette for all frames would keep them all in memory until the last.
  gif = "-filter_complex split[a][b];[a]palettegen=stats_mode=single[p];[b][p]paletteuse=new=1 -f gif",
}
local HEADER_BYTES, TRAILER_BYTES = 256, 1024

---@param source cuda.Input
---@param words string the form of its output
---@return cuda.Ffmpeg
local function start_reading(source, words)
  local input = ("-protocol_whitelist file -f %s -i %s"):format(DEMUXERS[source.format.name], Ffmpeg.FILE)
  return Ffmpeg.start(("%s -map 0:V:0 %s pipe:1"):format(input, words), source.file)
end

---Starts an ffmpeg that gives the pixels of each frame once, however the frames are timed.
---@param source cuda.Input
---@param words string the form of the pixels
---@return cuda.Ffmpeg
function video.start_decoder(source, words)
  return start_reading(source, words .. " -fps_mode passthrough -bsf:v setts=ts=N -f rawvideo")
end

---@param format cuda.Format
---@param file file*
---@param shape integer[] of a frame
---@param rate number
---@return cuda.Ffmpeg
function video.start_encoder(format, file, shape, rate)
  local input = text.format("-f rawvideo -pix_fmt rgb24 -s %dx%d -framerate %.10g -i pipe:0", shape[2], shape[1], rate)
  -- Colour can have half the resolution, as some players demand, only if both sides are even.
  local encoder =
    text.fill(ENCODERS[format.name], { pixels = (shape[1] | shape[2]) & 1 == 0 and "yuv420p" or "yuv444p" })
  return Ffmpeg.start(("%s %s -y %s"):format(input, encoder, Ffmpeg.FILE), file)
end

---The header of a YUV4MPEG stream has the size of the frames as they are shown, after any turning, and their rate.
---@param source cuda.Input
function video.inspect(source)
  -- ffmpeg takes a GIF that ends between two blocks for a whole one.
  if source.format.name == "gif" then
    source.file:seek("set", math.max(source.size - TRAILER_BYTES, 0))
    if not source:take(TRAILER_BYTES):find("\0;[%s\0]*$") then
      source:fail("it is cut short, for it does not end as a GIF does")
    end
  end
  local ffmpeg <close> = start_reading(source, "-frames:v 1 -pix_fmt gray -f yuv4mpegpipe")
  local header <close> = core.zeros(HEADER_BYTES, "u8", { device = "cpu", memory = "pageable" })
  ffmpeg:pass(header)
  local width, height, frames, seconds = header:bytes():match("^YUV4MPEG2 W(%d+) H(%d+) F(%d+):(%d+)")
  if not width then
    source:fail("%s", ffmpeg:finish() or "it has no frames")
  end
  source.shape, source.dtype = { 0, math.tointeger(height), math.tointeger(width) }, "u8x3"
  source.rate = math.tointeger(frames / seconds) or frames / seconds
end

return video
