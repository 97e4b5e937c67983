// Lets Lua run the codecs of the format modules, and our own for plain bytes.
#include "core/coding.h"

#include <string.h>

#include "bind/files/file.h"
#include "bind/memory/buffer.h"
#include "core/file.h"

enum { CODEC = 1, FILE_HANDLE, MEMORY, FIRST_NUMBER };

// Reads (codec, file, contiguous host buffer or nil, integers...). A read-only buffer is written to the file.
static CodingCall read_call(lua_State *L, int count, View *view) {
  CodingCall call = {.codec = (Codec *)lua_touserdata(L, CODEC), .use = USE_WRITE};
  for (int i = 0; i < CODING_NUMBERS && FIRST_NUMBER + i <= count; i++)
    call.coding.numbers[i] = luaL_checkinteger(L, FIRST_NUMBER + i);
  if (!lua_isnoneornil(L, MEMORY)) {
    check_not_recording(L, "read or write a file");
    const Buffer *buffer = check_type(L, MEMORY, TYPE_BUFFER, "the data");
    call.use = buffer->readonly ? USE_READ : USE_WRITE;
    *view = view_for(L, buffer, call.use);
    call.view = view;
  }
  call.descriptor = descriptor_at(L, FILE_HANDLE);
  return call;
}

static int push_outcome(lua_State *L, Coding coding) {
  lua_pushstring(L, coding.fault[0] ? coding.fault : NULL);
  for (int i = 0; i < CODING_NUMBERS; i++) lua_pushinteger(L, coding.numbers[i]);
  return 1 + CODING_NUMBERS;
}

// Gives nil or the fault, and the codec's numbers.
static int run_codec(lua_State *L) {
  View view;
  CodingCall call = read_call(L, lua_gettop(L), &view);
  check(L, coding_run(&call));
  return push_outcome(L, call.coding);
}

static int start_with(lua_State *L, int count, Draft *draft, bool syncs) {
  check_type(L, MEMORY, TYPE_BUFFER, "the data");
  Object *object = push_owner(L, TYPE_CODING, sizeof *object, 0);
  View view;
  CodingCall call = read_call(L, count, &view);
  if (draft) call.draft = *draft;
  call.syncs = syncs;
  Resource *started = NULL;
  check(L, coding_start(&call, &started));
  if (draft) draft->is_open = false;
  handle_adopt(object->handle, started);
  return 1;
}

// Gives what finish_codec takes.
static int start_codec(lua_State *L) { return start_with(L, lua_gettop(L), NULL, false); }

// (draft, whether to sync, what start_codec takes): the thread also commits the draft.
static int start_saving(lua_State *L) {
  Draft *draft = check_self(L, TYPE_DRAFT);
  bool syncs = lua_toboolean(L, 2);
  lua_rotate(L, 1, -2);
  return start_with(L, lua_gettop(L) - 2, draft, syncs);
}

static int finish_codec(lua_State *L) {
  return push_outcome(L, *coding_finish(live(L, check_self(L, TYPE_CODING))));
}

static int count_cores(lua_State *L) {
  lua_pushinteger(L, usable_cores());
  return 1;
}

// (f32 bytes): gives a byte for each, with 0 to 1 spread over 0 to 255. NaN gives 0. It also gives how
// many are below -1 or above 2, and how many are not 0. It needs no compiler.
static int quantize(lua_State *L) {
  size_t size;
  const char *floats = luaL_checklstring(L, 1, &size);
  luaL_Buffer buffer;
  uint8_t *out = (uint8_t *)luaL_buffinitsize(L, &buffer, size / sizeof(float));
  lua_Integer far = 0, lit = 0;
  for (size_t i = 0; i < size / sizeof(float); i++) {
    float value;
    memcpy(&value, floats + i * sizeof value, sizeof value);
    far += value < -1 || value > 2;
    lit += value != 0;
    if (value > 1) value = 1;
    out[i] = value > 0 ? (uint8_t)(value * 255.0 + 0.5) : 0;
  }
  luaL_pushresultsize(&buffer, size / sizeof(float));
  lua_pushinteger(L, far);
  lua_pushinteger(L, lit);
  return 3;
}

void open_coding(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"run_codec", run_codec},
      {"start_codec", start_codec},
      {"finish_codec", finish_codec},
      {"start_saving", start_saving},
      {"count_cores", count_cores},
      {"quantize", quantize},
      {NULL, NULL},
  };
  define_class(L, &(Class){"file's memory", TYPE_CODING, .is_object = true});
  define_functions(L, functions);
  lua_pushlightuserdata(L, (void *)file_read_codec);
  lua_setfield(L, -2, "read_codec");
  lua_pushlightuserdata(L, (void *)file_parallel_read_codec);
  lua_setfield(L, -2, "parallel_read_codec");
  lua_pushlightuserdata(L, (void *)file_write_codec);
  lua_setfield(L, -2, "write_codec");
}
