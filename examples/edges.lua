-- Blurs a photograph, finds its edges, and shrinks and enlarges it. It saves the four side by side.
-- usage: edges.lua [result.png [photograph.png]]
local cuda = require("cuda")

local SOBEL = cuda.from({ { -1, 0, 1 }, { -2, 0, 2 }, { -1, 0, 1 } })

local photo = cuda.load(arg[2] or arg[0]:gsub("[^/]*$", "data/cat.png", 1), { channels = 3 })
local height, width = table.unpack(photo.shape)

local blurred = cuda.image.blur(photo, 4)

local grey = cuda.image.blur(cuda.image.grey(photo):astype("f32"), 1.5)
local slopes = cuda.hypot(grey:correlate(SOBEL), grey:correlate(SOBEL:transpose()))
local edges = cuda.empty_like(photo)
edges:split_lanes():copy((slopes * (cuda.dtype(photo.dtype).max / slopes:quantile(0.995))):unsqueeze(3))

local small = cuda.image.resize(photo, { height // 8 + 1, width // 8 + 1 })
local blocks = cuda.image.resize(small, photo.shape, { filter = "nearest" })

cuda.save(arg[1] or "edges.png", cuda.concat({ cuda.concat({ photo, blurred }, 2), cuda.concat({ edges, blocks }, 2) }))

-- Neither blurring nor resizing changes the brightness.
for _, picture in ipairs({ blurred, small }) do
  assert(math.abs(picture:split_lanes():mean() / photo:split_lanes():mean() - 1) < 0.01)
end
print("correct")
