// What Lua cannot ask of its terminal and its process.
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <wchar.h>

#include "bind/support/arguments.h"

// (file): gives its columns and rows if it is a terminal.
static int terminal_size(lua_State *L) {
  const luaL_Stream *file = luaL_testudata(L, 1, LUA_FILEHANDLE);
  struct winsize size;
  if (!file || !file->closef || ioctl(fileno(file->f), TIOCGWINSZ, &size)) return 0;
  lua_pushinteger(L, size.ws_col ? size.ws_col : 80);
  lua_pushinteger(L, size.ws_row ? size.ws_row : 24);
  return 2;
}

static locale_t utf8;

static void open_utf8(void) { utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL); }

// (UTF-8): gives the columns that it takes in a terminal, where some characters take two and some none.
static int text_width(lua_State *L) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  size_t left;
  const char *next = luaL_checklstring(L, 1, &left);
  lua_Integer width = 0;
  pthread_once(&once, open_utf8);
  locale_t before = uselocale(utf8);
  while (left > 0) {
    wchar_t character = 0;
    size_t size = mbrtowc(&character, next, left, &(mbstate_t){0});
    bool is_whole = size > 0 && size <= left;
    width += is_whole && wcwidth(character) >= 0 ? wcwidth(character) : 1;
    next += is_whole ? size : 1, left -= is_whole ? size : 1;
  }
  uselocale(before);
  lua_pushinteger(L, width);
  return 1;
}

// (a list that starts with a program's path, a variable to set for it): it returns only by an error.
static int replace_process(lua_State *L) {
  char **words = push_words(L, 1);
  setenv(luaL_checkstring(L, 2), "1", true);
  execv(words[0], words);
  raise_error(L, "cannot run %s: %s", words[0], strerror(errno));
}

void open_terminal(lua_State *L) {
  static const luaL_Reg functions[] = {{"terminal_size", terminal_size},
                                       {"text_width", text_width},
                                       {"replace_process", replace_process},
                                       {NULL, NULL}};
  define_functions(L, functions);
}
