// The part of DuckDB's C interface that we call, and the userdata that holds one database in memory.
#pragma once

#include <pthread.h>

#include "bind/memory/buffer.h"

typedef struct {
  uint64_t opaque[6];
} DuckResult;

// Up to 12 bytes lie in the value itself, padded with zeros.
typedef union {
  struct {
    uint32_t length;
    char bytes[12];
  } inlined;
  struct {
    uint32_t length;
    char prefix[4];
    const char *bytes;
  } pointed;
} DuckString;

// Each int is 0 on success.
extern struct DuckApi {
  int (*create_config)(void **config);
  int (*set_config)(void *config, const char *name, const char *value);
  void (*destroy_config)(void **config);
  int (*open_ext)(const char *path, void **database, void *config, char **fault);
  void (*close)(void **database);
  void (*free)(void *memory);
  int (*connect)(void *database, void **connection);
  void (*disconnect)(void **connection);
  int (*prepare)(void *connection, const char *query, void **statement);
  const char *(*prepare_error)(void *statement);
  void (*destroy_prepare)(void **statement);
  int (*bind_varchar_length)(void *statement, uint64_t number, const char *bytes, uint64_t length);
  int (*execute_prepared)(void *statement, DuckResult *result);
  const char *(*result_error)(DuckResult *result);
  void (*destroy_result)(DuckResult *result);
  void *(*fetch_chunk)(DuckResult result);
  void (*destroy_data_chunk)(void **chunk);
  uint64_t (*data_chunk_get_size)(void *chunk);
  uint64_t (*data_chunk_get_column_count)(void *chunk);
  void *(*data_chunk_get_vector)(void *chunk, uint64_t column);
  void *(*vector_get_data)(void *vector);
  uint64_t *(*vector_get_validity)(void *vector);
  void *(*create_logical_type)(int id);
  void (*destroy_logical_type)(void **type);
  void *(*create_scalar_function)(void);
  void (*destroy_scalar_function)(void **function);
  void (*scalar_function_set_name)(void *function, const char *name);
  void (*scalar_function_set_varargs)(void *function, void *type);
  void (*scalar_function_set_return_type)(void *function, void *type);
  void (*scalar_function_set_special_handling)(void *function);
  void (*scalar_function_set_volatile)(void *function);
  void (*scalar_function_set_extra_info)(void *function, void *extra, void (*destroy)(void *extra));
  void (*scalar_function_set_function)(void *function, void (*run)(void *info, void *chunk, void *result));
  int (*register_scalar_function)(void *connection, void *function);
  void *(*scalar_function_get_extra_info)(void *info);
  void (*scalar_function_set_error)(void *info, const char *message);
  int (*arrow_scan)(void *connection, const char *view, void *stream);
} duck;

// One statement at a time.
typedef struct {
  void *connection, *statement, *chunk;
  DuckResult result;
} Cursor;

typedef struct Sink Sink;
typedef struct Store Store;

typedef struct {
  void *native;
  Store *store;        // which the native database owns
  bool is_borrowed;    // from another, which closes it
  int descriptor;      // its own, of the file that it reads or writes
  unsigned generation; // a forked child has none of its threads
  bool is_busy;        // so a finalizer must not close it
  Cursor cursor;
  Sink *sink;
} Database;

// Holds the database at index 1 until release_database, which gives `results`.
Database *hold_database(lua_State *L);
int release_database(Database *database, int results);

// Prepares the query at index 2, with the list of strings at index 3 as its parameters. Gives a fault or
// NULL.
const char *cursor_prepare(lua_State *L, Cursor *cursor);
// The same, and runs it.
const char *cursor_run(lua_State *L, Cursor *cursor);

static inline bool is_present(const uint64_t *validity, int64_t row) {
  return !validity || validity[row / 64] >> row % 64 & 1;
}

static inline const char *bytes_of(const DuckString *string) {
  return string->inlined.length <= sizeof string->inlined.bytes ? string->inlined.bytes
                                                                : string->pointed.bytes;
}

extern const luaL_Reg ROW_FUNCTIONS[], SINK_FUNCTIONS[];
// Waits until the host may write the buffer at that index.
View host_view_at(lua_State *L, int index);
// Gives NULL if that fails.
Store *add_store_function(void *connection);
// A sink is freed only after its statement, which may still hold its stream.
void sink_abandon(Database *database);
void sink_free(Sink *sink);
