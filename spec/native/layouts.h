// Reads a buffer's layout through its public fields.
#pragma once

#include <lauxlib.h>
#include <lua.h>
#include <string.h>

#include "base/layout.h"

static inline Layout read_layout(lua_State *L, int index) {
  Layout layout;
  memset(&layout, 0, sizeof layout);
  lua_getfield(L, index, "ptr");
  layout.data = (char *)(uintptr_t)lua_tointeger(L, -1);
  lua_getfield(L, index, "dtype");
  for (int scalar = 0; scalar < SCALAR_COUNT; scalar++)
    for (int lanes = 1; lanes <= scalar_most_lanes(scalar); lanes++)
      if (strcmp(SCALARS[scalar].names[lanes - 1], lua_tostring(L, -1)) == 0)
        layout.dtype = dtype_of(scalar, lanes);
  lua_getfield(L, index, "shape");
  lua_getfield(L, index, "strides");
  layout.shape.ndim = (int)luaL_len(L, -1);
  for (int axis = 0; axis < layout.shape.ndim; axis++) {
    lua_geti(L, -2, axis + 1);
    lua_geti(L, -2, axis + 1);
    layout.shape.extents[axis] = lua_tointeger(L, -2);
    layout.strides[axis] = lua_tointeger(L, -1);
    lua_pop(L, 2);
  }
  lua_pop(L, 4);
  return layout;
}
