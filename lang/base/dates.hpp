// Dates as files spell them, in the Gregorian calendar.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace bmod {

enum class DateOrder : std::uint8_t { dmy, mdy, ymd };

struct Date {
  std::chrono::sys_days day;
  double seconds = 0;  // since the midnight that began it
  int zone = 0;        // in minutes ahead of UTC

  bool operator==(const Date&) const = default;
  double days() const;      // since 1970-01-01, in UTC
  std::string iso() const;  // with a time, to the millisecond, unless that is midnight
};

// The order counts only where the spelling leaves it open, as in 04/03/2024.
std::optional<Date> date_in(std::string_view text, DateOrder order);
std::optional<Date> iso_date_in(std::string_view text);
std::optional<Date> date_after(double days);  // since 1970-01-01, within the years 1 to 9999

}  // namespace bmod
