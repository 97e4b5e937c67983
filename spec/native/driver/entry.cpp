// The ways in: the driver's table of functions, and a Lua module that plans failures.
#include <cstdio>
#include <cstring>
#include <map>

extern "C" {
#include <lauxlib.h>
#include <lua.h>
}

#include "stand_in.h"

namespace stand_in {

std::recursive_mutex lock;
int live_objects;

namespace {
lua_Integer calls_left = -1;
std::string failing_names;

// (n or -1): call number n will fail. Gives whether the last planned failure happened.
int fail_call(lua_State *L) {
  lua_pushboolean(L, calls_left < 0);
  calls_left = luaL_checkinteger(L, 1);
  return 1;
}

// (names without the "cu", between spaces): every call of those fails, until others are named.
int fail_named(lua_State *L) {
  failing_names = std::string(" ") + luaL_checkstring(L, 1) + " ";
  return 0;
}

long waits;

// Gives how often the host has waited for the device.
int count_waits(lua_State *L) {
  lua_pushinteger(L, waits);
  return 1;
}

int get_last_image(lua_State *L) {
  lua_pushstring(L, last_image.c_str());
  return 1;
}

__attribute__((destructor)) void report_leaks() {
  if (live_objects) fprintf(stderr, "%d objects of the stand-in driver were leaked\n", live_objects);
}
} // namespace

// The calls that surround every other fail only by name: without them nothing can be released.
CUresult planned_failure(const char *name) {
  waits += strstr(name, "Synchronize") != nullptr;
  if (failing_names.size() > 2 && failing_names.find(std::string(" ") + name + " ") != std::string::npos)
    return CUDA_ERROR_UNKNOWN;
  bool is_counted = strncmp(name, "Ctx", 3) != 0;
  return is_counted && calls_left >= 0 && calls_left-- == 0 ? CUDA_ERROR_UNKNOWN : CUDA_SUCCESS;
}

} // namespace stand_in

#define EXPORTED extern "C" __attribute__((visibility("default")))

EXPORTED CUresult cuGetProcAddress_v2(const char *symbol, void **function, int, cuuint64_t,
                                      CUdriverProcAddressQueryResult *) {
#define ENTRY(name, version) {"cu" #name, reinterpret_cast<void *>(stand_in::name)},
  static const std::map<std::string, void *> functions = {
      FOR_EACH_DRIVER_FUNCTION(ENTRY) ENTRY(GLGetDevices, 0) ENTRY(GraphicsGLRegisterBuffer, 0)
          ENTRY(GraphicsGLRegisterImage, 0) ENTRY(CtxCreate, 0)};
  auto found = functions.find(symbol);
  *function = found == functions.end() ? nullptr : found->second;
  return CUDA_SUCCESS;
}

EXPORTED int luaopen_stand_in(lua_State *L) {
  static const luaL_Reg functions[] = {{"fail_call", stand_in::fail_call},
                                       {"fail_named", stand_in::fail_named},
                                       {"last_image", stand_in::get_last_image},
                                       {"waits", stand_in::count_waits},
                                       {nullptr, nullptr}};
  luaL_newlib(L, functions);
  return 1;
}
