// Loading code, and finding its kernels and globals.
#include <string.h>

#include "bind/kernels/kernel.h"

// (device, image, whether kernels can change its globals)
static int load_code(lua_State *L) {
  Device *device = check_device(L, 1);
  check(L, device_use(device));
  size_t size;
  const char *image = luaL_checklstring(L, 2, &size);
  Code *code = push_owner(L, TYPE_CODE, sizeof *code, 1);
  Module *module = NULL;
  WITH_RETRIES(L, module_load(device, image, size, lua_toboolean(L, 3), &module));
  handle_adopt(code->object.handle, &module->storage.resource);
  code->object.handle->survives_reset = true;
  return 1;
}

// From the table on top of the stack. `*end` is where the parameters so far end.
static Parameter read_parameter(lua_State *L, int64_t *end) {
  static const char *const roles[] = {"value",  "pointer", "pitched",    "extent",
                                      "handle", "struct",  "tensor_map", NULL};
  int table = lua_gettop(L);
  Parameter parameter = {.role = (Role)choice_option(L, table, "role", roles),
                         .is_const = boolean_option(L, table, "const", false),
                         .size = (int)integer_field(L, "size"),
                         .alignment = (int)integer_field(L, "alignment")};
  if (push_option(L, table, "dtype")) parameter.dtype = check_dtype(L, -1);
  lua_settop(L, table);
  bool pointer = parameter.role == ROLE_POINTER;
  if (pointer) parameter.size = sizeof(void *);
  *end = round_up(*end, pointer ? parameter.size : parameter.alignment) + parameter.size;
  if (*end > MAX_ARGUMENT_BYTES)
    raise_error(L, "a kernel's parameters have a limit of %d bytes", MAX_ARGUMENT_BYTES);
  parameter.offset = (int)*end - parameter.size;
  return parameter;
}

// A GPU's parameters start at an address that is aligned to only 16 bytes, which differs between
// architectures. So only the driver knows where those with a greater alignment lie.
static Status place_aligned_parameters(Entry *entry) {
  const Function *function = &entry->function;
  Device *device = function->module->storage.resource.device;
  bool has_any = false;
  for (const Parameter *parameter = entry->parameters; parameter < entry->parameters + entry->count;
       parameter++)
    has_any = has_any || (parameter->role != ROLE_POINTER && parameter->alignment > 16);
  if (!has_any || !device->backend->parameter_offset) return OK;
  if (function->info.parameter_bytes < 0)
    return invalid(
        "a parameter that is aligned to more than 16 bytes, as a CUtensorMap is, needs driver 550 or later");
  for (int i = 0; i < entry->count && entry->count == function->info.parameter_count; i++) {
    Parameter *parameter = &entry->parameters[i];
    TRY(BACKEND(device, parameter_offset, function->native, i, &parameter->offset));
    entry->argument_bytes = (int)max64(i ? entry->argument_bytes : 0, parameter->offset + parameter->size);
  }
  return OK;
}

// (code, symbol, parameters, names, static shared bytes or nil). Parameters are nil for a generated kernel.
static int find_entry(lua_State *L) {
  Code *code = check_type(L, 1, TYPE_CODE, "the code");
  lua_settop(L, 5);
  int count = (int)lua_rawlen(L, 3);
  Entry *entry = lua_newuserdatauv(L, sizeof *entry + (size_t)count * sizeof(Parameter), 2);
  *entry = (Entry){.code = code, .count = count};
  int64_t end = 0;
  for (int i = 0; i < count; i++) {
    lua_rawgeti(L, 3, i + 1);
    entry->parameters[i] = read_parameter(L, &end);
    lua_pop(L, 1);
  }
  entry->argument_bytes = (int)end;
  lua_pushvalue(L, 1);
  lua_setiuservalue(L, -2, ENTRY_CODE);
  lua_pushvalue(L, 4);
  lua_setiuservalue(L, -2, ENTRY_NAMES);
  lua_rawgeti(L, 4, 0);
  const char *symbol = check_string(L, 2, "a symbol"), *label = check_string(L, -1, "a kernel's name");
  lua_pop(L, 1);
  WITH_RETRIES(L, module_function(live(L, &code->object), symbol, label, &entry->function));
  FunctionInfo *info = &entry->function.info;
  if (!lua_isnil(L, 5)) info->shared_bytes = (int)lua_tointeger(L, 5);
  check(L, place_aligned_parameters(entry));
  if (!lua_isnil(L, 3) && info->parameter_bytes >= 0 &&
      (info->parameter_bytes != entry->argument_bytes || info->parameter_count != count))
    raise_error(L, "the signature has %d parameters in %d bytes, and the kernel has %d in %d", count,
                entry->argument_bytes, info->parameter_count, info->parameter_bytes);
  return 1;
}

// (entry): gives the most threads, the static shared, constant and local bytes, and the registers.
static int describe_entry(lua_State *L) {
  const FunctionInfo *info = &((Entry *)lua_touserdata(L, 1))->function.info;
  const int values[] = {info->max_threads, info->shared_bytes, info->constant_bytes, info->local_bytes,
                        info->registers};
  for (int i = 0; i < COUNT_OF(values); i++) lua_pushinteger(L, values[i]);
  return COUNT_OF(values);
}

// (code, symbol, bytes or nil): a buffer of the variable's bytes.
static int find_global(lua_State *L) {
  Code *code = check_type(L, 1, TYPE_CODE, "the code");
  const char *symbol = check_string(L, 2, "a symbol");
  Buffer *buffer = push_owner(L, TYPE_BUFFER, sizeof *buffer, 1);
  lua_pushvalue(L, 1);
  lua_setiuservalue(L, -2, 1);
  Module *module = live(L, &code->object);
  Resource *resource = &module->storage.resource;
  char *address;
  int64_t bytes;
  check(L, module_global(module, symbol, &address, &bytes));
  buffer->layout =
      layout_packed(address, &(Shape){1, {bytes < 0 ? lua_tointeger(L, 3) : bytes}}, dtype_of(U8, 1));
  buffer->object.source = code->object.handle;
  resource_retain(resource);
  handle_adopt(buffer->object.handle, resource);
  return 1;
}

// (code, list of textures)
static int bind_textures(lua_State *L) {
  Code *code = check_type(L, 1, TYPE_CODE, "the code");
  int count = (int)lua_rawlen(L, 2);
  luaL_argcheck(L, count <= MAX_BOUND_TEXTURES, 2, "too many textures");
  for (int i = 0; i < count; i++) {
    lua_rawgeti(L, 2, i + 1);
    code->textures[i] = lua_touserdata(L, -1);
    lua_pop(L, 1);
  }
  code->texture_count = count;
  lua_setiuservalue(L, 1, 1);
  return 0;
}

// (kernel): makes its next launch ask Lua for the entry.
static int forget_entry(lua_State *L) {
  *(LuaObject *)check_self(L, TYPE_KERNEL) = (LuaObject){0};
  return 0;
}

void open_code(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"load_code", load_code},
      {"find_entry", find_entry},
      {"describe_entry", describe_entry},
      {"find_global", find_global},
      {"bind_textures", bind_textures},
      {"forget_entry", forget_entry},
      {NULL, NULL},
  };
  static const luaL_Reg kernel_methods[] = {{"configure", configure_kernel},
                                            {"occupancy", kernel_occupancy},
                                            {"max_grid", kernel_max_grid},
                                            {NULL, NULL}};
  static const luaL_Reg kernel_metamethods[] = {{"__call", launch_kernel}, {NULL, NULL}};
  define_class(L, &(Class){"module's code", TYPE_CODE, .is_object = true});
  define_class(L, &(Class){.name = "module", .type = TYPE_MODULE});
  define_class(
      L, &(Class){"kernel", TYPE_KERNEL, .methods = {kernel_methods}, .metamethods = kernel_metamethods});
  define_class(L, &(Class){.name = "null", .type = TYPE_NULL});
  define_functions(L, functions);
  lua_pushinteger(L, MAX_BOUND_TEXTURES);
  lua_setfield(L, -2, "max_bound_textures");
  lua_newuserdatauv(L, 0, 0);
  set_type(L, TYPE_NULL);
  lua_setfield(L, -2, "null");
}
