// The product-limit estimate of a survival function (Kaplan and Meier, 1958).
#pragma once

#include <span>
#include <vector>

namespace bmod {

struct KaplanMeier {
  // `ends[i]` is false where `values[i]` is only a lower bound. With `are_ties_at_risk`, such a value is known to have
  // outlasted the others that equal it.
  KaplanMeier(std::span<const double> values, const std::vector<bool>& ends, bool are_ties_at_risk);

  double at(double time) const;                 // the chance of lasting beyond it
  double first_time_below(double share) const;  // infinite if the curve stays above

  std::vector<double> times, survival;  // at each step, and after it
};

}  // namespace bmod
