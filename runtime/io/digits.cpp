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

Decimals::Decimals(double value, int decimals) : decimals_(decimals), is_negative_(value < 0) {
  static constexpr double powers[] = {1,    1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8, 1e9,
                                      1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18};
  const double scaled = decimals < std::ssize(powers) ? std::abs(value) * powers[decimals] : 1e15;
  const double shifted = scaled + 0x1p52;  // which leaves the nearest whole number in the low bits
  if (!(scaled < 1e15) || std::abs(shifted - 0x1p52 - scaled) == 0.5) return;
  constexpr std::uint64_t group = 100'000'000;
  const std::uint64_t rounded = std::bit_cast<std::uint64_t>(shifted) - std::bit_cast<std::uint64_t>(0x1p52);
  high_ = eight_digits(rounded / group);
  low_ = eight_digits(rounded % group);
  first_ = (high_ != 0 ? std::countr_zero(high_) : 64 + std::countr_zero(low_)) / 8;
}

char* Decimals::write(char* at) const {
  constexpr std::uint64_t zeros = 0x30303030'30303030;
  constexpr int width = 16;
  const auto put_from = [&](int first) {
    const __uint128_t digits = (static_cast<__uint128_t>(low_ + zeros) << 64 | (high_ + zeros)) >> 8 * first;
    const auto front = static_cast<std::uint64_t>(digits), back = static_cast<std::uint64_t>(digits >> 64);
    std::memcpy(at, &front, sizeof front);
    std::memcpy(at + sizeof front, &back, sizeof back);
  };
  const int point = width - decimals_, first = std::min(first_, point - 1);
  *at = '-';
  at += is_negative_ ? 1 : 0;
  if (point < 1) {
    at = std::copy_n("0.00", 2 - point, at);
    put_from(0);
    return at + width;
  }
  put_from(first);
  at += point - first;
  *at = '.';
  if (point == width) return at;
  ++at;
  put_from(point);
  return at + width - point;
}

std::string in_decimals(double value, int place) {
  if (place > 0) value = std::round(value / std::pow(10.0, place)) * std::pow(10.0, place);
  const int decimals = std::max(0, -place);
  const Decimals digits(value, decimals);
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
