// A texture unit in software.
#include <math.h>
#include <string.h>

#include "backend/cpu/cpu.h"
#include "base/convert.h"

enum { OUTSIDE = -1 };

static int64_t address(AddressMode mode, int64_t index, int64_t size) {
  if (index >= 0 && index < size) return index;
  if (mode == ADDRESS_BORDER) return OUTSIDE;
  if (mode == ADDRESS_CLAMP) return index < 0 ? 0 : size - 1;
  int64_t period = mode == ADDRESS_WRAP ? size : 2 * size;
  index = (index % period + period) % period;
  return index < size ? index : period - 1 - index;
}

// Adds `weight` times the texel at x, y, z to `sum`.
static void accumulate(const TextureFormat *texture, const int64_t at[3], double weight, double *sum) {
  DType dtype = texture->format.dtype;
  double lanes[MAX_LANES];
  if (at[0] == OUTSIDE || at[1] == OUTSIDE || at[2] == OUTSIDE) {
    memcpy(lanes, texture->border, sizeof lanes);
  } else {
    const char *texel = texture->data + (at[2] * texture->format.size[1] + at[1]) * texture->pitch +
                        at[0] * dtype_size(dtype);
    converter(F64, dtype.scalar)((char *)lanes, sizeof *lanes, texel, scalar_size(dtype.scalar), dtype.lanes);
    for (int i = 0; i < dtype.lanes && texture->normalized_read; i++)
      lanes[i] = fmax(lanes[i] / normalized_one(dtype.scalar), -1);
  }
  for (int i = 0; i < dtype.lanes; i++) sum[i] += weight * lanes[i];
}

static void deliver(const TextureFormat *texture, const double *values, void *lanes) {
  Scalar result = texture_result(texture).scalar;
  converter(result == F32 || result == U32 ? result : I32, F64)(lanes, 4, (const char *)values,
                                                                sizeof *values, MAX_LANES);
}

void cpu_texture_read(TextureHandle handle, const float point[3], int layer, void *lanes) {
  const TextureFormat *texture = (const TextureFormat *)(uintptr_t)handle;
  const ArrayFormat *format = &texture->format;
  int64_t below[3] = {0, 0, 0};
  double fraction[3] = {0, 0, 0};
  for (int i = 0; i < format->dimensions; i++) {
    double x = isnan(point[i]) ? 0 : fmin(fmax(point[i], -0x1p40), 0x1p40);
    if (texture->normalized_coordinates) x *= (double)format->size[i];
    if (texture->linear_filter) x = floor((x - 0.5) * 256 + 0.5) / 256; // weights have 8 fraction bits
    below[i] = (int64_t)floor(x);
    if (texture->linear_filter) fraction[i] = x - floor(x);
  }

  double sum[MAX_LANES] = {-0.0, -0.0, -0.0, -0.0}; // adding to -0 keeps a texel's sign
  for (int corner = 0; corner < (texture->linear_filter ? 1 << format->dimensions : 1); corner++) {
    int64_t at[3] = {0, 0, format->layered ? address(ADDRESS_CLAMP, layer, format->size[2]) : 0};
    double weight = 1;
    for (int i = 0; i < format->dimensions; i++) {
      int above = corner >> i & 1;
      at[i] = address(texture->address[i], below[i] + above, format->size[i]);
      weight *= above ? fraction[i] : 1 - fraction[i];
    }
    if (weight > 0) accumulate(texture, at, weight, sum);
  }
  deliver(texture, sum, lanes);
}

void cpu_texture_fetch(TextureHandle handle, int index, void *lanes) {
  const TextureFormat *texture = (const TextureFormat *)(uintptr_t)handle;
  double sum[MAX_LANES] = {-0.0, -0.0, -0.0, -0.0};
  accumulate(texture, (int64_t[]){address(ADDRESS_BORDER, index, texture->format.size[0]), 0, 0}, 1, sum);
  deliver(texture, sum, lanes);
}

void *cpu_surface_address(TextureHandle handle, int x, int y, int z, int size, int clamp) {
  const TextureFormat *surface = (const TextureFormat *)(uintptr_t)handle;
  const int64_t *extents = surface->format.size;
  AddressMode mode = clamp ? ADDRESS_CLAMP : ADDRESS_BORDER;
  int64_t at[3] = {address(mode, x, surface->pitch - size + 1), address(mode, y, extents[1]),
                   address(mode, z, extents[2])};
  if (at[0] < 0 || at[1] < 0 || at[2] < 0) return NULL;
  return surface->data + (at[2] * extents[1] + at[1]) * surface->pitch + at[0];
}
