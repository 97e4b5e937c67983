// Feeds rows to a COPY statement, which runs on a thread of its own and pulls them from the view `frame`.
// That is a stream of Arrow's batches, which DuckDB encodes on all its threads, and still writes in order.
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "bind/files/duckdb/batch.h"
#include "bind/files/duckdb/duckdb.h"
#include "core/workers.h"

// After one batch that is not a whole row group, DuckDB regroups all later rows: one thread at a time copies
// its whole backlog, and glibc keeps that much memory for each. So batches wait here until they make up a row
// group, unless they are many, or their rows are so wide that the queue would take gigabytes.
enum { GROUP_ROWS = 122880, MANY_BATCHES = 64, MOST_JOINED_BYTES = 64 << 20, QUEUED_BATCHES = 32 };
// DuckDB holds a batch in room for at least so many rows, so thousands of shorter ones would fill its memory.
enum { LEAST_ROWS = 2048 };

struct Sink {
  pthread_mutex_t lock;
  pthread_cond_t changed;
  pthread_t thread;
  Cursor *cursor;
  int descriptor;
  ArrowStream stream;
  ArrowArray queue[QUEUED_BATCHES];
  int64_t fed, taken;
  Batch *waiting, **end_of_waiting, *exported; // lists
  int64_t rows, waiting_rows, waiting_count;
  bool is_running, is_ending, is_abandoned, is_over;
  int count;
  ArrowSchema **fields; // each of them has a block of its own, with its name and format
};

static void keep_schema(ArrowSchema *schema) { schema->release = NULL; }
static void keep_stream(ArrowStream *stream) { (void)stream; }

static void free_batches(Batch **link, bool frees_all) {
  for (Batch *batch; (batch = *link);) {
    if (!batch->is_released && !frees_all) {
      link = &batch->next;
      continue;
    }
    *link = batch->next;
    batch_free(batch);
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
  free_batches(&sink->waiting, true);
  free_batches(&sink->exported, true);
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
                 .end_of_waiting = &sink->waiting,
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

// Queues the waiting batches as one. Gives NULL or the fault.
static const char *pass_on(Sink *sink) {
  Batch *batch = sink->waiting;
  if (batch->next) {
    batch = batch_join(batch);
    if (!batch) return "out of memory";
    free_batches(&sink->waiting, true);
  }
  sink->waiting = NULL;
  sink->end_of_waiting = &sink->waiting;
  sink->waiting_rows = sink->waiting_count = 0;
  batch->next = sink->exported;
  sink->exported = batch;
  return enqueue(sink, batch_export(batch, sink->fields)) ? NULL : end_statement(sink);
}

// (database): gives nil or the fault.
static int finish_sink(lua_State *L) {
  Database *database = hold_database(L);
  const char *fault = database->sink->waiting ? pass_on(database->sink) : NULL;
  lua_pushstring(L, fault ? fault : end_statement(database->sink));
  return release_database(database, 1);
}

enum { ROWS = 2, BYTES, OFFSETS, WIDTHS };

// Gives one of the listed buffers, from `skipped` bytes on, or NULL.
static char *listed_buffer(lua_State *L, View memory, int number, int64_t skipped) {
  bool exists = lua_rawgeti(L, OFFSETS, number) == LUA_TNUMBER;
  char *buffer = exists ? memory.layout.data + lua_tointeger(L, -1) + skipped : NULL;
  lua_pop(L, 1);
  return buffer;
}

static bool add_batch(lua_State *L, Sink *sink, View memory, int64_t first, int64_t rows) {
  Batch *batch = batch_new(&memory.storage->resource, rows, sink->count);
  if (!batch) return false;
  for (int i = 0; i < sink->count; i++) {
    BatchColumn *column = &batch->columns[i];
    lua_rawgeti(L, WIDTHS, i + 1);
    column->width = lua_tointeger(L, -1);
    lua_pop(L, 1);
    column->is_present = listed_buffer(L, memory, 3 * i + 1, first);
    column->values = listed_buffer(L, memory, 3 * i + 2, first * column->width);
    column->text = listed_buffer(L, memory, 3 * i + 3, 0);
  }
  *sink->end_of_waiting = batch;
  sink->end_of_waiting = &batch->next;
  sink->waiting_count++;
  sink->waiting_rows += rows;
  sink->rows += rows;
  return true;
}

static bool has_waited_enough(const Sink *sink, bool is_wide) {
  if (sink->rows % GROUP_ROWS == 0) return true;
  return sink->waiting_rows >= LEAST_ROWS && (is_wide || sink->waiting_count >= MANY_BATCHES);
}

// (database, rows, a host buffer that nothing else will use, the offsets there of each BatchColumn's three
// buffers or false, the width of each): gives nil or the fault.
static int feed_sink(lua_State *L) {
  int64_t rows = luaL_checkinteger(L, ROWS);
  View memory = host_view_at(L, BYTES);
  Database *database = hold_database(L);
  Sink *sink = database->sink;
  free_batches(&sink->exported, false);
  bool is_wide = memory.layout.shape.extents[0] > rows * (MOST_JOINED_BYTES / GROUP_ROWS);
  const char *fault = NULL;
  for (int64_t first = 0, length = 0; !fault && first < rows; first += length) {
    length = min64(rows - first, GROUP_ROWS - sink->rows % GROUP_ROWS);
    if (!add_batch(L, sink, memory, first, length))
      fault = "out of memory";
    else if (has_waited_enough(sink, is_wide))
      fault = pass_on(sink);
  }
  lua_pushstring(L, fault);
  return release_database(database, 1);
}

const luaL_Reg SINK_FUNCTIONS[] = {
    {"start_sink", start_sink}, {"feed_sink", feed_sink}, {"finish_sink", finish_sink}, {NULL, NULL}};
