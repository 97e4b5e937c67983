#include "bind/files/duckdb/labels.h"

#include <string.h>

enum { ROWS_FOR_A_SLOT = 16, FEWEST_BITS = 4, MOST_BITS = 15 };

struct CachedLabel {
  uint64_t words[2]; // the whole of a short label; of a long one its length, its start and a hash of the rest
  const char *bytes; // in the dictionary
  int32_t position;  // 0 in a slot that is empty
};

bool takes_text(lua_State *L, int dictionaries, int column) {
  bool is_text = lua_rawgeti(L, dictionaries, column + 1) == LUA_TTABLE;
  lua_pop(L, 1);
  return is_text;
}

const LabelCache *push_label_caches(lua_State *L, int dictionaries, int columns, int64_t rows) {
  int bits = FEWEST_BITS;
  while (bits < MOST_BITS && rows / ROWS_FOR_A_SLOT > 1 << bits) bits++;
  size_t slots = 0;
  for (int column = 0; column < columns; column++)
    slots += (size_t)takes_text(L, dictionaries, column) << bits;
  size_t bytes = (size_t)columns * sizeof(LabelCache) + slots * sizeof(CachedLabel);
  LabelCache *caches = memset(lua_newuserdatauv(L, bytes, 0), 0, bytes);
  CachedLabel *next = (CachedLabel *)(void *)(caches + columns);
  for (int column = 0; column < columns; column++) {
    if (!takes_text(L, dictionaries, column)) continue;
    caches[column] = (LabelCache){next, bits};
    next += (size_t)1 << bits;
  }
  return caches;
}

static void look_up(lua_State *L, const DuckString *label, CachedLabel *slot) {
  push_string(L, label);
  lua_pushvalue(L, -1);
  lua_rawget(L, -3);
  lua_Integer position = lua_tointeger(L, -1);
  lua_pop(L, 1);
  if (position == 0) {
    position = (lua_Integer)lua_rawlen(L, -2) + 1;
    if (position > INT32_MAX) raise_error(L, "text has a limit of 2^31 - 1 labels");
    lua_pushvalue(L, -1);
    lua_rawseti(L, -3, position);
    lua_pushinteger(L, position);
    lua_rawset(L, -3);
  } else {
    lua_pop(L, 1);
  }
  lua_rawgeti(L, -1, position); // Lua keeps equal long strings apart, and only this one is sure to last
  slot->bytes = lua_tostring(L, -1);
  slot->position = (int32_t)position;
  lua_pop(L, 1);
}

static uint64_t mix(uint64_t value) {
  value *= 0x9e3779b97f4a7c15;
  return value ^ value >> 32;
}

static uint64_t hash_long(const char *bytes, size_t length) {
  uint64_t hash = 0, word;
  for (size_t end = length; end >= sizeof word; end -= sizeof word) {
    memcpy(&word, bytes + end - sizeof word, sizeof word);
    hash = mix(hash ^ word);
  }
  return hash;
}

static int32_t position_of(lua_State *L, const LabelCache *cache, const DuckString *label) {
  uint64_t words[2];
  memcpy(words, label, sizeof words);
  size_t length = label->inlined.length;
  bool is_long = length > sizeof label->inlined.bytes;
  if (is_long) words[1] = hash_long(label->pointed.bytes, length);
  CachedLabel *slot = &cache->slots[mix(mix(words[0]) ^ words[1]) >> (64 - cache->bits)];
  bool is_cached = slot->position && memcmp(slot->words, words, sizeof words) == 0 &&
                   (!is_long || memcmp(slot->bytes, label->pointed.bytes, length) == 0);
  if (!is_cached) {
    look_up(L, label, slot);
    memcpy(slot->words, words, sizeof words);
  }
  return slot->position;
}

void encode_labels(lua_State *L, const LabelCache *cache, void *vector, const RowSpan *span,
                   int32_t *positions) {
  const DuckString *labels = duck.vector_get_data(vector);
  const uint64_t *validity = duck.vector_get_validity(vector);
  for (int64_t i = 0, row = span->first; i < span->count; i++, row++)
    positions[i] = is_present(validity, row) ? position_of(L, cache, &labels[row]) : 0;
}
