// p(R) is in proportion to det(R)^(eta - 1), over correlation matrices (Lewandowski, Kurowicka and Joe, 2009).
#include <cmath>
#include <numbers>
#include <numeric>

#include "lang/base/interrupt.hpp"
#include "stdlib/distributions/families.hpp"
#include "stdlib/distributions/multivariate/matrices.hpp"
#include "stdlib/distributions/numerics/draws.hpp"

namespace bmod {
namespace {

// The partial correlations of a vine are independent: those in column j are Beta(b, b) on (-1, 1).
// This is b - eta.
double shape_beyond_eta(std::size_t n, std::size_t j) { return static_cast<double>(n - j - 2) / 2; }

void draw_correlations(Rng& rng, std::size_t n, double eta, std::span<double> out) {
  std::vector<double> factor(n * n);
  for (std::size_t i = 0; i < n; ++i) {
    poll_interrupt();
    double left = 1;
    for (std::size_t j = 0; j < i; ++j) {
      const double shape = eta + shape_beyond_eta(n, j), partial = 2 * draw_beta(rng, shape, shape) - 1;
      factor[i * n + j] = partial * std::sqrt(left);
      left *= 1 - partial * partial;
    }
    factor[i * n + i] = std::sqrt(left);
    for (std::size_t j = 0; j < i; ++j) {
      out[i * n + j] = out[j * n + i] = std::inner_product(&factor[j * n], &factor[j * n + j + 1], &factor[i * n], 0.0);
    }
    out[i * n + i] = 1;
  }
}

class Lkj final : public ParametricFamily {
 public:
  Lkj() : ParametricFamily("LKJ", {{"n", Domain::dimension}, {"eta", Domain::positive}}, 2) {}

  Support support(const Dist& /*dist*/) const override { return {Support::Kind::correlation, -1.0, 1.0}; }

  Expr log_density(const Dist& dist, const Expr& x) const override {
    const std::size_t n = side_of(dist.width);
    Expr log_normaliser = 0.0;
    for (std::size_t j = 0; j + 1 < n; ++j) {
      const Expr shape = eta(dist) + shape_beyond_eta(n, j);
      log_normaliser = log_normaliser + static_cast<double>(n - j - 1) * lbeta(shape, 0.5);
    }
    // A diagonal that rounding has put just above 1 is no fault.
    const Expr inside = Support{Support::Kind::correlation}.contains(x, dist.width);
    const Expr log_determinant = 2 * half_log_determinant(each_matrix(x, n, cholesky), n);
    return where(both(inside, is_valid(dist)), (eta(dist) - 1) * log_determinant - log_normaliser);
  }

  void draw(const Dist& dist, Rng& rng, std::span<double> out) const override {
    draw_members(dist, out, [&](std::size_t i, std::span<double> x) {
      draw_correlations(rng, side_of(dist.width), eta(dist).value(i), x);
    });
  }

  Expr mean(const Dist& dist) const override { return diagonal_matrix(broadcast(1.0, side_of(dist.width))); }
  Expr mode(const Dist& dist) const override { return eta(dist).range().low > 1 ? mean(dist) : Expr(); }

  Expr variance(const Dist& dist) const override {
    return (1 - every_row(mean(dist), dist.width, dist.count)) /
           along_rows(2 * eta(dist) + dist.args[0].value - 1, dist.width);
  }

 private:
  static const Expr& eta(const Dist& dist) { return dist.args[1].value; }
};

}  // namespace

Forms lkj_forms() { return {std::make_shared<const Lkj>()}; }

}  // namespace bmod
