-- TIFF pictures and volumes, through libtiff.
local check = require("cuda.support.check")
local dtype = require("cuda.memory.dtype")
local optional = require("cuda.support.optional")
local pictures = require("cuda.files.pictures")

local tiff = {}

local KINDS = { "unsigned", "signed", "float", [6] = "complex" } -- by SampleFormat
local SAMPLE_FORMATS = { unsigned = 1, signed = 2, float = 3, complex = 6 }

---@param source cuda.Input
---@param given any
---@return integer page 0 for all
local function choose_page(source, given)
  if given == nil then
    return 0
  end
  local page, measure = check.integer(given, "page"), optional("cuda.libtiff").measure
  -- The codec counts the pages until it reaches the one that it is asked for.
  local _, pages = source:measure(measure, page > 0 and page or math.maxinteger)
  return pictures.page(source, page, pages)
end

---@param source cuda.Input
---@param options table
function tiff.inspect(source, options)
  local libtiff, page = optional("cuda.libtiff"), choose_page(source, options.page)
  local _, pages, samples, height, width, bits, format, used_bits, orientation = source:measure(libtiff.measure, page)
  local scalar = dtype.find(KINDS[format], bits)
    or source:fail("no dtype holds its samples, of %d bits in sample format %d", bits, format)
  local shape = page == 0 and pages > 1 and { pages, height, width } or { height, width }
  local height_axis, has_lanes = #shape - 1, samples <= 4 and not dtype.is_complex(scalar)
  if not has_lanes and options.channels ~= nil then
    source:fail("its pixels are %d samples of %s, which channels cannot convert", samples, scalar)
  elseif not has_lanes and samples > 1 then
    shape[#shape + 1] = samples
  end
  source:will_decode(libtiff.decode, shape, dtype.join(scalar, has_lanes and samples or 1), page)
  pictures.turn_upright(source, orientation, height_axis)
  pictures.convert(source, options, used_bits)
end

---@param buffer cuda.Buffer
---@return integer[] shape without an axis of colours
---@return integer samples
local function pixels_of(buffer)
  local shape, lanes = buffer.shape, dtype.lanes(buffer.dtype)
  local last = shape[#shape]
  if lanes == 1 and (#shape == 3 and (last == 3 or last == 4) or #shape == 4 and last <= 4) then
    lanes = table.remove(shape)
  end
  if #shape < 2 or #shape > 3 or buffer.size == 0 then
    local forms = "{height, width} or {pages, height, width}"
    check.fail("a TIFF is %s with 1 to 4 lanes, and not empty; this is %s of %s", forms, buffer.shape, buffer.dtype)
  elseif math.max(table.unpack(shape)) >= 1 << 32 then
    check.fail("a TIFF's sides have a limit of 2^32 - 1, and this is %s", shape)
  end
  return shape, lanes
end

---@param file cuda.Output
---@param buffer cuda.Buffer
function tiff.write(file, buffer)
  local shape, samples = pixels_of(buffer)
  if dtype.split(buffer.dtype) == "bf16" or dtype.is_float8(buffer.dtype) then
    check.fail('TIFF files cannot hold %s; convert it with :astype("f32")', (dtype.split(buffer.dtype)))
  end
  local bytes <close> = buffer.dtype == "bool" and pictures.quantized(buffer) or nil
  local scalar, pages = dtype.scalar((bytes or buffer).dtype), shape[#shape - 2] or 1
  local height, width, format = shape[#shape - 1], shape[#shape], SAMPLE_FORMATS[scalar.kind]
  file:encode(optional("cuda.libtiff").encode, bytes or buffer, 0, pages, samples, height, width, scalar.bits, format)
end

return tiff
