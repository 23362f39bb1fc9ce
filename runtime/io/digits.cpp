#include "runtime/io/digits.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "lang/values/shape.hpp"

namespace bmod {
namespace {

int last_exact_place(double value, double spread) {
  int place = magnitude_of(value) - 5;
  if (std::abs(value) >= 1e4 && std::abs(value) < 1e15) place = std::min(place, -2);
  if (spread > 0 && std::isfinite(spread)) place = std::min(place, magnitude_of(spread) - 2);
  return std::max(place, magnitude_of(value) - 15);
}

bool error_shows(double value, double error, double spread) {
  return error > 0 && std::isfinite(error) && (value == 0 || magnitude_of(error) >= last_exact_place(value, spread));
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
  if (!(scaled < 1e15) || scaled - std::floor(scaled) == 0.5) {
    out += fmt::format("{:.{}f}", value, decimals);
    return;
  }
  const auto digits = static_cast<std::uint64_t>(std::llround(scaled)),
             unit = static_cast<std::uint64_t>(powers[decimals]);
  char text[48] = "-";
  char* const point = std::to_chars(text + (value < 0 ? 1 : 0), text + 24, digits / unit).ptr;
  char* const end = std::to_chars(point, point + 24, unit + digits % unit).ptr;  // its leading 1 keeps the zeros
  *point = '.';
  out.append(text, (decimals > 0 ? end : point) - text);
}

std::string in_decimals(double value, int place) {
  std::string text;
  append_decimals(text, value, place);
  return text;
}

std::string in_powers(double value, int place) {
  return fmt::format("{:.{}g}", value, std::max(1, magnitude_of(value) - place + 1));
}

std::string digits_that_hold(double value, double error, double spread) {
  if (!std::isfinite(value)) return written(value);
  if (error_shows(value, error, spread)) return rounded_at(value, place_of_error(error), true);
  return value == 0 ? "0" : rounded_at(value, last_exact_place(value, spread), false);
}

std::string with_error(double value, double error, double spread) {
  const std::string digits = digits_that_hold(value, error, spread);
  if (!std::isfinite(value) || !error_shows(value, error, spread)) return digits;
  return fmt::format("{} ± {}", digits, rounded_at(error, place_of_error(error), true));
}

}  // namespace bmod
