// Functions of discrete draws tie often, as the sds of two samples of counts do, and rounding must not break the tie.
// The graph compares sums and products as exact fractions. This is for all else.
#pragma once

#include <algorithm>
#include <cmath>

#include "lang/graph/fractions.hpp"
#include "runtime/script/context.hpp"

namespace bmod {

inline double tolerance_in(const Calls& calls) { return calls.drawing != nullptr ? tie_tolerance : 0; }

// A sum that has cancelled to the rounding of its term is 0.
inline double sum_of(double a, double b, double tolerance) {
  return std::abs(a + b) < slack_of(b, tolerance) ? 0 : a + b;
}

// The short decimal that x ties with, or else x.
inline double tidied(double x) {
  const double decimal = std::nearbyint(x * 1e6) / 1e6;
  return std::abs(x - decimal) < slack_of(x) ? decimal : x;
}

// Nothing unless it is a comparison that needs slack.
std::optional<Value> compared_with_slack(Operator op, const Value& left, const Value& right, const Context& context);

}  // namespace bmod
