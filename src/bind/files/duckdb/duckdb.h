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

enum { DUCK_CHUNK_ROWS = 2048 };
typedef void DuckCallback(void *info);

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
  int (*execute_prepared_streaming)(void *statement, DuckResult *result);
  const char *(*result_error)(DuckResult *result);
  void (*destroy_result)(DuckResult *result);
  void *(*fetch_chunk)(DuckResult result);
  void (*destroy_data_chunk)(void **chunk);
  uint64_t (*data_chunk_get_size)(void *chunk);
  void (*data_chunk_set_size)(void *chunk, uint64_t size);
  uint64_t (*data_chunk_get_column_count)(void *chunk);
  void *(*data_chunk_get_vector)(void *chunk, uint64_t column);
  void *(*vector_get_data)(void *vector);
  uint64_t *(*vector_get_validity)(void *vector);
  void (*vector_ensure_validity_writable)(void *vector);
  void (*vector_assign_string_element_len)(void *vector, uint64_t row, const char *bytes, uint64_t length);
  void *(*create_logical_type)(int id);
  void (*destroy_logical_type)(void **type);
  void *(*create_table_function)(void);
  void (*destroy_table_function)(void **function);
  void (*table_function_set_name)(void *function, const char *name);
  void (*table_function_set_extra_info)(void *function, void *extra, DuckCallback *destroy);
  void (*table_function_set_bind)(void *function, DuckCallback *bind);
  void (*table_function_set_init)(void *function, DuckCallback *init);
  void (*table_function_set_function)(void *function, void (*produce)(void *info, void *chunk));
  int (*register_table_function)(void *connection, void *function);
  void *(*bind_get_extra_info)(void *info);
  void (*bind_add_result_column)(void *info, const char *name, void *type);
  void *(*function_get_extra_info)(void *info);
  void (*function_set_error)(void *info, const char *message);
} duck;

// Rows of a chunk that are yet to be copied, and how many come before them.
typedef struct {
  void *chunk;
  int64_t first, count, before;
  bool owns_chunk;
} RowSpan;

enum { MOST_SPANS = 512 };

// One statement at a time, and where its rows have been read to.
typedef struct {
  void *connection, *statement, *chunk;
  DuckResult result;
  int64_t row, rows; // of the chunk
  bool is_over;      // fetching again would be a fault
  int span_count;
  RowSpan spans[MOST_SPANS];
} Cursor;

typedef struct Sink Sink;

typedef struct {
  void *native;
  bool is_borrowed;    // from another, which closes it
  int descriptor;      // its own, of the one file that it reads or writes
  unsigned generation; // a forked child has none of its threads
  bool is_busy;        // so a finalizer must not close it
  Cursor asking, streaming;
  Sink *sink;
} Database;

// Holds the database at index 1 until release_database, which gives `results`.
Database *hold_database(lua_State *L);
int release_database(Database *database, int results);

// Prepares the query at index 2, with the list of strings at index 3 as its parameters. Gives a fault or
// NULL.
const char *cursor_prepare(lua_State *L, Cursor *cursor);
// Gives whether the cursor is at a row. At the end, the result may have a fault.
bool cursor_has_row(Cursor *cursor);
void cursor_drop_spans(Cursor *cursor);

static inline bool is_present(const uint64_t *validity, int64_t row) {
  return !validity || validity[row / 64] >> row % 64 & 1;
}

static inline void push_string(lua_State *L, const DuckString *string) {
  uint32_t length = string->inlined.length;
  lua_pushlstring(L, length <= sizeof string->inlined.bytes ? string->inlined.bytes : string->pointed.bytes,
                  length);
}

extern const luaL_Reg ROW_FUNCTIONS[], SINK_FUNCTIONS[];
void sink_abandon(Database *database);
