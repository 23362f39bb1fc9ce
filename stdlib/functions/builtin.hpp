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
  // It summarises the rows of its first argument, so `predict` keeps the value that it had on the fitted data.
  bool summarises_rows = false;
  // The same function on one known number, for loops that must not allocate.
  std::optional<Op> op = std::nullopt;

  std::string_view name() const { return signature.substr(0, signature.find('(')); }
};

std::span<const Builtin> builtin_table();
const Builtin* find_builtin(std::string_view name);

// `left @ right`, keeping and pairing labels.
Value matrix_product(const Value& left, const Value& right);

// `x` on the scale that `standardize(fitted)` uses.
Value standardize_like(const Value& x, const Value& fitted);

}  // namespace bmod
