-- PNG pictures, through libpng.
local check = require("cuda.support.check")
local dtype = require("cuda.memory.dtype")
local optional = require("cuda.support.optional")
local pictures = require("cuda.files.pictures")

local png = {}

local SIGNATURE_BYTES, BEST_DEFLATE_RATIO = 8, 1032
local SAMPLES = { [0] = 1, [2] = 3, [3] = 1, [4] = 2, [6] = 4 } -- for each pixel, by colour type

---Refuses a cut file, and a size that the compressed data could not fill.
---@param source cuda.Input
---@param bytes string
---@return integer frames
local function check_chunks(source, bytes)
  local at, compressed, frames, kind = SIGNATURE_BYTES + 1, 0, 1, nil
  while kind ~= "IEND" do
    local length = #bytes
    if at + 11 <= #bytes then
      length, kind = string.unpack(">I4c4", bytes, at)
    end
    if at + 11 + length > #bytes then
      source:fail("it is cut short")
    elseif at == SIGNATURE_BYTES + 1 and (kind ~= "IHDR" or length ~= 13) then
      source:fail("its PNG header is damaged")
    elseif kind == "acTL" and length >= 4 then
      frames = string.unpack(">I4", bytes, at + 8)
    end
    compressed = compressed + (kind == "IDAT" and length or 0)
    at = at + 12 + length
  end
  local width, height, bits, colour = string.unpack(">I4I4BB", bytes, SIGNATURE_BYTES + 9)
  if (width + 0.0) * height * bits * (SAMPLES[colour] or 1) / 8 > compressed * BEST_DEFLATE_RATIO then
    source:fail("its header claims %d by %d pixels, more than its %d bytes of data hold", width, height, compressed)
  end
  return math.max(frames, 1)
end

---@param source cuda.Input
---@param options table
function png.inspect(source, options)
  local libpng, channels = optional("cuda.libpng"), pictures.channels(options) or 0
  local frames = check_chunks(source, source:take(source.size))
  local page = options.page ~= nil and pictures.page(source, check.integer(options.page, "page"), frames)
  if frames > 1 and page ~= 1 then
    source:fail("it is an animation of %d frames, of which libpng reads only the first; page = 1 gives that", frames)
  end
  local lanes, height, width, bits = source:measure(libpng.measure, channels)
  source:will_decode(libpng.decode, { height, width }, dtype.join("u" .. bits, lanes), channels)
  pictures.convert(source, options)
end

---@param file cuda.Output
---@param buffer cuda.Buffer
function png.write(file, buffer)
  pictures.check(buffer, "u8, u16")
  if math.max(table.unpack(buffer.shape)) >= 1 << 31 then
    check.fail("a PNG's sides are below 2^31, and this is %s", buffer.shape)
  end
  pictures.write(file, optional("cuda.libpng").encode, buffer, dtype.split(buffer.dtype) == "u16" and 16 or 8)
end

return png
