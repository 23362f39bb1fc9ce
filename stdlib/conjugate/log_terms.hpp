// Reading a formula for a log density as the kernel of a conjugate family: -log(rate) / 2, or 3 * log(p).
#pragma once

#include "stdlib/conjugate/prior.hpp"

namespace bmod::conjugate {

// sum(formula) = constant + the sum over the unknown's elements of these terms.
struct LogFormula {
  LogTerms terms;
  Expr constant;
};

// The unknown must be positive.
std::optional<LogFormula> read_log_terms(const Expr& formula, const Expr& unknown);

}  // namespace bmod::conjugate
