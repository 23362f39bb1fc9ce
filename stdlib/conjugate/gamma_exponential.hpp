// λ ~ Gamma(a, b),  y ~ Exponential(c·λ)   ⇒   λ | y ~ Gamma(a + n, b + Σcy)
// The distance of a Laplace value from its centre is Exponential too.
#pragma once

#include "stdlib/conjugate/rule.hpp"

namespace bmod::conjugate {

inline Statistics exponential_statistics(const Dist& /*likelihood*/, const Expr& y, const Expr& c) {
  return {1.0, c * y, log(c)};
}

inline std::optional<Dist> exponential_predictive(const Dist& likelihood, const Pair& prior, const Expr& c) {
  return make_dist(FamilyId::lomax, {prior.first, prior.second / c}, likelihood.count);
}

constexpr Rule gamma_exponential{
    .likelihood = FamilyId::exponential,
    .parameter = "rate",
    .kernel = Kernel::rate,
    .statistics = exponential_statistics,
    .predictive = exponential_predictive,
    .meanings = {"the number of events", "the total time"},
    .predicts = {"first", "second / c"},
    .survives = true,
};

inline Statistics laplace_statistics(const Dist& likelihood, const Expr& y, const Expr& c) {
  return {1.0, abs(y - likelihood.parameter("loc")) / c, -log(2 * c)};
}

constexpr Rule gamma_laplace{
    .likelihood = FamilyId::laplace,
    .parameter = "scale",
    .kernel = Kernel::rate,
    .exponent = -1,
    .statistics = laplace_statistics,
    .meanings = {"the number of observations", "the sum of absolute deviations"},
};

}  // namespace bmod::conjugate
