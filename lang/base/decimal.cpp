#include "lang/base/decimal.hpp"

#include <fast_float/fast_float.h>

#include <cmath>

namespace bmod {

std::optional<double> decimal_in(std::string_view text) {
  double value = 0;
  const auto [end, error] = fast_float::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  // What is out of range has been rounded to 0 or infinity.
  const bool has_digits = text.find_first_of("123456789") < text.find_first_of("eE");
  if (has_digits && (value == 0 || std::isinf(value))) return std::nullopt;
  return value;
}

}  // namespace bmod
