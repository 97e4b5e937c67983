// Filling, copying and reading back, for buffers and arrays alike.
#include <inttypes.h>

#include "bind/tables/column.h"
#include "core/copy.h"

static bool is_array(const Buffer *buffer) { return buffer->object.type == TYPE_ARRAY; }

static Status try_fill(lua_State *L, const Buffer *dst, const Element *value, const Object *chosen) {
  Resource *resource = live(L, &dst->object);
  Stream *stream = stream_for(L, resource->device, chosen);
  if (is_array(dst)) return array_fill(&(ArrayView){(Array *)resource, dst->layout}, value, stream);
  return view_fill(&(View){(Storage *)resource, dst->layout}, value, stream);
}

void fill_with(lua_State *L, const Buffer *dst, const Element *value, const Object *stream) {
  check_writable(L, dst);
  WITH_RETRIES(L, try_fill(L, dst, value, stream));
}

void fill_from(lua_State *L, const Buffer *dst, int value, const Object *stream) {
  Element element = {{0}};
  check(L, to_element(L, value, dst->layout.dtype, false, &element));
  check_writable(L, dst);
  if (stream || !defer_fill(L, dst, &element)) fill_with(L, dst, &element, stream);
}

static bool is_on_device(const Buffer *buffer, const Resource *resource) {
  return is_array(buffer) || ((const Storage *)resource)->memory == MEMORY_DEVICE;
}

static Status try_copy(lua_State *L, const Buffer *dst, const Buffer *src, const Object *chosen) {
  Resource *from = live_for(L, &src->object, USE_READ), *to = live(L, &dst->object);
  bool download = !is_on_device(dst, to) && is_on_device(src, from);
  Device *device = download ? from->device : to->device, *other = download ? to->device : from->device;
  // Either side's stream will do, since order is kept whichever runs the copy.
  if (chosen && other != device && device_of(L, chosen) == other) chosen = NULL;
  Stream *stream = stream_for(L, device, chosen);
  if (!is_array(dst) && !is_array(src))
    return view_copy(&(View){(Storage *)to, dst->layout}, &(View){(Storage *)from, src->layout}, stream);
  if (!is_array(dst))
    return array_read(&(View){(Storage *)to, dst->layout}, &(ArrayView){(Array *)from, src->layout}, stream);
  ArrayView part = {(Array *)to, dst->layout};
  if (is_array(src)) return array_copy(&part, &(ArrayView){(Array *)from, src->layout}, stream);
  return array_write(&part, &(View){(Storage *)from, src->layout}, stream);
}

void copy_between(lua_State *L, const Buffer *dst, const Buffer *src, const Object *stream) {
  WITH_RETRIES(L, try_copy(L, dst, src, stream));
}

static Status try_copy_from_host(lua_State *L, const Buffer *dst, const Layout *src, const Object *chosen) {
  Resource *to = live(L, &dst->object);
  Stream *stream = stream_for(L, to->device, chosen);
  View host = {NULL, *src};
  if (is_array(dst)) return array_write(&(ArrayView){(Array *)to, dst->layout}, &host, stream);
  return view_copy(&(View){(Storage *)to, dst->layout}, &host, stream);
}

void copy_from_host(lua_State *L, const Buffer *dst, const Layout *src, const Object *stream) {
  WITH_RETRIES(L, try_copy_from_host(L, dst, src, stream));
}

void copy_from(lua_State *L, const Buffer *dst, int source, const Object *stream) {
  check_writable(L, dst);
  Type type = type_of(L, source);
  if (type == TYPE_BUFFER || type == TYPE_ARRAY) {
    const Buffer *src = lua_touserdata(L, source);
    if (stream || !defer_copy(L, dst, src)) copy_between(L, dst, src, stream);
    return;
  }
  Layout host;
  if (lua_istable(L, source)) {
    host = pack_table(L, source, dst->layout.dtype, false);
  } else if (lua_type(L, source) == LUA_TSTRING) {
    size_t length;
    host = layout_packed((void *)lua_tolstring(L, source, &length), &dst->layout.shape, dst->layout.dtype);
    if ((int64_t)length != layout_bytes(&host))
      raise_error(L, "the string has %zu bytes, and shape %s of %s takes %" PRId64, length,
                  shape_text(&host.shape).text, dtype_name(host.dtype), layout_bytes(&host));
  } else {
    raise_expected(L, source, "the source of a copy",
                   "a buffer, an array, a table or a string (:fill takes a value)");
  }
  copy_from_host(L, dst, &host, stream);
}

static Status try_read(lua_State *L, const Layout *dst, const Buffer *src) {
  check_not_recording(L, "read results into Lua");
  Resource *from = live_for(L, &src->object, USE_READ);
  if (!is_array(src)) return view_read(dst, &(View){(Storage *)from, src->layout});
  return array_read(&(View){NULL, *dst}, &(ArrayView){(Array *)from, src->layout}, from->device->reader);
}

void push_only_element(lua_State *L, const Buffer *src) {
  Element element;
  Layout host = {.data = (char *)&element, .dtype = src->layout.dtype};
  WITH_RETRIES(L, try_read(L, &host, src));
  push_element(L, host.dtype, &element);
}

static int fill(lua_State *L) {
  const Buffer *dst = self_buffer_or_array(L);
  if (lua_isnone(L, 2)) lua_pushnil(L);
  if (dst->object.column) encode_values(L, 2);
  fill_from(L, dst, 2, only_stream_option(L, 3));
  lua_settop(L, 1);
  return 1;
}

static int copy(lua_State *L) {
  const Buffer *dst = self_buffer_or_array(L);
  if (lua_isnone(L, 2)) lua_pushnil(L);
  bool is_label =
      dst->object.column && lua_type(L, 2) == LUA_TSTRING; // For other buffers, a string is bytes.
  encode_values(L, 2);
  (is_label ? fill_from : copy_from)(L, dst, 2, only_stream_option(L, 3));
  lua_settop(L, 1);
  return 1;
}

static int totable(lua_State *L) {
  const Buffer *src = self_buffer_or_array(L);
  Layout host = push_scratch(L, &src->layout.shape, src->layout.dtype);
  WITH_RETRIES(L, try_read(L, &host, src));
  push_table(L, &host);
  decode_values(L);
  return 1;
}

static int bytes(lua_State *L) {
  const Buffer *src = self_buffer_or_array(L);
  int64_t size = layout_bytes(&src->layout);
  if (size > MIB && size > host_memory_size() / 2) // Lua copies the bytes once more, into the string
    raise_error(L, "%s is too large for a string: the limit is half of the host's memory",
                bytes_text(size).text);
  luaL_Buffer text;
  Layout host =
      layout_packed(luaL_buffinitsize(L, &text, (size_t)size), &src->layout.shape, src->layout.dtype);
  WITH_RETRIES(L, try_read(L, &host, src));
  luaL_pushresultsize(&text, (size_t)size);
  return 1;
}

const luaL_Reg TRANSFER_METHODS[] = {
    {"fill", fill}, {"copy", copy}, {"totable", totable}, {"bytes", bytes}, {NULL, NULL}};
