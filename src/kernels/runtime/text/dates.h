// The kernels of cuda.date and cuda.text.time, which know time zones.
#pragma once

#include "operators.h"
#include "tables/bisect.h"
#include "text/looks.h"
#include "text/printer.h"

namespace lua_cuda {
// tables/dates.lua has the same numbers. STEP is a number of seconds.
enum Unit { YEAR, QUARTER, MONTH, WEEK, DAY, WEEKDAY, HOUR, MINUTE, SECOND, STEP };

DEVICE int64_t rounded_down(int64_t value, int64_t step) { return value - (value % step + step) % step; }

// The periods in which a zone's offset from UTC stays the same: each one's start, and its offset. The first
// has no start. They reach a whole cycle of the calendar past CYCLE_START, and later times repeat that cycle.
struct Zone {
  static constexpr int64_t CYCLE_START = 4102444800, CYCLE = int64_t(ERA_DAYS) * DAY_SECONDS;
  const int64_t *periods;
  int count;

  DEVICE int64_t start(int period) const { return periods[2 * period]; }
  DEVICE int64_t offset(int period) const { return periods[2 * period + 1]; }

  static DEVICE int64_t cycles_in(int64_t time) {
    return time < CYCLE_START + CYCLE ? 0 : rounded_down(time - CYCLE_START, CYCLE);
  }

  DEVICE int period_at(int64_t time) const {
    return int(first_where(1, count, [&](int64_t period) { return start(int(period)) > time; })) - 1;
  }

  DEVICE int64_t local(int64_t time) const { return time + offset(period_at(time - cycles_in(time))); }

  // Gives how many times the clocks showed this reading, and in `time` one of them.
  DEVICE int find(int64_t reading, int64_t &time) const {
    const int64_t near = reading - cycles_in(reading);
    int found = 0;
    for (int period = period_at(near - 2 * DAY_SECONDS); period <= period_at(near + 2 * DAY_SECONDS);
         period++) {
      if (period_at(near - offset(period)) != period) continue;
      time = reading - offset(period);
      found++;
    }
    return found;
  }

  // The last time up to `time` when the clocks reached a reading. If they showed it twice, a day starts at
  // the first, but each of two hours with one name is an hour of its own.
  DEVICE int64_t reached(int64_t time, int64_t reading, bool takes_first) const {
    const int64_t cycles = cycles_in(time);
    int period = period_at(time - cycles);
    reading -= cycles;
    for (; period > 0; period--) {
      const bool is_in_period = reading - offset(period) >= start(period);
      const bool was_shown_before = reading - offset(period - 1) < start(period);
      if (is_in_period && !(takes_first && was_shown_before)) break;
      if (!was_shown_before) return start(period) + cycles; // The clocks jumped past it.
    }
    return reading - offset(period) + cycles;
  }
};

DEVICE int weekday_of(int days) { return (days % 7 + 10) % 7 + 1; }

// `faults` gets whether a time is missing, which gives 0; and whether one is beyond the calendar.
template <class = void>
__global__ void take_part(int64_t *parts, int *faults, const double *times, int64_t count, int unit,
                          const int64_t *periods, int period_count) {
  for_each_index(count, [=](int64_t index) {
    parts[index] = 0;
    if (!(fabs(times[index]) < LATEST_TIME)) return raise_flag(faults + (times[index] == times[index]));
    const int64_t local = Zone{periods, period_count}.local(int64_t(floor(times[index])));
    const int days = int(rounded_down(local, DAY_SECONDS) / DAY_SECONDS);
    const int seconds = int(local - int64_t(days) * DAY_SECONDS), thursday = days + 4 - weekday_of(days);
    switch (unit) {
      case YEAR: parts[index] = Date::of(days).year; break;
      case QUARTER: parts[index] = (Date::of(days).month + 2) / 3; break;
      case MONTH: parts[index] = Date::of(days).month; break;
      case WEEK: parts[index] = (thursday - Date{Date::of(thursday).year, 1, 1}.days()) / 7 + 1; break;
      case DAY: parts[index] = Date::of(days).day; break;
      case WEEKDAY: parts[index] = weekday_of(days); break;
      case HOUR: parts[index] = seconds / 3600; break;
      case MINUTE: parts[index] = seconds / 60 % 60; break;
      default: parts[index] = seconds % 60;
    }
  });
}

// A STEP is `micros` long. What is missing or beyond the calendar stays as it is.
template <class = void>
__global__ void floor_times(double *results, const double *times, int64_t count, int unit, int64_t micros,
                            const int64_t *periods, int period_count) {
  constexpr int64_t MILLION = 1000000;
  const Zone zone = {periods, period_count};
  for_each_index(count, [=](int64_t index) {
    const double time = results[index] = times[index];
    if (!(fabs(time) < LATEST_TIME)) return;
    const int64_t whole = int64_t(floor(time)), local = zone.local(whole);
    if (unit == STEP && micros % MILLION != 0) {
      if (!(fabs(time) < 9e12)) return; // Its microseconds would not fit, and it has none.
      int64_t ticks = whole * MILLION + int64_t(rint((time - double(whole)) * MILLION));
      ticks -= double(ticks) / MILLION > time;
      const int64_t offset = (local - whole) * MILLION;
      results[index] = double(rounded_down(ticks + offset, micros) - offset) / MILLION;
      return;
    }
    int days = int(rounded_down(local, DAY_SECONDS) / DAY_SECONDS);
    if (unit == WEEK) {
      days -= weekday_of(days) - 1;
    } else if (unit < WEEK) {
      const Date date = Date::of(days);
      days = Date{date.year,
                  unit == YEAR      ? 1
                  : unit == QUARTER ? (date.month - 1) / 3 * 3 + 1
                                    : date.month,
                  1}
                 .days();
    }
    const int64_t reading =
        unit == STEP ? rounded_down(local, micros / MILLION) : int64_t(days) * DAY_SECONDS;
    results[index] = double(zone.reached(whole, reading, unit != STEP || micros >= DAY_SECONDS * MILLION));
  });
}

// Bits that say what a string was.
enum {
  IS_NO_TIME = 1,
  IS_NOT_ONE_TIME = 2,
  HAS_DAY_FIRST = 4,
  HAS_MONTH_FIRST = 8,
  HAS_EITHER_FIRST = 16,
  IS_EXACT_ISO = 32
};

template <class = void>
__global__ void read_times(double *results, int *findings, const uint8_t *bytes, const int64_t *spans,
                           int64_t count, const uint8_t *format, int format_size, bool has_month_first,
                           const int64_t *periods, int period_count) {
  for_each_index(count, [=](int64_t index) {
    const Text text = spans[index] == MISSING_SPAN ? Text{} : text_of(bytes, spans[index]).trimmed();
    results[index] = canonical(double(NAN));
    findings[index] = 0;
    if (text.is_empty() || is_marker(text)) return;
    Time time = format_size > 0 ? read_formatted_time(text, {format, format + format_size}) : read_time(text);
    if (time.has_open_order && time.date.day != time.date.month && (time.is_valid || time.is_valid_swapped))
      findings[index] = !time.is_valid          ? HAS_MONTH_FIRST
                        : time.is_valid_swapped ? HAS_EITHER_FIRST
                                                : HAS_DAY_FIRST;
    if (time.has_open_order && has_month_first) {
      time.swap_day_and_month();
      time.is_valid = time.is_valid_swapped;
    }
    int64_t instant = time.is_valid ? time.whole_seconds() : 0;
    bool is_rounded;
    if (!time.is_valid) {
      findings[index] |= IS_NO_TIME;
    } else if (!time.has_zone && Zone{periods, period_count}.find(instant, instant) != 1) {
      findings[index] |= IS_NOT_ONE_TIME;
    } else {
      time.seconds += int(instant - time.whole_seconds());
      results[index] = time.value(is_rounded);
      if (!is_rounded && text.peek(4) == '-' && text.peek(7) == '-') findings[index] |= IS_EXACT_ISO;
    }
  });
}
} // namespace lua_cuda
