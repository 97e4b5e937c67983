// The stream and event userdata.
#include "bind/support/arguments.h"

static int new_stream(lua_State *L) {
  static const char *const names[] = {"priority", "device", "ordered", NULL};
  int options = check_options(L, 1, names);
  int64_t priority = push_option(L, options, "priority") ? check_integer(L, -1, "a priority") : 0;
  bool ordered = boolean_option(L, options, "ordered", true);
  Device *device = device_option(L, options);
  Object *object = push_owner(L, TYPE_STREAM, sizeof *object, 0);
  Stream *stream = NULL;
  WITH_RETRIES(L, stream_create(device, (int)min64(max64(priority, INT16_MIN), INT16_MAX), ordered, &stream));
  handle_adopt(object->handle, &stream->resource);
  return 1;
}

static Stream *self_stream(lua_State *L) { return live(L, check_self(L, TYPE_STREAM)); }

static int synchronize_stream(lua_State *L) {
  check_not_recording(L, "wait for results");
  Stream *stream = self_stream(L);
  check(L, stream_synchronize(stream));
  retired_poll(stream_device(stream));
  return 0;
}

static int query_stream(lua_State *L) {
  check_not_recording(L, "wait for results");
  bool done;
  check(L, stream_query(self_stream(L), &done));
  lua_pushboolean(L, done);
  return 1;
}

static int wait_for(lua_State *L) {
  Stream *stream = self_stream(L);
  Type type = type_of(L, 2);
  if (type != TYPE_STREAM && type != TYPE_EVENT)
    raise_expected(L, 2, "what a stream waits for", "an event or a stream");
  Resource *other = live(L, lua_touserdata(L, 2));
  if (other->device->backend != stream_device(stream)->backend)
    raise_error(L, "a stream on %s cannot wait for work on %s; synchronize that instead",
                stream_device(stream)->label, other->device->label);
  check(L, type == TYPE_EVENT ? stream_follow_event(stream, (Event *)other)
                              : stream_follow_all(stream, (Stream *)other));
  lua_settop(L, 1);
  return 1;
}

static int get_handle(lua_State *L, void *self) {
  lua_pushinteger(L, (lua_Integer)(uintptr_t)((Stream *)live(L, self))->native);
  return 1;
}

const Object *push_event(lua_State *L, Device *device, bool timing) {
  Object *object = push_owner(L, TYPE_EVENT, sizeof *object, 0);
  Event *event = NULL;
  WITH_RETRIES(L, event_create(device, timing, &event));
  handle_adopt(object->handle, &event->resource);
  return object;
}

static int new_event(lua_State *L) {
  static const char *const names[] = {"timing", "device", NULL};
  int options = check_options(L, 1, names);
  bool timing = boolean_option(L, options, "timing", true);
  push_event(L, device_option(L, options), timing);
  return 1;
}

static int record_new_event(lua_State *L) {
  const Object *event = push_event(L, stream_device(self_stream(L)), true);
  check(L, event_record(live(L, event), self_stream(L)));
  return 1;
}

static Event *self_event(lua_State *L) { return live(L, check_self(L, TYPE_EVENT)); }

static int record(lua_State *L) {
  Event *event = self_event(L);
  const Object *chosen =
      lua_isnoneornil(L, 2) ? NULL : check_type(L, 2, TYPE_STREAM, "where an event is recorded");
  check(L, event_record(event, stream_for(L, event->resource.device, chosen)));
  lua_settop(L, 1);
  return 1;
}

static int query_event(lua_State *L) {
  check_not_recording(L, "wait for results");
  bool done;
  check(L, event_query(self_event(L), &done));
  lua_pushboolean(L, done);
  return 1;
}

static int synchronize_event(lua_State *L) {
  check_not_recording(L, "wait for results");
  check(L, event_synchronize(self_event(L)));
  return 0;
}

static int elapsed(lua_State *L) {
  check_not_recording(L, "wait for results");
  Event *start = self_event(L), *stop = live(L, check_type(L, 2, TYPE_EVENT, "the stop"));
  if (start->resource.device != stop->resource.device)
    raise_error(L, "the events are on two devices, %s and %s", start->resource.device->label,
                stop->resource.device->label);
  double milliseconds;
  check(L, event_elapsed(start, stop, &milliseconds));
  lua_pushnumber(L, milliseconds);
  return 1;
}

// The current stream waits for the device's others, and they for it, so that its events enclose all their
// work.
static int join_streams(lua_State *L) {
  queue_all_deferred(L);
  Device *device = device_option(L, 0);
  Stream *current = stream_for(L, device, NULL);
  for (Stream *other = device->streams; other; other = other->next) {
    if (other == current) continue;
    check(L, stream_follow_all(current, other));
    check(L, stream_follow_all(other, current));
  }
  return 0;
}

static int read_clock(lua_State *L) {
  lua_pushnumber(L, clock_ms());
  return 1;
}

void open_streams(lua_State *L) {
  static const luaL_Reg stream_methods[] = {
      {"synchronize", synchronize_stream},
      {"query", query_stream},
      {"wait", wait_for},
      {"event", record_new_event},
      {NULL, NULL},
  };
  static const Property stream_properties[] = {{"handle", get_handle}, {NULL, NULL}};
  static const luaL_Reg event_methods[] = {
      {"record", record},   {"query", query_event}, {"synchronize", synchronize_event},
      {"elapsed", elapsed}, {NULL, NULL},
  };
  static const Property event_properties[] = {
      {"pollfd", get_pollfd}, {"events", get_poll_events}, {"timeout", get_poll_timeout}, {NULL, NULL}};
  static const luaL_Reg functions[] = {{"stream", new_stream},
                                       {"event", new_event},
                                       {"clock", read_clock},
                                       {"join_streams", join_streams},
                                       {NULL, NULL}};
  define_class(L, &(Class){"stream", TYPE_STREAM, .is_object = true, .methods = {stream_methods},
                           .properties = stream_properties});
  define_class(L, &(Class){"event", TYPE_EVENT, .is_object = true, .methods = {event_methods},
                           .properties = event_properties});
  define_functions(L, functions);
}
