// λ ~ Gamma(a, b),  y ~ Gamma(s, c·λ)          ⇒   λ | y ~ Gamma(a + Σs, b + Σcy)
// λ ~ Gamma(a, b),  y ~ InverseGamma(s, c·λ)   ⇒   λ | y ~ Gamma(a + Σs, b + Σc/y)
#pragma once

#include "stdlib/conjugate/rule.hpp"

namespace bmod::conjugate {

inline Statistics gamma_statistics(const Dist& likelihood, const Expr& y, const Expr& c) {
  const Expr shape = likelihood.parameter("shape");
  return {shape, c * y, shape * log(c) + xlogy(shape - 1, y) - lgamma(shape) + log_ordered(0.0, shape)};
}

constexpr Rule gamma_gamma{
    .likelihood = FamilyId::gamma,
    .parameter = "rate",
    .kernel = Kernel::rate,
    .statistics = gamma_statistics,
    .meanings = {"the sum of the shapes", "the sum of the values"},
};

inline Statistics inverse_gamma_statistics(const Dist& likelihood, const Expr& y, const Expr& c) {
  const Expr shape = likelihood.parameter("shape");
  return {shape, c / y, shape * log(c) - (shape + 1) * log(y) - lgamma(shape) + log_ordered(0.0, shape)};
}

constexpr Rule gamma_inverse_gamma{
    .likelihood = FamilyId::inverse_gamma,
    .parameter = "scale",
    .kernel = Kernel::rate,
    .statistics = inverse_gamma_statistics,
    .meanings = {"the sum of the shapes", "the sum of the reciprocals"},
};

}  // namespace bmod::conjugate
