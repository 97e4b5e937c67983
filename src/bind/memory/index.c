// Positions and ranges: indexing, slicing and single elements.
#include <inttypes.h>

#include "bind/tables/column.h"

// Leaves the entry on the stack.
static int64_t range_entry(lua_State *L, int range, int entry, const char *what) {
  int whole = 0;
  int64_t value = lua_rawgeti(L, range, entry) == LUA_TNUMBER ? lua_tointegerx(L, -1, &whole) : 0;
  return whole ? value : check_integer(L, -1, what);
}

static void apply_range(lua_State *L, Layout *layout, int axis, int range, int number, bool steps_allowed) {
  int64_t entries = (int64_t)lua_rawlen(L, range), extent = layout->shape.extents[axis];
  if (entries == 0) {
    lua_pushnil(L);
    if (!lua_next(L, range)) return;
  }
  if (entries != 2 && entries != 3)
    raise_error(L,
                "the range for axis %d must be {}, {first, last} or {first, last, step}; one position needs "
                "no braces",
                number);
  int64_t given_first = range_entry(L, range, 1, "the first of a range"),
          given_last = range_entry(L, range, 2, "the last of a range");
  int64_t step = entries == 3 ? range_entry(L, range, 3, "the step of a range") : 1;
  lua_pop(L, (int)entries);
  if (step == 0) raise_error(L, "the step for axis %d cannot be 0", number);
  if (step != 1 && !steps_allowed) raise_error(L, "a slice of an array has step 1, not %" PRId64, step);

  int64_t first = given_first < 0 ? extent + 1 + given_first : given_first;
  int64_t last = given_last < 0 ? extent + 1 + given_last : given_last;
  int64_t low = step > 0 ? first : last, high = step > 0 ? last : first;
  bool inside = low >= 1 && high <= extent && high >= 0 && low <= extent + 1;
  if (inside && high >= low - 1) {
    int64_t count = step == 1 || high < low ? high - low + 1 : (last - first) / step + 1;
    layout_narrow(layout, axis, first - 1, count, step);
    return;
  }
  const char *fault = "runs against its step";
  if (min64(first, last) < 1 || max64(first, last) > extent) fault = "is out of range";
  if (given_first == 0 || given_last == 0) fault = "holds a 0, and positions start at 1";
  raise_error(L, "the range {%" PRId64 ", %" PRId64 "} for axis %d, of extent %" PRId64 ", %s", given_first,
              given_last, number, extent, fault);
}

void slice_layout(lua_State *L, Layout *layout, int first, int count, bool steps_allowed) {
  if (count > layout->shape.ndim)
    raise_error(L, "%d indices are too many for shape %s", count, shape_text(&layout->shape).text);
  for (int i = 0, axis = 0; i < count; i++) {
    int type = lua_type(L, first + i);
    if (type == LUA_TTABLE) {
      apply_range(L, layout, axis++, first + i, i + 1, steps_allowed);
    } else if (type == LUA_TNUMBER) {
      layout_narrow(layout, axis, check_position(L, first + i, layout->shape.extents[axis], "a position"), 1,
                    1);
      layout_drop_axis(layout, axis);
    } else {
      raise_expected(L, first + i, "an index", "a position or a range");
    }
  }
}

Buffer *push_view(lua_State *L, const Layout *layout) {
  Buffer *view = push_view_of(L, lua_touserdata(L, 1), sizeof *view);
  view->layout = *layout;
  return view;
}

static int push_part(lua_State *L, const Buffer *part) {
  if (part->layout.shape.ndim == 0) {
    push_only_element(L, part);
    decode_values(L);
  } else {
    push_view_of(L, &part->object, sizeof *part);
  }
  return 1;
}

int raise_boolean_key(lua_State *L) {
  raise_error(
      L,
      "a key cannot be a boolean: Lua's ==, ~= and not give one for a whole buffer. For a mask, write "
      "x:eq(value), x:ne(value) or ~mask");
}

// The part of the buffer at index 1 that the key at index 2 names.
static Buffer keyed_part(lua_State *L) {
  Buffer part = *self_buffer(L);
  if (lua_isboolean(L, 2)) raise_boolean_key(L);
  if (!lua_istable(L, 2)) {
    if (lua_type(L, 2) != LUA_TNUMBER)
      raise_expected(L, 2, "a buffer's key", "a position, a list of positions and ranges, or a buffer");
    slice_layout(L, &part.layout, 2, 1, true);
    return part;
  }
  int64_t count = length_of(L, 2);
  if (count > MAX_AXES || count < 0)
    raise_error(L, "%" PRId64 " indices are too many for shape %s", count,
                shape_text(&part.layout.shape).text);
  int first = lua_gettop(L) + 1;
  for (int i = 1; i <= count; i++) lua_geti(L, 2, i);
  lua_pushnil(L);
  while (lua_next(L, 2)) {
    int64_t key;
    if (!to_integer(L, -2, &key) || key < 1 || key > count)
      raise_error(L, "a buffer's key must be a list without holes, and this one has the key %s",
                  describe_value(L, -2).text);
    lua_pop(L, 1);
  }
  slice_layout(L, &part.layout, first, (int)count, true);
  return part;
}

// Masks and positions in buffers take kernels, which Lua drives.
static bool has_buffer_key(lua_State *L, int last) {
  for (int i = 2; i <= last; i++)
    if (lua_type(L, i) == LUA_TUSERDATA && test_type(L, i, TYPE_BUFFER)) return self_buffer(L);
  return false;
}

int buffer_index(lua_State *L) {
  if (lua_type(L, 2) == LUA_TSTRING) return index_member(L, TYPE_BUFFER);
  if (has_buffer_key(L, 2)) return pass_to_row(L, "buffer.__index", "call");
  int64_t position;
  if (to_integer(L, 2, &position) && position > self_buffer(L)->layout.shape.extents[0]) return 0;
  Buffer part = keyed_part(L);
  return push_part(L, &part);
}

int buffer_newindex(lua_State *L) {
  if (lua_type(L, 2) == LUA_TSTRING)
    raise_error(L, "cannot assign to '%.40s': the fields of a buffer are read-only", lua_tostring(L, 2));
  if (has_buffer_key(L, 2)) return pass_to_row(L, "buffer.__newindex", "call");
  Buffer part = keyed_part(L);
  encode_values(L, 3);
  Type type = type_of(L, 3);
  if (type == TYPE_BUFFER || type == TYPE_ARRAY || (lua_istable(L, 3) && part.layout.shape.ndim > 0))
    copy_from(L, &part, 3, NULL);
  else
    fill_from(L, &part, 3, NULL);
  return 0;
}

int buffer_slice(lua_State *L) {
  Buffer part = *self_buffer(L);
  slice_layout(L, &part.layout, 2, lua_gettop(L) - 1, true);
  return push_part(L, &part);
}

static Buffer element_at(lua_State *L, int count) {
  Buffer part = *self_buffer(L);
  if (count != part.layout.shape.ndim)
    raise_error(L, "an element of shape %s takes %d positions, not %d", shape_text(&part.layout.shape).text,
                part.layout.shape.ndim, (int)max64(count, 0));
  for (int i = 0; i < count; i++) check_integer(L, 2 + i, "a position");
  slice_layout(L, &part.layout, 2, count, true);
  return part;
}

int buffer_get(lua_State *L) {
  if (has_buffer_key(L, lua_gettop(L))) return pass_to_row(L, "buffer.get", "call");
  Buffer element = element_at(L, lua_gettop(L) - 1);
  return push_part(L, &element);
}

int buffer_set(lua_State *L) {
  if (has_buffer_key(L, lua_gettop(L) - 1)) return pass_to_row(L, "buffer.set", "call");
  Buffer element = element_at(L, lua_gettop(L) - 2);
  if (element.object.column) encode_values(L, lua_gettop(L));
  fill_from(L, &element, lua_gettop(L), NULL);
  lua_settop(L, 1);
  return 1;
}
