// λ ~ Gamma(a, b),  y ~ Weibull(k, c·λ^(−1/k))   ⇒   λ | y ~ Gamma(a + n, b + Σ(y/c)^k)
#pragma once

#include "stdlib/conjugate/rule.hpp"

namespace bmod::conjugate {

inline Statistics weibull_statistics(const Dist& likelihood, const Expr& y, const Expr& c) {
  const Expr shape = likelihood.parameter("shape");
  return {1.0, pow(y / c, shape), log(shape / c) + xlogy(shape - 1, y / c)};
}

inline double weibull_exponent(const Dist& likelihood) {
  const Expr shape = likelihood.parameter("shape");
  return shape.known() && shape.is_all(shape.value()) ? -1 / shape.value() : not_a_number;
}

constexpr Rule gamma_weibull{
    .likelihood = FamilyId::weibull,
    .parameter = "scale",
    .kernel = Kernel::rate,
    .statistics = weibull_statistics,
    .meanings = {"the number of events", "the sum of time^shape"},
    .survives = true,
    .exponent_in = weibull_exponent,
};

}  // namespace bmod::conjugate
