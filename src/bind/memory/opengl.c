// Registering and mapping OpenGL objects, for cuda/memory/gl.lua.
#include "core/opengl.h"

#include <inttypes.h>

#include "bind/memory/buffer.h"

enum { MAX_GL_DEVICES = 16 };

// Finds the ids of the GPUs behind the current OpenGL context, and raises if there is none.
static int find_gl_devices(lua_State *L, const Device *device, int ids[MAX_GL_DEVICES]) {
  int count = 0;
  check(L, gl_find_devices(device, ids, MAX_GL_DEVICES, &count));
  return count;
}

static int gl_devices(lua_State *L) {
  int ids[MAX_GL_DEVICES], count = find_gl_devices(L, device_option(L, 0), ids);
  for (int i = 0; i < count; i++) lua_pushinteger(L, ids[i]);
  return count;
}

// (name, target or 0, access, surface)
static int register_object(lua_State *L) {
  static const char *const accesses[] = {"read_write", "read", "write", NULL};
  GlObject described = {(unsigned)lua_tointeger(L, 1), (unsigned)lua_tointeger(L, 2),
                        (unsigned)check_choice(L, 3, "access", accesses), lua_toboolean(L, 4)};
  Device *device = device_option(L, 0);
  find_gl_devices(L, device, (int[MAX_GL_DEVICES]){0});
  Object *object = push_owner(L, TYPE_REGISTRATION, sizeof *object, 0);
  Registration *registration = NULL;
  check(L, gl_register(device, &described, &registration));
  handle_adopt(object->handle, &registration->resource);
  return 1;
}

// (registration, dtype, shape, read-only): an image has its own dtype and shape.
static int map_object(lua_State *L) {
  const Object *object = check_type(L, 1, TYPE_REGISTRATION, "the registration");
  DType dtype = check_dtype(L, 2);
  Shape shape = check_shape(L, 3, true);
  bool image = ((Registration *)live(L, object))->image;
  Buffer *buffer = push_owner(L, image ? TYPE_ARRAY : TYPE_BUFFER, sizeof *buffer, 0);
  buffer->readonly = lua_toboolean(L, 4);
  Resource *mapped = NULL;
  int64_t bytes = 0;
  check(L, gl_map(live(L, object), stream_for(L, device_of(L, object), NULL), &mapped, &bytes));
  handle_adopt(buffer->object.handle, mapped);
  if (image) {
    buffer->layout = array_level_layout((Array *)mapped, 0);
    return 1;
  }
  lua_toclose(L, -1); // a bad shape must leave it unmapped
  infer_extent(L, &shape, bytes / dtype_size(dtype));
  check(L, shape_check_size(&shape, dtype));
  Layout layout = layout_packed(((Storage *)mapped)->data, &shape, dtype);
  if (layout_bytes(&layout) > bytes)
    raise_error(L, "shape %s of %s is more than the OpenGL buffer's %" PRId64 " bytes",
                shape_text(&shape).text, dtype_name(dtype), bytes);
  Buffer *result = push_owner(L, TYPE_BUFFER, sizeof *result, 0);
  result->layout = layout;
  result->readonly = buffer->readonly;
  resource_retain(live(L, &buffer->object));
  handle_adopt(result->object.handle, mapped);
  return 1;
}

void open_opengl(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"gl_devices", gl_devices}, {"gl_register", register_object}, {"gl_map", map_object}, {NULL, NULL}};
  define_class(L, &(Class){"OpenGL registration", TYPE_REGISTRATION, .is_object = true});
  define_class(L, &(Class){.name = "gl_resource", .type = TYPE_GL_RESOURCE});
  define_functions(L, functions);
}
