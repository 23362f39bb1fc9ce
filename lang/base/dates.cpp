#include "lang/base/dates.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <span>
#include <vector>

#include "lang/base/decimal.hpp"
#include "lang/base/spelling.hpp"

namespace bmod {
namespace {

namespace chrono = std::chrono;

constexpr double seconds_in_a_day = 86'400;
constexpr std::string_view decimal_digits = "0123456789", small_letters = "abcdefghijklmnopqrstuvwxyz";
constexpr std::string_view month_names[] = {"january", "february", "march",     "april",   "may",      "june",
                                            "july",    "august",   "september", "october", "november", "december"};
constexpr std::string_view weekday_names[] = {"monday", "tuesday",  "wednesday", "thursday",
                                              "friday", "saturday", "sunday"};

// Takes from the front of `text` the longest run of these characters.
std::string_view take_run(std::string_view& text, std::string_view characters) {
  const std::string_view run = text.substr(0, text.find_first_not_of(characters));
  text.remove_prefix(run.size());
  return run;
}

bool take_word(std::string_view& text, std::string_view word) {
  if (!text.starts_with(word)) return false;
  text.remove_prefix(word.size());
  return true;
}

// -1 unless there are one to four digits.
int value_of_digits(std::string_view digits) {
  int value = -1;
  if (digits.size() <= 4) std::from_chars(digits.data(), digits.data() + digits.size(), value);
  return value;
}

// From 1, for a name or its first three or more letters; or else 0.
int number_of_name(std::string_view word, std::span<const std::string_view> names) {
  const auto found = std::ranges::find_if(names, [&](std::string_view name) { return name.starts_with(word); });
  return word.size() < 3 || found == names.end() ? 0 : static_cast<int>(found - names.begin()) + 1;
}

// Z, UTC, +01, +0100 or +01:00.
std::optional<int> zone_in(std::string_view text) {
  for (const std::string_view word : {"z", "utc", "gmt"}) take_word(text, word);
  if (text.empty()) return 0;
  const int sign = take_word(text, "+") ? 1 : take_word(text, "-") ? -1 : 0;
  std::string digits(take_run(text, decimal_digits));
  if (take_word(text, ":")) digits += take_run(text, decimal_digits);
  if (digits.size() <= 2) digits += "00";
  const int clock = value_of_digits(digits);
  if (sign == 0 || !text.empty() || digits.size() < 3 || clock < 0 || clock > 1400 || clock % 100 > 59)
    return std::nullopt;
  return sign * (clock / 100 * 60 + clock % 100);
}

// 9:30, 09:30:15.25 or 9:30 pm, and then any zone. The day is left at 0.
std::optional<Date> time_in(std::string_view text) {
  int hour = value_of_digits(take_run(text, decimal_digits));
  take_word(text, ":");
  const int minute = value_of_digits(take_run(text, decimal_digits));
  double second = 0;
  if (take_word(text, ":")) {
    std::string digits(take_run(text, "0123456789.,"));
    std::ranges::replace(digits, ',', '.');
    const std::optional<double> found = decimal_in(digits);
    if (!found) return std::nullopt;
    second = *found;
  }
  take_run(text, " ");
  const bool is_morning = take_word(text, "am") || take_word(text, "a.m.");
  if (is_morning || take_word(text, "pm") || take_word(text, "p.m.")) {
    if (hour < 0 || hour > 12) return std::nullopt;
    hour = hour % 12 + (is_morning ? 0 : 12);
  }
  take_run(text, " ");
  const std::optional<int> zone = zone_in(text);
  const double seconds = 3600.0 * hour + 60.0 * minute + second;
  if (!zone || hour < 0 || minute < 0 || minute > 59 || second >= 61 || seconds > seconds_in_a_day) return std::nullopt;
  return Date{{}, seconds, *zone};
}

struct DateParts {
  std::vector<std::string_view> numbers;
  int named_month = 0;
  std::size_t numbers_before_month = 0;
};

std::optional<DateParts> date_parts_in(std::string_view text) {
  DateParts parts;
  for (take_run(text, " "); !text.empty(); take_run(text, " ,./-")) {
    if (const std::string_view digits = take_run(text, decimal_digits); !digits.empty()) {
      parts.numbers.push_back(digits);
      for (const std::string_view ordinal : {"st", "nd", "rd", "th"}) take_word(text, ordinal);
      continue;
    }
    const std::string_view word = take_run(text, small_letters);
    if (word == "of" || number_of_name(word, weekday_names) > 0) continue;
    if (parts.named_month > 0) return std::nullopt;
    parts.named_month = number_of_name(word, month_names);
    parts.numbers_before_month = parts.numbers.size();
    if (parts.named_month == 0) return std::nullopt;
  }
  return parts;
}

// A year of two digits falls in 1969..2068, as POSIX has it.
std::optional<chrono::sys_days> day_from(std::string_view year_digits, int month, std::string_view day_digits) {
  int year = value_of_digits(year_digits);
  if (year_digits.size() == 2) year += year < 69 ? 2000 : 1900;
  if (year_digits.size() % 2 != 0 || year < 1 || month < 1 || month > 12 || day_digits.size() > 2) return std::nullopt;
  const chrono::year_month_day day = chrono::year(year) / month / value_of_digits(day_digits);
  return day.ok() ? std::optional(chrono::sys_days(day)) : std::nullopt;
}

// A month alone stands for its first day.
std::optional<chrono::sys_days> day_from(const DateParts& parts, DateOrder order) {
  const std::vector<std::string_view>& n = parts.numbers;
  if (n.empty() || n.size() > (parts.named_month > 0 ? 2 : 3)) return std::nullopt;
  const bool starts_with_year = n[0].size() == 4;
  if (parts.named_month > 0) {
    if (n.size() == 1) return starts_with_year ? day_from(n[0], parts.named_month, "1") : std::nullopt;
    const bool year_is_first =
        starts_with_year || (order == DateOrder::ymd && parts.numbers_before_month == 1 && n[1].size() <= 2);
    return year_is_first ? day_from(n[0], parts.named_month, n[1]) : day_from(n[1], parts.named_month, n[0]);
  }
  if (n.size() == 1) {
    if (n[0].size() != 8) return std::nullopt;
    return day_from(n[0].substr(0, 4), value_of_digits(n[0].substr(4, 2)), n[0].substr(6));
  }
  if (n.size() == 2) {
    if (starts_with_year) return day_from(n[0], value_of_digits(n[1]), "1");
    return n[1].size() == 4 ? day_from(n[1], value_of_digits(n[0]), "1") : std::nullopt;
  }
  if (starts_with_year || order == DateOrder::ymd) return day_from(n[0], value_of_digits(n[1]), n[2]);
  return order == DateOrder::dmy ? day_from(n[2], value_of_digits(n[1]), n[0])
                                 : day_from(n[2], value_of_digits(n[0]), n[1]);
}

}  // namespace

double Date::days() const {
  return static_cast<double>(day.time_since_epoch().count()) + (seconds - 60.0 * zone) / seconds_in_a_day;
}

std::string Date::iso() const {
  const chrono::year_month_day parts(day);
  std::string text =
      fmt::format("{:04}-{:02}-{:02}", int{parts.year()}, unsigned{parts.month()}, unsigned{parts.day()});
  const long milliseconds = std::lround(1000 * seconds), whole = milliseconds / 1000;
  if (milliseconds == 0 && zone == 0) return text;
  text += fmt::format("T{:02}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60);
  if (milliseconds % 1000 != 0) text += fmt::format(".{:03}", milliseconds % 1000);
  if (zone != 0) text += fmt::format("{}{:02}:{:02}", zone < 0 ? '-' : '+', std::abs(zone) / 60, std::abs(zone) % 60);
  return text;
}

std::optional<Date> date_in(std::string_view text, DateOrder order) {
  const std::string lower = caseless(text);  // which also makes plain spaces of no-break ones
  std::string_view day_text = lower;
  day_text = day_text.substr(0, day_text.find_last_not_of(' ') + 1);
  std::optional<Date> date = Date{};
  if (const std::size_t colon = day_text.find(':'); colon != day_text.npos) {
    const std::size_t hour = day_text.substr(0, colon).find_last_not_of(decimal_digits) + 1;
    date = time_in(day_text.substr(hour));
    day_text = day_text.substr(0, hour);
    for (const std::string_view link : {"t", " at "})
      day_text.remove_suffix(day_text.ends_with(link) ? link.size() : 0);
  }
  const std::optional<DateParts> parts = date ? date_parts_in(day_text) : std::nullopt;
  const std::optional<chrono::sys_days> day = parts ? day_from(*parts, order) : std::nullopt;
  if (!day) return std::nullopt;
  date->day = *day;
  return date;
}

std::optional<Date> iso_date_in(std::string_view text) {
  return text.find_first_not_of(decimal_digits) == 4 && text[4] == '-' ? date_in(text, DateOrder::ymd) : std::nullopt;
}

std::optional<Date> date_after(double days) {
  constexpr double first = -719'162, last = 2'932'896, milliseconds_in_a_day = 1000 * seconds_in_a_day;
  const double milliseconds = std::round(days * milliseconds_in_a_day);
  const double whole = std::floor(milliseconds / milliseconds_in_a_day);
  if (!(whole >= first && whole <= last)) return std::nullopt;
  return Date{chrono::sys_days(chrono::days(static_cast<int>(whole))),
              (milliseconds - whole * milliseconds_in_a_day) / 1000};
}

}  // namespace bmod
