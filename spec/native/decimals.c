// The specs' oracle for doubles as text, which is the C library.
#include <lauxlib.h>
#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST = 900 };

static uint64_t next_random(uint64_t *state) {
  uint64_t bits = *state += 0x9e3779b97f4a7c15U;
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9U;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111ebU;
  return bits ^ bits >> 31;
}

// A quarter each: any bits, subnormals and powers of two, everyday sizes, and few digits.
static double draw(uint64_t *state) {
  uint64_t bits = next_random(state), choice = next_random(state);
  if (choice % 4 == 1) bits = choice & 4 ? bits >> (12 + bits % 52) : (bits >> 52 << 52) + bits % 2;
  double value;
  memcpy(&value, &bits, sizeof value);
  if (choice % 4 == 2) value = ldexp((double)(int64_t)bits, (int)(choice / 4 % 120) - 110);
  if (choice % 4 == 3) value = (double)(bits >> bits % 64) / pow(10, (double)(choice / 4 % 20));
  return isfinite(value) && fabs(value) < 1.79e308 ? value : 1.5;
}

// One in 64 is the point halfway to the next double, in full or cut short, which is the hardest to round.
static int spell(char *text, double value, uint64_t choice) {
  int digits = (int)(choice / 64 % 25);
  if (choice % 64 == 0) {
    long double halfway = ((long double)value + nextafter(value, 0)) / 2;
    return snprintf(text, LONGEST, "%.*Le\n", choice & 64 ? 780 : 17 + digits, halfway);
  }
  if (choice % 2 == 0 && fabs(value) < 1e30) return snprintf(text, LONGEST, "%#.*f\n", digits, value);
  return snprintf(text, LONGEST, "%.*e\n", fabs(value) < 1e308 ? digits : 17, value);
}

// (count, seed): gives numbers as lines of text, packed doubles that strtod makes of them, and the packed
// doubles that they were printed from.
static int draw_lines(lua_State *L) {
  size_t count = (size_t)luaL_checkinteger(L, 1);
  uint64_t state = (uint64_t)luaL_checkinteger(L, 2);
  double *parsed = lua_newuserdatauv(L, 2 * count * sizeof *parsed, 0), *drawn = parsed + count;
  luaL_Buffer lines;
  luaL_buffinit(L, &lines);
  for (size_t i = 0; i < count; i++) {
    char text[LONGEST];
    drawn[i] = draw(&state);
    luaL_addlstring(&lines, text, (size_t)spell(text, drawn[i], next_random(&state)));
    parsed[i] = strtod(text, NULL);
  }
  luaL_pushresult(&lines);
  lua_pushlstring(L, (const char *)parsed, count * sizeof *parsed);
  lua_pushlstring(L, (const char *)drawn, count * sizeof *drawn);
  return 3;
}

// Without zeros at either end.
static int significant_digits(const char *text, char *digits) {
  int count = 0;
  for (; *text && *text != 'e' && *text != '\n'; text++)
    if (*text >= (count ? '0' : '1') && *text <= '9') digits[count++] = *text;
  while (count > 0 && digits[count - 1] == '0') count--;
  digits[count] = '\0';
  return count;
}

static bool is_shortest(const char *line, double value) {
  char ours[40], theirs[40], text[40];
  double parsed = strtod(line, NULL);
  if (parsed != value || signbit(parsed) != signbit(value)) return false;
  int count = significant_digits(line, ours);
  snprintf(text, sizeof text, "%.*e", count - 2, value);
  if (count > 1 && strtod(text, NULL) == value) return false;
  // At a power of two the nearest number of so many digits may not give the value back, though the next does.
  snprintf(text, sizeof text, "%.*e", count - 1, value);
  significant_digits(text, theirs);
  return strcmp(ours, theirs) == 0 || strtod(text, NULL) != value;
}

// (lines of text, packed doubles): gives the first line that is not the shortest and nearest for its double.
static int find_misprint(lua_State *L) {
  size_t bytes;
  const char *line = luaL_checkstring(L, 1), *packed = luaL_checklstring(L, 2, &bytes);
  for (size_t at = 0; at < bytes; at += sizeof(double)) {
    double value;
    memcpy(&value, packed + at, sizeof value);
    const char *end = strchr(line, '\n');
    if (!end || end - line > 30 || !is_shortest(line, value)) {
      lua_pushlstring(L, line, end ? (size_t)(end - line) : 0);
      return 1;
    }
    line = end + 1;
  }
  return 0;
}

__attribute__((visibility("default"))) int luaopen_spec_native_decimals(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"draw_lines", draw_lines}, {"find_misprint", find_misprint}, {NULL, NULL}};
  luaL_newlib(L, functions);
  return 1;
}
