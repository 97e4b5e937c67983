// Nested Lua tables to and from packed elements.
#include <inttypes.h>
#include <stdio.h>

#include "bind/memory/value.h"

// Shared subtables and broadcasts can stand for more entries than any loop would get through.
#define MAX_TABLE_ENTRIES ((int64_t)1 << 30)

static void check_entries(lua_State *L, const Shape *shape) {
  int64_t entries = 1;
  for (int axis = 0; axis < shape->ndim && shape->extents[axis]; axis++)
    if (__builtin_mul_overflow(entries, shape->extents[axis], &entries) || entries > MAX_TABLE_ENTRIES)
      raise_error(L, "shape %s is too large for Lua tables: the limit is 2^30 entries",
                  shape_text(shape).text);
}

static int64_t table_length(lua_State *L, int index) {
  int64_t length = length_of(L, index);
  if (length < 0) raise_error(L, "a table's length cannot be negative, as %" PRId64 " is", length);
  if (length > 0) return length;
  lua_pushnil(L);
  if (lua_next(L, index))
    raise_error(L, "the data must be lists, and one table has only keys such as %s",
                describe_value(L, -2).text);
  return 0;
}

Shape table_shape(lua_State *L, int index, DType *dtype) {
  int64_t extents[MAX_AXES + 2] = {0};
  int depth = 0;
  for (lua_pushvalue(L, index); lua_istable(L, -1) && depth < COUNT_OF(extents); lua_remove(L, -2)) {
    extents[depth++] = table_length(L, lua_gettop(L));
    if (extents[depth - 1])
      lua_geti(L, -1, 1);
    else
      lua_pushnil(L);
  }
  if (dtype->lanes == 0) *dtype = natural_dtype(L, -1);
  if (dtype->lanes > 1 && depth > 0 && extents[depth - 1] && !test_type(L, -1, TYPE_VECTOR))
    depth--; // a list of lanes
  lua_pop(L, 1);
  if (depth > MAX_AXES)
    raise_error(L, "the tables are nested too deeply, or contain themselves: a buffer has at most %d axes",
                MAX_AXES);
  Shape shape = {.ndim = depth};
  for (int axis = 0; axis < depth; axis++) shape.extents[axis] = extents[axis];
  check_entries(L, &shape);
  return shape;
}

Layout push_scratch(lua_State *L, const Shape *shape, DType dtype) {
  check_entries(L, shape);
  Layout layout = layout_packed(NULL, shape, dtype);
  luaL_checkstack(L, 2 * MAX_AXES + 8, NULL);
  layout.data = lua_newuserdatauv(L, (size_t)layout_bytes(&layout), 0);
  return layout;
}

typedef struct {
  const Layout *layout;
  bool exact;
  int64_t positions[MAX_AXES];
} Packing;

__attribute__((noreturn)) static void raise_at(lua_State *L, const Packing *packing, int depth) {
  char path[MAX_AXES * 24] = "";
  size_t used = 0;
  for (int axis = 0; axis < depth; axis++)
    used += (size_t)snprintf(path + used, sizeof path - used, "[%" PRId64 "]", packing->positions[axis]);
  raise_error(L, "at %s of the table: %s", depth ? path : "the top", failure_message());
}

// Packs the value on top of the stack, and pops it.
static void pack(lua_State *L, Packing *packing, int axis, char *out) {
  const Layout *layout = packing->layout;
  int64_t extent = layout->shape.extents[axis], stride = layout->strides[axis];
  int table = lua_gettop(L);
  int64_t length = lua_istable(L, table) ? table_length(L, table) : -1;
  if (length != extent) {
    if (length < 0)
      set_failure("ragged data: expected a list of %" PRId64 ", found %s", extent,
                  describe_value(L, table).text);
    else
      set_failure("ragged data: expected a list of %" PRId64 ", found one of %" PRId64, extent, length);
    raise_at(L, packing, axis);
  }
  bool innermost = axis == layout->shape.ndim - 1, scalars = layout->dtype.lanes == 1;
  for (int64_t i = 1; i <= extent; i++, out += stride) {
    packing->positions[axis] = i;
    int type = lua_geti(L, table, i);
    if (!innermost) {
      pack(L, packing, axis + 1, out);
      continue;
    }
    Status status = scalars && type == LUA_TNUMBER
                        ? to_scalar(L, -1, layout->dtype.scalar, packing->exact, out)
                        : to_element(L, -1, layout->dtype, packing->exact, out);
    if (status != OK) raise_at(L, packing, axis + 1);
    lua_settop(L, table);
  }
  lua_pop(L, 1);
}

Layout pack_table(lua_State *L, int index, DType dtype, bool exact) {
  Shape shape = table_shape(L, index, &dtype);
  if (shape.ndim == 0) { // one list of lanes
    Layout single = push_scratch(L, &(Shape){1, {1}}, dtype);
    check(L, to_element(L, index, dtype, exact, single.data));
    return single;
  }
  Layout layout = push_scratch(L, &shape, dtype);
  lua_pushvalue(L, index);
  pack(L, &(Packing){.layout = &layout, .exact = exact}, 0, layout.data);
  return layout;
}

static void push_axis(lua_State *L, const Layout *layout, int axis, const char *in) {
  int64_t extent = layout->shape.extents[axis], stride = layout->strides[axis];
  bool innermost = axis == layout->shape.ndim - 1;
  lua_createtable(L, (int)extent, 0);
  for (int64_t i = 1; i <= extent; i++, in += stride) {
    if (innermost)
      push_element(L, layout->dtype, in);
    else
      push_axis(L, layout, axis + 1, in);
    lua_rawseti(L, -2, i);
  }
}

void push_table(lua_State *L, const Layout *packed) { push_axis(L, packed, 0, packed->data); }
