// The Gregorian calendar, in days since 1970. It counts years that start in March, so that the leap day comes
// last, and eras of 400 years, which all have the same days.
#pragma once

#include "text/text.h"

namespace lua_cuda {
constexpr int DAY_SECONDS = 86400, ERA_DAYS = 146097;
// Counting from so many eras before the year 0 keeps every year of six digits positive.
constexpr int EARLIER_ERAS = 2500, DAYS_TO_1970 = EARLIER_ERAS * ERA_DAYS + 719468;

struct Date {
  int year, month, day;

  DEVICE bool exists() const {
    if (month < 1 || month > 12 || day < 1) return false;
    if (month != 2) return day <= 30 + ((month + month / 8) & 1);
    return day <= 28 + (year % 4 == 0 && (year % 100 != 0 || year % 400 == 0));
  }

  DEVICE int days() const {
    const int years = year - (month <= 2) + 400 * EARLIER_ERAS, months = (month + 9) % 12;
    return 365 * years + years / 4 - years / 100 + years / 400 + (153 * months + 2) / 5 + day - 1 -
           DAYS_TO_1970;
  }

  static DEVICE Date of(int days) {
    const int era = (days + DAYS_TO_1970) / ERA_DAYS, in_era = (days + DAYS_TO_1970) % ERA_DAYS;
    const int years = (in_era - in_era / 1460 + in_era / 36524 - in_era / (ERA_DAYS - 1)) / 365;
    const int in_year = in_era - (365 * years + years / 4 - years / 100), months = (5 * in_year + 2) / 153;
    const int month = (months + 2) % 12 + 1;
    return {years + 400 * (era - EARLIER_ERAS) + (month <= 2), month, in_year - (153 * months + 2) / 5 + 1};
  }
};

// Each name ends at a space. Months count from 1, and weekdays from 0 for Sunday.
DEVICE const char *month_name(int month) {
  return &"january   february  march     april     may       june      "
          "july      august    september october   november  december  "[10 * (month - 1)];
}

DEVICE const char *weekday_name(int weekday) {
  return &"sunday    monday    tuesday   wednesday thursday  friday    saturday  "[10 * weekday];
}
} // namespace lua_cuda
