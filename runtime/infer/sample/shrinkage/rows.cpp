#include "runtime/infer/sample/shrinkage/rows.hpp"

#include <cmath>
#include <numbers>

#include "lang/graph/math.hpp"
#include "lang/graph/special.hpp"
#include "lang/numeric/special.hpp"

namespace bmod::shrinkage {
namespace {

using std::numbers::pi;

// Devroye's method for four times a Pólya-Gamma number. The proposal is inverse Gaussian below a seam and exponential
// above it, and the density is an alternating series.
class Jacobi {
 public:
  explicit Jacobi(double z) : z_(z), rate_(pi * pi / 8 + z * z / 2) {
    const double log_above = std::log(pi / (2 * rate_)) - rate_ * seam, root = std::sqrt(seam);
    const double odds = 2 * (std::exp(special::log_normal_cdf((seam * z - 1) / root) - z - log_above) +
                             std::exp(special::log_normal_cdf(-(seam * z + 1) / root) + z - log_above));
    chance_above_ = 1 / (1 + odds);
  }

  double draw(Rng& rng) const {
    while (true) {
      const double x = rng.uniform() < chance_above_ ? seam + rng.exponential() / rate_ : below_seam(rng);
      const double decay = x > seam ? pi * pi * x / 2 : 2 / x, level = rng.uniform();
      double sum = 1;  // of the series, over its first term
      for (int n = 1;; ++n) {
        const bool is_lower_bound = n % 2 == 1;
        sum += (is_lower_bound ? -1 : 1) * (2 * n + 1) * std::exp(-decay * n * (n + 1));
        if (is_lower_bound && level <= sum) return x;
        if (!is_lower_bound && level > sum) break;
      }
    }
  }

 private:
  static constexpr double seam = 0.64;

  double below_seam(Rng& rng) const {
    while (z_ * seam < 1) {
      const double e = rng.exponential(), x = seam / ((1 + seam * e) * (1 + seam * e));
      if (e * e * seam / 2 + z_ * z_ * x / 2 < rng.exponential()) return x;
    }
    while (true) {
      const double normal = rng.normal(), half = normal * normal / (2 * z_);
      const double ratio = 1 + half + std::sqrt(half * (2 + half));
      const double x = (rng.uniform() * (1 + ratio) < ratio ? 1 / ratio : ratio) / z_;
      if (x <= seam) return x;
    }
  }

  double z_, rate_, chance_above_;
};

double draw_gamma(Rng& rng, double shape, double rate) { return rng.gamma(shape) / rate; }

Expr trials_of(const Term& term) {
  return broadcast(term.dist.is(FamilyId::binomial) ? term.dist.parameter("n") : 1.0, term.value.size());
}

}  // namespace

double draw_polya_gamma(Rng& rng, double count, double tilt) {
  if (!std::isfinite(tilt)) return not_a_number;
  const Jacobi jacobi(std::abs(tilt) / 2);
  double total = 0;
  for (int k = 0; k < count; ++k) total += jacobi.draw(rng);
  return total / 4;
}

bool has_rows(const Term& term) {
  constexpr double most_trials = 20'000;  // each takes a draw at every step
  if (term.kind != Term::Kind::observation || !term.value.known()) return false;
  if (term.dist.is(FamilyId::normal) || term.dist.is(FamilyId::student_t)) return true;
  if (!term.dist.is(FamilyId::bernoulli) && !term.dist.is(FamilyId::binomial)) return false;
  const Expr trials = trials_of(term);
  return trials.known() && trials.range().low > 0 && sum(trials).value() <= most_trials;
}

Rows rows_of(const Term& term) {
  const Dist& dist = term.dist;
  if (dist.is(FamilyId::normal)) return {dist.location(), term.value, dist.scale()};
  const std::size_t n = term.value.size();
  const Expr weights = Expr::unknown(key_of("weights of rows"), n, {0, infinity});
  if (dist.is(FamilyId::student_t)) {
    const Expr half = dist.parameter("df") / 2, residuals = (term.value - dist.location()) / dist.scale();
    const Expr log_prior = sum(half * (log(half * weights) - weights) - lgamma(half));
    return {dist.location(),
            term.value,
            dist.scale(),
            weights,
            log_prior,
            broadcast(half + 0.5, n),
            half + square(residuals) / 2,
            draw_gamma};
  }
  const Expr logit = broadcast(dist.parameter("logit"), n), trials = trials_of(term);
  return {logit, (term.value - trials / 2) / weights, 1.0, weights, 0.0, trials, logit, draw_polya_gamma};
}

}  // namespace bmod::shrinkage
