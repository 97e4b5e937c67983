-- Marches rays through a cloud, which is a volume with mipmaps, under a sky, which is a cubemap.
--   lua5.4 examples/volume.lua OUT.png
local cuda = require("cuda")

local is_gpu = cuda.device().kind == "gpu"
local side, height = is_gpu and 256 or 32, is_gpu and 720 or 72

local module = cuda.compile(
  [=[
  #include <helper_math.h>
  #define SUN normalize(make_float3(-0.48f, 0.46f, -0.82f))

  __global__ void paint_sky(cudaSurfaceObject_t sky, int width) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y, face = blockIdx.z;
    if (x >= width || y >= width) return;
    float s = (2 * x + 1.0f) / width - 1, t = (2 * y + 1.0f) / width - 1;
    const float3 faces[] = {{1, -t, -s}, {-1, -t, s}, {s, 1, t}, {s, -1, -t}, {s, -t, 1}, {-s, -t, -1}};
    float3 d = normalize(faces[face]);
    float3 light = lerp(make_float3(0.75f, 0.66f, 0.6f), make_float3(0.05f, 0.17f, 0.5f), sqrtf(fabsf(d.y)));
    float glow = fmaxf(dot(d, SUN), 0);
    light += make_float3(1, 0.75f, 0.45f) * (0.4f * powf(glow, 30) + 2 * smoothstep(0.9990f, 0.9998f, glow));
    surfCubemapwrite(make_float4(light, 1), sky, x * sizeof(float4), y, face);
  }

  // The cloud fills the cube from -1 to 1. A sample that stands for a width reads the level whose texels are as wide.
  __device__ float density(cudaTextureObject_t cloud, float3 p, float width) {
    p = p * 0.5f + 0.5f;
    return 45 * tex3DLod<float>(cloud, p.x, p.y, p.z, log2f(width * SIDE / 2));
  }

  __global__ void render(float3 *picture, cudaExtent size, cudaTextureObject_t cloud, cudaTextureObject_t sky) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= size.width || y >= size.height) return;
    float2 at = (make_float2(x, y) + 0.5f - make_float2(size.width, size.height) / 2) / size.height;
    float3 eye = make_float3(0, -0.8f, 2.6f), ray = normalize(make_float3(at.x, 0.36f - at.y, -1.3f));
    float3 ambient = make_float3(texCubemapLod<float4>(sky, 0, 1, 0, 99)), colour = make_float3(0);
    float clear = 1, step = 2.0f / SIDE;
    for (float distance = 1.6f; distance < 4 && clear > 0.01f; distance += step) {
      float3 p = eye + distance * ray;
      float absorbed = 1 - expf(-density(cloud, p, step) * step), shade = 0;
      if (absorbed == 0) continue;
      // The shadow is a cone, so six growing steps reach through the whole cloud.
      for (float width = 0.02f; width < 1; width *= 2)
        shade += density(cloud, p + 1.5f * width * SUN, width / 2) * width;
      colour += clear * absorbed * (make_float3(1.5f, 1.25f, 1) * expf(-0.09f * shade) + 0.55f * ambient);
      clear *= 1 - absorbed;
    }
    // Below the horizon is rough water, which reflects a blurred level of the sky.
    bool is_water = ray.y < 0;
    if (is_water) ray = reflect(ray, make_float3(0, 1, 0));
    float3 behind = make_float3(texCubemapLod<float4>(sky, ray.x, ray.y, ray.z, is_water ? 4 : 0));
    picture[y * size.width + x] = colour + clear * behind * (is_water ? 0.45f : 1);
  }]=],
  { defines = { SIDE = side } }
)

-- Noise at several scales eats into a flattened ball.
local line, noise = cuda.linspace(-1, 1, side), cuda.zeros({ side, side, side })
for octave = 1, 5 do
  local coarse = cuda.rand({ 3 << octave, 3 << octave, 3 << octave }, { seed = octave }) - 0.5
  noise = noise + cuda.image.resize(coarse, noise.shape) * 0.6 ^ octave
end
local radius = (line:reshape({ side, 1, 1 }) ^ 2 + (line:reshape({ side, 1 }) * 1.6) ^ 2 + line ^ 2):sqrt()
local density = ((0.68 - radius + 0.8 * noise) * 5):clamp(0, 1)
local blended = { filter = "linear", mip_filter = "linear", address = "border" }
local cloud = cuda.texture(cuda.texture_array(density, "f16", { levels = true }), blended)

local faces = cuda.texture_array({ 6, 2 * side, 2 * side }, "f32x4", { cubemap = true, levels = true, surface = true })
module:kernel("paint_sky")({ over = faces, block = { 16, 16, 1 } }, cuda.surface(faces), 2 * side)
local sky = cuda.texture(faces:make_mipmaps(), { filter = "linear", mip_filter = "linear", seamless = true })

local picture, render = cuda.empty({ height, height * 16 // 9 }, "f32x3"), module:kernel("render")
local milliseconds = cuda.time(function()
  render({ over = picture }, picture, picture, cloud, sky)
end, { repeats = 1 })
cuda.save(arg[1] or "volume.png", (picture:clamp(0, 1) ^ (1 / 2.2) * 255):round():astype("u8x3"))
print(("%d x %d pixels in %.2f ms, on %s"):format(picture.shape[2], height, milliseconds, cuda.device()))

-- The last level is the whole cloud's mean. The sky is blue, and the sun makes the cloud's edge white.
cuda.assert_close(cuda.from(cloud.source:level(-1)), density:mean(), { rtol = 0.01 })
local corner, middle = picture:get(1, -1), picture:slice({}, { height * 8 // 9, height * 8 // 9 })
assert(corner.z > 1.5 * corner.x and middle:lane(1):max() > 0.7)
print("correct")
