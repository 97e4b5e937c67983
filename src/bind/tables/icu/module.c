// The private module cuda.libicu, which turns ICU's time zones and cases into tables for the kernels.
#include <lauxlib.h>
#include <lua.h>
#include <stdbool.h>
#include <string.h>
#include <unicode/ucal.h>
#include <unicode/uchar.h>
#include <unicode/ustring.h>

enum { LONGEST_NAME = 128, MOST_PERIODS = 4096, CODE_POINTS = 0x20000, LONGEST_CASE = 7 };
#define EARLIEST_MS (-1e13) // in 1653, before any zone had a change
#define LATEST_MS 1.7e13    // in 2508, past the cycle that kernels/runtime/text/dates.h repeats

static int list_periods(UCalendar *calendar, int64_t (*periods)[2], UErrorCode *status) {
  UDate start = EARLIEST_MS;
  int count = 0;
  do {
    ucal_setMillis(calendar, start, status);
    periods[count][0] = (int64_t)start / 1000;
    periods[count++][1] =
        (ucal_get(calendar, UCAL_ZONE_OFFSET, status) + ucal_get(calendar, UCAL_DST_OFFSET, status)) / 1000;
  } while (count < MOST_PERIODS &&
           ucal_getTimeZoneTransitionDate(calendar, UCAL_TZ_TRANSITION_NEXT, &start, status) &&
           start < LATEST_MS);
  return count;
}

// (a zone's name): gives packed i64, with each period's start and offset in seconds; or nil if it is unknown.
static int zone_periods(lua_State *L) {
  size_t length;
  const char *given = luaL_checklstring(L, 1, &length);
  int64_t(*periods)[2] = lua_newuserdatauv(L, MOST_PERIODS * sizeof *periods, 0);
  UChar name[LONGEST_NAME], canonical[LONGEST_NAME];
  UErrorCode status = U_ZERO_ERROR;
  UBool is_listed;
  int32_t size = 0;
  if (length >= LONGEST_NAME) return 0;
  u_strFromUTF8(name, LONGEST_NAME, &size, given, (int32_t)length, &status);
  ucal_getCanonicalTimeZoneID(name, size, canonical, LONGEST_NAME, &is_listed, &status);
  UCalendar *calendar = ucal_open(name, size, "", UCAL_GREGORIAN, &status);
  int count = U_SUCCESS(status) ? list_periods(calendar, periods, &status) : 0;
  ucal_close(calendar);
  if (U_FAILURE(status)) return 0;
  lua_pushlstring(L, (const char *)periods, count * sizeof *periods);
  return 1;
}

// Its other case as UTF-8, and then a byte with that length, and the properties Cased and Case_Ignorable.
static void describe_case(UChar32 point, bool is_upper, char entry[LONGEST_CASE + 1]) {
  int32_t length = 0, size = 0;
  memset(entry, 0, LONGEST_CASE + 1);
  if (u_hasBinaryProperty(point, is_upper ? UCHAR_CHANGES_WHEN_UPPERCASED : UCHAR_CHANGES_WHEN_LOWERCASED)) {
    UChar given[2], mapped[LONGEST_CASE];
    UErrorCode status = U_ZERO_ERROR;
    u_strFromUTF32(given, 2, &size, &point, 1, &status);
    size = (is_upper ? u_strToUpper : u_strToLower)(mapped, LONGEST_CASE, given, size, "", &status);
    u_strToUTF8(entry, LONGEST_CASE, &length, mapped, size, &status);
    if (U_FAILURE(status)) length = 0;
  }
  entry[LONGEST_CASE] = (char)(length | u_hasBinaryProperty(point, UCHAR_CASED) << 6 |
                               u_hasBinaryProperty(point, UCHAR_CASE_IGNORABLE) << 7);
}

// (whether to the upper case): gives packed u64, one for each code point. None past these has a case.
static int cases(lua_State *L) {
  bool is_upper = lua_toboolean(L, 1);
  luaL_Buffer buffer;
  size_t size = (size_t)CODE_POINTS * (LONGEST_CASE + 1);
  char *entry = luaL_buffinitsize(L, &buffer, size);
  for (UChar32 point = 0; point < CODE_POINTS; point++, entry += LONGEST_CASE + 1)
    describe_case(point, is_upper, entry);
  luaL_pushresultsize(&buffer, size);
  return 1;
}

__attribute__((visibility("default"))) int luaopen_cuda_libicu(lua_State *L);
int luaopen_cuda_libicu(lua_State *L) {
  static const luaL_Reg functions[] = {{"zone_periods", zone_periods}, {"cases", cases}, {NULL, NULL}};
  luaL_newlib(L, functions);
  return 1;
}
