// Opens DuckDB, and runs queries whose results are a little text.
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "bind/files/duckdb/duckdb.h"
#include "bind/files/file.h"

struct DuckApi duck;

// clang-format off
#define ONE(name) {"duckdb_" #name, &duck.name, false}
static const LibrarySymbol SYMBOLS[] = {
    ONE(create_config), ONE(set_config), ONE(destroy_config), ONE(open_ext), ONE(close), ONE(free), ONE(connect),
    ONE(disconnect), ONE(prepare), ONE(prepare_error), ONE(destroy_prepare), ONE(bind_varchar_length),
    ONE(execute_prepared), ONE(result_error), ONE(destroy_result), ONE(fetch_chunk), ONE(destroy_data_chunk),
    ONE(data_chunk_get_size), ONE(data_chunk_get_column_count), ONE(data_chunk_get_vector), ONE(vector_get_data),
    ONE(vector_get_validity), ONE(create_logical_type), ONE(destroy_logical_type), ONE(create_scalar_function),
    ONE(destroy_scalar_function), ONE(scalar_function_set_name), ONE(scalar_function_set_varargs),
    ONE(scalar_function_set_return_type), ONE(scalar_function_set_special_handling),
    ONE(scalar_function_set_volatile), ONE(scalar_function_set_extra_info), ONE(scalar_function_set_function),
    ONE(register_scalar_function), ONE(scalar_function_get_extra_info), ONE(scalar_function_set_error),
    ONE(arrow_scan), {0}};
// clang-format on

// (path): gives the reason if it does not open.
static int open_duckdb(lua_State *L) {
  static Library library = {.name = "DuckDB", .symbols = SYMBOLS};
  lua_pushstring(L, library_open(&library, check_string(L, 1, "a path")) == OK ? NULL : failure_message());
  return 1;
}

static void cursor_end(Cursor *cursor) {
  duck.destroy_data_chunk(&cursor->chunk);
  duck.destroy_result(&cursor->result);
  duck.destroy_prepare(&cursor->statement);
  *cursor = (Cursor){.connection = cursor->connection};
}

static int collect_database(lua_State *L) {
  Database *database = lua_touserdata(L, 1);
  if (database->native && database->generation == fork_generation) {
    sink_abandon(database);
    cursor_end(&database->cursor);
    duck.disconnect(&database->cursor.connection);
    sink_free(database->sink);
    if (!database->is_borrowed) duck.close(&database->native);
  }
  if (database->descriptor >= 0) close(database->descriptor);
  *database = (Database){.descriptor = -1};
  return 0;
}

static int close_database(lua_State *L) {
  return ((const Database *)lua_touserdata(L, 1))->is_busy ? 0 : collect_database(L);
}

Database *hold_database(lua_State *L) {
  Database *database = check_self(L, TYPE_DATABASE);
  if (!database->native || database->generation != fork_generation) raise_error(L, "the file is closed");
  database->is_busy = true;
  return database;
}

int release_database(Database *database, int results) {
  database->is_busy = false;
  return results;
}

// Its threads inherit the blocked signals, which are for the host program's threads.
static Text start_database(lua_State *L, int settings, Database *database) {
  void *config;
  char *fault = NULL;
  if (duck.create_config(&config)) return text_of("out of memory");
  bool is_set = true;
  for (lua_pushnil(L); lua_next(L, settings); lua_pop(L, 1))
    is_set = duck.set_config(config, lua_tostring(L, -2), lua_tostring(L, -1)) == 0 && is_set;
  sigset_t all, before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  bool is_open = is_set && !duck.open_ext(NULL, &database->native, config, &fault);
  pthread_sigmask(SIG_SETMASK, &before, NULL);
  Text text = {""};
  if (!is_open) text = text_of("%s", fault ? fault : "it refused our settings");
  duck.free(fault);
  if (is_open && !duck.connect(database->native, &database->cursor.connection))
    database->store = add_store_function(database->cursor.connection);
  if (is_open && !database->store) text = text_of("it refused our function");
  duck.destroy_config(&config);
  return text;
}

static Database *push_database(lua_State *L) {
  Database *database = lua_newuserdatauv(L, sizeof *database, 0);
  *database = (Database){.descriptor = -1, .generation = fork_generation};
  set_type(L, TYPE_DATABASE);
  return database;
}

// (a table of settings, as strings)
static int new_database(lua_State *L) {
  Text fault = start_database(L, 1, push_database(L));
  if (fault.text[0]) raise_error(L, "DuckDB could not start: %s", fault.text);
  return 1;
}

// (database, file): gives a connection, which keeps the database open, and a path to the file that is
// no pattern or URL. It gives nothing for a database of the process that this one was forked from.
static int connect_database(lua_State *L) {
  Database *borrower = push_database(L);
  const Database *database = check_self(L, TYPE_DATABASE);
  if (!database->native || database->generation != fork_generation) return 0;
  borrower->native = database->native;
  borrower->store = database->store;
  borrower->is_borrowed = true;
  if (duck.connect(database->native, &borrower->cursor.connection))
    raise_error(L, "DuckDB could not start: out of memory");
  borrower->descriptor = fcntl(descriptor_at(L, 2), F_DUPFD_CLOEXEC, 0);
  if (borrower->descriptor < 0) raise_error(L, "DuckDB could not start: %s", strerror(errno));
  lua_pushfstring(L, "/proc/self/fd/%d", borrower->descriptor);
  return 2;
}

const char *cursor_prepare(lua_State *L, Cursor *cursor) {
  cursor_end(cursor);
  if (duck.prepare(cursor->connection, luaL_checkstring(L, 2), &cursor->statement))
    return duck.prepare_error(cursor->statement);
  for (lua_Integer number = 1; lua_rawgeti(L, 3, number) == LUA_TSTRING; number++) {
    size_t length;
    const char *bytes = lua_tolstring(L, -1, &length);
    lua_pop(L, 1);
    if (duck.bind_varchar_length(cursor->statement, number, bytes, length)) return "an option is not UTF-8";
  }
  lua_pop(L, 1);
  return NULL;
}

const char *cursor_run(lua_State *L, Cursor *cursor) {
  const char *fault = cursor_prepare(L, cursor);
  if (!fault && duck.execute_prepared(cursor->statement, &cursor->result))
    return duck.result_error(&cursor->result);
  return fault;
}

static void push_row(lua_State *L, void *chunk, int64_t row) {
  lua_newtable(L);
  for (uint64_t column = 0; column < duck.data_chunk_get_column_count(chunk); column++) {
    void *vector = duck.data_chunk_get_vector(chunk, column);
    if (!is_present(duck.vector_get_validity(vector), row)) continue;
    const DuckString *string = (const DuckString *)duck.vector_get_data(vector) + row;
    lua_pushlstring(L, bytes_of(string), string->inlined.length);
    lua_rawseti(L, -2, (lua_Integer)column + 1);
  }
}

// (database, statement, parameters): gives nil or the fault.
static int run_statement(lua_State *L) {
  Database *database = hold_database(L);
  lua_pushstring(L, cursor_run(L, &database->cursor));
  return release_database(database, 1);
}

// (database, a query whose columns are all VARCHAR, parameters): gives nil or the fault, and a list of rows.
static int ask_database(lua_State *L) {
  Database *database = hold_database(L);
  Cursor *cursor = &database->cursor;
  const char *fault = cursor_run(L, cursor);
  lua_pushstring(L, fault);
  lua_newtable(L);
  for (lua_Integer number = 1; !fault && (cursor->chunk = duck.fetch_chunk(cursor->result));) {
    for (int64_t row = 0; row < (int64_t)duck.data_chunk_get_size(cursor->chunk); row++) {
      push_row(L, cursor->chunk, row);
      lua_rawseti(L, -2, number++);
    }
    duck.destroy_data_chunk(&cursor->chunk);
  }
  cursor_end(cursor);
  return release_database(database, 2);
}

void open_databases(lua_State *L) {
  static const luaL_Reg functions[] = {{"open_duckdb", open_duckdb},           {"new_database", new_database},
                                       {"connect_database", connect_database}, {"ask_database", ask_database},
                                       {"run_statement", run_statement},       {NULL, NULL}};
  static const luaL_Reg metamethods[] = {
      {"__gc", collect_database}, {"__close", close_database}, {NULL, NULL}};
  define_class(L, &(Class){.name = "database", .type = TYPE_DATABASE, .metamethods = metamethods});
  define_functions(L, functions);
  define_functions(L, ROW_FUNCTIONS);
  define_functions(L, SINK_FUNCTIONS);
}
