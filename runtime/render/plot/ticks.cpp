#include "runtime/render/plot/ticks.hpp"

#include <algorithm>
#include <cmath>

#include "lang/base/dates.hpp"
#include "runtime/io/digits.hpp"

namespace bmod {
namespace {

// The multiples of digit * 10^power in the scale, all with the decimals that the step needs.
std::vector<Tick> multiples(const Scale& scale, int digit, int power) {
  const double step = digit * std::pow(10.0, power), largest = std::max(std::abs(scale.low), std::abs(scale.high));
  const double first = std::ceil(scale.low / step - 1e-9), last = std::floor(scale.high / step + 1e-9);
  const int magnitude = magnitude_of(largest);
  const bool is_plain =
      (magnitude >= -4 && magnitude < 7) || (magnitude > 0 && magnitude - power > 4 && magnitude < 15);
  std::vector<Tick> ticks;
  for (int k = 0; k <= last - first; ++k) {
    const double value = (first + k) * step + 0.0;  // the sum turns -0 into 0
    ticks.push_back({value, is_plain ? in_decimals(value, power) : in_powers(value, power)});
  }
  return ticks;
}

// Multiples of 1, 2 or 5 times a power of ten.
std::vector<Tick> plain_ticks(const Scale& scale, std::size_t most) {
  if (!std::isnormal(scale.high - scale.low)) return {};
  const int finest = magnitude_of(scale.high - scale.low) - 1;
  std::vector<Tick> ticks;
  for (int power = scale.whole ? std::max(0, finest) : finest;; ++power) {
    for (const int digit : {1, 2, 5}) {
      std::vector<Tick> fewer = multiples(scale, digit, power);
      if (fewer.size() < 2) return ticks.empty() ? fewer : ticks;
      ticks = std::move(fewer);
      if (ticks.size() <= most) return ticks;
    }
  }
}

Tick log_tick(int digit, int power) {
  const double value = digit * std::pow(10.0, power);
  return {std::log10(value),
          power >= -4 && power < 6 ? in_decimals(value, std::min(power, 0)) : in_powers(value, power)};
}

std::vector<Tick> log_ticks(const Scale& scale, std::size_t most) {
  constexpr double most_decades = 308;
  const double low = std::max(scale.low, -most_decades) - 1e-9, high = std::min(scale.high, most_decades) + 1e-9;
  std::vector<Tick> ticks;
  if (high - low < 1) {
    ticks = plain_ticks({.low = std::pow(10.0, low), .high = std::pow(10.0, high)}, most);
    for (Tick& tick : ticks) tick.value = std::log10(tick.value);
    return ticks;
  }
  for (const std::vector<int>& digits : {std::vector{1, 2, 5}, {1, 3}}) {
    ticks.clear();
    for (auto power = static_cast<int>(std::floor(low)); power <= high; ++power) {
      for (const int digit : digits) ticks.push_back(log_tick(digit, power));
    }
    std::erase_if(ticks, [&](const Tick& tick) { return tick.value < low || tick.value > high; });
    if (ticks.size() <= most) return ticks;
  }
  std::vector<Tick> decades = plain_ticks({.low = low, .high = high, .whole = true}, most);
  for (Tick& tick : decades) tick = log_tick(1, static_cast<int>(tick.value));
  return decades.size() < 2 ? ticks : decades;
}

// Even steps, and smaller ones near 0, where there is room for them.
std::vector<Tick> root_ticks(const Scale& scale, std::size_t most) {
  std::vector<double> values{0};
  const std::vector<Tick> even = plain_ticks({.low = 0, .high = scale.high * scale.high, .whole = true}, 2 * most);
  for (double unit = 1; even.size() > 1 && unit < even[1].value; unit *= 10)
    values.insert(values.end(), {unit, 2 * unit, 5 * unit});
  for (const Tick& tick : even) values.push_back(tick.value);
  std::ranges::sort(values);
  const double room = (scale.high - scale.low) / static_cast<double>(most + 1);
  std::vector<Tick> ticks;
  for (const double value : values) {
    const double root = std::sqrt(value);
    if (root >= scale.low && root <= scale.high && (ticks.empty() || root - ticks.back().value >= room))
      ticks.push_back({root, in_decimals(value, 0)});
  }
  return ticks;
}

// A label is the start of the ISO text, as far as the step needs.
struct DateStep {
  double days;
  int months;
  std::size_t characters;
};

std::vector<Tick> dates_every(const Scale& scale, const DateStep& step) {
  namespace chrono = std::chrono;
  constexpr double a_monday = 4, days_in_a_month = 30.436875;
  const double length = step.months > 0 ? step.months * days_in_a_month : step.days;
  const double origin = step.months > 0 ? -1970 * 12 * days_in_a_month : a_monday;
  std::vector<Tick> ticks;
  for (auto k = std::lround((scale.low - origin) / length) - 1;
       origin + static_cast<double>(k - 1) * length <= scale.high; ++k) {
    double day = origin + static_cast<double>(k) * length;
    if (step.months > 0) {
      const chrono::year_month month = chrono::year(0) / chrono::January + chrono::months(k * step.months);
      day = static_cast<double>(chrono::sys_days(month / 1).time_since_epoch().count());
    }
    const std::optional<Date> date = date_after(day);
    if (!date || day < scale.low || day > scale.high) continue;
    const std::string iso = date->iso();
    const bool shows_time = iso.size() > 10;
    std::string text = shows_time ? iso.substr(11, 5) : iso.substr(0, step.characters);
    ticks.push_back(
        {day, shows_time && ticks.empty() && scale.high < std::ceil(day) ? iso.substr(0, 10) + " " + text : text});
  }
  return ticks;
}

std::vector<Tick> date_ticks(const Scale& scale, std::size_t most) {
  std::vector<DateStep> steps;
  for (const double minutes : {1, 5, 15, 60, 180, 360, 720}) {
    if (!scale.whole) steps.push_back({minutes / (24 * 60), 0, 10});
  }
  for (const double days : {1, 2, 7, 14}) steps.push_back({days, 0, 10});
  for (const int months : {1, 2, 3, 6}) steps.push_back({28.0 * months, months, 7});
  for (const int years : {1, 2, 5, 10, 20, 50, 100, 200, 500, 1000, 2000})
    steps.push_back({365.0 * years, 12 * years, 4});
  std::vector<Tick> ticks;
  for (const DateStep& step : steps) {
    if ((scale.high - scale.low) / step.days > 50) continue;
    std::vector<Tick> fewer = dates_every(scale, step);
    if (fewer.size() < 2) return ticks.empty() ? fewer : ticks;
    ticks = std::move(fewer);
    if (ticks.size() <= most) break;
  }
  return ticks;
}

}  // namespace

std::vector<Tick> round_ticks(const Scale& scale, std::size_t most) {
  if (!std::isnormal(scale.high - scale.low)) return {};
  switch (scale.ruling) {
    case Scale::Ruling::log: return log_ticks(scale, most);
    case Scale::Ruling::root: return root_ticks(scale, most);
    case Scale::Ruling::dates: return date_ticks(scale, most);
    default: return plain_ticks(scale, most);
  }
}

std::vector<Tick> ticks_across(const Scale& scale, double cells) {
  const auto are_close = [&](const Tick& a, const Tick& b) {
    return static_cast<double>(a.text.size() + b.text.size()) / 2 + 3 >
           cells * (scale.fraction(b.value) - scale.fraction(a.value));
  };
  for (std::size_t most = 11;; --most) {
    std::vector<Tick> ticks = round_ticks(scale, most);
    if (ticks.size() <= 2 || most == 2 || std::ranges::adjacent_find(ticks, are_close) == ticks.end()) return ticks;
  }
}

}  // namespace bmod
