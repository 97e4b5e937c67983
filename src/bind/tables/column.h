// Column types. A column is a buffer whose numbers stand for something else, and its type says what. The
// buffer, its views and the results that are selected from it all share one type.
//
// For example, the text {"b", "a", "b"} is the i32 buffer {2, 1, 2} with a type whose labels are {"a", "b"}.
// That is dictionary encoding. A time is an f64 of seconds since 1970, and all times have the same type.
#pragma once

#include "bind/memory/buffer.h"

typedef enum { COLUMN_TEXT, COLUMN_TIME } ColumnKind;

// It is a userdata, whose user value is the list of labels. Each buffer that has it keeps it alive.
struct ColumnType {
  ColumnKind kind;
};

static inline bool is_text(const Buffer *buffer) {
  return buffer->object.column && buffer->object.column->kind == COLUMN_TEXT;
}

// These are properties of buffers.
int get_labels(lua_State *L, void *self);
int get_time(lua_State *L, void *self);

void check_same_labels(lua_State *L, const Buffer *dst, const Buffer *src);
void refuse_text(lua_State *L, const Buffer *buffer);
