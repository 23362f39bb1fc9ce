#include "runtime/io/digits.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "lang/values/shape.hpp"

namespace bmod {
namespace {

int last_exact_place(double value, double spread, std::optional<int> digits) {
  if (digits) return std::min(magnitude_of(value) + 1 - *digits, std::abs(value) < 1e15 ? 0 : magnitude_of(value));
  int place = magnitude_of(value) - 5;
  if (std::abs(value) >= 1e4 && std::abs(value) < 1e15) place = std::min(place, -2);
  if (spread > 0 && std::isfinite(spread)) place = std::min(place, magnitude_of(spread) - 2);
  return std::max(place, magnitude_of(value) - 15);
}

bool error_shows(double value, double error, double spread, std::optional<int> digits) {
  return error > 0 && std::isfinite(error) &&
         (value == 0 || magnitude_of(error) >= last_exact_place(value, spread, digits));
}

// An error of 0.097 is shown as 0.1.
int place_of_error(double error) { return magnitude_of(error / 0.95); }

std::string rounded_at(double value, int place, bool keep_zeros) {
  if (std::abs(value) < std::pow(10.0, place) / 2) return in_decimals(0, place >= -6 ? place : 0);
  if (magnitude_of(value) < -4 || magnitude_of(value) >= 15) return in_powers(value, place);
  std::string text = in_decimals(value, place);
  if (keep_zeros || place >= 0) return text;
  text.erase(text.find_last_not_of('0') + 1);
  if (text.back() == '.') text.pop_back();
  return text;
}

}  // namespace

int magnitude_of(double x) { return x == 0 ? 0 : static_cast<int>(std::floor(std::log10(std::abs(x)))); }

std::string spelling_of(double number) {
  if (std::abs(number) < 1e15 && number == std::floor(number)) return std::to_string(static_cast<std::int64_t>(number));
  const std::string shortest = std::isnan(number) ? "nan" : fmt::format("{}", number);
  return std::abs(number) > largest_count && std::abs(number) < 1e16 ? shortest + ".0" : shortest;
}

std::string in_decimals(double value, int place) {
  if (place > 0) value = std::round(value / std::pow(10.0, place)) * std::pow(10.0, place);
  return fmt::format("{:.{}f}", value == 0 ? 0 : value, std::max(0, -place));
}

std::string in_powers(double value, int place) {
  return fmt::format("{:.{}g}", value, std::max(1, magnitude_of(value) - place + 1));
}

std::string digits_that_hold(double value, double error, double spread, std::optional<int> digits) {
  if (!std::isfinite(value)) return written(value);
  if (error_shows(value, error, spread, digits)) return rounded_at(value, place_of_error(error), true);
  return value == 0 ? "0"
                    : rounded_at(value, last_exact_place(value, spread, digits), digits && value != std::floor(value));
}

std::string with_error(double value, double error, double spread, std::optional<int> digits) {
  const std::string text = digits_that_hold(value, error, spread, digits);
  if (std::isfinite(value) && std::isinf(error)) return text + " ± inf";
  if (!std::isfinite(value) || !error_shows(value, error, spread, digits)) return text;
  return fmt::format("{} ± {}", text, rounded_at(error, place_of_error(error), true));
}

}  // namespace bmod
