// θ ~ Pareto(m, α),  y ~ Uniform(0, c·θ)   ⇒   θ | y ~ Pareto(max(m, max y/c), α + n)
#pragma once

#include "stdlib/conjugate/rule.hpp"

namespace bmod::conjugate {

inline Statistics uniform_statistics(const Dist& /*likelihood*/, const Expr& y, const Expr& c) {
  return {1.0, y / c, log_ordered(0.0, y) - log(c)};
}

inline double uniform_exponent(const Dist& likelihood) {
  return likelihood.parameter("lower").is_all(0) ? 1 : not_a_number;
}

constexpr Rule pareto_uniform{
    .likelihood = FamilyId::uniform,
    .parameter = "upper",
    .kernel = Kernel::upper_end,
    .statistics = uniform_statistics,
    .meanings = {"the number of observations", "the largest value"},
    .exponent_in = uniform_exponent,
};

}  // namespace bmod::conjugate
