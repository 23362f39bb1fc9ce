// A regression, written out as the statements of an ordinary model.
#pragma once

#include <map>

#include "lang/values/arguments.hpp"
#include "stdlib/regression/variable.hpp"

namespace bmod::regression {

constexpr std::string_view signature =
    "regression(formula, d, family=\"normal\", link=, priors=, base=, levels=, trials=, censored=, weights=, scale=, "
    "zero=)";

struct Request {
  const Bound& call;
  std::map<std::string, Span> formulas;        // the texts of `formula`, `scale` and `zero`
  std::map<std::string, std::string> columns;  // code for `trials`, `censored` and `weights`
};

struct Expansion {
  std::string statements;  // they read `d`, `priors`, and what they borrowed
  std::vector<std::string> members;
};

Expansion expand(const Request& request, Scope& scope);

}  // namespace bmod::regression
