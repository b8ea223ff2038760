#include "data/io/times.h"

#include <algorithm>
#include <chrono>
#include <clocale>
#include <cstdio>
#include <cstring>
#include <ctime>
#include <initializer_list>

#include "paddle_mini/base/text.h"

namespace paddle_mini {
namespace {

constexpr double kSecondsADay = 86400;

// Moves `text` past what the pattern matches. Month names are English whatever the host's locale.
bool TakePattern(const char*& text, const char* pattern, std::tm& parts) {
  static const locale_t kPlain = newlocale(LC_ALL_MASK, "C", nullptr);
  const char* end = strptime_l(text, pattern, &parts, kPlain);
  if (end != nullptr) text = end;
  return end != nullptr;
}

std::optional<double> TakeDate(const char*& text, std::initializer_list<const char*> patterns) {
  namespace calendar = std::chrono;
  for (const char* pattern : patterns) {
    std::tm parts{.tm_mday = 1};
    const char* rest = text;
    if (!TakePattern(rest, pattern, parts) || std::strchr(" T,", *rest) == nullptr) continue;
    const calendar::year_month_day date(calendar::year(parts.tm_year + 1900),
                                        calendar::month(parts.tm_mon + 1),
                                        calendar::day(parts.tm_mday));
    if (!date.ok() || date.year() < calendar::year(1000)) continue;
    text = rest;
    return kSecondsADay * static_cast<double>(calendar::sys_days(date).time_since_epoch().count());
  }
  return std::nullopt;
}

const char* TakeFraction(const char* digits, double& fraction) {
  const size_t count = std::strspn(digits, "0123456789");
  fraction = Parse<double>(Cat("0.", std::string_view(digits, count))).value_or(0);
  return digits + count;
}

// The seconds from midnight in UTC.
std::optional<double> ParseClock(const char* text) {
  std::tm parts{}, zone{};
  if (!TakePattern(text, "%I:%M:%S %p", parts) && !TakePattern(text, "%I:%M %p", parts) &&
      !TakePattern(text, "%H:%M:%S", parts = {}) && !TakePattern(text, "%H:%M", parts = {}))
    return std::nullopt;
  double fraction = 0;
  if (*text == '.' || *text == ',') text = TakeFraction(text + 1, fraction);
  if (!TakePattern(text, " UTC", zone) && !TakePattern(text, " GMT", zone))
    TakePattern(text, " %z", zone);
  if (*text != '\0') return std::nullopt;
  return static_cast<double>(3600 * parts.tm_hour + 60 * parts.tm_min + parts.tm_sec -
                             zone.tm_gmtoff) +
         fraction;
}

}  // namespace

std::optional<double> ParseTime(std::string_view cell, bool day_first) {
  char copy[48] = {};
  if (cell.size() < 6 || cell.size() >= sizeof copy ||
      cell.find_first_of("-/. JFMASOND") == cell.npos ||
      cell.find_first_of("0123456789") == cell.npos)
    return std::nullopt;
  cell.copy(copy, cell.size());
  const char* text = copy;
  std::optional<double> date = TakeDate(text, {"%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d"});
  if (!date && cell.size() == 7) date = TakeDate(text, {"%Y-%m"});
  if (!date) {
    date = day_first ? TakeDate(text, {"%d/%m/%Y", "%d-%m-%Y", "%d/%m/%y"})
                     : TakeDate(text, {"%m/%d/%Y", "%m-%d-%Y", "%m/%d/%y"});
  }
  if (!date) {
    date = TakeDate(text, {"%d.%m.%Y", "%d %b %Y", "%d-%b-%Y", "%d-%b-%y", "%b %d, %Y", "%b %d %Y",
                           "%a, %d %b %Y", "%b-%Y", "%b %Y", "%d%b%Y"});
  }
  if (!date || *text == '\0') return date;
  const std::optional<double> clock = ParseClock(text + 1);
  return clock ? std::optional(*date + *clock) : std::nullopt;
}

std::string SpellTime(double time) {
  const CalendarTime at = CalendarOf(time);
  const auto micros = std::min<int64_t>(std::llround(at.second * 1e6), 86'399'999'999);
  const auto second = static_cast<int>(micros / 1'000'000);
  char text[96];
  std::snprintf(text, sizeof text, "%04d-%02d-%02d %02d:%02d:%02d.%06d", at.year, at.month, at.day,
                second / 3600, second / 60 % 60, second % 60, static_cast<int>(micros % 1'000'000));
  return {text, std::strlen(text) - (micros % 1'000'000 == 0 ? 7 : 0)};
}

CalendarTime CalendarOf(double time) {
  constexpr double kFurthest = 1e7 * kSecondsADay;  // std::chrono's years end at 32767.
  time = std::clamp(time, -kFurthest, kFurthest);
  const double days = std::floor(time / kSecondsADay);
  const std::chrono::sys_days day{std::chrono::days(static_cast<int>(days))};
  const std::chrono::year_month_day date(day);
  return {int{date.year()}, static_cast<int>(unsigned{date.month()}),
          static_cast<int>(unsigned{date.day()}),
          static_cast<int>(std::chrono::weekday(day).iso_encoding()) - 1,
          time - days * kSecondsADay};
}

}  // namespace paddle_mini
