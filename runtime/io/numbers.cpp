#include "runtime/io/numbers.hpp"

#include <fast_float/fast_float.h>

#include <algorithm>
#include <cmath>
#include <optional>
#include <string>

namespace bmod {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }

std::size_t leading_digits(std::string_view text) { return std::ranges::find_if_not(text, is_digit) - text.begin(); }

// Takes the sign off, and gives 1 or -1. Typeset tables use U+2212 for a minus.
double take_sign(std::string_view& text) {
  constexpr std::string_view typeset_minus = "\u2212";
  const std::size_t minus = text.starts_with('-') ? 1 : text.starts_with(typeset_minus) ? typeset_minus.size() : 0;
  text.remove_prefix(text.starts_with('+') ? 1 : minus);
  return minus > 0 ? -1 : 1;
}

// The length of a mark that groups thousands at the start of `text`: the other decimal mark, a space or an apostrophe.
std::size_t group_mark(std::string_view text, char mark) {
  for (const std::string_view group : {mark == '.' ? "," : ".", " ", "\u00A0", "\u202F", "'", "\u2019"}) {
    if (text.starts_with(group)) return group.size();
  }
  return 0;
}

// A number with its thousands grouped, such as 1,204,300.5. `lead` digits come before the first group.
double grouped(std::string_view text, std::size_t lead, char mark) {
  if (lead == 0 || lead > 3 || text[0] == '0') return not_a_number;
  std::string plain(text.substr(0, lead));
  text.remove_prefix(lead);
  const std::string_view group = text.substr(0, group_mark(text, mark));
  if (group.empty()) return not_a_number;
  while (text.starts_with(group)) {
    text.remove_prefix(group.size());
    if (leading_digits(text) != 3) return not_a_number;
    plain += text.substr(0, 3);
    text.remove_prefix(3);
  }
  if (text.empty() ? exceeds_exact_range(plain) : text[0] != mark) return not_a_number;
  return plain_number_in(plain.append(text), mark);
}

// Most cells are like 12 or -3.25: so few digits that they, and the power of ten that divides them, are exact doubles.
// The quotient is then correctly rounded (Clinger, 1990). Any other cell is left to the full rules.
std::optional<Readings> short_decimal(std::string_view text) {
  static constexpr double powers[] = {1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14};
  const bool negative = text.starts_with('-');
  text.remove_prefix(negative ? 1 : 0);
  if (text.empty() || text.size() > std::size(powers)) return std::nullopt;
  std::int64_t digits = 0;
  std::size_t i = 0;
  for (; i < text.size() && is_digit(text[i]); ++i) digits = 10 * digits + (text[i] - '0');
  const std::size_t lead = i;
  if (lead == 0 || (text[0] == '0' && lead > 1) || (lead < text.size() && text[i++] != '.')) return std::nullopt;
  const std::size_t decimals = text.size() - i;
  for (; i < text.size() && is_digit(text[i]); ++i) digits = 10 * digits + (text[i] - '0');
  if (i < text.size()) return std::nullopt;
  const double whole = static_cast<double>(negative ? -digits : digits);
  const bool reads_as_whole = lead == text.size() || (decimals == 3 && lead <= 3 && text[0] != '0');
  return Readings{whole / powers[decimals], reads_as_whole ? whole : not_a_number};
}

}  // namespace

double plain_number_in(std::string_view text, char mark) {
  double value = 0;
  const char* end = text.data() + text.size();
  const fast_float::parse_options options{fast_float::chars_format::general, mark};
  const auto result = fast_float::from_chars_advanced(text.data(), end, value, options);
  return result.ec == std::errc() && result.ptr == end && std::isfinite(value) ? value : not_a_number;
}

bool equal_in_any_case(std::string_view text, std::string_view lower_case) {
  return std::ranges::equal(text, lower_case,
                            [](char a, char b) { return (a >= 'A' && a <= 'Z' ? a - 'A' + 'a' : a) == b; });
}

double infinity_in(std::string_view text) {
  const double sign = take_sign(text);
  return equal_in_any_case(text, "inf") || equal_in_any_case(text, "infinity") ? sign * infinity : not_a_number;
}

bool exceeds_exact_range(std::string_view digits) {
  constexpr std::string_view largest = "9007199254740992";
  return digits.size() >= largest.size() && leading_digits(digits) == digits.size() &&
         (digits.size() > largest.size() || digits > largest);
}

Readings readings_of(std::string_view cell) {
  if (const auto readings = short_decimal(cell)) return *readings;
  std::string_view text = cell;
  const double sign = take_sign(text);
  const std::size_t lead = leading_digits(text);
  const char after = lead < text.size() ? text[lead] : '\0';
  if (lead == 0 && after != '.' && after != ',') return {infinity_in(cell), infinity_in(cell)};

  Readings readings;
  if (after == '\0' || after == 'e' || after == 'E') {
    readings.with_point = readings.with_comma = sign * plain_number_in(text, '.');
  } else {
    const bool may_group = text.size() == lead + 4 || (text.size() > lead + 4 && !is_digit(text[lead + 4])) ||
                           (after != '.' && after != ',');
    const auto under = [&](char mark) {
      return sign * (after == mark ? plain_number_in(text, mark)
                     : may_group   ? grouped(text, lead, mark)
                                   : not_a_number);
    };
    readings = {under('.'), under(',')};
  }
  const bool is_code = ((lead > 1 && text[0] == '0') && readings.is_number()) || exceeds_exact_range(text);
  return is_code ? Readings{.is_code = true} : readings;
}

}  // namespace bmod
