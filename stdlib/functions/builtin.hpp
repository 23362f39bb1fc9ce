// The table of built-in functions. Help, completion and the reference page all come from it.
#pragma once

#include "lang/values/arguments.hpp"

namespace bmod {

struct Builtin {
  std::string_view signature;  // as Arguments::bind reads it
  std::string_view kind;       // its section of the manual: "Reductions"
  std::string_view help;
  std::string_view example;  // an expression, which the tests run
  Value (*call)(const Bound& arguments);
  // The same function on one known number, for loops that must not allocate.
  std::optional<Op> op = std::nullopt;
  // Of one whole array it is this reduction, and then perhaps a division by the count.
  std::optional<Op> reduces = std::nullopt;
  bool averages = false;
  // What it looks at, beyond numbers as such: where data have gaps, or which values occur in them.
  enum class Reads : std::uint8_t { numbers, gaps, labels } reads = Reads::numbers;
  // For a function that summarises its rows within itself: the call on new rows, given that on the fitted ones.
  Value (*given_fit)(const Bound& call, const Bound& fitted) = nullptr;
  bool ties_rows = false;  // it gives a covariance or its factor, so new rows are not independent of the fitted ones
  bool reads_only_axes = false;  // of its argument, and none of the values
  bool accumulates = false;      // each element of the result rests on all before it

  std::string_view name() const { return signature.substr(0, signature.find('(')); }
};

std::span<const Builtin> builtin_table();
const Builtin* find_builtin(std::string_view name);

// `left @ right`, keeping and pairing labels.
Value matrix_product(const Value& left, const Value& right);

}  // namespace bmod
