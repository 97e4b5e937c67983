-- Shrinks each photograph, counts the pixels on its edges, and saves the thumbnail.
local cuda = require("cuda")

local from, to = ...
local SOBEL = cuda.from({ { -1, 0, 1 }, { -2, 0, 2 }, { -1, 0, 1 } })

local counts = {}
for photo, path in cuda.load_each(cuda.find_files(from, "*.jpg")) do
  local thumbnail = cuda.image.resize(photo, { 300, 400 })
  local grey = cuda.image.grey(thumbnail)
  local levels = grey:bincount(256):cumsum():astype("f32") / grey.size
  local smooth = cuda.image.blur(levels:take(grey, { origin = 0 }), 1.5)
  counts[#counts + 1] = cuda.hypot(smooth:correlate(SOBEL), smooth:correlate(SOBEL:transpose())):gt(0.5):sum()
  cuda.save(to .. path:match("/[^/]*$"), thumbnail, { quality = 90 })
end
cuda.save(to .. "/counts.npy", cuda.from(counts, "i64"))
