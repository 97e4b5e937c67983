-- Seeded reads of mipmaps and cubemaps, which spec/data/mipmap_reads.lua has as an H100 gave them. To record them
-- again, run `lua-cuda -e 'io.write(require("spec.support.texture_cases").record())'` there.
--
-- A texel's first lane is noise from 0 to 1, and its second is its level, so a read also tells which levels it used.
local cuda = require("cuda")

local cases = { POINTS = 32 }

local SOURCE = [[
  #define XY(v) make_float2(v.x, v.y)
  #define READS(kernel, name, dx, dy, ...) \
    __global__ void kernel(float2 *out, const float4 *points, cudaTextureObject_t t, int has_gradients) { \
      float4 p = points[3 * blockIdx.x], u = points[3 * blockIdx.x + 1], v = points[3 * blockIdx.x + 2]; \
      int layer = blockIdx.x % 3; \
      out[blockIdx.x] = has_gradients ? name##Grad<float2>(t, __VA_ARGS__, dx, dy) \
                                      : name##Lod<float2>(t, __VA_ARGS__, p.w); \
    }
  READS(line, tex1D, u.x, v.x, p.x)
  READS(lines, tex1DLayered, u.x, v.x, p.x, layer)
  READS(plane, tex2D, XY(u), XY(v), p.x, p.y)
  READS(planes, tex2DLayered, XY(u), XY(v), p.x, p.y, layer)
  READS(volume, tex3D, u, v, p.x, p.y, p.z)
  READS(cube, texCubemap, u, v, p.x, p.y, p.z)
  READS(cubes, texCubemapLayered, u, v, p.x, p.y, p.z, layer)
  __global__ void gather(float4 *out, const float4 *points, cudaTextureObject_t t, int) {
    out[blockIdx.x] = tex2Dgather<float4>(t, points[3 * blockIdx.x].x, points[3 * blockIdx.x].y, blockIdx.x % 5 == 0);
  }]]

local SHAPES = {
  { "line", { 37 } },
  { "lines", { 3, 32 }, layered = true },
  { "plane", { 20, 33 } },
  { "planes", { 3, 32, 32 }, layered = true },
  { "volume", { 12, 32, 21 } },
  { "cube", { 6, 16, 16 }, cubemap = true },
  { "cubes", { 3, 6, 19, 19 }, cubemap = true },
}

local function add(name, shape, options, has_gradients)
  cases[#cases + 1] =
    { name = shape[1] .. ", " .. name, shape = shape, options = options, has_gradients = has_gradients }
end

for _, shape in ipairs(SHAPES) do
  add("nearest", shape, {})
  add("linear and wrapped", shape, { filter = "linear", address = "wrap" })
  add("trilinear", shape, { filter = "linear", mip_filter = "linear" })
  add("gradients", shape, { filter = "linear", mip_filter = "linear" }, true)
  if shape.cubemap then
    add("seamless", shape, { filter = "linear", mip_filter = "linear", seamless = true })
  end
end
add("anisotropic", SHAPES[4], { filter = "linear", mip_filter = "linear", anisotropy = 8, address = "wrap" }, true)
add("mirrored", { "gather", { 7, 9 } }, { address = "mirror" })
add("sRGB", SHAPES[3], { filter = "linear", mip_filter = "linear", srgb = true })

local function noise(shape, seed)
  local count = 1
  for _, extent in ipairs(shape) do
    count = count * extent
  end
  local bytes = require("spec.native.oracle").noise(2 * count, seed)
  return (cuda.from(bytes, "u8"):view("u16"):astype("f32") / 65536):reshape(shape)
end

-- For each read: the point with its lod, and two gradients.
function cases.points(case, count)
  local points = noise({ count, 3, 4 }, 1)
  local places, lods, gradients = points[{ {}, 1, { 1, 3 } }], points[{ {}, 1, 4 }], points[{ {}, { 2, 3 } }]
  gradients:copy((gradients - 0.5) * (2 ^ (lods * -4)):reshape({ count, 1, 1 }))
  places:copy(case.shape.cubemap and places * 2 - 1 or places * 1.5 - 0.25)
  lods:copy(lods * 6 - 0.5)
  return points:join_lanes()
end

function cases.texture(case)
  local shape, is_srgb = case.shape, case.options.srgb
  local options = { layered = shape.layered, cubemap = shape.cubemap, levels = shape[1] ~= "gather" }
  local array = cuda.texture_array(shape[2], is_srgb and "u8x2" or "f32x2", options)
  for number = 1, array.levels do
    local level = array:level(number)
    local texels = cuda.full(level.shape, number - 1, "f32x2")
    texels:lane(1):copy(noise(level.shape, 1 + number) * (is_srgb and 256 or 1))
    level:copy(texels)
  end
  local sampling = { normalized = true }
  for name, value in pairs(case.options) do
    sampling[name] = value
  end
  return cuda.texture(array, sampling)
end

local module

-- Gives a row of lanes for each read.
function cases.read(case, count)
  module = module or cuda.compile(SOURCE)
  local out = cuda.empty(count, case.shape[1] == "gather" and "f32x4" or "f32x2")
  local kernel = module:kernel(case.shape[1])
  kernel(
    { grid = count, block = 1 },
    out,
    cases.points(case, count),
    cases.texture(case),
    case.has_gradients and 1 or 0
  )
  return out:split_lanes()
end

function cases.record(count)
  local lines = { ("-- What spec/support/texture_cases.lua read on an %s.\nreturn {"):format(cuda.device().name) }
  for _, case in ipairs(cases) do
    local values = cases.read(case, count or cases.POINTS):reshape(-1):totable()
    for i, value in ipairs(values) do
      values[i] = ("%.6g"):format(value)
    end
    lines[#lines + 1] = ("[%q] = {%s},"):format(case.name, table.concat(values, ","))
  end
  return table.concat(lines, "\n") .. "\n}\n"
end

return cases
