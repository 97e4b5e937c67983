-- Clusters points by k-means; then embeds vectors with a network, and finds each query's five nearest.
local cuda = require("cuda")

local from, to = ...
local K, ROUNDS = 64, 20

-- Half the squared distance from each row of a to each of b, but for a term that is the same along a row.
local function distances(a, b)
  return b:vecdot(b) / 2 - a:matmul(b:transpose())
end

local points = cuda.load(from .. "/points.npy")
local centres = points:slice({ 1, K })
for _ = 1, ROUNDS do
  centres = cuda.group(distances(points, centres):argmin(2), { count = K }):mean(points)
end
cuda.save(to .. "/centres.npy", centres)

local model = cuda.load(from .. "/model.safetensors")
local function embed(name)
  local hidden = cuda.maximum(cuda.load(from .. name):matmul(model.w1) + model.b1, 0)
  return hidden:matmul(model.w2) + model.b2
end
local _, nearest = distances(embed("/queries.npy"), embed("/known.npy")):topk(5, { smallest = true })
cuda.save(to .. "/nearest.npy", nearest - 1)
