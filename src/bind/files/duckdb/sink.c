// Feeds rows to a COPY statement, which runs on a thread of its own and pulls them from the view `frame`.
// That is a stream of Arrow's batches, which DuckDB encodes on all its threads, and still writes in order.
#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "bind/files/duckdb/arrow.h"
#include "bind/files/duckdb/duckdb.h"
#include "core/workers.h"

// A batch is one of DuckDB's row groups.
enum { BATCH_ROWS = 122880, QUEUED_BATCHES = 32, ARROW_BUFFERS = 3 };

// Some rows in host memory, which their batches point into. Lua's thread frees it once all are released.
typedef struct Piece {
  struct Piece *next;
  Resource *memory;
  atomic_int unreleased;
  const void **buffers;  // three for each column
  ArrowArray **children; // one for each batch and column
  ArrowArray columns[];
} Piece;

struct Sink {
  pthread_mutex_t lock;
  pthread_cond_t changed;
  pthread_t thread;
  Cursor *cursor;
  int descriptor;
  ArrowStream stream;
  ArrowArray queue[QUEUED_BATCHES];
  int64_t fed, taken;
  Piece *pieces;
  bool is_running, is_ending, is_abandoned, is_over;
  int count;
  ArrowSchema **fields; // each of them has a block of its own, with its name and format
};

static void keep_schema(ArrowSchema *schema) { schema->release = NULL; }
static void keep_column(ArrowArray *array) { array->release = NULL; }
static void keep_stream(ArrowStream *stream) { (void)stream; }

static void release_batch(ArrowArray *batch) {
  Piece *piece = batch->owner;
  batch->release = NULL;
  piece->unreleased--;
}

static void free_pieces(Sink *sink, bool frees_all) {
  for (Piece **link = &sink->pieces, *piece; (piece = *link);) {
    if (piece->unreleased > 0 && !frees_all) {
      link = &piece->next;
      continue;
    }
    *link = piece->next;
    resource_release(piece->memory);
    free(piece);
  }
}

static int get_schema(ArrowStream *stream, ArrowSchema *out) {
  const Sink *sink = stream->owner;
  *out =
      (ArrowSchema){"+s", "", .child_count = sink->count, .children = sink->fields, .release = keep_schema};
  return 0;
}

// DuckDB has just truncated the file. ext4 takes that for a rewrite, and starts to write the file to the disk
// when it is next closed, which for 150 MB takes 60 ms. So it is closed once now, while it is empty.
static void close_early(const Sink *sink) {
  int file = open(text_of("/proc/self/fd/%d", sink->descriptor).text, O_RDONLY | O_CLOEXEC);
  if (file >= 0) close(file);
}

// A batch that is released already ends the rows.
static int get_next(ArrowStream *stream, ArrowArray *out) {
  Sink *sink = stream->owner;
  pthread_mutex_lock(&sink->lock);
  if (sink->taken == 0) close_early(sink);
  while (sink->taken == sink->fed && !sink->is_ending) pthread_cond_wait(&sink->changed, &sink->lock);
  int fault = sink->is_abandoned ? ECANCELED : 0;
  *out = fault || sink->taken == sink->fed ? (ArrowArray){0} : sink->queue[sink->taken++ % QUEUED_BATCHES];
  pthread_cond_broadcast(&sink->changed);
  pthread_mutex_unlock(&sink->lock);
  return fault;
}

static const char *get_last_error(ArrowStream *stream) {
  (void)stream;
  return "it was given up";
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
  if (!database->sink) return;
  announce(database->sink, &database->sink->is_abandoned);
  end_statement(database->sink);
}

void sink_free(Sink *sink) {
  if (!sink) return;
  free_pieces(sink, true);
  for (int i = 0; i < sink->count; i++) free(sink->fields[i]);
  free((void *)sink->fields);
  free(sink);
}

static ArrowSchema *new_field(const char *name, const char *format) {
  size_t name_size = strlen(name) + 1, format_size = strlen(format) + 1;
  ArrowSchema *field = malloc(sizeof *field + name_size + format_size);
  if (!field) return NULL;
  char *strings = (char *)(field + 1);
  *field = (ArrowSchema){memcpy(strings, format, format_size), memcpy(strings + format_size, name, name_size),
                         .flags = ARROW_NULLABLE, .release = keep_schema};
  return field;
}

static bool add_sink(lua_State *L, Database *database, int columns) {
  int count = (int)lua_rawlen(L, columns) / 2;
  Sink *sink = database->sink = malloc(sizeof *sink);
  if (!sink) return false;
  *sink = (Sink){PTHREAD_MUTEX_INITIALIZER,
                 PTHREAD_COND_INITIALIZER,
                 .cursor = &database->cursor,
                 .descriptor = database->descriptor,
                 .stream = {get_schema, get_next, get_last_error, keep_stream, sink},
                 .fields = (ArrowSchema **)calloc((size_t)count, sizeof(ArrowSchema *))};
  for (; sink->fields && sink->count < count; sink->count++) {
    lua_rawgeti(L, columns, 2 * sink->count + 1);
    lua_rawgeti(L, columns, 2 * sink->count + 2);
    sink->fields[sink->count] = new_field(lua_tostring(L, -2), lua_tostring(L, -1));
    lua_pop(L, 2);
    if (!sink->fields[sink->count]) return false;
  }
  return sink->fields && duck.arrow_scan(sink->cursor->connection, "frame", &sink->stream) == 0;
}

// (database, statement, parameters, a list of each column's name and Arrow format in turn): gives nil or the
// fault.
static int start_sink(lua_State *L) {
  Database *database = hold_database(L);
  const char *fault = add_sink(L, database, 4) ? cursor_prepare(L, &database->cursor) : "out of memory";
  if (!fault) {
    int number = thread_start(&database->sink->thread, run_statement, database->sink);
    database->sink->is_running = number == 0;
    fault = number ? strerror(number) : NULL;
  }
  lua_pushstring(L, fault);
  return release_database(database, 1);
}

// (database): gives nil or the fault.
static int finish_sink(lua_State *L) {
  Database *database = hold_database(L);
  lua_pushstring(L, end_statement(database->sink));
  return release_database(database, 1);
}

enum { ROWS = 2, BYTES, OFFSETS };

static void pack_bits_in_place(uint8_t *truths, int64_t count) {
  for (int64_t i = 0; i < count; i += 8) {
    unsigned byte = 0;
    for (int k = 0; k < 8; k++) byte |= (unsigned)(i + k < count && truths[i + k]) << k;
    truths[i / 8] = (uint8_t)byte;
  }
}

static Piece *add_piece(lua_State *L, Sink *sink, View memory, int64_t rows) {
  size_t arrays = (size_t)((rows - 1) / BATCH_ROWS + 1) * (size_t)sink->count;
  Piece *piece = malloc(sizeof *piece + arrays * (sizeof(ArrowArray) + sizeof(ArrowArray *)) +
                        (size_t)sink->count * ARROW_BUFFERS * sizeof(void *));
  if (!piece) return NULL;
  *piece = (Piece){sink->pieces, &memory.storage->resource, 0, NULL,
                   (ArrowArray **)(void *)(piece->columns + arrays)};
  piece->buffers = (const void **)(piece->children + arrays);
  resource_retain(piece->memory);
  for (int i = 0; i < sink->count * ARROW_BUFFERS; i++) {
    char *part =
        lua_rawgeti(L, OFFSETS, i + 1) == LUA_TNUMBER ? memory.layout.data + lua_tointeger(L, -1) : NULL;
    lua_pop(L, 1);
    if (part && (i % ARROW_BUFFERS == 0 || sink->fields[i / ARROW_BUFFERS]->format[0] == 'b'))
      pack_bits_in_place((uint8_t *)part, rows);
    piece->buffers[i] = part;
  }
  return sink->pieces = piece;
}

static ArrowArray batch_of(Piece *piece, int count, int64_t first, int64_t rows) {
  static const void *NO_VALIDITY[1];
  int64_t before = first / BATCH_ROWS * count;
  for (int64_t i = 0; i < count; i++) {
    const void **buffers = piece->buffers + i * ARROW_BUFFERS;
    piece->columns[before + i] = (ArrowArray){rows,    buffers[0] ? -1 : 0,   first, buffers[2] ? 3 : 2, 0,
                                              buffers, .release = keep_column};
    piece->children[before + i] = &piece->columns[before + i];
  }
  piece->unreleased++;
  return (ArrowArray){rows,          0,    0, 1, count, NO_VALIDITY, piece->children + before, NULL,
                      release_batch, piece};
}

// Gives false if the statement has ended.
static bool enqueue(Sink *sink, ArrowArray batch) {
  pthread_mutex_lock(&sink->lock);
  while (sink->fed - sink->taken == QUEUED_BATCHES && !sink->is_over)
    pthread_cond_wait(&sink->changed, &sink->lock);
  bool is_over = sink->is_over;
  if (!is_over) sink->queue[sink->fed++ % QUEUED_BATCHES] = batch;
  pthread_cond_broadcast(&sink->changed);
  pthread_mutex_unlock(&sink->lock);
  return !is_over;
}

// (database, rows, a host buffer that nothing else will use, the offsets there of each column's three Arrow
// buffers or false): gives nil or the fault. Where Arrow has a bit for each row, these have a byte.
static int feed_sink(lua_State *L) {
  int64_t rows = luaL_checkinteger(L, ROWS);
  View memory = host_view_at(L, BYTES);
  Database *database = hold_database(L);
  Sink *sink = database->sink;
  free_pieces(sink, false);
  Piece *piece = add_piece(L, sink, memory, rows);
  for (int64_t first = 0; piece && first < rows; first += BATCH_ROWS)
    if (!enqueue(sink, batch_of(piece, sink->count, first, min64(rows - first, BATCH_ROWS))))
      return finish_sink(L);
  lua_pushstring(L, piece ? NULL : "out of memory");
  return release_database(database, 1);
}

const luaL_Reg SINK_FUNCTIONS[] = {
    {"start_sink", start_sink}, {"feed_sink", feed_sink}, {"finish_sink", finish_sink}, {NULL, NULL}};
