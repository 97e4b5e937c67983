// What event loops use: whether a buffer is ready, and the descriptors of events.
#include "core/readiness.h"

#include "bind/memory/buffer.h"

static int is_ready(lua_State *L) {
  check_not_recording(L, "wait for results");
  View view = view_for(L, self_buffer(L), USE_READ);
  bool done;
  check(L, view_is_written(&view, &done));
  lua_pushboolean(L, done);
  return 1;
}

static int event_after_writes(lua_State *L) {
  check_not_recording(L, "wait for results");
  const Buffer *buffer = self_buffer(L);
  const Object *object = push_event(L, device_of(L, &buffer->object), true);
  View view = view_for(L, buffer, USE_READ);
  check(L, event_record_after_writes((Event *)describe(L, object), &view));
  return 1;
}

const luaL_Reg READINESS_METHODS[] = {{"ready", is_ready}, {"event", event_after_writes}, {NULL, NULL}};

// A lost device is no error here, where it would end the whole loop and not the one waiter.
static Event *unfreed_event(lua_State *L, const Object *object) {
  if (object_is_freed(object)) raise_freed(L, object);
  Event *event = (Event *)object->handle->resource;
  if (device_is_inherited(event->resource.device)) check(L, device_use(event->resource.device));
  return event;
}

int get_pollfd(lua_State *L, void *self) {
  const Event *before = unfreed_event(L, self);
  if (!before->descriptor && !before->resource.device->spare_descriptors) make_room_for_files(L);
  Event *event = unfreed_event(L, self);
  int number;
  check(L, event_check_outside_graphs(event));
  check(L, event_descriptor(event, &number));
  lua_pushinteger(L, number);
  return 1;
}

int get_poll_events(lua_State *L, void *self) {
  unfreed_event(L, self);
  lua_pushliteral(L, "r");
  return 1;
}

int get_poll_timeout(lua_State *L, void *self) {
  unfreed_event(L, self);
  lua_pushnil(L);
  return 1;
}
