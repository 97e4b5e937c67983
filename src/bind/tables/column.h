// Column types. A column is a buffer whose numbers stand for something else, and its type says what. The
// buffer, its views and the results that are selected from it all share one type.
//
// For example, the text {"b", "a", "b"} is the i32 buffer {2, 1, 2} with a type whose labels are {"a", "b"}.
// That is dictionary encoding. A time is an f64 of seconds since 1970. A nullable column is of i64, whose
// least value means that one is missing. tables/values.lua gives types the methods that this file calls.
//
// Any buffer may also have a file type: a number from files/duckdb/file_types.lua for the type that it was
// loaded with, or 0. It is only a hint, which saving follows if the values fit, so plain numbers stay plain.
#pragma once

#include "bind/memory/buffer.h"

typedef enum { COLUMN_TEXT, COLUMN_TIME, COLUMN_NULLABLE } ColumnKind;

// It is a userdata, whose user values are the labels and the doubt. Each buffer that has it keeps it alive.
struct ColumnType {
  ColumnKind kind;
  bool hides_positions; // They are a chunk's own, and mean something else in the other chunks.
  const char *doubt;    // of unsettled text: why it is, and what settles it
};

// Whether its numbers would be wrong as values.
static inline bool is_encoded(const Buffer *buffer) {
  return buffer->object.column && buffer->object.column->kind != COLUMN_TIME;
}

// These are properties of buffers.
int get_labels(lua_State *L, void *self);
int get_time(lua_State *L, void *self);

// Each raises for a buffer that is encoded.
void refuse_arithmetic(lua_State *L, const Buffer *buffer);
void refuse_conversion(lua_State *L, const Buffer *buffer);
void refuse_hidden_positions(lua_State *L, const Buffer *buffer);

// The numbers on top of the stack, one or a table, were read from the buffer or array at index 1. This puts
// what they stand for in their place.
void decode_values(lua_State *L);
// The value at that index is to be written to the buffer or array at index 1. This puts numbers in its place.
void encode_values(lua_State *L, int index);
