-- WAV, FLAC and Ogg sounds, through libsndfile. Only WAV is written.
local check = require("cuda.support.check")
local dtype = require("cuda.memory.dtype")
local optional = require("cuda.support.optional")

local sound = {}

local MOST_CHANNELS, HIGHEST_RATE = 1024, (1 << 31) - 1
local INTEGER_BITS = { i16 = 16, i32 = 32 }

---@param source cuda.Input
function sound.inspect(source)
  local libsndfile = optional("cuda.libsndfile")
  local channels, samples, rate = source:measure(libsndfile.measure)
  source:will_decode(libsndfile.decode, { samples, channels > 1 and channels or nil }, "f32")
  source.rate = rate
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
  elseif not INTEGER_BITS[scalar] and not dtype.is_float(scalar) then
    check.fail("a sound holds floats from -1 to 1, i16 or i32, not %s; convert it with :astype", buffer.dtype)
  end
  local floats <close> = dtype.is_float(scalar) and scalar ~= "f32" and buffer:astype(dtype.join("f32", lanes)) or nil
  file:encode(optional("cuda.libsndfile").encode, floats or buffer, channels, #buffer, rate, INTEGER_BITS[scalar] or 0)
end

return sound
