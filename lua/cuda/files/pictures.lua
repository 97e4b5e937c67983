-- What the formats of pictures share: the options of loading, turning upright, and the pixels that are saved.
local api = require("cuda.support.api")
local check = require("cuda.support.check")
local core = require("cuda.core")
local dtype = require("cuda.memory.dtype")

local pictures = {}

local CONVERT_AFTER = "load it without a dtype, and use :astype"

-- By EXIF orientation: the axes to flip. From 5 on, the picture is transposed first.
local FLIPS = { {}, { 2 }, { 1, 2 }, { 1 }, {}, { 2 }, { 1, 2 }, { 1 } }

---@param options table
---@return integer?
function pictures.channels(options)
  local channels = options.channels ~= nil and check.integer(options.channels, "channels") or nil
  if channels and (channels < 1 or channels > 4) then
    check.expected(channels, "channels", "from 1 to 4")
  end
  return channels
end

---@param source cuda.Input
---@param page integer
---@param pages integer
---@return integer page from 1
function pictures.page(source, page, pages)
  if page == 0 or page > pages or page < -pages then
    source:fail("it has no page %d: its pages are 1 to %d", page, pages)
  end
  return page < 0 and pages + 1 + page or page
end

---@param source cuda.Input
---@param orientation integer as EXIF and TIFF number it
---@param down integer the axis of the height, which that of the width follows
function pictures.turn_upright(source, orientation, down)
  if orientation < 2 or orientation > #FLIPS then
    return
  elseif orientation >= 5 then
    local shape = { table.unpack(source.shape) }
    shape[down], shape[down + 1] = shape[down + 1], shape[down]
    source.shape = shape
  end
  table.insert(source.steps, function(pixels)
    if orientation >= 5 then
      pixels = pixels:transpose(down, down + 1)
    end
    for _, axis in ipairs(FLIPS[orientation]) do
      pixels = pixels:flip(down - 1 + axis)
    end
    return pixels
  end)
end

---As libpng converts them: grey is luminance, and a new alpha is opaque.
---@param pixels cuda.Buffer
---@param work cuda.Workspace
---@param channels integer
---@param white number
---@return cuda.Buffer
local function with_channels(pixels, work, channels, white)
  local scalar, lanes = dtype.split(pixels.dtype)
  local out = work:temporary(pixels.shape, dtype.join(scalar, channels))
  if channels < 3 and lanes >= 3 then
    out:lane(1):copy(work:keep(api.image.grey(pixels)))
  else
    for lane = 1, channels < 3 and 1 or 3 do
      out:lane(lane):copy(pixels:lane(lanes < 3 and 1 or lane))
    end
  end
  if channels % 2 == 0 and lanes % 2 == 0 then
    out:lane(-1):copy(pixels:lane(-1))
  elseif channels % 2 == 0 then
    out:lane(-1):fill(white)
  end
  return out
end

---@param pixels cuda.Buffer
---@param work cuda.Workspace
---@param bits integer that are in use
---@param wanted string the result's dtype
---@return cuda.Buffer
local function normalized(pixels, work, bits, wanted)
  if dtype.is_whole(wanted) then
    check.fail("normalized gives floats, not %s", wanted)
  end
  local floats = dtype.join(dtype.scalar(wanted).part == "f64" and "f64" or "f32", dtype.lanes(pixels.dtype))
  return work:keep(work:packed(pixels, floats) / (2.0 ^ bits - 1))
end

---A few floats may overshoot, and are clamped. Where most do, the picture has another scale. A black background is the
---same on any scale, so it counts for little.
---@param far integer how many floats are below -1 or above 2
---@param lit integer how many are not 0
---@param count integer
---@return boolean
local function has_other_scale(far, lit, count)
  return far > lit / 2 and far > count / 10
end

---@param source cuda.Input
---@param pixels cuda.Buffer unsigned integers or floats
---@param work cuda.Workspace
---@param white number
---@param wanted cuda.Scalar
---@return cuda.Buffer
local function scaled(source, pixels, work, white, wanted)
  local samples = dtype.lanes(pixels.dtype) > 1 and pixels:split_lanes() or pixels
  if dtype.is_float(pixels.dtype) then
    local far = work:keep(work:keep(samples:lt(-1)) | work:keep(samples:gt(2))):sum()
    if has_other_scale(far, work:keep(samples:ne(0)):sum(), samples.size) then
      source:fail(
        "most of its floats are far outside 0 to 1, so they are no shares of %s; %s",
        wanted.name,
        CONVERT_AFTER
      )
    end
  end
  local floats = work:packed(pixels, dtype.join("f32", dtype.lanes(pixels.dtype)))
  return work:keep(work:keep(floats * ((2.0 ^ wanted.bits - 1) / white)):round())
end

---Narrower pixels keep their brightness. Any other integers must keep their values.
---@param source cuda.Input
---@param bits integer that are in use
local function convert_to_integers(source, bits)
  local stored, wanted = dtype.scalar(source.dtype), source:wanted_scalar()
  if not wanted or not dtype.is_integer(wanted.name) or dtype.holds(wanted.name, stored.name) then
    return
  end
  local is_pixel = wanted.kind == "unsigned" and wanted.bits <= 16
  local is_scaled = is_pixel and (stored.kind == "float" or stored.kind == "unsigned" and bits > wanted.bits)
  table.insert(source.steps, function(pixels, work)
    if is_scaled then
      return scaled(source, pixels, work, stored.kind == "float" and 1 or 2.0 ^ bits - 1, wanted)
    end
    local converted = work:keep(pixels:astype(dtype.join(wanted.name, dtype.lanes(pixels.dtype))))
    if not api.equal(converted, pixels) then
      source:fail("its samples are %s, and some do not fit %s; %s", stored.name, wanted.name, CONVERT_AFTER)
    end
    return converted
  end)
end

---Adds the steps that `channels`, `normalized` and the wanted dtype ask for.
---@param source cuda.Input
---@param options table
---@param bits? integer that are in use, if those are not all
function pictures.convert(source, options, bits)
  local channels, scalar, lanes = pictures.channels(options), dtype.split(source.dtype)
  local stored, white = dtype.SCALARS[scalar], 1
  bits = bits or stored.bits
  if dtype.is_integer(scalar) then
    white = api.dtype(scalar).max >> stored.bits - bits
  end
  if channels and channels ~= lanes then
    source.dtype = dtype.join(scalar, channels)
    table.insert(source.steps, function(pixels, work)
      return with_channels(pixels, work, channels, white)
    end)
  end
  if not (check.flag(options.normalized, "normalized") and dtype.is_integer(scalar)) then
    convert_to_integers(source, bits)
  elseif stored.kind == "signed" then
    source:fail("its samples are %s, and normalized is for unsigned ones", scalar)
  else
    source.dtype = dtype.join("f32", channels or lanes)
    table.insert(source.steps, function(pixels, work, wanted)
      return normalized(pixels, work, bits, wanted)
    end)
  end
end

---Floats and bools as bytes, on the host.
---@param buffer cuda.Buffer
---@return cuda.Buffer
function pictures.quantized(buffer)
  local floats <close> = buffer:astype(dtype.join("f32", dtype.lanes(buffer.dtype)))
  local bytes, far, lit = core.quantize(floats:bytes())
  if has_other_scale(far, lit, #bytes) then
    local advice = 'divide floats of 0 to 255 by 255, or use :astype("u8")'
    check.fail("floats are saved as 0 to 1, and %d of these %d are far outside that; %s", far, #bytes, advice)
  end
  return api.from(bytes, { device = buffer.device, memory = "pageable" })
end

---Writes a picture of one page, with a codec that takes its channels, height and width, and one more number.
---@param file cuda.Output
---@param codec lightuserdata
---@param buffer cuda.Buffer
---@param more integer
function pictures.write(file, codec, buffer, more)
  local shape, is_whole = buffer.shape, dtype.is_integer(buffer.dtype)
  local bytes <close> = not is_whole and pictures.quantized(buffer) or nil
  file:encode(codec, bytes or buffer, shape[3] or dtype.lanes(buffer.dtype), shape[1], shape[2], more)
end

---Refuses what is no picture of one page.
---@param buffer cuda.Buffer
---@param integers string the scalars that the format holds, such as "u8, u16"
---@return integer channels
function pictures.check(buffer, integers)
  local shape, scalar, lanes = buffer.shape, dtype.split(buffer.dtype)
  local channels = #shape == 3 and lanes == 1 and shape[3] or lanes
  if #shape ~= 2 and (#shape ~= 3 or lanes > 1 or channels > 4) or buffer.size == 0 then
    check.fail("a picture is {height, width} with 1 to 4 lanes, and not empty; this is %s of %s", shape, buffer.dtype)
  elseif not (integers:find(scalar, 1, true) or scalar == "bool" or dtype.is_float(scalar)) then
    check.fail("a picture holds %s, or floats from 0 to 1, not %s; convert it with :astype", integers, buffer.dtype)
  end
  return channels
end

return pictures
