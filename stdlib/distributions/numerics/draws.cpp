#include "stdlib/distributions/numerics/draws.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "lang/graph/op.hpp"

namespace bmod {

double draw_beta_logit(Rng& rng, double alpha, double beta) {
  const double first = rng.log_gamma(alpha);
  return first - rng.log_gamma(beta);
}

double draw_beta(Rng& rng, double alpha, double beta) {
  if (std::min(alpha, beta) < 1) return apply(Op::inv_logit, draw_beta_logit(rng, alpha, beta));
  const double first = rng.gamma(alpha);
  return first / (first + rng.gamma(beta));
}

void draw_dirichlet(Rng& rng, std::span<const double> alpha, std::span<double> out) {
  if (std::ranges::min(alpha) >= 1) {
    std::ranges::transform(alpha, out.begin(), [&](double shape) { return rng.gamma(shape); });
  } else {
    std::ranges::transform(alpha, out.begin(), [&](double shape) { return rng.log_gamma(shape); });
    const double top = std::ranges::max(out);
    for (double& x : out) x = std::exp(x - top);
  }
  const double total = std::accumulate(out.begin(), out.end(), 0.0);
  for (double& x : out) x /= total;
}

std::size_t draw_position(Rng& rng, std::span<const double> chances) {
  double left = rng.uniform() * std::accumulate(chances.begin(), chances.end(), 0.0);
  std::size_t last_possible = 0;
  for (std::size_t k = 0; k < chances.size() && left > 0; ++k) {
    left -= chances[k];
    if (chances[k] > 0) last_possible = k;
  }
  return last_possible;
}

void draw_multinomial(Rng& rng, double n, std::span<const double> chances, std::span<double> out) {
  std::partial_sum(chances.rbegin(), chances.rend(), out.rbegin());  // the chance of each outcome or a later one
  for (std::size_t k = 0; k < out.size(); ++k) {
    out[k] = n > 0 ? rng.binomial(n, chances[k] / out[k]) : 0;
    n -= out[k];
  }
}

}  // namespace bmod
