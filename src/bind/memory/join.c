// cuda.concat and cuda.stack.
#include "core/join.h"

#include <inttypes.h>

#include "bind/memory/buffer.h"

enum { LIST = 1, AXIS, PARTS }; // on the stack. PARTS is our own copy of the list, which has no metamethods

typedef struct {
  bool adds_axis;
  int axis;
  int64_t count;
  const Buffer *first;
} Join;

static const Buffer *part_at(lua_State *L, int64_t number) {
  lua_rawgeti(L, PARTS, number);
  const Buffer *part = lua_touserdata(L, -1);
  lua_pop(L, 1);
  return part;
}

// Gives whether it is a buffer of plain numbers. Lua joins frames, columns and the strings among them.
static bool keep_part(lua_State *L, int64_t number) {
  int type = lua_geti(L, LIST, number);
  const Buffer *part = test_type(L, -1, TYPE_BUFFER);
  if (!part && type != LUA_TSTRING && type != LUA_TTABLE && !test_type(L, -1, TYPE_FRAME))
    raise_expected(
        L, -1, number == 1 ? "the first of the list" : text_of("entry %" PRId64 " of the list", number).text,
        "a buffer");
  lua_rawseti(L, PARTS, number);
  return part && !part->object.column;
}

static int join_in_lua(lua_State *L, bool adds_axis) {
  lua_replace(L, LIST);
  return pass_to_row(L, adds_axis ? "cuda.stack" : "cuda.concat", "columns");
}

static void check_alike(lua_State *L, const Buffer *first, const Buffer *part, int64_t number) {
  const Device *device = device_of(L, &part->object), *first_device = device_of(L, &first->object);
  if (!dtype_equal(part->layout.dtype, first->layout.dtype))
    raise_error(L, "buffer %" PRId64 " is %s and the first is %s; convert one with :astype", number,
                dtype_name(part->layout.dtype), dtype_name(first->layout.dtype));
  if (device != first_device)
    raise_error(L, "buffer %" PRId64 " is on %s and the first is on %s", number, device->label,
                first_device->label);
}

static Layout layout_of_part(const Join *join, const Buffer *part) {
  Layout layout = part->layout;
  if (join->adds_axis) layout_insert_axis(&layout, join->axis);
  return layout;
}

static Shape joined_shape(lua_State *L, const Join *join) {
  const Shape *first = &join->first->layout.shape;
  Shape joined = layout_of_part(join, join->first).shape;
  for (int64_t number = 2; number <= join->count; number++) {
    const Shape *part = &part_at(L, number)->layout.shape;
    if (join->adds_axis) {
      if (!shape_equal(part, first))
        raise_error(L, "cannot stack shapes %s and %s", shape_text(first).text, shape_text(part).text);
      joined.extents[join->axis]++;
      continue;
    }
    Shape wanted = *first;
    wanted.extents[join->axis] = join->axis < part->ndim ? part->extents[join->axis] : 0;
    if (!shape_equal(part, &wanted))
      raise_error(L, "cannot join shapes %s and %s along axis %d", shape_text(first).text,
                  shape_text(part).text, join->axis + 1);
    joined.extents[join->axis] += part->extents[join->axis];
    check(L, shape_check_size(&joined, join->first->layout.dtype));
  }
  return joined;
}

static Status try_join(lua_State *L, const Join *join, const Buffer *joined, View *parts) {
  for (int64_t number = 1; number <= join->count; number++) {
    const Buffer *part = part_at(L, number);
    Storage *storage = live_for(L, &part->object, USE_READ);
    parts[number - 1] = (View){storage, layout_of_part(join, part)};
  }
  View dst = view_of(L, joined);
  return view_join(&dst, parts, join->count, join->axis, stream_for(L, dst.storage->resource.device, NULL));
}

static int join_list(lua_State *L, bool adds_axis) {
  if (!lua_istable(L, LIST)) raise_expected(L, LIST, "the buffers", "a table");
  lua_settop(L, AXIS);
  lua_newtable(L);
  bool are_plain = keep_part(L, 1);
  Join join = {.adds_axis = adds_axis, .count = max64(length_of(L, LIST), 1), .first = part_at(L, 1)};
  for (int64_t number = 2; number <= join.count; number++) are_plain = keep_part(L, number) && are_plain;
  if (!are_plain) return join_in_lua(L, adds_axis);
  for (int64_t number = 2; number <= join.count; number++)
    check_alike(L, join.first, part_at(L, number), number);
  int ndim = join.first->layout.shape.ndim + adds_axis;
  if (ndim > MAX_AXES) raise_error(L, "cannot stack: a buffer has at most %d axes", MAX_AXES);
  if (!lua_isnil(L, AXIS)) join.axis = (int)check_position(L, AXIS, ndim, "an axis");
  Shape shape = joined_shape(L, &join);

  View *parts = lua_newuserdatauv(L, (size_t)join.count * sizeof *parts, 0);
  const Storage *first = describe(L, &join.first->object);
  const Buffer *joined =
      push_buffer(L, first->resource.device, first->memory, &shape, join.first->layout.dtype, false);
  WITH_RETRIES(L, try_join(L, &join, joined, parts));
  return 1;
}

static int concat(lua_State *L) { return join_list(L, false); }
static int stack(lua_State *L) { return join_list(L, true); }

void open_joins(lua_State *L) {
  static const luaL_Reg functions[] = {{"concat", concat}, {"stack", stack}, {NULL, NULL}};
  define_functions(L, functions);
}
