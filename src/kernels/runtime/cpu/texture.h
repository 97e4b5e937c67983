// Texture and surface functions on the CPU device.
#pragma once

typedef unsigned long long cudaTextureObject_t;
typedef unsigned long long cudaSurfaceObject_t;
enum cudaSurfaceBoundaryMode { cudaBoundaryModeZero, cudaBoundaryModeClamp, cudaBoundaryModeTrap };

namespace lua_cuda {
template <class T>
constexpr auto lane_size(int) -> decltype(sizeof(T::x)) {
  return sizeof(T::x);
}
template <class T>
constexpr size_t lane_size(...) {
  return sizeof(T);
}

// A texture unit gives four 32-bit lanes. A narrower type keeps the low bytes of each.
template <class T>
inline T narrow_texel(const unsigned (&lanes)[4]) {
  constexpr size_t size = lane_size<T>(0);
  static_assert(size <= 4 && sizeof(T) / size != 3, "textures give 1, 2 or 4 lanes of up to 32 bits");
  T texel;
  for (size_t i = 0; i < sizeof(T) / size; i++) __builtin_memcpy((char *)&texel + i * size, &lanes[i], size);
  return texel;
}

template <class T>
inline T read_texture(cudaTextureObject_t texture, const CpuTextureRead &read) {
  unsigned lanes[4] = {};
  if (texture) lua_cuda_host.texture_read(texture, &read, lanes);
  return narrow_texel<T>(lanes);
}

inline void *surface_address(cudaSurfaceObject_t surface, int x, int y, int z, int size,
                             cudaSurfaceBoundaryMode mode) {
  void *address = surface
                      ? lua_cuda_host.surface_address(surface, x, y, z, size, mode == cudaBoundaryModeClamp)
                      : nullptr;
  if (!address && mode == cudaBoundaryModeTrap) fault(CPU_FAULT_ADDRESS, "it went outside a surface");
  lua_cuda_host.texel = address;
  lua_cuda_host.texel_bytes = size;
  return address;
}
} // namespace lua_cuda

template <class T>
inline T tex1Dfetch(cudaTextureObject_t texture, int index) {
  unsigned lanes[4] = {};
  if (texture) lua_cuda_host.texture_fetch(texture, index, lanes);
  return lua_cuda::narrow_texel<T>(lanes);
}

#define LUA_CUDA_LIST(...) __VA_ARGS__
#define LUA_CUDA_READ(name, parameters, ...)                                          \
  template <class T>                                                                  \
  inline T name(cudaTextureObject_t texture, LUA_CUDA_LIST parameters) {              \
    return lua_cuda::read_texture<T>(texture, {__VA_ARGS__});                         \
  }                                                                                   \
  template <class T>                                                                  \
  inline void name(T *texel, cudaTextureObject_t texture, LUA_CUDA_LIST parameters) { \
    *texel = lua_cuda::read_texture<T>(texture, {__VA_ARGS__});                       \
  }
// A gradient is a float, a float2 or a float4.
#define LUA_CUDA_GRADIENT_float(d) d
#define LUA_CUDA_GRADIENT_float2(d) d.x, d.y
#define LUA_CUDA_GRADIENT_float4(d) d.x, d.y, d.z
#define LUA_CUDA_TEXTURE(name, parameters, point, layer, Gradient)                                       \
  LUA_CUDA_READ(name, parameters, {LUA_CUDA_LIST point}, layer)                                          \
  LUA_CUDA_READ(name##Lod, (LUA_CUDA_LIST parameters, float lod), {LUA_CUDA_LIST point}, layer,          \
                lua_cuda::CPU_READ_LEVEL, lod)                                                           \
  LUA_CUDA_READ(name##Grad, (LUA_CUDA_LIST parameters, Gradient dx, Gradient dy), {LUA_CUDA_LIST point}, \
                layer, lua_cuda::CPU_READ_GRADIENTS, 0,                                                  \
                {{LUA_CUDA_GRADIENT_##Gradient(dx)}, {LUA_CUDA_GRADIENT_##Gradient(dy)}})
LUA_CUDA_TEXTURE(tex1D, (float x), (x), 0, float)
LUA_CUDA_TEXTURE(tex2D, (float x, float y), (x, y), 0, float2)
LUA_CUDA_TEXTURE(tex3D, (float x, float y, float z), (x, y, z), 0, float4)
LUA_CUDA_TEXTURE(tex1DLayered, (float x, int layer), (x), layer, float)
LUA_CUDA_TEXTURE(tex2DLayered, (float x, float y, int layer), (x, y), layer, float2)
LUA_CUDA_TEXTURE(texCubemap, (float x, float y, float z), (x, y, z), 0, float4)
LUA_CUDA_TEXTURE(texCubemapLayered, (float x, float y, float z, int layer), (x, y, z), layer, float4)
LUA_CUDA_READ(tex2Dgather, (float x, float y, int lane = 0), {x, y}, 0, lua_cuda::CPU_READ_GATHER, 0, {},
              lane)

#define LUA_CUDA_SURFACE_AT(parameters) \
  cudaSurfaceObject_t surface, LUA_CUDA_LIST parameters, cudaSurfaceBoundaryMode mode = cudaBoundaryModeTrap
#define LUA_CUDA_SURFACE(name, parameters, point)                                             \
  template <class T>                                                                          \
  inline void name##read(T *value, LUA_CUDA_SURFACE_AT(parameters)) {                         \
    void *address = lua_cuda::surface_address(surface, LUA_CUDA_LIST point, sizeof(T), mode); \
    *value = address ? *(T *)address : T{};                                                   \
  }                                                                                           \
  template <class T>                                                                          \
  inline T name##read(LUA_CUDA_SURFACE_AT(parameters)) {                                      \
    void *address = lua_cuda::surface_address(surface, LUA_CUDA_LIST point, sizeof(T), mode); \
    return address ? *(T *)address : T{};                                                     \
  }                                                                                           \
  template <class T>                                                                          \
  inline void name##write(T value, LUA_CUDA_SURFACE_AT(parameters)) {                         \
    void *address = lua_cuda::surface_address(surface, LUA_CUDA_LIST point, sizeof(T), mode); \
    if (address) *(T *)address = value;                                                       \
  }
LUA_CUDA_SURFACE(surf1D, (int x), (x, 0, 0))
LUA_CUDA_SURFACE(surf2D, (int x, int y), (x, y, 0))
LUA_CUDA_SURFACE(surf3D, (int x, int y, int z), (x, y, z))
LUA_CUDA_SURFACE(surf1DLayered, (int x, int layer), (x, 0, layer))
LUA_CUDA_SURFACE(surf2DLayered, (int x, int y, int layer), (x, y, layer))
LUA_CUDA_SURFACE(surfCubemap, (int x, int y, int face), (x, y, face))
LUA_CUDA_SURFACE(surfCubemapLayered, (int x, int y, int layer_face), (x, y, layer_face))
