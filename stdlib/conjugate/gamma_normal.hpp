// τ ~ Gamma(a, b),  y ~ Normal(μ, c/√τ)   ⇒   τ | y ~ Gamma(a + n/2, b + ½Σ((y − μ)/c)²)
// A variance 1/τ is InverseGamma(a, b), with the same update.
#pragma once

#include "stdlib/conjugate/rule.hpp"

namespace bmod::conjugate {

inline Statistics deviation_statistics(const Expr& deviation, const Expr& c, const Expr& log_factor) {
  return {0.5, square(deviation / c) / 2, log_factor - log(c) - special::log_sqrt_two_pi};
}

inline Statistics normal_statistics(const Dist& likelihood, const Expr& y, const Expr& c) {
  return deviation_statistics(y - likelihood.parameter("mean"), c, 0.0);
}

inline std::optional<Dist> normal_predictive(const Dist& likelihood, const Pair& prior, const Expr& c) {
  const Expr scale = c * sqrt(prior.second / prior.first);
  if (scale.known() && scale.range().low <= 0) return std::nullopt;
  return make_dist(FamilyId::student_t, {2 * prior.first, likelihood.parameter("mean"), scale}, likelihood.count);
}

constexpr Rule gamma_normal{
    .likelihood = FamilyId::normal,
    .parameter = "sd",
    .kernel = Kernel::rate,
    .exponent = -0.5,
    .statistics = normal_statistics,
    .predictive = normal_predictive,
    .meanings = {"half the number of observations", "half the sum of squared deviations"},
    .predicts = {"2 first", "", "c sqrt(second / first)"},
};

inline Statistics half_normal_statistics(const Dist& /*likelihood*/, const Expr& y, const Expr& c) {
  return deviation_statistics(y, c, log(Expr(2.0)));
}

inline std::optional<Dist> half_normal_predictive(const Dist& likelihood, const Pair& prior, const Expr& c) {
  return make_dist(FamilyId::half_student_t, {2 * prior.first, c * sqrt(prior.second / prior.first)}, likelihood.count);
}

constexpr Rule gamma_half_normal{
    .likelihood = FamilyId::half_normal,
    .parameter = "scale",
    .kernel = Kernel::rate,
    .exponent = -0.5,
    .statistics = half_normal_statistics,
    .predictive = half_normal_predictive,
    .meanings = {"half the number of observations", "half the sum of squares"},
    .predicts = {"2 first", "c sqrt(second / first)"},
};

inline Statistics log_normal_statistics(const Dist& likelihood, const Expr& y, const Expr& c) {
  const Expr log_y = log(y);
  return deviation_statistics(log_y - likelihood.parameter("meanlog"), c, -log_y);
}

constexpr Rule gamma_log_normal{
    .likelihood = FamilyId::log_normal,
    .parameter = "sdlog",
    .kernel = Kernel::rate,
    .exponent = -0.5,
    .statistics = log_normal_statistics,
    .meanings = {"half the number of observations", "half the sum of squared deviations of the logs"},
};

}  // namespace bmod::conjugate
