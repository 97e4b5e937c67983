// Turns a column's text into positions. Its dictionary is a Lua table that lists the labels in the order that
// they were met, and has each one's position.
#pragma once

#include "bind/files/duckdb/duckdb.h"

typedef struct CachedLabel CachedLabel;

// Asking Lua for every cell would take as long as all of DuckDB's threads take to read the file.
typedef struct {
  CachedLabel *slots;
  int bits;
} LabelCache;

// Whether the list at that index has a dictionary for the column, which counts from 0.
bool takes_text(lua_State *L, int dictionaries, int column);
// One for each column, in a userdata. It serves while the dictionaries in the list at that index live.
const LabelCache *push_label_caches(lua_State *L, int dictionaries, int columns, int64_t rows);
// The dictionary is on top of the stack. A missing cell gets 0.
void encode_labels(lua_State *L, const LabelCache *cache, void *vector, const RowSpan *span,
                   int32_t *positions);
