-- Maps from numbers to colours, and cuda.image.colorize.
local check = require("cuda.support.check")
local core = require("cuda.core")
local dtype = require("cuda.memory.dtype")
local extremes = require("cuda.arrays.extremes")
local registry = require("cuda.arrays.registry")
local takes = require("cuda.arrays.takes")
local templates = require("cuda.kernels.templates")

local colors = {}

-- Evenly spaced colours in hexadecimal, between which the others are interpolated. These are every fifth of
-- matplotlib's 256. Viridis, magma, inferno and plasma are by Nathaniel Smith, Stefan van der Walt and Eric Firing, who
-- put them in the public domain, and coolwarm is Kenneth Moreland's.
local MAPS = {
  grey = "000000 ffffff",
  viridis = [[
    440154 46085c 471063 481769 481d6f 482475 472a7a 46307e 453781 433d84 414287 3f4889 3d4e8a
    3a538b 38598c 355e8d 33638d 31688e 2e6d8e 2c718e 2a768e 297b8e 27808e 25848e 23898e 218e8d
    20928c 1f978b 1e9c89 1fa188 21a585 24aa83 28ae80 2eb37c 35b779 3dbc74 46c06f 50c46a 5ac864
    65cb5e 70cf57 7cd250 89d548 95d840 a2da37 b0dd2f bddf26 cae11f d8e219 e5e419 f1e51d fde725]],
  magma = [[
    000004 02020b 050416 090720 0e0b2b 140e36 1a1042 21114e 29115a 311165 390f6e 420f75 4a1079
    52137c 5a167e 621980 6a1c81 721f81 792282 812581 892881 912b81 992d80 a1307e aa337d b2357b
    ba3878 c23b75 ca3e72 d2426f d9466b e04c67 e75263 ec5860 f1605d f4695c f7725c f97b5d fb8560
    fc8e64 fd9869 fea16e feaa74 feb47b febd82 fec68a fecf92 fed89a fde2a3 fdebac fcf4b6 fcfdbf]],
  inferno = [[
    000004 02020c 050417 0a0722 10092d 160b39 1e0c45 260c51 2f0a5b 380962 400a67 490b6a 510e6c
    59106e 61136e 69166e 71196e 781c6d 801f6c 88226a 902568 982766 a02a63 a82e5f b0315b b73557
    bf3952 c63d4d cc4248 d34743 d94d3d df5337 e45a31 e9612b ed6925 f1711f f47918 f78212 f98b0b
    fa9407 fb9d07 fca60c fcb014 fbba1f fac42a f8cd37 f6d746 f4e156 f2ea69 f2f27d f5f992 fcffa4]],
  plasma = [[
    0d0887 1b068d 260591 2f0596 38049a 41049d 4903a0 5102a3 5901a5 6100a7 6900a8 7100a8 7801a8
    8004a8 8707a6 8e0ca4 9511a1 9c179e a21d9a a82296 ae2892 b42e8d ba3388 bf3984 c43e7f c9447a
    cd4a76 d24f71 d6556d da5b69 de6164 e26660 e66c5c e97257 ed7953 f07f4f f3854b f58c46 f79342
    f99a3e fba139 fca835 fdaf31 feb72d febe2a fdc627 fcce25 fbd724 f8df25 f6e826 f3f027 f0f921]],
  coolwarm = [[
    3b4cc0 4055c8 465ecf 4c66d6 536edd 5977e3 5f7fe8 6687ed 6c8ff1 7396f5 7a9df8 81a4fb 88abfd
    8fb1fe 96b7ff 9dbdff a3c2fe aac7fd b1cbfc b7cff9 bed2f6 c4d5f3 cad8ef cfdaea d5dbe5 dadce0
    dfdbd9 e4d9d2 e9d5cb edd2c3 f0cdbb f2c9b4 f5c4ac f6bea4 f7b89c f7b194 f7aa8c f6a385 f59c7d
    f39475 f08b6e ed8366 e97a5f e57058 e16751 dc5d4a d65244 d0473d ca3b37 c32e31 bb1b2c b40426]],
}

local KERNELS = templates.declare("plot.h", { colorize = {} })
local THREADS = 256

templates.ready_made(KERNELS, function(add)
  for _, name in ipairs(dtype.REALS) do
    add(KERNELS.colorize, dtype.scalar(name).format)
  end
end)

local palettes = {}

---@param name any the option `colors`
---@return string palette of 256 colours, with a byte each for red, green and blue, and one that is 0
function colors.palette(name)
  name = check.choice(name == nil and "viridis" or name, "colors", MAPS)
  if not palettes[name] then
    local given, bytes = {}, {}
    for digits in MAPS[name]:gmatch("%x%x") do
      given[#given + 1] = tonumber(digits, 16)
    end
    local steps = #given // 3 - 1
    for level = 0, 255 do
      local step = math.min(level * steps // 255, steps - 1)
      local share = level * steps / 255 - step
      for at = 3 * step + 1, 3 * step + 3 do
        bytes[#bytes + 1] = math.floor(given[at] + (given[at + 3] - given[at]) * share + 0.5)
      end
      bytes[#bytes + 1] = 0
    end
    palettes[name] = string.char(table.unpack(bytes))
  end
  return palettes[name]
end

registry.define("cuda.image.colorize", {
  operands = { "the values" },
  options = "colors min max",
  takes = takes.real_scalars,
  kernels = { KERNELS },
  run = function(work, values, options)
    local palette, low, high = colors.palette(options.colors), extremes.read_bounds(options)
    local pixels, found = work:result(values.shape, "u8x3"), core.null
    if values.size == 0 then
      return pixels
    elseif options.min == nil or options.max == nil then
      found = extremes.finite(work:temporary(1, "c128"), values)
    end
    local chunk, blocks = work:chunks(values.size, 8192)
    local kernel, config = KERNELS.colorize(dtype.scalar(values.dtype).format), { grid = blocks, block = THREADS }
    work:launch(kernel, config, pixels, work:packed(values), values.size, chunk, palette, found, low, high)
    return pixels
  end,
})

return colors
