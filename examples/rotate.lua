-- Rotates a picture anticlockwise about its centre, through pitched memory and a filtered texture.
--   lua5.4 examples/rotate.lua IN.png OUT.png DEGREES
local cuda = require("cuda")

local degrees = tonumber(arg[3] or "")
if not degrees or degrees - degrees ~= 0 or #arg ~= 3 then
  io.stderr:write("usage: rotate.lua IN.png OUT.png DEGREES\n")
  os.exit(2)
end

local picture = cuda.load(arg[1], { channels = 4, pitched = true })
local texture = cuda.texture(picture, { filter = "linear", read = "normalized", address = "border" })

-- The result is just large enough for the turned picture.
local height, width = table.unpack(picture.shape)
local cos, sin = math.cos(math.rad(degrees)), math.sin(math.rad(degrees))
local columns = math.ceil(math.abs(width * cos) + math.abs(height * sin) - 1e-6)
local rows = math.ceil(math.abs(width * sin) + math.abs(height * cos) - 1e-6)

-- Each row of the result reads along a straight line in the source.
local points, reach = cuda.empty({ rows, columns }, "f32x2"), (columns - 1) / 2
for row = 1, rows do
  local down = row - (rows + 1) / 2
  local x, y = width / 2 - down * sin, height / 2 + down * cos
  points[row]:lane(1):copy(cuda.linspace(x - reach * cos, x + reach * cos, columns))
  points[row]:lane(2):copy(cuda.linspace(y - reach * sin, y + reach * sin, columns))
end

cuda.save(arg[2], texture:sample(points))
print(("%s: %d x %d pixels, on %s"):format(arg[2], columns, rows, cuda.device()))
