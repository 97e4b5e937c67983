// Reads a query's rows into host buffers. The query passes them to our function store(), which DuckDB calls
// on all its threads and in no order, so each chunk says where it belongs. Meanwhile the calling thread
// uploads the rows that are complete.
//
// A cell of text becomes the number of an entry, which is a span of bytes. Most text repeats, so the threads
// share a table of the first entries, and only a string that is not found there gets a new one.
#include <semaphore.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "bind/files/duckdb/duckdb.h"
#include "core/copy.h"
#include "core/order.h"

enum { VALUES = 4, GAPS, CELLS, SPANS, BYTES, TARGETS };
// A block of one column is small enough to go up without the staging threads, which would slow DuckDB's.
enum { BLOCK_ROWS = 1 << 16 };
enum { SHORT_STRING = sizeof((DuckString){0}.inlined.bytes), MOST_SLOTS = 1 << 16 };
enum { SPAN_BITS = 28 }; // as in kernels/runtime/text/text.h

typedef struct {
  _Atomic int64_t has_gaps, entries, bytes;
} Totals;

// The columns of numbers come first. Each array has a row for each column of its kind.
struct Store {
  int64_t *values, *spans;
  bool *is_missing;
  int32_t *cells;
  char *bytes;
  Totals *totals;
  _Atomic uint64_t *slots; // half of a string's hash, above its entry
  int64_t rows, room, slot_count, number_columns, text_columns;
  _Atomic int64_t used, stored; // `used` goes on counting past the room
  _Atomic int64_t *stored_in_block;
  sem_t progress; // is posted when a block is full, and when the query is over
  atomic_bool is_over;
  Cursor *cursor;
  bool has_failed;
};

// Of a long string it takes only the length and both ends.
static inline uint64_t hash_of(const DuckString *string) {
  uint64_t words[2];
  memcpy(words, string, sizeof words);
  if (string->inlined.length > SHORT_STRING)
    memcpy(&words[1], string->pointed.bytes + string->pointed.length - sizeof *words, sizeof *words);
  uint64_t hash = words[0] * 0x9e3779b97f4a7c15;
  hash = (hash ^ hash >> 32 ^ words[1]) * 0xd6e8feb86659fd93;
  return (hash ^ hash >> 32) * 0x9e3779b97f4a7c15;
}

// A string may be in either slot of a pair.
static _Atomic uint64_t *slots_for(const Store *store, int64_t column, uint64_t hash) {
  return store->slots + column * store->slot_count + (hash >> 32 & (uint64_t)(store->slot_count - 2));
}

// A short string is stored with its padding, since comparing a fixed size takes no call.
static int64_t stored_size(const DuckString *string) { return max64(string->inlined.length, SHORT_STRING); }

static bool is_stored_at(const char *bytes, const DuckString *string) {
  if (string->inlined.length <= SHORT_STRING) return memcmp(bytes, string->inlined.bytes, SHORT_STRING) == 0;
  return memcmp(bytes, string->pointed.bytes, string->pointed.length) == 0;
}

static int32_t find_entry(const Store *store, int64_t column, const DuckString *string) {
  uint64_t hash = hash_of(string);
  for (int i = 0; i < 2; i++) {
    uint64_t slot = slots_for(store, column, hash)[i];
    if (slot == 0 || slot >> 32 != hash >> 32) continue;
    int64_t span = store->spans[column * store->rows + (uint32_t)slot - 1];
    if ((span & ((1 << SPAN_BITS) - 1)) == string->inlined.length &&
        is_stored_at(store->bytes + (span >> SPAN_BITS), string))
      return (int32_t)slot;
  }
  return 0;
}

static void publish_entry(const Store *store, int64_t column, const DuckString *string, int32_t entry) {
  uint64_t hash = hash_of(string);
  _Atomic uint64_t *slot = slots_for(store, column, hash);
  if (*slot != 0 && *slot >> 32 != hash >> 32) slot++;
  if (*slot == 0) *slot = hash >> 32 << 32 | (uint32_t)entry;
}

// Gives false for a label that is too long.
static bool store_text(Store *store, int64_t column, void *vector, int64_t first, int64_t count) {
  const DuckString *strings = duck.vector_get_data(vector);
  const uint64_t *validity = duck.vector_get_validity(vector);
  int32_t *cells = store->cells + column * store->rows + first;
  int64_t size = 0, fresh = 0;
  for (int64_t i = 0; i < count; i++) {
    cells[i] = 0;
    if (!is_present(validity, i) || (cells[i] = find_entry(store, column, &strings[i]))) continue;
    if (strings[i].inlined.length >> SPAN_BITS) return false;
    size += stored_size(&strings[i]);
    fresh++;
  }
  int64_t offset = fresh ? atomic_fetch_add(&store->used, size) : 0;
  if (fresh == 0 || offset + size > store->room) return true;
  Totals *totals = &store->totals[store->number_columns + column];
  int64_t entry = atomic_fetch_add(&totals->entries, fresh);
  totals->bytes += size;
  for (int64_t i = 0; i < count; i++) {
    if (cells[i] != 0 || !is_present(validity, i)) continue;
    memcpy(store->bytes + offset, bytes_of(&strings[i]), (size_t)stored_size(&strings[i]));
    store->spans[column * store->rows + entry] = offset << SPAN_BITS | strings[i].inlined.length;
    cells[i] = (int32_t)++entry;
    if (entry < 4 * (int64_t)MOST_SLOTS) publish_entry(store, column, &strings[i], cells[i]);
    offset += stored_size(&strings[i]);
  }
  return true;
}

static void store_gaps(Store *store, int64_t column, void *vector, int64_t first, int64_t count) {
  const uint64_t *validity = duck.vector_get_validity(vector);
  bool *is_missing = memset(store->is_missing + column * store->rows + first, false, (size_t)count);
  for (int64_t word = 0; validity && word * 64 < count; word++) {
    for (uint64_t gaps = ~validity[word]; gaps && word * 64 + __builtin_ctzll(gaps) < count;
         gaps &= gaps - 1) {
      is_missing[word * 64 + __builtin_ctzll(gaps)] = true;
      if (!store->totals[column].has_gaps) store->totals[column].has_gaps = true;
    }
  }
}

static void count_stored(Store *store, int64_t first, int64_t count) {
  store->stored += count;
  for (int64_t end = first + count; first < end; first += count) {
    count = min64(end - first, BLOCK_ROWS - first % BLOCK_ROWS);
    int64_t before = atomic_fetch_add(&store->stored_in_block[first / BLOCK_ROWS], count);
    if (before + count == BLOCK_ROWS) sem_post(&store->progress);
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
  for (int64_t column = 0; column < store->number_columns + store->text_columns; column++) {
    void *vector = duck.data_chunk_get_vector(chunk, column + 1);
    if (column < store->number_columns) {
      memcpy(store->values + column * store->rows + rows[0], duck.vector_get_data(vector),
             (size_t)count * sizeof(int64_t));
      store_gaps(store, column, vector, rows[0], count);
    } else if (!store_text(store, column - store->number_columns, vector, rows[0], count)) {
      duck.scalar_function_set_error(info, "a label has a limit of 256 MiB");
    }
  }
  count_stored(store, rows[0], count);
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

static void *push_zeros(lua_State *L, size_t size) { return memset(lua_newuserdatauv(L, size, 0), 0, size); }

static void *run_query(void *shared) {
  Store *store = shared;
  store->has_failed = duck.execute_prepared(store->cursor->statement, &store->cursor->result);
  store->is_over = true;
  sem_post(&store->progress);
  return NULL;
}

typedef struct {
  View target, source;
} Upload;

static Status upload_rows(const Upload *uploads, int64_t count, int64_t first, int64_t end, Stream *stream) {
  for (int64_t column = 0; column < count && first < end; column++) {
    Upload part = uploads[column];
    layout_narrow(&part.target.layout, 0, first, end - first, 1);
    layout_narrow(&part.source.layout, 0, first, end - first, 1);
    TRY(view_copy(&part.target, &part.source, stream));
  }
  return OK;
}

// It returns only when the query is over, since that writes to the sources.
static Status run_and_upload(Store *store, const Upload *uploads, Stream *stream) {
  int64_t columns = store->number_columns + store->text_columns, done = 0;
  Status status = OK;
  pthread_t thread;
  sem_init(&store->progress, 0, 0);
  if (store->rows <= BLOCK_ROWS || thread_start(&thread, run_query, store)) {
    run_query(store);
  } else {
    while (status == OK && !store->is_over) {
      if (store->stored_in_block[done / BLOCK_ROWS] < BLOCK_ROWS) {
        sem_wait(&store->progress);
      } else {
        status = upload_rows(uploads, columns, done, done + BLOCK_ROWS, stream);
        done += BLOCK_ROWS;
      }
    }
    pthread_join(thread, NULL);
  }
  sem_destroy(&store->progress);
  if (status != OK || store->stored != store->rows) return status;
  return upload_rows(uploads, columns, done, store->rows, stream);
}

static Upload *push_uploads(lua_State *L, int64_t numbers, int64_t texts) {
  Upload *uploads = lua_newuserdatauv(L, (size_t)(numbers + texts) * sizeof *uploads, 0);
  for (int64_t column = 0; column < numbers + texts; column++) {
    View source = host_view_at(L, column < numbers ? VALUES : CELLS);
    layout_narrow(&source.layout, 0, column < numbers ? column : column - numbers, 1, 1);
    layout_drop_axis(&source.layout, 0);
    lua_rawgeti(L, TARGETS, column + 1);
    uploads[column] = (Upload){view_of(L, check_type(L, -1, TYPE_BUFFER, "a column")), source};
    lua_pop(L, 1);
  }
  return uploads;
}

// (database, query, parameters, host buffers, a list of targets). The host buffers get the 64 bits of each
// number, whether it is missing, each cell's entry or 0, each entry's span, and their bytes. Each column's
// target gets its numbers or cells. It gives nil or the fault, the rows that were stored, the bytes that
// their text takes, and the packed Totals of each column.
static int read_rows(lua_State *L) {
  check_not_recording(L, "read or write a file");
  Shape numbers = host_view_at(L, VALUES).layout.shape, texts = host_view_at(L, CELLS).layout.shape;
  int64_t slot_count = 2;
  while (slot_count < min64(2 * texts.extents[1], MOST_SLOTS)) slot_count *= 2;
  size_t totals_size = (size_t)(numbers.extents[0] + texts.extents[0]) * sizeof(Totals);
  Totals *totals = push_zeros(L, totals_size);
  _Atomic uint64_t *slots = push_zeros(L, (size_t)(texts.extents[0] * slot_count) * sizeof *slots);
  _Atomic int64_t *stored_in_block =
      push_zeros(L, (size_t)(numbers.extents[1] / BLOCK_ROWS + 1) * sizeof(int64_t));
  const Upload *uploads = push_uploads(L, numbers.extents[0], texts.extents[0]);
  Stream *stream = stream_for(L, uploads->target.storage->resource.device, NULL);
  Layout bytes = host_view_at(L, BYTES).layout;
  Store planned = {.values = (int64_t *)(void *)host_view_at(L, VALUES).layout.data,
                   .spans = (int64_t *)(void *)host_view_at(L, SPANS).layout.data,
                   .is_missing = (bool *)host_view_at(L, GAPS).layout.data,
                   .cells = (int32_t *)(void *)host_view_at(L, CELLS).layout.data,
                   .bytes = bytes.data,
                   .totals = totals,
                   .slots = slots,
                   .stored_in_block = stored_in_block,
                   .rows = numbers.extents[1],
                   .room = bytes.shape.extents[0],
                   .slot_count = slot_count,
                   .number_columns = numbers.extents[0],
                   .text_columns = texts.extents[0]};
  Database *database = hold_database(L);
  Store *store = database->store;
  *store = planned;
  store->cursor = &database->cursor;
  const char *fault = cursor_prepare(L, store->cursor);
  Status status = fault ? OK : run_and_upload(store, uploads, stream);
  if (store->has_failed) fault = duck.result_error(&store->cursor->result);
  int64_t stored = store->stored, used = store->used;
  store->rows = 0;
  if (status != OK) release_database(database, 0);
  check(L, status);
  lua_pushstring(L, fault);
  lua_pushinteger(L, stored);
  lua_pushinteger(L, used);
  lua_pushlstring(L, (const char *)totals, totals_size);
  return release_database(database, 4);
}

const luaL_Reg ROW_FUNCTIONS[] = {{"read_rows", read_rows}, {NULL, NULL}};
