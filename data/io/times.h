#pragma once

#include <optional>
#include <string>
#include <string_view>

// A time is the seconds since 1970 began, in UTC. One that names no zone is taken to be in UTC.

namespace paddle_mini {

// A date, and maybe a time of day and an offset. `day_first` decides what 01/02/2024 is.
std::optional<double> ParseTime(std::string_view cell, bool day_first);

// What databases write for no date.
inline bool IsZeroDate(std::string_view cell) {
  return cell.starts_with("0000-00-00") || cell.starts_with("0001-01-01");
}

// As in 2024-01-31 18:30:00.
std::string SpellTime(double time);

struct CalendarTime {
  int year;
  int month;      // From 1.
  int day;        // Of the month, from 1.
  int weekday;    // From 0, for Monday.
  double second;  // Of the day.
};
CalendarTime CalendarOf(double time);

}  // namespace paddle_mini
