// A long series as one vector, in which each number is Normal about a linear function of earlier ones.
#pragma once

#include "stdlib/distributions/dist.hpp"

namespace bmod {

// `steps` has a member for each number of `series`, and mentions it. Nothing unless they form such a series, with a
// path of at least `least_depth` numbers that each read the one before.
std::optional<Dist> as_autoregression(const Dist& steps, const Expr& series, std::size_t least_depth);

bool is_autoregression(const Dist& dist);

// The distribution of each number given those before it.
Dist steps_given(const Dist& autoregression, const Expr& series);

}  // namespace bmod
