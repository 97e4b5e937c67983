-- k-means on the rows of an npy file, which may be larger than the GPU. Each rank streams its own part.
--   lua-cuda examples/kmeans.lua POINTS.npy K CENTRES.npy
--   mpirun -n 4 lua-cuda examples/kmeans.lua POINTS.npy K CENTRES.npy
local cuda = require("cuda")

local from, k, to = ...
k = math.tointeger(tonumber(k or ""))
if not (to and k) then
  io.stderr:write("usage: kmeans.lua POINTS.npy K CENTRES.npy\n")
  os.exit(2)
end

local world = cuda.world()

-- Every rank starts from the file's first rows.
local centres
for chunk in cuda.chunks(from, { rows = k, dtype = "f32" }) do -- luacheck: ignore 512
  centres = chunk:clone()
  break
end
assert(centres and centres.ndim == 2 and #centres == k, "the file must hold a matrix of at least K rows")

for round = 1, 100 do
  -- In f64 the totals hardly depend on how the rows are divided.
  local sums, counts = cuda.zeros(centres.shape, "f64"), cuda.zeros(k, "i64")
  local halves = (centres * centres):sum(2) / 2
  for points in cuda.chunks(from, { part = world, dtype = "f32" }) do
    local nearest <close> = (halves - points:matmul(centres:transpose())):argmin(2)
    local clusters <close> = cuda.group(nearest, { count = k })
    sums, counts = sums + clusters:sum(points:astype("f64")), counts + clusters.counts
  end
  world:allreduce(sums)
  world:allreduce(counts)

  local sizes = counts:reshape({ k, 1 })
  local moved = cuda.where(sizes:gt(0), (sums / sizes):astype("f32"), centres)
  local step = world:allreduce((moved - centres):abs():max(), "max") -- so that all ranks stop together
  centres = moved
  if world.rank == 0 then
    print(("round %d: the centres moved by at most %.3g"):format(round, step))
  end
  if step == 0 then
    break
  end
end

if world.rank == 0 then
  cuda.save(to, centres)
end
