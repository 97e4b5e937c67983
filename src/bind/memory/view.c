// Methods that give another view of a buffer's memory.
#include "bind/tables/column.h"

static int check_axis(lua_State *L, int index, const Layout *layout) {
  return (int)check_position(L, index, layout->shape.ndim, "an axis");
}

static int reshape(lua_State *L) {
  Layout layout = self_buffer(L)->layout;
  if (lua_gettop(L) > 2) raise_error(L, "reshape takes one shape, as in b:reshape{2, 3}");
  Shape shape = check_shape(L, 2, true);
  infer_extent(L, &shape, shape_count(&layout.shape));
  check(L, shape_check_size(&shape, layout.dtype));
  check(L, layout_reshape(&layout, &shape));
  push_view(L, &layout);
  return 1;
}

static int transpose(lua_State *L) {
  Layout layout = self_buffer(L)->layout;
  if (lua_isnoneornil(L, 2) && lua_isnoneornil(L, 3)) {
    for (int axis = 0; axis < layout.shape.ndim / 2; axis++)
      layout_swap_axes(&layout, axis, layout.shape.ndim - 1 - axis);
  } else {
    int first = check_axis(L, 2, &layout);
    layout_swap_axes(&layout, first, check_axis(L, 3, &layout));
  }
  push_view(L, &layout);
  return 1;
}

static int permute(lua_State *L) {
  const Layout from = self_buffer(L)->layout;
  bool listed = lua_gettop(L) == 2 && lua_istable(L, 2);
  lua_Integer count = listed ? length_of(L, 2) : lua_gettop(L) - 1;
  if (count != from.shape.ndim)
    raise_error(L, "shape %s takes %d axes to permute, not %lld", shape_text(&from.shape).text,
                from.shape.ndim, count);
  for (int i = 1; listed && i <= count; i++) lua_geti(L, 2, i);
  Layout layout = from;
  unsigned seen = 0;
  for (int i = 0; i < count; i++) {
    int axis = check_axis(L, 2 + listed + i, &from);
    if (seen >> axis & 1) raise_error(L, "axis %d is repeated in the permutation", axis + 1);
    seen |= 1U << axis;
    layout.shape.extents[i] = from.shape.extents[axis];
    layout.strides[i] = from.strides[axis];
  }
  push_view(L, &layout);
  return 1;
}

static int flip(lua_State *L) {
  Layout layout = self_buffer(L)->layout;
  layout_flip(&layout, check_axis(L, 2, &layout));
  push_view(L, &layout);
  return 1;
}

static int broadcast(lua_State *L) {
  Layout layout = self_buffer(L)->layout;
  Shape shape = check_shape(L, 2, false);
  check(L, shape_check_size(&shape, layout.dtype));
  if (shape.ndim < layout.shape.ndim)
    raise_error(L, "cannot broadcast shape %s to %s", shape_text(&layout.shape).text,
                shape_text(&shape).text);
  check(L, layout_broadcast(&layout, &shape));
  push_view(L, &layout)->readonly = true;
  return 1;
}

static int readonly(lua_State *L) {
  push_view(L, &self_buffer(L)->layout)->readonly = true;
  return 1;
}

static int unchecked(lua_State *L) {
  push_view(L, &self_buffer(L)->layout)->unchecked = true;
  return 1;
}

static int reinterpret(lua_State *L) {
  Layout layout = self_buffer(L)->layout;
  refuse_hidden_positions(L, self_buffer(L));
  check(L, layout_reinterpret(&layout, check_dtype(L, 2)));
  push_view(L, &layout)->object.column = NULL;
  return 1;
}

static int split_lanes(lua_State *L) {
  Layout layout = self_buffer(L)->layout;
  check(L, layout_split_lanes(&layout));
  push_view(L, &layout);
  return 1;
}

static int join_lanes(lua_State *L) {
  Buffer joined = *self_buffer(L);
  check(L, layout_join_lanes(&joined.layout));
  if (joined.layout.shape.ndim == 0)
    push_only_element(L, &joined);
  else
    push_view(L, &joined.layout)->object.column = NULL;
  return 1;
}

static int lane(lua_State *L) {
  Layout layout = self_buffer(L)->layout;
  layout.data += check_position(L, 2, layout.dtype.lanes, "a lane") * scalar_size(layout.dtype.scalar);
  layout.dtype.lanes = 1;
  push_view(L, &layout);
  return 1;
}

static int real(lua_State *L) {
  Layout layout = layout_part(&self_buffer(L)->layout, REAL_PART);
  push_view(L, &layout);
  return 1;
}

static int imag(lua_State *L) {
  Buffer self = *self_buffer(L);
  if (scalar_is_complex(self.layout.dtype.scalar)) {
    Layout layout = layout_part(&self.layout, IMAGINARY_PART);
    push_view(L, &layout);
    return 1;
  }
  // Real numbers have no such part to view, so all share one new zero.
  const Storage *storage = describe(L, &self.object);
  Buffer *zero =
      push_buffer(L, storage->resource.device, storage->memory, &(Shape){1, {1}}, self.layout.dtype, false);
  fill_with(L, zero, &(Element){{0}}, NULL);
  check(L, layout_broadcast(&zero->layout, &self.layout.shape));
  zero->readonly = true;
  return 1;
}

// (buffer, shape, strides): a view that starts at the same element. The caller keeps it inside the buffer.
static int restride(lua_State *L) {
  Layout layout = self_buffer(L)->layout;
  layout.shape = check_shape(L, 2, false);
  check(L, shape_check_size(&layout.shape, layout.dtype));
  for (int axis = 0; axis < layout.shape.ndim; axis++) {
    lua_geti(L, 3, axis + 1);
    layout.strides[axis] = lua_tointeger(L, -1);
  }
  push_view(L, &layout);
  return 1;
}

// (a new result that nothing else has seen, shape): reshapes it in place, since a view would own no memory.
static int reshape_result(lua_State *L) {
  Buffer *buffer = self_buffer(L);
  Shape shape = check_shape(L, 2, false);
  check(L, layout_reshape(&buffer->layout, &shape));
  lua_settop(L, 1);
  return 1;
}

// (buffer, buffer)
static int may_overlap(lua_State *L) {
  const Buffer *other = check_type(L, 2, TYPE_BUFFER, "the other");
  View first = view_for(L, self_buffer(L), USE_READ), second = view_for(L, other, USE_READ);
  lua_pushboolean(L, layouts_may_overlap(&first.layout, &second.layout));
  return 1;
}

static int refuse_readonly(lua_State *L) {
  check_writable(L, self_buffer(L));
  return 0;
}

const luaL_Reg VIEW_FUNCTIONS[] = {{"restride", restride},
                                   {"reshape_result", reshape_result},
                                   {"may_overlap", may_overlap},
                                   {"check_writable", refuse_readonly},
                                   {"raise_boolean_key", raise_boolean_key},
                                   {NULL, NULL}};

const luaL_Reg VIEW_METHODS[] = {
    {"reshape", reshape},
    {"transpose", transpose},
    {"permute", permute},
    {"flip", flip},
    {"broadcast", broadcast},
    {"readonly", readonly},
    {"unchecked", unchecked},
    {"view", reinterpret},
    {"split_lanes", split_lanes},
    {"join_lanes", join_lanes},
    {"lane", lane},
    {"real", real},
    {"imag", imag},
    {NULL, NULL},
};
