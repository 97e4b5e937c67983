// Each file here is a private module of its own, so that the core loads without its library.
#pragma once

#include <lua.h>

#include "base/codec.h"

// Defines the module cuda.`name` as a table of three codecs.
#define CODEC_MODULE(name, measure, decode, encode)                             \
  __attribute__((visibility("default"))) int luaopen_cuda_##name(lua_State *L); \
  int luaopen_cuda_##name(lua_State *L) {                                       \
    lua_newtable(L);                                                            \
    add_codec(L, "measure", measure);                                           \
    add_codec(L, "decode", decode);                                             \
    add_codec(L, "encode", encode);                                             \
    return 1;                                                                   \
  }

static inline void add_codec(lua_State *L, const char *name, Codec *codec) {
  lua_pushlightuserdata(L, (void *)codec);
  lua_setfield(L, -2, name);
}
