// p(x) = exp(-(x - mean)' inverse(cov) (x - mean) / 2) / sqrt(det(2 pi cov))
#include "lang/base/diagnostic.hpp"
#include "stdlib/distributions/families.hpp"
#include "stdlib/distributions/multivariate/matrices.hpp"
#include "stdlib/distributions/multivariate/smooth_kernel.hpp"
#include "stdlib/nugget.hpp"

namespace bmod {
namespace {

enum class MatrixRole : std::uint8_t { cov, precision, cholesky };

class MvNormal final : public ParametricFamily {
 public:
  MvNormal(MatrixRole role, Parameter matrix)
      : ParametricFamily("MvNormal", {{"mean", Domain::reals}, matrix}, 1), role_(role) {}

  Traits traits() const override {
    return {.id = FamilyId::mv_normal, .location = "mean", .scale = "cholesky", .is_gaussian = true, .is_joint = true};
  }

  std::vector<std::string> parameter_names() const override { return {"mean", "cov"}; }

  Expr parameter(const Dist& dist, std::string_view name) const override {
    if (Expr own = ParametricFamily::parameter(dist, name)) return own;
    if (name == "cov") return covariance(dist);
    if (name == "cholesky") return each_matrix(covariance(dist), dist.width, cholesky);
    return name == "precision" ? each_matrix(covariance(dist), dist.width, inverse_of) : Expr();
  }

  Shape parameter_axes(const Dist& /*dist*/, std::string_view name, const Shape& event) const override {
    return Shape(name == "mean" ? 1 : 2, event.back());
  }

  Support support(const Dist& /*dist*/) const override { return {}; }

  Expr log_density(const Dist& dist, const Expr& x) const override {
    if (Expr quickly = smooth_kernel_density(dist, x)) return quickly;
    const std::size_t n = dist.width;
    const Expr residuals = x - every_row(mean(dist), n, dist.count);
    const Expr factors = role_ == MatrixRole::cholesky ? matrix(dist) : each_matrix(matrix(dist), n, cholesky);
    const double constant = -static_cast<double>(n) * special::log_sqrt_two_pi;
    if (role_ != MatrixRole::precision) {
      return guarded(dist, x,
                     (constant - half_log_determinant(factors, n)) - 0.5 * squared_distances(factors, residuals, n));
    }
    const auto times_factor = [&](std::size_t i) {
      return matmul(row(residuals, n, i), row(factors, n * n, i), {.rows = 1, .inner = n, .columns = n});
    };
    const Expr whitened = factors.size() == n * n
                              ? matmul(residuals, factors, {.rows = dist.count, .inner = n, .columns = n})
                              : for_each_member(dist.count, times_factor);
    return guarded(dist, x, (constant + half_log_determinant(factors, n)) - 0.5 * row_sums(square(whitened), n));
  }

  void check_density(const Dist& dist) const override {
    const std::size_t n = dist.width;
    if (role_ != MatrixRole::cov || !matrix(dist).known() || matrix(dist).size() != n * n || n < 2) return;
    if (is_definite_by(matrix(dist), n, 1.6 * kernel_nugget) || !is_definite_by(matrix(dist), n, 0.95 * kernel_nugget))
      return;
    throw Error("`cov` of `MvNormal` must be positive definite to give data a density, but this kernel is singular")
        .hint("add the variance of the noise, as in + 0.01 * identity({})", n);
  }

  void draw(const Dist& dist, Rng& rng, std::span<double> out) const override {
    const std::size_t n = dist.width;
    const DistArgument roots{role_ == MatrixRole::cholesky ? matrix(dist) : each_matrix(covariance(dist), n, root_of),
                             n * n};
    std::vector<double> noise(dist.width);
    draw_members(dist, out, [&](std::size_t i, std::span<double> x) {
      draw_correlated(rng, member_values(roots, i), noise, x);
      for (std::size_t k = 0; k < n; ++k) x[k] += member_values(dist.args[0], i)[k];
    });
  }

  Expr mean(const Dist& dist) const override { return dist.args[0].value; }
  Expr mode(const Dist& dist) const override { return mean(dist); }
  Expr variance(const Dist& dist) const override {
    return role_ == MatrixRole::cholesky ? row_sums(square(matrix(dist)), dist.width)
                                         : diagonals(covariance(dist), dist.width);
  }

  Expr covariance(const Dist& dist) const override {
    return role_ == MatrixRole::cov
               ? matrix(dist)
               : each_matrix(matrix(dist), dist.width, role_ == MatrixRole::precision ? inverse_of : from_factor);
  }

  std::optional<Dist> marginals(const Dist& dist, const Index& elements) const override {
    return make_dist(FamilyId::normal,
                     {at_elements(dist, mean(dist), elements), sqrt(at_elements(dist, variance(dist), elements))},
                     elements.size());
  }

  // A factor whose rows are moved is no longer triangular.
  std::optional<Dist> reordered(const Dist& dist, const Index& order) const override {
    if (role_ != MatrixRole::cholesky) return ParametricFamily::reordered(dist, order);
    const Dist by_cov =
        make_dist(FamilyId::mv_normal, {dist.args[0], {covariance(dist), dist.args[1].width}}, dist.count, dist.width);
    return by_cov.family->reordered(by_cov, order);
  }

 private:
  static const Expr& matrix(const Dist& dist) { return dist.args[1].value; }

  MatrixRole role_;
};

}  // namespace

Forms mv_normal_forms() {
  return {std::make_shared<const MvNormal>(MatrixRole::cov, Parameter{"cov", Domain::covariance}),
          std::make_shared<const MvNormal>(MatrixRole::precision, Parameter{"precision", Domain::covariance}),
          std::make_shared<const MvNormal>(MatrixRole::cholesky, Parameter{"cholesky", Domain::cholesky})};
}

}  // namespace bmod
