// Feeds rows to a COPY statement, which pulls them from the table function frame(). So the statement runs on
// a thread of its own, and offers each empty chunk to Lua's thread to fill.
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "bind/files/duckdb/duckdb.h"
#include "core/workers.h"

enum { DUCK_FLOAT = 10, DUCK_DOUBLE = 11, DUCK_TIMESTAMP = 12, DUCK_VARCHAR = 17 };
#define LATEST_TIME 9e12 // seconds, whose microseconds fit 64 bits

typedef struct {
  char *name;
  int type; // DuckDB's number
} SinkColumn;

struct Sink {
  pthread_mutex_t lock;
  pthread_cond_t changed;
  pthread_t thread;
  Cursor *cursor;
  void *offered; // a chunk
  bool is_running, is_ending, is_abandoned, is_over;
  int count;
  SinkColumn columns[];
};

static void declare_columns(void *info) {
  const Sink *sink = duck.bind_get_extra_info(info);
  for (int i = 0; i < sink->count; i++) {
    void *type = duck.create_logical_type(sink->columns[i].type);
    duck.bind_add_result_column(info, sink->columns[i].name, type);
    duck.destroy_logical_type(&type);
  }
}

static void start_nothing(void *info) { (void)info; }

// A chunk that is left empty ends the rows.
static void offer_chunk(void *info, void *chunk) {
  Sink *sink = duck.function_get_extra_info(info);
  pthread_mutex_lock(&sink->lock);
  sink->offered = chunk;
  pthread_cond_broadcast(&sink->changed);
  while (sink->offered && !sink->is_ending) pthread_cond_wait(&sink->changed, &sink->lock);
  if (sink->is_abandoned) duck.function_set_error(info, "it was given up");
  sink->offered = NULL;
  pthread_mutex_unlock(&sink->lock);
}

static void announce(Sink *sink, bool *fact) {
  pthread_mutex_lock(&sink->lock);
  *fact = true;
  pthread_cond_broadcast(&sink->changed);
  pthread_mutex_unlock(&sink->lock);
}

static void *run_statement(void *shared) {
  Sink *sink = shared;
  duck.execute_prepared(sink->cursor->statement, &sink->cursor->result);
  announce(sink, &sink->is_over);
  return NULL;
}

// Gives nil or the statement's fault.
static const char *end_statement(Sink *sink) {
  announce(sink, &sink->is_ending);
  if (sink->is_running) pthread_join(sink->thread, NULL);
  sink->is_running = false;
  return duck.result_error(&sink->cursor->result);
}

void sink_abandon(Database *database) {
  Sink *sink = database->sink;
  if (!sink) return;
  announce(sink, &sink->is_abandoned);
  end_statement(sink);
  for (int i = 0; i < sink->count; i++) free(sink->columns[i].name);
  free(sink);
  database->sink = NULL;
}

static bool add_sink(lua_State *L, Database *database, int columns) {
  int count = (int)lua_rawlen(L, columns) / 2;
  Sink *sink = database->sink = calloc(1, sizeof *sink + (size_t)count * sizeof *sink->columns);
  if (!sink) return false;
  *sink = (Sink){PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, .cursor = &database->streaming};
  for (; sink->count < count; sink->count++) {
    lua_rawgeti(L, columns, 2 * sink->count + 1);
    lua_rawgeti(L, columns, 2 * sink->count + 2);
    sink->columns[sink->count] = (SinkColumn){strdup(lua_tostring(L, -2)), (int)lua_tointeger(L, -1)};
    lua_pop(L, 2);
    if (!sink->columns[sink->count].name) return false;
  }
  void *function = duck.create_table_function();
  duck.table_function_set_name(function, "frame");
  duck.table_function_set_extra_info(function, sink, NULL);
  duck.table_function_set_bind(function, declare_columns);
  duck.table_function_set_init(function, start_nothing);
  duck.table_function_set_function(function, offer_chunk);
  bool is_registered = duck.register_table_function(sink->cursor->connection, function) == 0;
  duck.destroy_table_function(&function);
  return is_registered;
}

// (database, statement, parameters, a list of each column's name and type in turn): gives nil or the fault.
static int start_sink(lua_State *L) {
  Database *database = hold_database(L);
  const char *fault = add_sink(L, database, 4) ? cursor_prepare(L, &database->streaming) : "out of memory";
  if (!fault) {
    int number = thread_start(&database->sink->thread, run_statement, database->sink);
    database->sink->is_running = number == 0;
    fault = number ? strerror(number) : NULL;
  }
  lua_pushstring(L, fault);
  return release_database(database, 1);
}

static void set_missing(void *vector, int64_t row) {
  duck.vector_ensure_validity_writable(vector);
  duck.vector_get_validity(vector)[row / 64] &= ~((uint64_t)1 << row % 64);
}

// The labels are on top of the stack. Each of these gives the first row that has a wrong value, or `count`.
static int64_t fill_text(lua_State *L, void *vector, const int32_t *positions, int64_t count) {
  for (int64_t row = 0; row < count; row++) {
    size_t length = 0;
    const char *label =
        lua_rawgeti(L, -1, positions[row]) == LUA_TSTRING ? lua_tolstring(L, -1, &length) : NULL;
    lua_pop(L, 1);
    if (positions[row] == 0)
      set_missing(vector, row);
    else if (label)
      duck.vector_assign_string_element_len(vector, row, label, length);
    else
      return row;
  }
  return count;
}

static int64_t fill_times(void *vector, const double *seconds, int64_t count) {
  int64_t *micros = duck.vector_get_data(vector);
  for (int64_t row = 0; row < count; row++) {
    double whole = floor(seconds[row]);
    if (isnan(whole))
      set_missing(vector, row);
    else if (fabs(whole) < LATEST_TIME)
      micros[row] = (int64_t)whole * 1000000 + llround((seconds[row] - whole) * 1e6);
    else
      return row;
  }
  return count;
}

static int64_t fill_numbers(void *vector, int type, const void *values, int64_t count, int64_t size,
                            bool is_nullable) {
  memcpy(duck.vector_get_data(vector), values, (size_t)(count * size));
  for (int64_t row = 0; row < count && (type == DUCK_FLOAT || type == DUCK_DOUBLE); row++)
    if (type == DUCK_FLOAT ? isnan(((const float *)values)[row]) : isnan(((const double *)values)[row]))
      set_missing(vector, row);
  for (int64_t row = 0; row < count && is_nullable; row++)
    if (((const int64_t *)values)[row] == INT64_MIN) set_missing(vector, row);
  return count;
}

enum { ROWS = 2, VALUES, LABELS };

static int64_t fill_column(lua_State *L, const Sink *sink, int column, int64_t first, int64_t count) {
  size_t bytes;
  lua_rawgeti(L, VALUES, column + 1);
  const char *all = lua_tolstring(L, -1, &bytes);
  int64_t size = (int64_t)bytes / lua_tointeger(L, ROWS), filled;
  const void *values = all + first * size;
  void *vector = duck.data_chunk_get_vector(sink->offered, column);
  lua_rawgeti(L, LABELS, column + 1);
  switch (sink->columns[column].type) {
    case DUCK_VARCHAR: filled = fill_text(L, vector, values, count); break;
    case DUCK_TIMESTAMP: filled = fill_times(vector, values, count); break;
    default:
      filled = fill_numbers(vector, sink->columns[column].type, values, count, size, lua_toboolean(L, -1));
  }
  lua_pop(L, 2);
  return filled;
}

// Gives false if the statement has ended.
static bool await_offer(Sink *sink) {
  pthread_mutex_lock(&sink->lock);
  while (!sink->offered && !sink->is_over) pthread_cond_wait(&sink->changed, &sink->lock);
  bool has_offer = sink->offered;
  pthread_mutex_unlock(&sink->lock);
  return has_offer;
}

static void return_offer(Sink *sink, int64_t rows) {
  duck.data_chunk_set_size(sink->offered, rows);
  pthread_mutex_lock(&sink->lock);
  sink->offered = NULL;
  pthread_cond_broadcast(&sink->changed);
  pthread_mutex_unlock(&sink->lock);
}

// (database): gives nil or the fault.
static int finish_sink(lua_State *L) {
  Database *database = hold_database(L);
  lua_pushstring(L, end_statement(database->sink));
  return release_database(database, 1);
}

// (database, rows, each column's bytes, its labels or whether it is nullable): gives nil or the fault; then
// the column and the row of a value that is no label's position, or no time.
static int feed_sink(lua_State *L) {
  int64_t rows = luaL_checkinteger(L, ROWS);
  Database *database = hold_database(L);
  Sink *sink = database->sink;
  for (int64_t first = 0; first < rows; first += DUCK_CHUNK_ROWS) {
    if (!await_offer(sink)) return finish_sink(L);
    int64_t count = min64(rows - first, DUCK_CHUNK_ROWS);
    for (int column = 0; column < sink->count; column++) {
      int64_t filled = fill_column(L, sink, column, first, count);
      if (filled == count) continue;
      lua_pushnil(L);
      lua_pushinteger(L, column + 1);
      lua_pushinteger(L, first + filled + 1);
      return release_database(database, 3);
    }
    return_offer(sink, count);
  }
  return release_database(database, 0);
}

const luaL_Reg SINK_FUNCTIONS[] = {
    {"start_sink", start_sink}, {"feed_sink", feed_sink}, {"finish_sink", finish_sink}, {NULL, NULL}};
