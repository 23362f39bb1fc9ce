// The text of a formula, as a tree.
#pragma once

#include "stdlib/regression/variable.hpp"

namespace bmod::regression {

struct Clause {
  enum class Kind : std::uint8_t {
    formula,   // perhaps a variable and `~`, and then a sum
    variable,  // of tokens
    chain,     // operands with a token between each two, and perhaps a sign before the first
    bracket,   // a sum, and perhaps a bar and another
    token,
  };
  Kind kind = Kind::token;
  Span span;
  Token token;
  std::vector<Clause> parts;
};

Clause read_clauses(Span text);

}  // namespace bmod::regression
