#include "bind/tables/column.h"

#include <stdlib.h>
#include <string.h>

static const char *const KIND_NAMES[] = {
    [COLUMN_TEXT] = "text", [COLUMN_TIME] = "time", [COLUMN_NULLABLE] = "nullable", NULL};
enum { LABELS = 1, DOUBT };

// A view's first user value is its base.
static int slot_of_type(const Object *object) { return object->owns ? 1 : 2; }

static void push_column_type(lua_State *L, int buffer) {
  const Object *object = lua_touserdata(L, buffer);
  if (object->column)
    lua_getiuservalue(L, buffer, slot_of_type(object));
  else
    lua_pushnil(L);
}

// Pops a type or nil, and gives it to the buffer below it.
static void set_column_type(lua_State *L) {
  Object *object = lua_touserdata(L, -2);
  const ColumnType *type = lua_touserdata(L, -1);
  object->column = lua_setiuservalue(L, -2, slot_of_type(object)) ? type : NULL;
}

void inherit_column_type(lua_State *L) {
  push_column_type(L, 1);
  set_column_type(L);
}

void refuse_arithmetic(lua_State *L, const Buffer *buffer) {
  if (!is_encoded(buffer)) return;
  const ColumnType *type = buffer->object.column;
  if (type->kind == COLUMN_NULLABLE)
    raise_error(L,
                "there is no arithmetic on an i64 column with missing values; call :fill_missing(0) first");
  if (type->doubt) raise_error(L, "there is no arithmetic on unsettled text: %s", type->doubt);
  raise_error(L,
              "there is no arithmetic on text; cuda.text.number(c) reads the numbers that it spells, and "
              "c:view(\"i32\") gives its positions");
}

void refuse_conversion(lua_State *L, const Buffer *buffer) {
  if (!is_encoded(buffer)) return;
  if (buffer->object.column->kind == COLUMN_NULLABLE)
    raise_error(L, "plain numbers cannot hold an i64 column's missing values; call :fill_missing(0) first");
  raise_error(L,
              "text cannot become numbers or times; cuda.text.number(c) reads the numbers that it spells, "
              "and c:view(\"i32\") gives its positions");
}

void refuse_hidden_positions(lua_State *L, const Buffer *buffer) {
  if (!buffer->object.column || !buffer->object.column->hides_positions) return;
  raise_error(L,
              "the column has passed the limit of 2^20 labels that chunks share, so its positions would mean "
              "something else in each chunk; compare or group it by label");
}

// Pushes a method of the type of the buffer at index 1, and that type.
static void push_method(lua_State *L, const char *name) {
  push_column_type(L, 1);
  lua_getfield(L, -1, name);
  lua_insert(L, -2);
}

void decode_values(lua_State *L) {
  if (!is_encoded(lua_touserdata(L, 1))) return;
  push_method(L, "decode");
  lua_rotate(L, -3, -1);
  lua_call(L, 2, 1);
}

void encode_values(lua_State *L, int index) {
  const ColumnType *type = ((const Object *)lua_touserdata(L, 1))->column;
  const Buffer *source = lua_type(L, index) == LUA_TUSERDATA ? test_type(L, index, TYPE_BUFFER) : NULL;
  if (source && source->object.column == type) return;
  if (!type) {
    if (source) refuse_conversion(L, source);
    return;
  }
  check_writable(L, lua_touserdata(L, 1)); // before a label is added
  push_method(L, "encode");
  lua_pushvalue(L, index);
  lua_pushvalue(L, 1);
  lua_call(L, 3, 1);
  lua_replace(L, index);
}

int get_labels(lua_State *L, void *self) {
  const ColumnType *type = ((const Object *)self)->column;
  if (!type || type->kind != COLUMN_TEXT) return 0;
  push_method(L, "list_labels");
  lua_call(L, 1, 1);
  return 1;
}

int get_time(lua_State *L, void *self) {
  const ColumnType *type = ((const Object *)self)->column;
  if (!type || type->kind != COLUMN_TIME) return 0;
  lua_pushboolean(L, true);
  return 1;
}

static int get_kind(lua_State *L, void *self) {
  lua_pushstring(L, KIND_NAMES[((const ColumnType *)self)->kind]);
  return 1;
}

static int get_labels_of_type(lua_State *L, void *self) {
  (void)self;
  lua_getiuservalue(L, 1, LABELS);
  return 1;
}

static int get_doubt(lua_State *L, void *self) {
  (void)self;
  lua_getiuservalue(L, 1, DOUBT);
  return 1;
}

// (kind, labels or nil, a doubt or nil, whether it hides its positions)
static int new_column_type(lua_State *L) {
  lua_settop(L, 4);
  ColumnType type = {(ColumnKind)check_choice(L, 1, "kind", KIND_NAMES), lua_toboolean(L, 4),
                     lua_tostring(L, 3)};
  *(ColumnType *)lua_newuserdatauv(L, sizeof type, DOUBT) = type;
  set_type(L, TYPE_COLUMN_TYPE);
  lua_pushvalue(L, 2);
  lua_setiuservalue(L, -2, LABELS);
  lua_pushvalue(L, 3);
  lua_setiuservalue(L, -2, DOUBT);
  return 1;
}

// (any value): gives nil for all but columns.
static int column_type(lua_State *L) {
  if (test_type(L, 1, TYPE_BUFFER))
    push_column_type(L, 1);
  else
    lua_pushnil(L);
  return 1;
}

// (buffer, a type or nil): gives a view with that type.
static int view_as_column(lua_State *L) {
  Buffer viewed = *self_buffer(L);
  viewed.object.column = lua_touserdata(L, 2); // so that the view has room for it
  push_view_of(L, &viewed.object, sizeof viewed);
  lua_pushvalue(L, 2);
  set_column_type(L);
  return 1;
}

// (buffer)
static int check_convertible(lua_State *L) {
  refuse_conversion(L, self_buffer(L));
  return 0;
}

// (a buffer that nothing else has seen, a type or nil): gives the buffer with that type.
static int make_column(lua_State *L) {
  lua_settop(L, 2);
  if (!self_buffer(L)->object.owns) return view_as_column(L);
  set_column_type(L);
  return 1;
}

// (buffer)
static int file_type(lua_State *L) {
  lua_pushinteger(L, self_buffer(L)->object.file_type);
  return 1;
}

// (buffer, a file type): gives the buffer.
static int set_file_type(lua_State *L) {
  ((Buffer *)check_self(L, TYPE_BUFFER))->object.file_type = (uint16_t)luaL_checkinteger(L, 2);
  lua_settop(L, 1);
  return 1;
}

typedef struct {
  const char *bytes;
  size_t length;
  lua_Integer position;
} Label;

static int compare_labels(const void *first, const void *second) {
  const Label *a = first, *b = second;
  int order = memcmp(a->bytes, b->bytes, a->length < b->length ? a->length : b->length);
  return order ? order : (a->length > b->length) - (a->length < b->length);
}

// (a list of strings that nothing else changes): gives a new list in byte order, and packed i32 with 0 and
// then each string's place in that. table.sort is slower, and obeys the locale.
static int sorted_strings(lua_State *L) {
  size_t count = lua_rawlen(L, 1);
  Label *labels = lua_newuserdatauv(L, count * sizeof *labels, 0);
  for (size_t i = 0; i < count; i++) {
    labels[i].position = (lua_Integer)i + 1;
    if (lua_rawgeti(L, 1, labels[i].position) != LUA_TSTRING) raise_expected(L, -1, "a label", "a string");
    labels[i].bytes = lua_tolstring(L, -1, &labels[i].length);
    lua_pop(L, 1);
  }
  qsort(labels, count, sizeof *labels, compare_labels);
  int32_t *places = lua_newuserdatauv(L, (count + 1) * sizeof *places, 0);
  places[0] = 0;
  lua_createtable(L, (int)count, 0);
  for (size_t i = 0; i < count; i++) {
    lua_rawgeti(L, 1, labels[i].position);
    lua_rawseti(L, -2, (lua_Integer)i + 1);
    places[labels[i].position] = (int32_t)i + 1;
  }
  lua_pushlstring(L, (const char *)places, (count + 1) * sizeof *places);
  return 2;
}

void open_columns(lua_State *L) {
  static const luaL_Reg functions[] = {{"new_column_type", new_column_type},
                                       {"column_type", column_type},
                                       {"view_as_column", view_as_column},
                                       {"make_column", make_column},
                                       {"file_type", file_type},
                                       {"set_file_type", set_file_type},
                                       {"sorted_strings", sorted_strings},
                                       {"check_convertible", check_convertible},
                                       {NULL, NULL}};
  static const Property properties[] = {
      {"kind", get_kind}, {"labels", get_labels_of_type}, {"doubt", get_doubt}, {NULL, NULL}};
  define_class(L, &(Class){"column type", TYPE_COLUMN_TYPE, .properties = properties});
  define_functions(L, functions);
}
