// Streams a query's rows into host buffers. Each column has its buffer's dtype and no NULL, or else is text.
// A USMALLINT comes last: it is NULL, or the number of a column whose cell does not fit.
#include <string.h>

#include "bind/files/duckdb/duckdb.h"
#include "bind/files/duckdb/labels.h"
#include "core/order.h"
#include "core/workers.h"

enum { DATABASE = 1, BUFFERS, DICTIONARIES };
enum { FEW_SPANS = 16 };

// (database, query, parameters): gives nil or the fault.
static int start_rows(lua_State *L) {
  Database *database = hold_database(L);
  Cursor *cursor = &database->streaming;
  const char *fault = cursor_prepare(L, cursor);
  if (!fault && duck.execute_prepared_streaming(cursor->statement, &cursor->result))
    fault = duck.result_error(&cursor->result);
  lua_pushstring(L, fault);
  return release_database(database, 1);
}

static Layout layout_at(lua_State *L, int column) {
  lua_rawgeti(L, BUFFERS, column + 1);
  View view = view_of(L, check_type(L, -1, TYPE_BUFFER, "a column"));
  lua_pop(L, 1);
  check(L, order_wait(&view.storage->resource, layout_span(&view.layout), USE_WRITE));
  return view.layout;
}

static void read_text(lua_State *L, int columns, const RowSpan *span, const LabelCache *caches) {
  int32_t positions[DUCK_CHUNK_ROWS];
  for (int column = 0; column < columns; column++) {
    if (lua_rawgeti(L, DICTIONARIES, column + 1) == LUA_TTABLE) {
      encode_labels(L, &caches[column], duck.data_chunk_get_vector(span->chunk, column), span, positions);
      int32_t *all = (int32_t *)(void *)layout_at(L, column).data; // only now, because Lua has run
      memcpy(all + span->before, positions, (size_t)span->count * sizeof *positions);
    }
    lua_pop(L, 1);
  }
}

typedef struct {
  Cursor *cursor;
  atomic_int claimed;
  int columns;
  struct {
    char *data;
    int64_t size; // of an element; 0 for text
  } targets[];
} Copying;

// One thread would take several times as long over this as DuckDB's threads take to read Parquet.
static void copy_numbers(void *shared) {
  Copying *copying = shared;
  Cursor *cursor = copying->cursor;
  for (int number; (number = atomic_fetch_add(&copying->claimed, 1)) < cursor->span_count;) {
    const RowSpan *span = &cursor->spans[number];
    for (int column = 0; column < copying->columns; column++) {
      int64_t size = copying->targets[column].size;
      const char *values = duck.vector_get_data(duck.data_chunk_get_vector(span->chunk, column));
      if (size)
        memcpy(copying->targets[column].data + span->before * size, values + span->first * size,
               (size_t)(span->count * size));
    }
  }
}

static void read_numbers(lua_State *L, Copying *copying) {
  for (int column = 0; column < copying->columns; column++) {
    Layout layout = layout_at(L, column);
    copying->targets[column].data = layout.data;
    copying->targets[column].size = takes_text(L, DICTIONARIES, column) ? 0 : dtype_size(layout.dtype);
  }
  lua_rawgeti(L, BUFFERS, 1);
  Workers *workers =
      copying->cursor->span_count > FEW_SPANS ? device_workers(device_of(L, lua_touserdata(L, -1))) : NULL;
  lua_pop(L, 1);
  copying->claimed = 0;
  if (workers) workers_start(workers, workers_count(workers), copy_numbers, copying);
  copy_numbers(copying);
  if (workers) workers_finish(workers);
  cursor_drop_spans(copying->cursor); // here, because threads would contend for the allocator
}

// Gives how many of the next `count` rows fit.
static int64_t count_fitting(const Cursor *cursor, void *mismatches, int64_t count) {
  const uint64_t *validity = duck.vector_get_validity(mismatches);
  for (int64_t row = cursor->row; row < cursor->row + count; row++) {
    if (is_present(validity, row)) return row - cursor->row;
    if (validity[row / 64] == 0) row |= 63;
  }
  return count;
}

// Takes the next rows of the cursor's chunk, up to one that does not fit.
static const RowSpan *take_span(Cursor *cursor, int columns, int64_t before, int64_t most, int *mismatch) {
  void *mismatches = duck.data_chunk_get_vector(cursor->chunk, columns);
  int64_t offered = min64(min64(cursor->rows - cursor->row, most), DUCK_CHUNK_ROWS);
  RowSpan *span = &cursor->spans[cursor->span_count++];
  *span = (RowSpan){cursor->chunk, cursor->row, count_fitting(cursor, mismatches, offered), before, false};
  cursor->row += span->count;
  if (span->count < offered) *mismatch = ((const uint16_t *)duck.vector_get_data(mismatches))[cursor->row];
  span->owns_chunk = cursor->row == cursor->rows;
  if (span->owns_chunk) cursor->chunk = NULL;
  return span;
}

// (database, host buffers of one length, a dictionary for each that takes text): gives nil or the fault, the
// number of rows that were read, and the last column of the next row if that does not fit.
static int read_rows(lua_State *L) {
  check_not_recording(L, "read or write a file");
  int columns = (int)lua_rawlen(L, BUFFERS), mismatch = 0;
  Copying *copying = lua_newuserdatauv(L, sizeof *copying + (size_t)columns * sizeof *copying->targets, 0);
  int64_t wanted = layout_at(L, 0).shape.extents[0], done = 0;
  const LabelCache *caches = push_label_caches(L, DICTIONARIES, columns, wanted);
  Database *database = hold_database(L);
  Cursor *cursor = copying->cursor = &database->streaming;
  copying->columns = columns;
  while (done < wanted && !mismatch && cursor_has_row(cursor)) {
    const RowSpan *span = take_span(cursor, columns, done, wanted - done, &mismatch);
    done += span->count;
    read_text(L, columns, span, caches);
    if (cursor->span_count == MOST_SPANS || !span->owns_chunk) read_numbers(L, copying);
  }
  read_numbers(L, copying);
  lua_pushstring(L, duck.result_error(&cursor->result));
  lua_pushinteger(L, done);
  if (mismatch) lua_pushinteger(L, mismatch);
  return release_database(database, mismatch ? 3 : 2);
}

// (a contiguous host buffer of positions, packed i32 that replace the positions from 0 on)
static int replace_positions(lua_State *L) {
  size_t bytes;
  const char *replacements = luaL_checklstring(L, 2, &bytes);
  View view = view_of(L, self_buffer(L));
  check(L, order_wait(&view.storage->resource, layout_span(&view.layout), USE_WRITE));
  uint32_t *positions = (uint32_t *)(void *)view.layout.data;
  for (int64_t i = 0; i < view.layout.shape.extents[0]; i++)
    if (positions[i] < bytes / sizeof *positions)
      memcpy(&positions[i], replacements + positions[i] * sizeof *positions, sizeof *positions);
  return 0;
}

const luaL_Reg ROW_FUNCTIONS[] = {{"start_rows", start_rows},
                                  {"read_rows", read_rows},
                                  {"replace_positions", replace_positions},
                                  {NULL, NULL}};
