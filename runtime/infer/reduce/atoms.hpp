// An observed value may have a probability of its own, or only a density. The first outweighs any amount of the second.
#pragma once

#include "runtime/infer/part.hpp"

namespace bmod {

// The part, with the values of its discrete unknowns ruled out that explain fewer observations by masses than others
// do.
Part with_masses_first(Part part);

// For a maximum: a prior that has point masses beside a density keeps only those. The likelihood alone is highest
// anywhere in its range.
Part with_priors_unmixed(Part part, bool is_likelihood_only);

// Why the posterior cannot be found, if a mass that an observation could hit lies at a place that varies continuously.
std::optional<Diagnostic> moving_mass_doubt(const Part& part);

// The observed numbers that have a density, and not a probability of their own.
struct Densities {
  double count = 0;
  Key values = 0;  // the same in any order

  void add(const Part& part, const std::function<bool(const Term&)>& is_chosen);
};

}  // namespace bmod
