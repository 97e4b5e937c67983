// Reads a texture at a list of points.
#include "kernels/indexing.cuh"

template <typename Texel>
DEVICE Texel fetch(const SampleParameters &p, const float *at, float lod) {
  if (p.linear_memory) return tex1Dfetch<Texel>(p.texture, at[0] >= 0 ? int(at[0]) : -1);
  if (p.cubemap && p.layered)
    return texCubemapLayeredLod<Texel>(p.texture, at[0], at[1], at[2], p.layer, lod);
  if (p.cubemap) return texCubemapLod<Texel>(p.texture, at[0], at[1], at[2], lod);
  if (p.layered && p.dimensions == 1) return tex1DLayeredLod<Texel>(p.texture, at[0], p.layer, lod);
  if (p.layered) return tex2DLayeredLod<Texel>(p.texture, at[0], at[1], p.layer, lod);
  if (p.dimensions == 1) return tex1DLod<Texel>(p.texture, at[0], lod);
  if (p.dimensions == 2) return tex2DLod<Texel>(p.texture, at[0], at[1], lod);
  return tex3DLod<Texel>(p.texture, at[0], at[1], at[2], lod);
}

// Results are packed and freshly allocated, so each is aligned to its whole size.
template <int LaneSize>
DEVICE void store_texel(char *dst, uint4 texel, int lanes) {
  using Lane = Bits<LaneSize>;
  Packet<LaneSize, 4> four = {.elements = {Lane(texel.x), Lane(texel.y), Lane(texel.z), Lane(texel.w)}};
  Packet<LaneSize, 2> two = {.elements = {Lane(texel.x), Lane(texel.y)}};
  if (lanes == 1) store<LaneSize>(dst, Lane(texel.x));
  if (lanes == 2) store<2 * LaneSize>(dst, two.whole);
  if (lanes == 4) store<4 * LaneSize>(dst, four.whole);
}

KERNEL(sample, SampleParameters, BLOCKS_PER_SM(8)) {
  int64_t stride = int64_t(gridDim.x) * KERNEL_THREADS;
  for (int64_t i = int64_t(blockIdx.x) * KERNEL_THREADS + threadIdx.x; i < p.count; i += stride) {
    const float *at = p.points + i * p.dimensions;
    float lod = p.lods ? p.lods[i] : 0;
    uint4 texel;
    if (p.is_float) {
      float4 real = fetch<float4>(p, at, lod);
      texel = {__float_as_uint(real.x), __float_as_uint(real.y), __float_as_uint(real.z),
               __float_as_uint(real.w)};
    } else {
      texel = fetch<uint4>(p, at, lod);
    }
    char *dst = p.dst + i * p.lanes * p.lane_size;
    if (p.lane_size == 1) store_texel<1>(dst, texel, p.lanes);
    if (p.lane_size == 2) store_texel<2>(dst, texel, p.lanes);
    if (p.lane_size == 4) store_texel<4>(dst, texel, p.lanes);
  }
}
