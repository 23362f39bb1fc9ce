// p ~ Beta(a, b),  y ~ Binomial(n, p)   ⇒   p | y ~ Beta(a + Σy, b + Σ(n − y))
#pragma once

#include "stdlib/conjugate/rule.hpp"

namespace bmod::conjugate {

inline Statistics bernoulli_statistics(const Dist& /*likelihood*/, const Expr& y, const Expr& /*c*/) {
  return {y, 1 - y};
}

inline std::optional<Dist> bernoulli_predictive(const Dist& likelihood, const Pair& prior, const Expr& /*c*/) {
  return make_dist(FamilyId::bernoulli, {prior.first / (prior.first + prior.second)}, likelihood.count);
}

constexpr Rule beta_bernoulli{
    .likelihood = FamilyId::bernoulli,
    .parameter = "p",
    .kernel = Kernel::probability,
    .statistics = bernoulli_statistics,
    .predictive = bernoulli_predictive,
    .meanings = {"the number of successes", "the number of failures"},
    .predicts = {"first / (first + second)"},
};

inline Statistics binomial_statistics(const Dist& likelihood, const Expr& y, const Expr& /*c*/) {
  const Expr n = likelihood.parameter("n");
  return {y, max(n - y, 0.0), lchoose(max(n, y), y) + log_ordered(y, n) + log_whole(n)};
}

inline std::optional<Dist> binomial_predictive(const Dist& likelihood, const Pair& prior, const Expr& /*c*/) {
  return make_dist(FamilyId::beta_binomial, {likelihood.parameter("n"), prior.first, prior.second}, likelihood.count);
}

constexpr Rule beta_binomial{
    .likelihood = FamilyId::binomial,
    .parameter = "p",
    .kernel = Kernel::probability,
    .statistics = binomial_statistics,
    .predictive = binomial_predictive,
    .meanings = {"the number of successes", "the number of failures"},
    .predicts = {"", "first", "second"},
};

}  // namespace bmod::conjugate
