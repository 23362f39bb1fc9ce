#include "runtime/io/digits.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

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

// The digits of a number below 10^8, a byte each, the first lowest. Each step halves all the groups at once.
std::uint64_t eight_digits(std::uint64_t number) {
  static_assert(std::endian::native == std::endian::little);
  const std::uint64_t fours = number / 10'000 | number % 10'000 << 32;
  const std::uint64_t hundreds = fours * 10'486 >> 20 & 0x0000007F'0000007F;
  const std::uint64_t twos = hundreds | (fours - 100 * hundreds) << 16;
  const std::uint64_t tens = twos * 103 >> 10 & 0x000F000F'000F000F;
  return tens | (twos - 10 * tens) << 8;
}

}  // namespace

int magnitude_of(double x) { return x == 0 ? 0 : static_cast<int>(std::floor(std::log10(std::abs(x)))); }

std::string spelling_of(double number) {
  if (std::abs(number) < 1e15 && number == std::floor(number)) return in_decimals(number, 0);
  const std::string shortest = std::isnan(number) ? "nan" : fmt::format("{}", number);
  return std::abs(number) > 0x1p53 && std::abs(number) < 1e16 ? shortest + ".0" : shortest;
}

// Draws come by the million, so whole-number arithmetic does all but the very long, and what may be a tie.
void append_decimals(std::string& out, double value, int place) {
  static constexpr double powers[] = {1,    1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8, 1e9,
                                      1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18};
  if (place > 0) value = std::round(value / std::pow(10.0, place)) * std::pow(10.0, place);
  const int decimals = std::max(0, -place);
  const double scaled = decimals < std::ssize(powers) ? std::abs(value) * powers[decimals] : 1e15;
  const auto whole = static_cast<std::int64_t>(scaled < 1e15 ? scaled : 0);
  const double fraction = scaled - static_cast<double>(whole);
  if (!(scaled < 1e15) || fraction == 0.5) {
    out += fmt::format("{:.{}f}", value, decimals);
    return;
  }
  constexpr std::uint64_t zeros = 0x30303030'30303030, group = 100'000'000;
  constexpr int width = 24;
  const std::uint64_t digits = whole + (fraction > 0.5 ? 1 : 0);
  const std::uint64_t high = eight_digits(digits / group), low = eight_digits(digits % group);
  const std::uint64_t padded[2 * width / 8] = {zeros, high + zeros, low + zeros};
  const int point = width - decimals;
  const int first = std::min(high != 0 ? 8 + std::countr_zero(high) / 8 : 16 + std::countr_zero(low) / 8, point - 1);
  char text[2 * width];
  std::memcpy(text, padded, width);
  std::memcpy(text + point + 1, reinterpret_cast<const char*>(padded) + point, width - 1);
  text[point] = '.';
  text[first - 1] = '-';
  const int start = first - (value < 0 ? 1 : 0);
  out.append(text + start, (decimals > 0 ? width + 1 : width) - start);
}

std::string in_decimals(double value, int place) {
  std::string text;
  append_decimals(text, value, place);
  return text;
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
  if (!std::isfinite(value) || !error_shows(value, error, spread, digits)) return text;
  return fmt::format("{} ± {}", text, rounded_at(error, place_of_error(error), true));
}

}  // namespace bmod
