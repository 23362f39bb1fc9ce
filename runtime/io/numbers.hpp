// Numbers as data files spell them.
#pragma once

#include <cmath>
#include <string>
#include <string_view>

#include "lang/graph/op.hpp"

namespace bmod {

// What a cell is worth under each decimal mark.
struct Readings {
  double with_point = not_a_number, with_comma = not_a_number;  // NaN where the cell is no number under that mark
  bool is_code = false;  // digits that a number would lose: 007, or a whole number above 2^53

  double with(char mark) const { return mark == ',' ? with_comma : with_point; }
  bool is_number() const { return !std::isnan(with_point) || !std::isnan(with_comma); }
};

Readings readings_of(std::string_view cell);

double plain_number_in(std::string_view text, char mark = '.');  // finite and not grouped; or else NaN
bool equal_in_any_case(std::string_view text, std::string_view lower_case);
double infinity_in(std::string_view text);          // for Inf or Infinity, in any case and with any sign; or else NaN
bool exceeds_exact_range(std::string_view digits);  // all digits, and above 2^53

}  // namespace bmod
