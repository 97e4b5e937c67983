-- The 3D heat equation on pitched memory. Two steps are recorded once as a graph, and replayed.
local cuda = require("cuda")

local step = cuda.kernel([[
  __device__ float &at(cudaPitchedPtr volume, int x, int y, int z) {
    return ((float *)((char *)volume.ptr + (z * volume.ysize + y) * volume.pitch))[x];
  }

  __global__ void step(cudaPitchedPtr next, cudaPitchedPtr now, cudaExtent size, float rate) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    int z = blockIdx.z * blockDim.z + threadIdx.z;
    if (x < 1 || y < 1 || z < 1 || x + 1 >= size.width || y + 1 >= size.height || z + 1 >= size.depth) return;
    float around = at(now, x - 1, y, z) + at(now, x + 1, y, z) + at(now, x, y - 1, z) + at(now, x, y + 1, z) +
                   at(now, x, y, z - 1) + at(now, x, y, z + 1);
    at(next, x, y, z) = at(now, x, y, z) + rate * (around - 6 * at(now, x, y, z));
  }]])

local SIDE, RATE, REPLAYS = 33, 0.1, 25
local a = cuda.zeros({ SIDE, SIDE, SIDE }, { pitched = true })
local b = cuda.zeros_like(a, { pitched = true })

-- A product of half sine waves keeps its shape, and fades at a known rate.
local wave = cuda.linspace(0, math.pi, SIDE):sin()
a:copy(wave * wave:reshape({ SIDE, 1 }) * wave:reshape({ SIDE, 1, 1 }))

local two_steps = cuda.graph(function()
  step({ over = a }, b, a:readonly(), a, RATE)
  step({ over = a }, a, b:readonly(), a, RATE)
end)
for _ = 1, REPLAYS do
  two_steps:launch()
end

local centre = a:get(17, 17, 17)
assert(math.abs(centre - (1 - 6 * RATE * (1 - math.cos(math.pi / (SIDE - 1)))) ^ (2 * REPLAYS)) < 1e-4)
print("the centre has cooled to", centre, "correct")
