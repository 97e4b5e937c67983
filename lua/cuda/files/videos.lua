-- Files that hold a video. Only decoding it all tells how many frames it has, so chunks are read without knowing that.
local VideoSink = require("cuda.files.video_sink")
local Workspace = require("cuda.arrays.workspace")
local check = require("cuda.support.check")
local core = require("cuda.core")
local single = require("cuda.files.single")
local temporary = require("cuda.memory.temporary")
local video = require("cuda.files.formats.video")

local videos = {}

local PIECE_BYTES, COUNTED_FRAMES = 32 << 20, 4096

---@param source cuda.Input
---@return integer
local function count_frames(source)
  local ffmpeg <close> = video.start_decoder(source, "-vf scale=1:1:flags=neighbor -pix_fmt gray")
  local bytes <close> = core.empty(COUNTED_FRAMES, "u8", { device = "cpu", memory = "pageable" })
  local count = 0
  repeat
    local more = ffmpeg:pass(bytes)
    count = count + more
  until more < COUNTED_FRAMES
  local reason = ffmpeg:finish()
  return reason and source:fail("%s", reason) or count
end

---@param source cuda.Input
---@return table
function videos.describe(source)
  source.shape[1] = count_frames(source)
  return single.describe(source)
end

---@param source cuda.Input
---@param options table
---@return cuda.Chunker
function videos.chunker(source, options)
  for _, name in ipairs({ "shape", "into", "part" }) do
    if options[name] ~= nil then
      check.fail("the option %s is not for a video, such as %s", name, source.path)
    end
  end
  local name, _, height, width = options.dtype or source.dtype, table.unpack(source.shape)
  source:shape_as(name)
  local ffmpeg = video.start_decoder(source, "-sws_flags accurate_rnd+full_chroma_int -pix_fmt rgb24")
  source.library = ffmpeg
  local device, frame_bytes, total, has_ended, failure =
    core.device(options.device), 3 * height * width, nil, false, nil
  local chunker = { row_bytes = core.dtype(name).size * height * width, defers_errors = true }

  ---@return cuda.Buffer pinned with fewer frames only at the end
  local function receive(frames)
    local pinned = source.pieces:next_slot(frames * frame_bytes, device)
    local bytes = ffmpeg:pass(pinned)
    has_ended = bytes < #pinned
    local reason = has_ended and ffmpeg:finish() or ffmpeg:complaint()
    if reason or bytes % frame_bytes ~= 0 then
      source:fail("%s", reason or "its last frame is cut short")
    end
    return pinned:slice({ 1, bytes }):view("u8x3"):reshape({ bytes // frame_bytes, height, width })
  end

  local function read(rows)
    local work <close> = Workspace.open():use(device)
    local parts, count, place = {}, 0, { device = device, memory = options.memory, pitched = options.pitched }
    while count < rows and not has_ended do
      local frames = receive(math.min(math.max(PIECE_BYTES // frame_bytes, 1), rows - count))
      parts[#parts + 1] = work:keep(source:allocate(frames.shape, name, place)):copy(frames)
      count = count + #frames
    end
    if count == 0 or #parts == 1 then
      return count > 0 and work:release(parts[1]) or nil
    end
    local chunk, before = source:allocate({ count, height, width }, name, place), 0
    for _, part in ipairs(parts) do
      chunk:slice({ before + 1, before + #part }):copy(part)
      before = before + #part
    end
    return chunk
  end

  -- The frames that a failed read took from ffmpeg are gone, so it keeps failing.
  function chunker.read(_, rows)
    local succeeded, chunk = false, failure
    if not failure then
      succeeded, chunk = pcall(read, rows)
    end
    if not succeeded then
      failure = chunk
      error(failure, 0)
    end
    return chunk, { chunk }
  end
  function chunker.count()
    total = total or count_frames(source)
    return total
  end
  return chunker
end

---@param source cuda.Input
---@param options table
---@return cuda.Buffer
function videos.load(source, options)
  return (videos.chunker(source, options).read(0, math.maxinteger)) or source:fail("it has no frames")
end

---@param file cuda.Output
---@param format cuda.Format
---@param data any
---@param options table
function videos.write(file, format, data, options)
  local sink <close> = VideoSink.new(format, options)
  temporary.read(check.type(data, "what is saved", "buffer", "array"), function(buffer)
    sink:check(buffer)
    sink:write(file, buffer)
  end)
  sink:finish(file)
end

return videos
