// p(x) is in proportion to (1 + (x - loc)' inverse(scale) (x - loc) / df)^(-(df + n) / 2)
#include <cmath>
#include <numbers>

#include "stdlib/distributions/families.hpp"
#include "stdlib/distributions/multivariate/matrices.hpp"

namespace bmod {
namespace {

class MvStudentT final : public ParametricFamily {
 public:
  MvStudentT()
      : ParametricFamily("MvStudentT",
                         {{"df", Domain::positive}, {"loc", Domain::reals}, {"scale", Domain::covariance}}, 1) {}

  Traits traits() const override {
    return {.id = FamilyId::mv_student_t, .is_joint = true, .has_power_tail = true, .tail_index = "df"};
  }

  Support support(const Dist& /*dist*/) const override { return {}; }

  Expr log_density(const Dist& dist, const Expr& x) const override {
    const std::size_t n = dist.width;
    const double half_n = static_cast<double>(n) / 2;
    const Expr factors = each_matrix(scale(dist), n, cholesky);
    const Expr constant =
        log_rising(df(dist) / 2, half_n) - half_n * log(std::numbers::pi * df(dist)) - half_log_determinant(factors, n);
    const Expr distances = squared_distances(factors, x - loc(dist), n);
    return guarded(dist, x, constant - (df(dist) / 2 + half_n) * log1p(over(distances, df(dist))));
  }

  void draw(const Dist& dist, Rng& rng, std::span<double> out) const override {
    const DistArgument roots{each_matrix(scale(dist), dist.width, root_of), dist.args[2].width};
    std::vector<double> noise(dist.width);
    draw_members(dist, out, [&](std::size_t i, std::span<double> x) {
      draw_correlated(rng, member_values(roots, i), noise, x);
      const double half_df = df(dist).value(i) / 2, stretch = std::sqrt(half_df / rng.gamma(half_df));
      for (std::size_t k = 0; k < x.size(); ++k) x[k] = member_values(dist.args[1], i)[k] + stretch * x[k];
    });
  }

  Expr mean(const Dist& dist) const override {
    return select(along_rows(less(1, df(dist)), dist.width), loc(dist), not_a_number);
  }
  Expr mode(const Dist& dist) const override { return loc(dist); }
  Expr variance(const Dist& dist) const override {
    return inflated(dist, diagonals(scale(dist), dist.width), dist.width);
  }
  Expr covariance(const Dist& dist) const override { return inflated(dist, scale(dist), dist.args[2].width); }

  std::optional<Dist> marginals(const Dist& dist, const Index& elements) const override {
    const auto at = [&](const Expr& e) { return at_elements(dist, e, elements); };
    return make_dist(
        FamilyId::student_t,
        {at(along_rows(df(dist), dist.width)), at(loc(dist)), sqrt(at(diagonals(scale(dist), dist.width)))},
        elements.size());
  }

 private:
  static const Expr& df(const Dist& dist) { return dist.args[0].value; }
  static Expr loc(const Dist& dist) { return every_row(dist.args[1].value, dist.width, dist.count); }
  static const Expr& scale(const Dist& dist) { return dist.args[2].value; }

  static Expr inflated(const Dist& dist, const Expr& rows, std::size_t width) {
    const Expr factor = select(less(1, df(dist)), df(dist) / max(df(dist) - 2, 0), not_a_number);
    return along_rows(factor, width) * every_row(rows, width, dist.count);
  }
};

}  // namespace

Forms mv_student_t_forms() { return {std::make_shared<const MvStudentT>()}; }

}  // namespace bmod
