// The failures before the r-th success.
#include "stdlib/distributions/families.hpp"
#include "stdlib/distributions/numerics/incomplete.hpp"
#include "stdlib/distributions/scalar/adapter.hpp"

namespace bmod {
namespace {

Chance failure_by_mean(const Expr& mean, const Expr& r) {
  return {mean / (r + mean), r / (r + mean), log_of(mean) - log_of(r)};
}

// A chance that is written as r / (r + mean), or 1 / (1 + mean / r), rounds to 1 under a large r.
Chance failure_of(const Expr& p) {
  for (std::size_t k = 0; k < 2 && p.is(Op::divide) && p.arg(1).is(Op::add); ++k) {
    const Expr &own = p.arg(1).arg(k), &other = p.arg(1).arg(1 - k);
    if (own.key() == p.arg(0).key() && own.range().low >= 0) return failure_by_mean(other, own);
  }
  return Chance::of(p).reversed();
}

struct NegativeBinomial {
  Expr r;
  Chance failure;
  static constexpr std::string_view name = "NegativeBinomial";
  static constexpr Traits traits{.id = FamilyId::negative_binomial};
  static constexpr std::array parameters{Parameter{"r", Domain::positive},
                                         Parameter{"p", Domain::positive_probability}};
  static constexpr Textbook textbook{
      .density = "choose(x + r - 1, x) p^r (1 - p)^x",
      .mean = "r (1 - p) / p",
      .variance = "r (1 - p) / p^2",
  };

  NegativeBinomial(const Expr& r, const Expr& p) : NegativeBinomial(r, failure_of(p)) {}
  NegativeBinomial(Expr r, Chance failure) : r(std::move(r)), failure(std::move(failure)) {}

  static Support support() { return integers_between(0, infinity); }
  Expr log_density(const Expr& x) const {
    if (is_large(x, failure.p)) return log_beta_density(r, x + 1, failure.q, failure.p) + log(failure.q / (r + x));
    // The chance that was given, not its complement, has all its digits.
    const Expr weight = failure.logit ? failure.log_weight(x, r) : failure.reversed().log_weight(r, x);
    return log_rising_counts(r, x) - lgamma(x + 1) + weight;
  }
  Expr log_tail(const Expr& x, Tail tail) const { return log_beta_tail(r, x + 1, failure.q, failure.p, tail); }
  Moments moments() const {
    const Expr odds = failure.p / failure.q;
    return {r * odds, r * odds / failure.q, floor(max(r - 1, 0) * odds)};
  }
  static double draw(Rng& rng, double r, double p) { return rng.poisson(rng.gamma(r) * (1 - p) / p); }
  Expr other_parameter(std::string_view other) const {
    return other == "r" || other == "dispersion" ? r : other == "p" ? failure.q : Expr();
  }
};

struct ByMean : NegativeBinomial {
  using Positional = NegativeBinomial;
  static constexpr std::array parameters{Parameter{"mean", Domain::nonnegative},
                                         Parameter{"dispersion", Domain::positive}};

  ByMean(const Expr& mean, const Expr& r) : NegativeBinomial(r, failure_by_mean(mean, r)) {}
  static double draw(Rng& rng, double mean, double r) { return rng.poisson(rng.gamma(r) * mean / r); }
};

struct ByLogMean : NegativeBinomial {
  using Positional = NegativeBinomial;
  static constexpr std::array parameters{Parameter{"log_mean", Domain::logarithm},
                                         Parameter{"dispersion", Domain::positive}};

  ByLogMean(const Expr& log_mean, const Expr& r) : NegativeBinomial(r, Chance::of_logit(log_mean - log_of(r))) {}
  static double draw(Rng& rng, double log_mean, double r) { return ByMean::draw(rng, std::exp(log_mean), r); }
};

}  // namespace

Forms negative_binomial_forms() { return {family_of<NegativeBinomial>(), family_of<ByMean>(), family_of<ByLogMean>()}; }

}  // namespace bmod
