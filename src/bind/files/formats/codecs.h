// Each file here is a private module of its own, so that the core loads without its library.
#pragma once

#include <lua.h>

#include "base/codec.h"
#include "base/compression.h"

typedef struct {
  const char *name;
  Codec *codec;
} NamedCodec;

// Defines the module cuda.`name` as a table of these named codecs.
#define CODEC_MODULE(name, ...)                                                 \
  __attribute__((visibility("default"))) int luaopen_cuda_##name(lua_State *L); \
  int luaopen_cuda_##name(lua_State *L) { return push_codecs(L, (const NamedCodec[]){__VA_ARGS__, {0}}); }

static inline int push_codecs(lua_State *L, const NamedCodec *codecs) {
  lua_newtable(L);
  for (; codecs->name; codecs++) {
    lua_pushlightuserdata(L, (void *)codecs->codec);
    lua_setfield(L, -2, codecs->name);
  }
  return 1;
}

// Defines the module cuda.`name` as a table whose `compression` has these functions.
#define COMPRESSION_MODULE(name, ...)                                           \
  __attribute__((visibility("default"))) int luaopen_cuda_##name(lua_State *L); \
  int luaopen_cuda_##name(lua_State *L) {                                       \
    static const Compression compression = {__VA_ARGS__};                       \
    lua_newtable(L);                                                            \
    lua_pushlightuserdata(L, (void *)&compression);                             \
    lua_setfield(L, -2, "compression");                                         \
    return 1;                                                                   \
  }
