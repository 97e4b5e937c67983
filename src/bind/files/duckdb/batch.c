#include "bind/files/duckdb/batch.h"

#include <stdlib.h>
#include <string.h>

Batch *batch_new(Resource *memory, int64_t rows, int count) {
  Batch *batch = calloc(1, sizeof *batch + (size_t)count * (sizeof(BatchColumn) + sizeof(ArrowArray *)));
  if (!batch) return NULL;
  *batch = (Batch){NULL, memory, false, rows, count, (ArrowArray **)(void *)(batch->columns + count)};
  if (memory) resource_retain(memory);
  return batch;
}

void batch_free(Batch *batch) {
  if (batch->memory) {
    resource_release(batch->memory);
  } else {
    for (BatchColumn *column = batch->columns; column < batch->columns + batch->count; column++) {
      free(column->is_present);
      free(column->values);
      free(column->text);
    }
  }
  free(batch);
}

static int64_t *starts_of(const BatchColumn *column) { return (int64_t *)(void *)column->values; }

static size_t text_size(const BatchColumn *column, int64_t rows) {
  return column->text ? (size_t)(starts_of(column)[rows] - starts_of(column)[0]) : 0;
}

static bool allocate_column(BatchColumn *column, const Batch *first, int number, int64_t rows) {
  bool has_gaps = false, is_text = first->columns[number].text != NULL;
  size_t size = 0;
  for (const Batch *part = first; part; part = part->next) {
    has_gaps = has_gaps || part->columns[number].is_present;
    size += text_size(&part->columns[number], part->rows);
  }
  column->width = first->columns[number].width;
  column->is_present = has_gaps ? malloc((size_t)rows + 1) : NULL;
  column->values = calloc((size_t)rows + 1, (size_t)column->width);
  column->text = is_text ? malloc(size + 1) : NULL;
  return column->values && (column->is_present || !has_gaps) && (column->text || !is_text);
}

static void append_rows(BatchColumn *to, int64_t before, const BatchColumn *from, int64_t rows) {
  if (to->is_present && from->is_present)
    memcpy(to->is_present + before, from->is_present, (size_t)rows);
  else if (to->is_present)
    memset(to->is_present + before, 1, (size_t)rows);
  if (!to->text) {
    memcpy(to->values + before * to->width, from->values, (size_t)(rows * to->width));
    return;
  }
  int64_t *starts = starts_of(to) + before;
  const int64_t *given = starts_of(from);
  memcpy(to->text + starts[0], from->text + given[0], text_size(from, rows));
  for (int64_t row = 1; row <= rows; row++) starts[row] = starts[0] + given[row] - given[0];
}

Batch *batch_join(const Batch *first) {
  int64_t rows = first->rows;
  for (const Batch *part = first->next; part; part = part->next) rows += part->rows;
  Batch *joined = batch_new(NULL, rows, first->count);
  for (int i = 0; joined && i < first->count; i++) {
    if (!allocate_column(&joined->columns[i], first, i, rows)) {
      batch_free(joined);
      return NULL;
    }
    int64_t before = 0;
    for (const Batch *part = first; part; part = part->next) {
      append_rows(&joined->columns[i], before, &part->columns[i], part->rows);
      before += part->rows;
    }
  }
  return joined;
}

static void pack_bits_in_place(char *truths, int64_t count) {
  for (int64_t i = 0; i < count; i += 8) {
    unsigned byte = 0;
    for (int k = 0; k < 8; k++) byte |= (unsigned)(i + k < count && truths[i + k]) << k;
    truths[i / 8] = (char)byte;
  }
}

static void keep_column(ArrowArray *array) { array->release = NULL; }

static void release_batch(ArrowArray *array) {
  Batch *batch = array->owner;
  array->release = NULL;
  batch->is_released = true;
}

ArrowArray batch_export(Batch *batch, ArrowSchema *const *fields) {
  static const void *NO_VALIDITY[1];
  for (int i = 0; i < batch->count; i++) {
    BatchColumn *column = &batch->columns[i];
    if (column->is_present) pack_bits_in_place(column->is_present, batch->rows);
    if (fields[i]->format[0] == 'b') pack_bits_in_place(column->values, batch->rows);
    column->buffers[0] = column->is_present;
    column->buffers[1] = column->values;
    column->buffers[2] = column->text;
    column->array = (ArrowArray){.length = batch->rows,
                                 .null_count = column->is_present ? -1 : 0,
                                 .buffer_count = column->text ? 3 : 2,
                                 .buffers = column->buffers,
                                 .release = keep_column};
    batch->children[i] = &column->array;
  }
  return (ArrowArray){.length = batch->rows,
                      .buffer_count = 1,
                      .child_count = batch->count,
                      .buffers = NO_VALIDITY,
                      .children = batch->children,
                      .release = release_batch,
                      .owner = batch};
}
