// α ~ Gamma(a, b),  y ~ Pareto(m, c·α)   ⇒   α | y ~ Gamma(a + n, b + Σc·log(y/m))
#pragma once

#include "stdlib/conjugate/rule.hpp"

namespace bmod::conjugate {

inline Statistics pareto_statistics(const Dist& likelihood, const Expr& y, const Expr& c) {
  const Expr minimum = likelihood.parameter("minimum");
  return {1.0, c * max(log(y / minimum), 0.0), log(c / y) + log_ordered(minimum, y)};
}

constexpr Rule gamma_pareto{
    .likelihood = FamilyId::pareto,
    .parameter = "shape",
    .kernel = Kernel::rate,
    .statistics = pareto_statistics,
    .meanings = {"the number of observations", "the sum of log(value / minimum)"},
    .survives = true,
};

}  // namespace bmod::conjugate
