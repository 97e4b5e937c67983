-- WAV, FLAC and Ogg sounds, through libsndfile. Only WAV is written.
local check = require("cuda.support.check")
local core = require("cuda.core")
local dtype = require("cuda.memory.dtype")
local optional = require("cuda.support.optional")

local sound = {}

local MOST_CHANNELS, HIGHEST_RATE = 1024, (1 << 31) - 1
local SAVED_INTEGERS = check.names("i16 i32")
local KINDS = { float = 0, signed = 1, unsigned = 2 } -- as the codecs number them

---The codec scales samples to an integer's width. Doubles are decoded as such, since f32 rounds 32-bit samples.
---@param wanted? cuda.Scalar
---@return cuda.Scalar
local function decoded_as(wanted)
  if wanted and dtype.is_integer(wanted.name) then
    return wanted
  end
  return dtype.SCALARS[wanted and wanted.part == "f64" and "f64" or "f32"]
end

---@param samples cuda.Buffer of i16
---@param work cuda.Workspace
---@return cuda.Buffer
local function as_floats(samples, work)
  return work:keep(samples / 32768)
end

---@param source cuda.Input
function sound.inspect(source)
  local libsndfile, scalar = optional("cuda.libsndfile"), decoded_as(source:wanted_scalar())
  local bits, _, channels, samples, rate, offset = source:measure(libsndfile.measure)
  local shape, stored = { samples, channels > 1 and channels or nil }, bits == 16 and "i16" or "f32"
  source.rate = rate
  if offset == 0 or scalar.kind ~= "float" and scalar.name ~= stored then
    source:will_decode(libsndfile.decode, shape, scalar.name, scalar.bits, KINDS[scalar.kind])
    return
  end
  source:will_decode(core.parallel_read_codec, shape, stored, offset)
  source.dtype = scalar.name
  if stored == "i16" and scalar.kind == "float" then
    table.insert(source.steps, as_floats)
  end
end

---@param file cuda.Output
---@param buffer cuda.Buffer
---@param options table
function sound.write(file, buffer, options)
  if options.rate == nil then
    check.fail("a sound needs its samples a second, as in {rate = 44100}")
  end
  local rate, shape, scalar, lanes = check.at_least(options.rate, "rate", 1), buffer.shape, dtype.split(buffer.dtype)
  local channels = shape[2] or lanes
  if rate > HIGHEST_RATE then
    check.expected(rate, "rate", "below the limit of 2^31")
  elseif #shape > (lanes > 1 and 1 or 2) or channels < 1 or channels > MOST_CHANNELS then
    local forms = "{samples} or {samples, channels}, with a limit of 1024 channels"
    check.fail("a sound is %s; this is %s of %s", forms, shape, buffer.dtype)
  elseif not SAVED_INTEGERS[scalar] and not dtype.is_float(scalar) then
    check.fail("a sound holds floats from -1 to 1, i16 or i32, not %s; convert it with :astype", buffer.dtype)
  end
  local floats <close> = dtype.is_float(scalar) and scalar ~= "f32" and buffer:astype(dtype.join("f32", lanes)) or nil
  local saved = dtype.scalar((floats or buffer).dtype)
  file:encode(
    optional("cuda.libsndfile").encode,
    floats or buffer,
    saved.bits,
    KINDS[saved.kind],
    channels,
    #buffer,
    rate
  )
end

return sound
