// p ~ Beta(a, b),  y ~ NegativeBinomial(r, p)   ⇒   p | y ~ Beta(a + Σr, b + Σy)
// Geometric has r = 1.
#pragma once

#include "stdlib/conjugate/rule.hpp"

namespace bmod::conjugate {

inline Statistics negative_binomial_statistics(const Dist& likelihood, const Expr& y, const Expr& /*c*/) {
  const Expr r = likelihood.parameter("r");
  return {r, y, log_rising(r, y) - lgamma(y + 1) + log_ordered(0.0, r)};
}

inline std::optional<Dist> negative_binomial_predictive(const Dist& likelihood, const Pair& prior, const Expr& /*c*/) {
  return make_dist(FamilyId::beta_negative_binomial, {likelihood.parameter("r"), prior.first, prior.second},
                   likelihood.count);
}

constexpr Rule beta_negative_binomial{
    .likelihood = FamilyId::negative_binomial,
    .parameter = "p",
    .kernel = Kernel::probability,
    .statistics = negative_binomial_statistics,
    .predictive = negative_binomial_predictive,
    .meanings = {"the number of successes", "the number of failures"},
    .predicts = {"", "first", "second"},
};

inline Statistics geometric_statistics(const Dist& likelihood, const Expr& y, const Expr& /*c*/) {
  const Expr start = likelihood.parameter("start");
  return {1.0, max(y - start, 0.0), log_ordered(start, y)};
}

inline std::optional<Dist> geometric_predictive(const Dist& likelihood, const Pair& prior, const Expr& /*c*/) {
  if (!likelihood.parameter("start").is_all(0)) return std::nullopt;
  return make_dist(FamilyId::beta_negative_binomial, {1.0, prior.first, prior.second}, likelihood.count);
}

constexpr Rule beta_geometric{
    .likelihood = FamilyId::geometric,
    .parameter = "p",
    .kernel = Kernel::probability,
    .statistics = geometric_statistics,
    .predictive = geometric_predictive,
    .meanings = {"the number of successes", "the number of failures"},
    .predicts = {"", "first", "second"},
};

}  // namespace bmod::conjugate
