// Discrete values such as 0.1 or 1/3 are not doubles, so rounding decides whether their sum ties with 0.3 or 1. Where
// the graph shows that an expression is a whole multiple of some fraction, it is compared as that multiple.
#pragma once

#include <algorithm>
#include <cmath>

#include "lang/graph/expr.hpp"

namespace bmod {

// Other discrete values tie within this share of their size, up to a size at which whole numbers still do not.
constexpr double tie_tolerance = 1e-13, largest_tie = 1e9;
inline double slack_of(double x, double tolerance = tie_tolerance) {
  return tolerance * std::min(std::abs(x), largest_tie);
}
Expr tie_slack(const Expr& x);

// Each value as the multiple of 1 / denominator that only rounding has moved it from, if there is one.
Expr nearest_multiples(const Expr& known, std::uint32_t denominator);

// The least number that makes all the values whole, rounding aside; or 0 if that is not a modest one.
std::uint32_t common_denominator(std::span<const double> values);

std::uint32_t shown_denominator(const Expr& e);  // the same for all that e can be, if the graph shows one

// Those that reach e by some way that passes no whole number. If they are discrete, so is e.
std::vector<Expr> unknowns_beside_wholes(const Expr& e);

// Values that e takes, each as the double nearest to the fraction that it stands for.
void snap_to_fractions(const Expr& e, std::span<double> values);

Expr in_whole_multiples(const Expr& e);  // in the same order, but with no tie broken by rounding

// The same values, but 0 where only rounding keeps a sum from it, as a divisor or a root needs.
Expr with_exact_zeros(const Expr& e);

// A comparison, sign, remainder, floor or ceiling in a form that rounding cannot tip; or nothing if it needs none.
Expr in_exact_fractions(Op op, std::span<const Expr> args);

}  // namespace bmod
