-- PNG pictures, through libpng.
local check = require("cuda.support.check")
local dtype = require("cuda.memory.dtype")

local png = { name = "png" }

local SIGNATURE = "\x89PNG\r\n\x1a\n"
local BEST_DEFLATE_RATIO = 1032
local SAMPLES = { [0] = 1, [2] = 3, [3] = 1, [4] = 2, [6] = 4 } -- for each pixel, by colour type

---@return table
local function libpng()
  local found, module = check.attempt(require, "cuda.libpng")
  if not found then
    local advice = "PNG files need libpng: install it (libpng-dev on Debian and Ubuntu) and build lua-cuda again"
    check.fail("%s (%s)", advice, tostring(module):match("[^\n]*$"):match("^%s*(.*)"))
  end
  return module
end

---Refuses a cut file, and a size that the compressed data could not fill.
---@param source cuda.Input
---@param bytes string
local function check_chunks(source, bytes)
  local at, compressed, kind = #SIGNATURE + 1, 0, nil
  while kind ~= "IEND" do
    local length = #bytes
    if at + 11 <= #bytes then
      length, kind = string.unpack(">I4c4", bytes, at)
    end
    if at + 11 + length > #bytes then
      source:fail("it is cut short")
    elseif at == #SIGNATURE + 1 and (kind ~= "IHDR" or length ~= 13) then
      source:fail("its PNG header is damaged")
    end
    compressed = compressed + (kind == "IDAT" and length or 0)
    at = at + 12 + length
  end
  local width, height, bits, colour = string.unpack(">I4I4BB", bytes, #SIGNATURE + 9)
  if (width + 0.0) * height * bits * (SAMPLES[colour] or 1) / 8 > compressed * BEST_DEFLATE_RATIO then
    source:fail("its header claims %d by %d pixels, more than its %d bytes of data hold", width, height, compressed)
  end
end

---@param source cuda.Input
---@param options table
function png.inspect(source, options)
  local channels = options.channels ~= nil and check.integer(options.channels, "channels") or nil
  if channels and (channels < 1 or channels > 4) then
    check.expected(channels, "channels", "from 1 to 4")
  end
  local decode, start = libpng().decode, source:take(#SIGNATURE)
  if start ~= SIGNATURE then
    source:fail(start:find("^\xff\xd8") and "it is a JPEG, and not a PNG file" or "it is not a PNG file")
  end
  local bytes = start .. source:take(source.size - #start)
  check_chunks(source, bytes)
  local function run(with_pixels)
    local results = { decode(bytes, channels, with_pixels) }
    if not results[1] then
      source:fail("it is damaged: %s", results[2])
    end
    return table.unpack(results)
  end
  local height, width, lanes, bits = run(false)
  source.shape, source.dtype = { height, width }, dtype.join("u" .. bits, lanes)
  source.decode = function()
    return (select(5, run(true)))
  end
end

---@param buffer cuda.Buffer
---@return string
function png.encode(buffer)
  local shape, scalar, lanes = buffer.shape, dtype.split(buffer.dtype)
  local channels = #shape == 3 and lanes == 1 and shape[3] or lanes
  if #shape ~= 2 and (#shape ~= 3 or lanes > 1 or channels > 4) or buffer.size == 0 then
    check.fail("a picture is {height, width} with 1 to 4 lanes, and not empty; this is %s of %s", shape, buffer.dtype)
  elseif math.max(shape[1], shape[2]) >= 1 << 31 then
    check.fail("a PNG's sides are below 2^31, and this is %s", shape)
  end
  local pixels
  if scalar == "u8" or scalar == "u16" then
    pixels = buffer:bytes()
  elseif scalar == "bool" or dtype.is_float(scalar) then
    local floats <close> = buffer:astype(dtype.join("f32", lanes))
    pixels = libpng().quantize(floats:bytes())
  else
    check.fail("a picture holds u8, u16, or floats from 0 to 1, not %s; convert it with :astype", buffer.dtype)
  end
  local bytes, reason = libpng().encode(pixels, shape[1], shape[2], channels, scalar == "u16" and 16 or 8)
  return bytes or check.fail("cannot encode the picture: %s", reason)
end

return png
