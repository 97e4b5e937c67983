// Reads a query's rows into host buffers. The query passes them to our function store(), which DuckDB calls
// on all its threads and in no order, so each chunk says where it belongs.
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "bind/files/duckdb/duckdb.h"
#include "core/order.h"

enum { VALUES = 4, GAPS, BYTES, NUMBER_COLUMNS };
enum { SHORT_STRING = sizeof((DuckString){0}.inlined.bytes) };
enum { SPAN_BITS = 28 }; // as in kernels/runtime/text/text.h

// The last columns are text, and their values are spans of `bytes`.
struct Store {
  int64_t *values;
  bool *is_missing;
  atomic_bool *has_gaps;
  char *bytes;
  int64_t rows, room;
  int columns, number_columns;
  _Atomic int64_t used, stored; // `used` goes on counting past the room
};

// Gives false for a label that is too long.
static bool store_text(Store *store, int64_t *spans, void *vector, int64_t count) {
  const DuckString *strings = duck.vector_get_data(vector);
  const uint64_t *validity = duck.vector_get_validity(vector);
  int64_t size = 0;
  for (int64_t i = 0; i < count; i++) {
    if (!is_present(validity, i)) continue;
    if (strings[i].inlined.length >> SPAN_BITS) return false;
    size += strings[i].inlined.length;
  }
  int64_t offset = atomic_fetch_add(&store->used, size + SHORT_STRING);
  if (offset + size + SHORT_STRING > store->room) return true;
  for (int64_t i = 0; i < count; i++) {
    spans[i] = -1;
    if (!is_present(validity, i)) continue;
    uint32_t length = strings[i].inlined.length;
    if (length <= SHORT_STRING) // A copy of a fixed size takes no call, and the next overwrites its excess.
      memcpy(store->bytes + offset, strings[i].inlined.bytes, SHORT_STRING);
    else
      memcpy(store->bytes + offset, strings[i].pointed.bytes, length);
    spans[i] = offset << SPAN_BITS | length;
    offset += length;
  }
  return true;
}

static void store_gaps(Store *store, int column, void *vector, int64_t first, int64_t count) {
  const uint64_t *validity = duck.vector_get_validity(vector);
  bool *is_missing = memset(store->is_missing + column * store->rows + first, false, (size_t)count);
  for (int64_t word = 0; validity && word * 64 < count; word++) {
    for (uint64_t gaps = ~validity[word]; gaps && word * 64 + __builtin_ctzll(gaps) < count;
         gaps &= gaps - 1) {
      is_missing[word * 64 + __builtin_ctzll(gaps)] = true;
      if (!store->has_gaps[column]) store->has_gaps[column] = true;
    }
  }
}

// A chunk's rows follow one another.
static void store_chunk(void *info, void *chunk, void *result) {
  Store *store = duck.scalar_function_get_extra_info(info);
  int64_t count = (int64_t)duck.data_chunk_get_size(chunk);
  const int64_t *rows = duck.vector_get_data(duck.data_chunk_get_vector(chunk, 0));
  memset(duck.vector_get_data(result), true, (size_t)count);
  if (count == 0) return;
  if (rows[0] < 0 || rows[0] > store->rows - count || rows[count - 1] != rows[0] + count - 1) {
    duck.scalar_function_set_error(info, "it has changed since it was opened");
    return;
  }
  for (int column = 0; column < store->columns; column++) {
    void *vector = duck.data_chunk_get_vector(chunk, column + 1);
    int64_t *out = store->values + column * store->rows + rows[0];
    if (column < store->number_columns) {
      memcpy(out, duck.vector_get_data(vector), (size_t)count * sizeof *out);
      store_gaps(store, column, vector, rows[0], count);
    } else if (!store_text(store, out, vector, count)) {
      duck.scalar_function_set_error(info, "a label has a limit of 256 MiB");
    }
  }
  store->stored += count;
}

Store *add_store_function(void *connection) {
  enum { DUCK_BOOLEAN = 1, DUCK_ANY = 34 };
  Store *store = calloc(1, sizeof *store);
  if (!store) return NULL;
  void *function = duck.create_scalar_function();
  void *any = duck.create_logical_type(DUCK_ANY), *truth = duck.create_logical_type(DUCK_BOOLEAN);
  duck.scalar_function_set_name(function, "store");
  duck.scalar_function_set_varargs(function, any);
  duck.scalar_function_set_return_type(function, truth);
  duck.scalar_function_set_special_handling(function);
  duck.scalar_function_set_volatile(function);
  duck.scalar_function_set_extra_info(function, store, free);
  duck.scalar_function_set_function(function, store_chunk);
  bool is_registered = duck.register_scalar_function(connection, function) == 0;
  duck.destroy_scalar_function(&function);
  duck.destroy_logical_type(&any);
  duck.destroy_logical_type(&truth);
  return is_registered ? store : NULL;
}

View host_view_at(lua_State *L, int index) {
  View view = view_of(L, check_type(L, index, TYPE_BUFFER, "a column"));
  check(L, order_wait(&view.storage->resource, layout_span(&view.layout), USE_WRITE));
  return view;
}

// (database, query, parameters, host buffers for the values, for whether they are missing and for the bytes
// of text, how many columns are numbers): gives nil or the fault, the rows that were stored, the bytes that
// their text takes, and a byte for each column that is 1 if it has gaps. Each number has 64 bits.
static int read_rows(lua_State *L) {
  check_not_recording(L, "read or write a file");
  int columns = (int)host_view_at(L, VALUES).layout.shape.extents[0];
  atomic_bool *has_gaps = memset(lua_newuserdatauv(L, (size_t)columns, 0), 0, (size_t)columns);
  Layout values = host_view_at(L, VALUES).layout, gaps = host_view_at(L, GAPS).layout,
         bytes = host_view_at(L, BYTES).layout;
  Database *database = hold_database(L);
  Store *store = database->store;
  *store = (Store){(int64_t *)(void *)values.data,
                   (bool *)gaps.data,
                   has_gaps,
                   bytes.data,
                   values.shape.extents[1],
                   bytes.shape.extents[0],
                   columns,
                   (int)lua_tointeger(L, NUMBER_COLUMNS),
                   0,
                   0};
  const char *fault = cursor_run(L, &database->cursor);
  int64_t stored = store->stored, used = store->used;
  store->rows = 0;
  lua_pushstring(L, fault);
  lua_pushinteger(L, stored);
  lua_pushinteger(L, used);
  lua_pushlstring(L, (const char *)has_gaps, (size_t)columns);
  return release_database(database, 4);
}

const luaL_Reg ROW_FUNCTIONS[] = {{"read_rows", read_rows}, {NULL, NULL}};
