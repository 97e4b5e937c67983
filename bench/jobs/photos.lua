-- Shrinks each photograph, counts the pixels on its edges, and saves the thumbnail.
local cuda = require("cuda")

local from, to = ...
local SOBEL = cuda.from({ { -1, 0, 1 }, { -2, 0, 2 }, { -1, 0, 1 } })

local saver <close> = cuda.saver()
local counts = {}
for thumbnails, paths in cuda.load_each(cuda.find_files(from, "*.jpg"), { batch = 25, resize = { 300, 400 } }) do
  local grey = cuda.image.grey(thumbnails):reshape({ #paths, -1 })
  local levels = grey:bincount(256, { axis = 2 }):cumsum(2):astype("f32") / grey.shape[2]
  local smooth = cuda.image.blur(levels:take_along(grey, { origin = 0 }):reshape(thumbnails.shape), { 1.5, 1.5 })
  counts[#counts + 1] = cuda.hypot(smooth:correlate(SOBEL), smooth:correlate(SOBEL:transpose())):gt(0.5):sum({ 2, 3 })
  for i, path in ipairs(paths) do
    paths[i] = to .. path:match("/[^/]*$")
  end
  saver:save(paths, thumbnails, { quality = 90 })
end
saver:save(to .. "/counts.npy", cuda.concat(counts))
