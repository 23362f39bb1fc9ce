#include "runtime/io/digits.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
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

using Halves = std::uint16_t __attribute__((vector_size(16)));

// The digits of a number below 10^16, a byte each. Each step halves all the groups at once.
Halves sixteen_digits(std::uint64_t number) {
  static_assert(std::endian::native == std::endian::little);
  const auto in_fours = [](std::uint32_t eight) { return eight / 10'000 | std::uint64_t{eight % 10'000} << 32; };
  using Words = std::uint64_t __attribute__((vector_size(16)));
  using Quarters = std::uint32_t __attribute__((vector_size(16)));
  const auto fours = std::bit_cast<Halves>(Words{in_fours(number / 100'000'000), in_fours(number % 100'000'000)});
  const Halves hundreds = fours / 100;
  const Halves twos = hundreds | std::bit_cast<Halves>(std::bit_cast<Quarters>(fours - 100 * hundreds) << 16);
  const Halves tens = twos / 10;
  return tens | (twos - 10 * tens) << 8;
}

}  // namespace

int magnitude_of(double x) { return x == 0 ? 0 : static_cast<int>(std::floor(std::log10(std::abs(x)))); }

std::string spelling_of(double number) {
  if (std::abs(number) < 1e15 && number == std::floor(number)) return in_decimals(number, 0);
  const std::string shortest = std::isnan(number) ? "nan" : fmt::format("{}", number);
  return std::abs(number) > 0x1p53 && std::abs(number) < 1e16 ? shortest + ".0" : shortest;
}

void Decimals::set(double value, int decimals) {
  static constexpr double powers[] = {1,    1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8, 1e9,
                                      1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18};
  const double scaled = decimals < std::ssize(powers) ? std::abs(value) * powers[decimals] : 1e15;
  const double shifted = scaled + 0x1p52;  // which leaves the nearest whole number in the low bits
  if (!(scaled < 1e15) || std::abs(shifted - 0x1p52 - scaled) == 0.5) return clear();
  const Halves digits = sixteen_digits(std::bit_cast<std::uint64_t>(shifted) - std::bit_cast<std::uint64_t>(0x1p52));
  const auto [high, low] = std::bit_cast<std::array<std::uint64_t, 2>>(digits);
  const Halves characters = digits + 0x3030;
  std::memcpy(digits_.data(), &characters, sizeof characters);
  first_ = (std::countr_zero(high) + (high == 0 ? std::countr_zero(low) : 0)) / 8;
  decimals_ = decimals;
  is_negative_ = value < 0;
}

char* Decimals::write(char* at) const {
  constexpr int width = 16;
  const int point = width - decimals_, first = std::min(first_, point - 1);
  *at = '-';
  at += is_negative_ ? 1 : 0;
  if (point < 1) return std::copy_n(digits_.data(), width, std::copy_n("0.00", 2 - point, at));
  std::memcpy(at, &digits_[first], width);
  at += point - first;
  *at = '.';
  std::memcpy(at + 1, &digits_[point], width);
  return point == width ? at : at + 1 + width - point;
}

std::string in_decimals(double value, int place) {
  if (place > 0) value = std::round(value / std::pow(10.0, place)) * std::pow(10.0, place);
  const int decimals = std::max(0, -place);
  Decimals digits;
  digits.set(value, decimals);
  if (!digits) return fmt::format("{:.{}f}", value, decimals);
  std::array<char, Decimals::room> text{};
  return {text.data(), digits.write(text.data())};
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
