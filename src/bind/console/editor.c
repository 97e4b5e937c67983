// Reading the prompt's lines: with libedit where that is installed, and else plainly. A process has one
// editor.
#include <stdio.h>
#include <stdlib.h>

#include "backend/library.h"
#include "base/interrupt.h"
#include "bind/support/arguments.h"

// From histedit.h.
enum {
  EL_PROMPT = 0,
  EL_EDITOR = 2,
  EL_SIGNAL = 3,
  EL_BIND = 4,
  EL_ADDFN = 9,
  EL_HIST = 10,
  EL_PREP_TERM = 16
};
enum { H_SETSIZE = 1, H_ENTER = 10, H_LOAD = 17, H_SAVE = 18, H_SETUNIQUE = 20 };
enum { CC_REFRESH = 4, CC_ERROR = 6, CC_REDISPLAY = 8 };
typedef struct {
  const char *start, *cursor, *end;
} LineInfo;
typedef struct {
  int number;
  const char *text;
} HistoryEvent;

static struct {
  void *(*el_init)(const char *program, FILE *in, FILE *out, FILE *errors);
  int (*el_set)(void *editor, int setting, ...);
  int (*el_source)(void *editor, const char *path);
  const char *(*el_gets)(void *editor, int *count);
  const LineInfo *(*el_line)(void *editor);
  int (*el_insertstr)(void *editor, const char *text);
  void *(*history_init)(void);
  int (*history)(void *history, HistoryEvent *event, int action, ...);
} libedit;

// clang-format off
#define ENTRY(name) {#name, &libedit.name, false}
static const LibrarySymbol SYMBOLS[] = {
    ENTRY(el_init), ENTRY(el_set), ENTRY(el_source), ENTRY(el_gets), ENTRY(el_line), ENTRY(el_insertstr),
    ENTRY(history_init), ENTRY(history), {0}};
// clang-format on

enum { HISTORY_LINES = 1000 };
enum { PROMPT = 1, COMPLETER }; // on the stack of read_line

static struct {
  void *editor, *history;
  locale_t utf8; // in the C locale libedit drops every byte that is not ASCII
  lua_State *L;
} console;

static const char *current_prompt(void *editor) {
  (void)editor;
  return lua_tostring(console.L, PROMPT);
}

static int ask_completer(lua_State *L) {
  const LineInfo *line = libedit.el_line(console.editor);
  lua_pushlstring(L, line->start, (size_t)(line->cursor - line->start));
  lua_call(L, 1, 2);
  return 2;
}

// The completer takes the text before the cursor, and gives what to insert and what to list, or nil.
static unsigned char complete(void *editor, int key) {
  (void)key;
  lua_State *L = console.L;
  lua_settop(L, COMPLETER);
  lua_pushcfunction(L, ask_completer);
  lua_pushvalue(L, COMPLETER);
  if (lua_pcall(L, 1, 2, 0) != LUA_OK) return CC_ERROR;
  const char *insertion = lua_tostring(L, -2), *listing = lua_tostring(L, -1);
  if (insertion) libedit.el_insertstr(editor, insertion);
  if (!listing) return insertion ? CC_REFRESH : CC_ERROR;
  printf("\n%s\n", listing);
  return CC_REDISPLAY;
}

// (path): gives the reason if it does not open.
static int open_libedit(lua_State *L) {
  static Library library = {.name = "libedit", .symbols = SYMBOLS};
  lua_pushstring(L, library_open(&library, check_string(L, 1, "a path")) == OK ? NULL : failure_message());
  return 1;
}

static void bind_keys(void *editor) {
  static const char *const keys[][2] = {{"^I", "complete"},
                                        {"^R", "em-inc-search-prev"},
                                        {"^W", "ed-delete-prev-word"},
                                        {"\\e[3~", "ed-delete-next-char"},
                                        {"\\e[1;5C", "em-next-word"},
                                        {"\\e[1;5D", "ed-prev-word"}};
  libedit.el_set(editor, EL_EDITOR, "emacs");
  libedit.el_set(editor, EL_ADDFN, "complete", "Complete a name", complete);
  for (int i = 0; i < COUNT_OF(keys); i++) libedit.el_set(editor, EL_BIND, keys[i][0], keys[i][1], NULL);
}

// (the history's path), once libedit is open.
static int start_editor(lua_State *L) {
  const char *path = check_string(L, 1, "a path");
  console.utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
  locale_t before = uselocale(console.utf8);
  console.history = libedit.history_init();
  console.editor = console.history ? libedit.el_init("lua-cuda", stdin, stdout, stderr) : NULL;
  if (console.editor) {
    HistoryEvent event;
    libedit.history(console.history, &event, H_SETSIZE, HISTORY_LINES);
    libedit.history(console.history, &event, H_SETUNIQUE, 1);
    libedit.history(console.history, &event, H_LOAD, path);
    libedit.el_set(console.editor, EL_HIST, libedit.history, console.history);
    libedit.el_set(console.editor, EL_PROMPT, current_prompt);
    libedit.el_set(console.editor, EL_SIGNAL, 1);
    bind_keys(console.editor);
    libedit.el_source(console.editor, NULL);
  }
  uselocale(before);
  return 0;
}

// (statement, the history's path)
static int remember(lua_State *L) {
  if (!console.editor) return 0;
  const char *statement = luaL_checkstring(L, 1), *path = luaL_checkstring(L, 2);
  locale_t before = uselocale(console.utf8);
  HistoryEvent event;
  libedit.history(console.history, &event, H_ENTER, statement);
  libedit.history(console.history, &event, H_SAVE, path);
  uselocale(before);
  return 0;
}

static const char *read_plainly(const char *prompt) {
  static char *line;
  static size_t room;
  fputs(prompt, stdout);
  fflush(stdout);
  clearerr(stdin);
  return getline(&line, &room, stdin) < 0 ? NULL : line;
}

static const char *read_with_editor(lua_State *L) {
  console.L = L;
  locale_t before = uselocale(console.utf8);
  libedit.el_set(console.editor, EL_PREP_TERM, 1); // or keys that follow the prompt at once are shown twice
  const char *line = libedit.el_gets(console.editor, &(int){0});
  uselocale(before);
  return line;
}

// (prompt, completer): gives a line with its end; false after Ctrl-C; or nil at the end of the input.
static int read_line(lua_State *L) {
  const char *prompt = luaL_checkstring(L, PROMPT);
  interrupt_is_pending = false;
  const char *line = console.editor ? read_with_editor(L) : read_plainly(prompt);
  if (!line && interrupt_is_pending)
    lua_pushboolean(L, false);
  else
    lua_pushstring(L, line);
  return 1;
}

void open_editor(lua_State *L) {
  static const luaL_Reg functions[] = {{"open_libedit", open_libedit},
                                       {"start_editor", start_editor},
                                       {"remember", remember},
                                       {"read_line", read_line},
                                       {NULL, NULL}};
  define_functions(L, functions);
}
