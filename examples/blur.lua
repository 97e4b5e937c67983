-- A 3 x 3 blur that reads through a texture, which clamps at the edges, and writes through a surface.
local cuda = require("cuda")

local blur = cuda.kernel([=[
  __global__ void blur(cudaSurfaceObject_t out, cudaTextureObject_t in, cudaExtent size) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= size.width || y >= size.height) return;
    float sum = 0;
    for (int dy = -1; dy <= 1; dy++)
      for (int dx = -1; dx <= 1; dx++) sum += tex2D<float>(in, x + dx + 0.5f, y + dy + 0.5f);
    surf2Dwrite(sum / 9, out, x * sizeof(float), y);
  }]=])

local picture = cuda.zeros({ 5, 7 }, { pitched = true }):set(1, 1, 9):set(4, 5, 18)
local result = cuda.texture_array(picture.shape, { surface = true })
blur({ over = picture }, cuda.surface(result), cuda.texture(picture), picture)
print(result)

local expected = cuda.zeros(picture.shape)
expected[{ { 1, 2 }, { 1, 2 } }] = { { 4, 2 }, { 2, 1 } }
expected[{ { 3, 5 }, { 4, 6 } }] = 2
assert(result:bytes() == expected:bytes())
print("correct")
