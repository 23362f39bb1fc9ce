#include "runtime/render/digits.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "lang/values/shape.hpp"

namespace bmod::cli {
namespace {

// The power of ten of the leading digit.
int magnitude(double x) { return x == 0 ? 0 : static_cast<int>(std::floor(std::log10(std::abs(x)))); }

int last_exact_place(double value, double spread) {
  int place = magnitude(value) - 5;
  if (std::abs(value) >= 1e4 && std::abs(value) < 1e15) place = std::min(place, -2);
  if (spread > 0 && std::isfinite(spread)) place = std::min(place, magnitude(spread) - 2);
  return std::max(place, magnitude(value) - 15);
}

bool error_shows(double value, double error, double spread) {
  return error > 0 && std::isfinite(error) && (value == 0 || magnitude(error) >= last_exact_place(value, spread));
}

// An error of 0.097 is shown as 0.1.
int place_of_error(double error) { return magnitude(error / 0.95); }

std::string rounded_at(double value, int place, bool keep_zeros) {
  const double unit = std::pow(10.0, place);
  if (std::abs(value) < unit / 2) return fmt::format("{:.{}f}", 0.0, place >= -6 && place < 0 ? -place : 0);
  const bool plain = magnitude(value) >= -4 && magnitude(value) < 15;
  if (!plain) return fmt::format("{:.{}g}", value, std::max(1, magnitude(value) - place + 1));
  std::string text = fmt::format("{:.{}f}", place > 0 ? std::round(value / unit) * unit : value, std::max(0, -place));
  if (keep_zeros || place >= 0) return text;
  text.erase(text.find_last_not_of('0') + 1);
  if (text.back() == '.') text.pop_back();
  return text;
}

}  // namespace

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

}  // namespace bmod::cli
