#include "backend/library.h"

#include <dlfcn.h>
#include <pthread.h>

static Status load(Library *library, const char *path) {
  void *handle = dlopen(path, RTLD_NOW); // never closed: its threads may outlive us
  if (!handle) return invalid("cannot open %s: %s", library->name, dlerror());
  for (const LibrarySymbol *symbol = library->symbols; symbol->name; symbol++) {
    *(void **)symbol->slot = dlsym(handle, symbol->name);
    if (!*(void **)symbol->slot && !symbol->is_optional) return invalid("%s has no %s", path, symbol->name);
  }
  library->is_open = true;
  return OK;
}

Status library_open(Library *library, const char *path) {
  static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
  pthread_mutex_lock(&lock);
  Status status = library->is_open ? OK : load(library, path);
  pthread_mutex_unlock(&lock);
  return status;
}
