// The names of element types.
#include <stdio.h>

#include "bind/support/arguments.h"

static const char NAMES_KEY = 0;
static const char *const KIND_NAMES[] = {[KIND_BOOL] = "bool",
                                         [KIND_SIGNED] = "signed",
                                         [KIND_UNSIGNED] = "unsigned",
                                         [KIND_FLOAT] = "float",
                                         [KIND_COMPLEX] = "complex"};

DType check_dtype(lua_State *L, int index) {
  if (lua_type(L, index) != LUA_TSTRING) raise_expected(L, index, "a dtype", "a name such as \"f32\"");
  index = lua_absindex(L, index);
  lua_rawgetp(L, LUA_REGISTRYINDEX, &NAMES_KEY);
  lua_pushvalue(L, index);
  if (lua_rawget(L, -2) == LUA_TNIL) {
    lua_pop(L, 1);
    raise_unknown(L, "dtype", lua_tostring(L, index));
  }
  int code = (int)lua_tointeger(L, -1);
  lua_pop(L, 2);
  return dtype_from_code(code);
}

int check_dtype_and_options(lua_State *L, int index, const char *const *names, DType *dtype) {
  bool left_out = lua_istable(L, index) && lua_isnoneornil(L, index + 1);
  bool given = !left_out && !lua_isnoneornil(L, index);
  if (given && lua_type(L, index) == LUA_TNUMBER)
    raise_expected(L, index, "a dtype",
                   "a name such as \"f32\" (a shape of several axes goes in braces: {2, 3})");
  if (given) *dtype = check_dtype(L, index);
  int options = check_options(L, left_out ? index : index + 1, names);
  if (!push_option(L, options, "dtype")) return options;
  DType option = check_dtype(L, -1);
  lua_pop(L, 1);
  if (given && !dtype_equal(option, *dtype))
    raise_error(L, "the dtype is given twice, as %s and as %s", dtype_name(*dtype), dtype_name(option));
  *dtype = option;
  return options;
}

static void add_name(lua_State *L, const char *name, int scalar, int lanes) {
  lua_pushinteger(L, dtype_code(dtype_of(scalar, lanes)));
  lua_setfield(L, -2, name);
}

static void add_vector_names(lua_State *L, const char *stem, int scalar) {
  add_name(L, stem, scalar, 1);
  for (int lanes = 1; lanes <= MAX_LANES; lanes++) {
    char name[32];
    snprintf(name, sizeof name, "%s%d", stem, lanes);
    add_name(L, name, scalar, lanes);
  }
}

static void push_names(lua_State *L) {
  lua_newtable(L);
  for (int scalar = 0; scalar < SCALAR_COUNT; scalar++) {
    const ScalarInfo *info = &SCALARS[scalar];
    add_name(L, info->ctype, scalar, 1);
    add_name(L, info->numpy_name, scalar, 1);
    for (int lanes = 1; lanes <= scalar_most_lanes(scalar); lanes++)
      add_name(L, info->names[lanes - 1], scalar, lanes);
    if (info->vector_stem) add_vector_names(L, info->vector_stem, scalar);
  }
  add_vector_names(L, "half", F16);
  add_vector_names(L, "long", I64);
  add_vector_names(L, "ulong", U64);
  add_name(L, "cuComplex", C64, 1);
  add_name(L, "unsigned", U32, 1);
  add_name(L, "unsigned long", U64, 1);
}

static int describe_dtype(lua_State *L) {
  DType dtype = check_dtype(L, 1);
  lua_createtable(L, 0, 7);
  set_string_field(L, "name", dtype_name(dtype));
  set_string_field(L, "ctype", dtype_ctype(dtype).text);
  set_string_field(L, "kind", KIND_NAMES[SCALARS[dtype.scalar].kind]);
  set_integer_field(L, "size", dtype_size(dtype));
  set_integer_field(L, "alignment", dtype_alignment(dtype));
  set_integer_field(L, "lanes", dtype.lanes);
  int64_t channels[MAX_LANES] = {0};
  DType reals = dtype_as_reals(dtype);
  for (int lane = 0; lane < reals.lanes; lane++) channels[lane] = 8 * (int64_t)scalar_size(reals.scalar);
  push_list(L, channels, MAX_LANES);
  lua_setfield(L, -2, "channels");
  return 1;
}

// The table of scalars, by name.
static void push_scalars(lua_State *L) {
  lua_newtable(L);
  for (const ScalarInfo *info = SCALARS; info < SCALARS + SCALAR_COUNT; info++) {
    lua_newtable(L);
    set_string_field(L, "name", info->names[0]);
    set_string_field(L, "kind", KIND_NAMES[info->kind]);
    set_integer_field(L, "bits", 8 * (lua_Integer)info->size);
    set_string_field(L, "format", info->format);
    set_string_field(L, "vector_stem", info->vector_stem);
    set_string_field(L, "npy_code", info->npy_code);
    set_string_field(L, "works_in", SCALARS[info->works_in].names[0]);
    set_string_field(L, "part", SCALARS[info->part].names[0]);
    set_integer_field(L, "digits", info->digits);
    set_integer_field(L, "top_exponent", info->top_exponent);
    set_integer_field(L, "shown_digits", info->shown_digits);
    lua_setfield(L, -2, info->names[0]);
  }
}

void open_dtypes(lua_State *L) {
  static const luaL_Reg functions[] = {{"dtype", describe_dtype}, {NULL, NULL}};
  push_names(L);
  lua_rawsetp(L, LUA_REGISTRYINDEX, &NAMES_KEY);
  define_functions(L, functions);
  push_scalars(L);
  lua_setfield(L, -2, "scalars");
}
