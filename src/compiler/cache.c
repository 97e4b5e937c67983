// Compiled code on disk. An entry is the output of one unit, linked under the hash of each request's key.
//
// It holds a checksum and then fields, each as its length, its bytes and a zero: the record of dependencies,
// the binary, the PTX, the symbols, the warnings, and the keys. It is used only if the checksum is right, it
// holds the whole key, and the dependencies are as they were. Other processes may read and replace entries at
// any time.
#include <dirent.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <utime.h>

#include "compiler/unit.h"

enum { RECORD, BINARY, PTX, SYMBOLS, WARNINGS, FIRST_KEY, HASH_DIGITS = 32 };

bool cache_open(const char *folder) {
  struct stat info;
  make_folders(folder);
  return stat(folder, &info) == 0 && S_ISDIR(info.st_mode) && info.st_uid == geteuid() &&
         !(info.st_mode & (S_IRWXG | S_IRWXO));
}

static const char *path_of(Arena *arena, const Compiler *compiler, const char *key) {
  return arena_print(arena, "%s/%s", compiler->cache, hash_of(key, strlen(key)).digits);
}

// Takes the next field off the front of `rest`. Its data is NULL if there is none.
static Bytes take_field(Bytes *rest) {
  size_t size;
  if (rest->size <= sizeof size) return (Bytes){0};
  memcpy(&size, rest->data, sizeof size);
  if (size >= rest->size - sizeof size) return (Bytes){0};
  Bytes field = {rest->data + sizeof size, size};
  *rest = (Bytes){field.data + size + 1, rest->size - sizeof size - size - 1};
  return field;
}

bool cache_find(Arena *arena, const Compiler *compiler, const char *key, Output *output) {
  const char *path = path_of(arena, compiler, key);
  Bytes entry = read_file(arena, path, compiler->cache_limit), fields[FIRST_KEY];
  if (entry.size < HASH_DIGITS) return false;
  Bytes rest = {entry.data + HASH_DIGITS, entry.size - HASH_DIGITS};
  if (memcmp(entry.data, hash_of(rest.data, rest.size).digits, HASH_DIGITS) != 0) return false;
  for (int i = 0; i < FIRST_KEY; i++) fields[i] = take_field(&rest);
  Bytes stored_key = take_field(&rest);
  while (stored_key.data && strcmp(stored_key.data, key) != 0) stored_key = take_field(&rest);
  if (!stored_key.data || !dependencies_are_unchanged(arena, compiler, fields[RECORD].data)) return false;
  utime(path, NULL);
  *output = (Output){fields[BINARY], fields[PTX].data, fields[SYMBOLS].data, fields[WARNINGS].data,
                     .is_cached = true};
  return true;
}

typedef struct {
  const char *path;
  int64_t bytes, last_used;
} Entry;

static int compare_last_use(const void *first, const void *second) {
  const Entry *a = first, *b = second;
  return (a->last_used > b->last_used) - (a->last_used < b->last_used);
}

typedef struct {
  DIR *folder;
  Strings names;
} Listing;

static Status list_entries(Arena *arena, void *argument) {
  Listing *listing = argument;
  for (const struct dirent *entry; (entry = readdir(listing->folder));)
    if (strspn(entry->d_name, "0123456789abcdef") == HASH_DIGITS && !entry->d_name[HASH_DIGITS])
      strings_add(arena, &listing->names, arena_copy(arena, entry->d_name, HASH_DIGITS));
  return OK;
}

// Removes the entries that were used longest ago, until the rest are within the limit.
static void sweep(Arena *arena, const Compiler *compiler) {
  Listing listing = {opendir(compiler->cache), {0}};
  if (!listing.folder) return;
  arena_run(arena, list_entries, &listing);
  closedir(listing.folder);
  Entry *entries = arena_allocate(arena, (size_t)listing.names.count * sizeof *entries);
  int64_t count = 0, total = 0;
  FOR_EACH_STRING (name, listing.names) {
    struct stat info;
    const char *path = arena_print(arena, "%s/%s", compiler->cache, name);
    if (stat(path, &info)) continue;
    entries[count] = (Entry){path, info.st_size / max64((int64_t)info.st_nlink, 1), changed_at(&info)};
    total += entries[count++].bytes;
  }
  qsort(entries, (size_t)count, sizeof *entries, compare_last_use);
  for (const Entry *oldest = entries; total > compiler->cache_limit; oldest++) {
    remove_tree(oldest->path);
    total -= oldest->bytes;
  }
}

// A sweep reads the whole folder, so a process does one at its first entry, and another only when it has
// added a good part of the limit.
static void sweep_if_due(Arena *arena, const Compiler *compiler, int64_t added) {
  static _Atomic int64_t allowance;
  if (atomic_fetch_sub(&allowance, added) > added) return;
  allowance = compiler->cache_limit / 8;
  sweep(arena, compiler);
}

static Bytes bytes_of(const char *text) { return (Bytes){text, strlen(text)}; }

void cache_store(Unit *unit, const char *record) {
  Arena *arena = &unit->arena;
  const Output *output = &unit->request.output;
  int count = FIRST_KEY + unit->keys.count;
  Bytes *fields = arena_allocate(arena, (size_t)count * sizeof *fields);
  fields[RECORD] = bytes_of(record);
  fields[BINARY] = output->binary;
  fields[PTX] = bytes_of(output->ptx);
  fields[SYMBOLS] = bytes_of(output->symbols);
  fields[WARNINGS] = bytes_of(output->warnings);
  for (int i = FIRST_KEY; i < count; i++) fields[i] = bytes_of(unit->keys.items[i - FIRST_KEY]);

  size_t size = HASH_DIGITS;
  for (int i = 0; i < count; i++) size += sizeof size + fields[i].size + 1;
  char *entry = arena_allocate(arena, size), *end = entry + HASH_DIGITS;
  for (int i = 0; i < count; i++) {
    end = mempcpy(end, &fields[i].size, sizeof size);
    end = mempcpy(end, fields[i].data, fields[i].size + 1);
  }
  memcpy(entry, hash_of(entry + HASH_DIGITS, size - HASH_DIGITS).digits, HASH_DIGITS);

  const char *first = path_of(arena, unit->compiler, unit->keys.items[0]);
  if (!write_file(arena, first, entry, size)) return;
  for (int i = 1; i < unit->keys.count; i++) {
    const char *path = path_of(arena, unit->compiler, unit->keys.items[i]);
    unlink(path);
    if (link(first, path)) break;
  }
  sweep_if_due(arena, unit->compiler, (int64_t)size);
}
