-- JPEG pictures, through libjpeg-turbo.
local check = require("cuda.support.check")
local dtype = require("cuda.memory.dtype")
local optional = require("cuda.support.optional")
local pictures = require("cuda.files.pictures")

local jpeg = {}

local USUAL_QUALITY, LONGEST_SIDE = 90, 65500

---@param source cuda.Input
---@param options table
function jpeg.inspect(source, options)
  local libjpeg = optional("cuda.libjpeg")
  local lanes, height, width, orientation, is_baseline = source:measure(libjpeg.measure)
  source:will_decode(libjpeg.decode, { height, width }, dtype.join("u8", lanes))
  source.is_baseline = is_baseline == 1
  pictures.turn_upright(source, orientation, 1)
  pictures.convert(source, options)
end

---@param file cuda.Output
---@param buffer cuda.Buffer
---@param options table
function jpeg.write(file, buffer, options)
  local quality = options.quality == nil and USUAL_QUALITY or check.integer(options.quality, "quality")
  if quality < 1 or quality > 100 then
    check.expected(quality, "quality", "from 1 to 100")
  elseif pictures.check(buffer, "u8") % 2 == 0 then
    check.fail("a JPEG holds no alpha; save the picture as PNG, or leave out its last channel")
  elseif math.max(table.unpack(buffer.shape)) > LONGEST_SIDE then
    check.fail("a JPEG's sides have a limit of %d, and this is %s", LONGEST_SIDE, buffer.shape)
  end
  pictures.write(file, optional("cuda.libjpeg").encode, buffer, quality)
end

return jpeg
