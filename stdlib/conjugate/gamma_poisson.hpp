// λ ~ Gamma(a, b),  y ~ Poisson(c·λ)   ⇒   λ | y ~ Gamma(a + Σy, b + Σc)
#pragma once

#include "stdlib/conjugate/rule.hpp"

namespace bmod::conjugate {

inline Statistics poisson_statistics(const Dist& /*likelihood*/, const Expr& y, const Expr& c) {
  return {y, c, (c.is_all(1) ? Expr(0.0) : xlogy(y, c)) - lgamma(y + 1)};
}

inline std::optional<Dist> poisson_predictive(const Dist& likelihood, const Pair& prior, const Expr& c) {
  return make_dist(FamilyId::negative_binomial, {prior.first, prior.second / (prior.second + c)}, likelihood.count);
}

constexpr Rule gamma_poisson{
    .likelihood = FamilyId::poisson,
    .parameter = "rate",
    .kernel = Kernel::rate,
    .statistics = poisson_statistics,
    .predictive = poisson_predictive,
    .meanings = {"the sum of the counts", "the total exposure"},
    .unscaled_meaning = "the number of observations",
    .predicts = {"first", "second / (second + c)"},
};

}  // namespace bmod::conjugate
