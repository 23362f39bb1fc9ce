// The infix operators.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string_view>

namespace bmod {

// Loosest first.
enum class Operator : std::uint8_t {
  logical_or,
  logical_and,
  equal,
  not_equal,
  less,
  less_equal,
  greater,
  greater_equal,
  member,
  range,
  add,
  subtract,
  multiply,
  divide,
  modulo,
  matrix_product,
  power,
};

constexpr std::array<std::string_view, 17> operator_spellings{"or", "and", "==", "!=", "<", "<=", ">", ">=", "in",
                                                              "..", "+",   "-",  "*",  "/", "%",  "@", "^"};

constexpr std::string_view spelling(Operator op) { return operator_spellings[static_cast<std::size_t>(op)]; }

constexpr Operator operator_spelt(std::string_view text) {
  return static_cast<Operator>(std::ranges::find(operator_spellings, text) - operator_spellings.begin());
}

}  // namespace bmod
