// A texture unit in software. A read chooses its levels, a cubemap's face, and the texels round its point,
// and blends them with weights of 8 fraction bits, as the hardware does.
#include <math.h>
#include <string.h>

#include "backend/cpu/cpu.h"
#include "backend/cpu/cubemap.h"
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

// One level of a texture.
typedef struct {
  const TextureFormat *texture;
  const int64_t *size;
  const char *data;
  int64_t pitch;
} Level;

static Level level_of(const TextureFormat *texture, int number) {
  if (number == 0) return (Level){texture, texture->format.size, texture->data, texture->pitch};
  const NativeArray *array = texture->array + number;
  return (Level){texture, array->format.size, array->data,
                 array->format.size[0] * dtype_size(array->format.dtype)};
}

static double from_srgb(double value) {
  return value <= 0.04045 ? value / 12.92 : pow((value + 0.055) / 1.055, 2.4);
}

// Adds `weight` times the texel at x, y, z to `sum`.
static void accumulate(const Level *level, const int64_t at[3], double weight, double *sum) {
  const TextureFormat *texture = level->texture;
  DType dtype = texture->format.dtype;
  double lanes[MAX_LANES];
  if (at[0] == OUTSIDE || at[1] == OUTSIDE || at[2] == OUTSIDE) {
    memcpy(lanes, texture->border, sizeof lanes);
  } else {
    const char *texel =
        level->data + (at[2] * level->size[1] + at[1]) * level->pitch + at[0] * dtype_size(dtype);
    converter(F64, dtype.scalar)((char *)lanes, sizeof *lanes, texel, scalar_size(dtype.scalar), dtype.lanes);
    for (int i = 0; i < dtype.lanes && texture->normalized_read; i++)
      lanes[i] = fmax(lanes[i] / normalized_one(dtype.scalar), -1);
    for (int i = 0; i < (dtype.lanes == 4 ? 3 : 1) && texture->srgb; i++) lanes[i] = from_srgb(lanes[i]);
  }
  for (int i = 0; i < dtype.lanes; i++) sum[i] += weight * lanes[i];
}

// A texel past one edge of a face is on the next face. One past a corner is the mean of the three that meet
// there.
static void accumulate_seamless(const Level *level, const int64_t at[3], double weight, double *sum) {
  int64_t width = level->size[0], x = address(ADDRESS_CLAMP, at[0], width),
          y = address(ADDRESS_CLAMP, at[1], width);
  if (x != at[0] && y != at[1]) {
    accumulate_seamless(level, (int64_t[]){x, y, at[2]}, weight / 3, sum);
    accumulate_seamless(level, (int64_t[]){x, at[1], at[2]}, weight / 3, sum);
    accumulate_seamless(level, (int64_t[]){at[0], y, at[2]}, weight / 3, sum);
    return;
  }
  int64_t found[3] = {at[0], at[1], at[2]};
  if (x != at[0] || y != at[1]) cube_cross_edge(found, width);
  accumulate(level, found, weight, sum);
}

// `at` may be outside.
static void accumulate_addressed(const Level *level, int64_t at[3], double weight, double *sum) {
  const TextureFormat *texture = level->texture;
  if (texture->seamless && texture->linear_filter) {
    accumulate_seamless(level, at, weight, sum);
    return;
  }
  for (int i = 0; i < 3 && i < texture->format.dimensions; i++)
    at[i] = address(texture->address[i], at[i], level->size[i]);
  accumulate(level, at, weight, sum);
}

// A read in the coordinates of one layer or face.
typedef struct {
  double point[3], gradients[2][3];
  int64_t slice;
} Place;

static Place place_of(const ArrayFormat *format, const CpuTextureRead *read) {
  int64_t faces = format->cubemap ? CUBE_FACES : 1;
  Place place = {
      .slice = format->layered ? faces * address(ADDRESS_CLAMP, read->layer, format->size[2] / faces) : 0};
  for (int i = 0; i < 3; i++) {
    place.point[i] = read->point[i];
    for (int k = 0; k < 2; k++) place.gradients[k][i] = read->gradients[k][i];
  }
  if (format->cubemap) {
    int face = cube_face(place.point);
    for (int k = 0; k < 2; k++) cube_project_gradient(face, place.point, place.gradients[k]);
    cube_project(face, place.point);
    place.slice += face;
  }
  return place;
}

static double in_texels(const Level *level, const Place *place, int axis, bool blends) {
  double x = isnan(place->point[axis]) ? 0 : fmin(fmax(place->point[axis], -0x1p40), 0x1p40);
  if (level->texture->normalized_coordinates) x *= (double)level->size[axis];
  return blends ? floor((x - 0.5) * 256 + 0.5) / 256 : x;
}

static void read_level(const TextureFormat *texture, int number, const Place *place, double share,
                       double *sum) {
  Level level = level_of(texture, number);
  int dimensions = texture->format.dimensions;
  int64_t below[3] = {0, 0, place->slice};
  double fraction[3] = {0, 0, 0};
  for (int i = 0; i < dimensions; i++) {
    double x = in_texels(&level, place, i, texture->linear_filter);
    below[i] = (int64_t)floor(x);
    if (texture->linear_filter) fraction[i] = x - floor(x);
  }
  for (int corner = 0; corner < (texture->linear_filter ? 1 << dimensions : 1); corner++) {
    int64_t at[3] = {below[0], below[1], below[2]};
    double weight = share;
    for (int i = 0; i < dimensions; i++) {
      int above = corner >> i & 1;
      at[i] += above;
      weight *= above ? fraction[i] : 1 - fraction[i];
    }
    if (weight > 0) accumulate_addressed(&level, at, weight, sum);
  }
}

static void read_levels(const TextureFormat *texture, double lod, const Place *place, double share,
                        double *sum) {
  lod = floor(fmin(fmax(lod, 0), array_level_count(&texture->format) - 1) * 256) / 256;
  if (!texture->linear_mip_filter) lod = floor(lod + 0.5);
  double fraction = lod - floor(lod);
  read_level(texture, (int)lod, place, share * (1 - fraction), sum);
  if (fraction > 0) read_level(texture, (int)lod + 1, place, share * fraction, sum);
}

// The hardware's estimate, in texels.
static double length_of(const ArrayFormat *format, const double step[3]) {
  double parts[3] = {0, 0, 0};
  for (int i = 0; i < 3 && i < format->dimensions; i++) parts[i] = fabs(step[i]) * (double)format->size[i];
  double most = fmax(fmax(parts[0], parts[1]), parts[2]), least = fmin(fmin(parts[0], parts[1]), parts[2]);
  return most + (parts[0] + parts[1] + parts[2] - most - least) * 11 / 32 + least / 4;
}

// The longest of the two gradients and their diagonals chooses the level; the constants fit an H100's reads.
// With anisotropy the footprint's width does, and several reads lie along its length.
static void read_gradients(const TextureFormat *texture, const Place *place, double *sum) {
  static const double MIXES[4][2] = {{1, 0}, {0, 1}, {11. / 16, 11. / 16}, {11. / 16, -11. / 16}};
  const ArrayFormat *format = &texture->format;
  const double *u = place->gradients[0], *v = place->gradients[1];
  double longest[3] = {0, 0, 0}, length = 0;
  for (int k = 0; k < 4; k++) {
    double step[3];
    for (int i = 0; i < 3; i++) step[i] = MIXES[k][0] * u[i] + MIXES[k][1] * v[i];
    if (length_of(format, step) <= length) continue;
    length = length_of(format, step);
    memcpy(longest, step, sizeof step);
  }
  double width = length;
  if (texture->anisotropy > 1 && format->dimensions == 2) {
    double area = fabs(u[0] * v[1] - u[1] * v[0]) * (double)(format->size[0] * format->size[1]);
    width = fmax(area / length, length / texture->anisotropy);
  }
  double ratio = fmin(fmax(length / fmax(width, 1), 1), texture->anisotropy), spread = 1 - 1 / ratio;
  int count = (int)ceil(ratio);
  for (int k = 0; k < count; k++) {
    Place step = *place;
    for (int i = 0; i < 3 && count > 1; i++)
      step.point[i] += longest[i] * spread * ((double)k / (count - 1) - 0.5);
    read_levels(texture, log2(width), &step, 1.0 / count, sum);
  }
}

// One lane of the four texels that a linear filter would blend.
static void gather(const TextureFormat *texture, const Place *place, int lane, double *gathered) {
  static const int CORNERS[4][2] = {{0, 1}, {1, 1}, {1, 0}, {0, 0}};
  Level level = level_of(texture, 0);
  for (int corner = 0; corner < 4; corner++) {
    int64_t at[3] = {0, 0, 0};
    double texel[MAX_LANES] = {-0.0, -0.0, -0.0, -0.0};
    for (int i = 0; i < 2 && i < texture->format.dimensions; i++)
      at[i] = (int64_t)floor(in_texels(&level, place, i, true)) + CORNERS[corner][i];
    accumulate_addressed(&level, at, 1, texel);
    gathered[corner] = texel[lane & 3];
  }
}

static void deliver(const TextureFormat *texture, const double *values, void *lanes) {
  Scalar result = texture_result(texture).scalar;
  converter(result == F32 || result == U32 ? result : I32, F64)(lanes, 4, (const char *)values,
                                                                sizeof *values, MAX_LANES);
}

void cpu_texture_read(TextureHandle handle, const CpuTextureRead *read, void *lanes) {
  const TextureFormat *texture = (const TextureFormat *)(uintptr_t)handle;
  Place place = place_of(&texture->format, read);
  double sum[MAX_LANES] = {-0.0, -0.0, -0.0, -0.0}; // adding to -0 keeps a texel's sign
  if (read->kind == CPU_READ_GATHER)
    gather(texture, &place, read->gathered_lane, sum);
  else if (!texture->format.levels)
    read_level(texture, 0, &place, 1, sum);
  else if (read->kind == CPU_READ_GRADIENTS)
    read_gradients(texture, &place, sum);
  else
    read_levels(texture, read->lod, &place, 1, sum);
  deliver(texture, sum, lanes);
}

void cpu_texture_fetch(TextureHandle handle, int index, void *lanes) {
  const TextureFormat *texture = (const TextureFormat *)(uintptr_t)handle;
  double sum[MAX_LANES] = {-0.0, -0.0, -0.0, -0.0};
  Level level = level_of(texture, 0);
  accumulate(&level, (int64_t[]){address(ADDRESS_BORDER, index, texture->format.size[0]), 0, 0}, 1, sum);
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
