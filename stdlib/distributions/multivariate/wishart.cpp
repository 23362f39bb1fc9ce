// Wishart: p(X) = det(X)^((df - n - 1) / 2) exp(-trace(inverse(scale) X) / 2) / Z,
// with Z = 2^(df n / 2) det(scale)^(df / 2) Gamma_n(df / 2).
// InverseWishart: inverse(X) is Wishart(df, inverse(scale)).
#include <algorithm>
#include <cmath>
#include <numbers>

#include "stdlib/distributions/families.hpp"
#include "stdlib/distributions/multivariate/matrices.hpp"

namespace bmod {
namespace {

class WishartKin : public ParametricFamily {
 public:
  explicit WishartKin(std::string_view name)
      : ParametricFamily(name, {{"df", Domain::positive}, {"scale", Domain::covariance}}, 2) {}

  Support support(const Dist& /*dist*/) const override { return {Support::Kind::covariance}; }
  Requirement requirement(const Dist& dist) const override {
    return {less(order(dist) - 1, df(dist)), "`df` must be above the number of rows less 1"};
  }

 protected:
  static double order(const Dist& dist) { return static_cast<double>(side_of(dist.width)); }
  static const Expr& df(const Dist& dist) { return dist.args[0].value; }
  static Expr df_throughout(const Dist& dist) { return along_rows(df(dist), dist.width); }
  static Expr scale(const Dist& dist) { return every_row(dist.args[1].value, dist.width, dist.count); }
  static Expr diagonal_products(const Dist& dist) {
    const std::size_t n = side_of(dist.width);
    return outer_rows(diagonals(scale(dist), n), n);
  }

  // Both densities are this function of two matrices, one of which is x: they differ in which.
  Expr log_density_of(const Dist& dist, const Expr& x, const Expr& above, const Expr& below) const {
    const std::size_t n = side_of(dist.width);
    const Expr top = each_matrix(above, n, cholesky), bottom = each_matrix(below, n, cholesky);
    const Expr trace = for_each_member(dist.count, [&](std::size_t i) {
      return sum(square(trisolve(row(bottom, dist.width, i), row(top, dist.width, i), n)));
    });
    Expr log_normaliser =
        order(dist) * (df(dist) * std::numbers::ln2 / 2 + (order(dist) - 1) / 4 * std::log(std::numbers::pi));
    for (std::size_t j = 0; j < n; ++j)
      log_normaliser = log_normaliser + lgamma((df(dist) - static_cast<double>(j)) / 2);
    const Expr log_ratio = half_log_determinant(top, n) - half_log_determinant(bottom, n);
    const Expr log_measure = (order(dist) + 1) * half_log_determinant(each_matrix(x, n, cholesky), n);
    return guarded(dist, x, df(dist) * log_ratio - log_measure - trace / 2 - log_normaliser);
  }

  // Bartlett's lower triangle A, such that A A' is Wishart(df, identity), is handed to `root` with the scale's factor.
  void draw_by_bartlett(const Dist& dist, Rng& rng, std::span<double> out,
                        Expr (*root)(const Expr&, const Expr&, std::size_t)) const {
    const std::size_t n = side_of(dist.width);
    const Expr factors = each_matrix(dist.args[1].value, n, cholesky);
    draw_members(dist, out, [&](std::size_t member, std::span<double> x) {
      std::vector<double> triangle(n * n);
      for (std::size_t i = 0; i < n; ++i) {
        rng.fill_normal({&triangle[i * n], i});
        triangle[i * n + i] = std::sqrt(2 * rng.gamma((df(dist).value(member) - static_cast<double>(i)) / 2));
      }
      const Expr matrix = from_factor(root(row(factors, n * n, member), Expr(std::move(triangle)), n), n);
      std::ranges::copy(matrix.values(), x.begin());
    });
  }

  // The scale's entries at these elements, if all are on the diagonal.
  static Expr diagonal_scales(const Dist& dist, const Index& elements) {
    const auto on_diagonal = [&](std::size_t e) { return e % dist.width % (side_of(dist.width) + 1) == 0; };
    return std::ranges::all_of(elements, on_diagonal) ? at_elements(dist, dist.args[1].value, elements) : Expr();
  }
};

class Wishart final : public WishartKin {
 public:
  Wishart() : WishartKin("Wishart") {}

  Traits traits() const override { return {FamilyId::wishart}; }

  Expr log_density(const Dist& dist, const Expr& x) const override {
    return log_density_of(dist, x, x, dist.args[1].value);
  }

  void draw(const Dist& dist, Rng& rng, std::span<double> out) const override {
    draw_by_bartlett(dist, rng, out, [](const Expr& factor, const Expr& triangle, std::size_t n) {
      return matmul(factor, triangle, {n, n, n});
    });
  }

  Expr mean(const Dist& dist) const override { return df_throughout(dist) * scale(dist); }
  Expr variance(const Dist& dist) const override {
    return df_throughout(dist) * (square(scale(dist)) + diagonal_products(dist));
  }
  Expr mode(const Dist& dist) const override { return max(df_throughout(dist) - order(dist) - 1, 0) * scale(dist); }

  std::optional<Dist> marginals(const Dist& dist, const Index& elements) const override {
    const Expr scales = diagonal_scales(dist, elements);
    if (!scales) return std::nullopt;
    return make_dist(FamilyId::gamma, {at_elements(dist, df_throughout(dist), elements) / 2, 0.5 / scales},
                     elements.size());
  }
};

class InverseWishart final : public WishartKin {
 public:
  InverseWishart() : WishartKin("InverseWishart") {}

  Traits traits() const override { return {FamilyId::inverse_wishart}; }

  Expr log_density(const Dist& dist, const Expr& x) const override {
    return log_density_of(dist, x, dist.args[1].value, x);
  }

  void draw(const Dist& dist, Rng& rng, std::span<double> out) const override {
    draw_by_bartlett(dist, rng, out, [](const Expr& factor, const Expr& triangle, std::size_t n) {
      return transpose(trisolve(triangle, transpose(factor, n, n), n), n, n);
    });
  }

  Expr mean(const Dist& dist) const override { return scale(dist) / max(excess(dist) - 1, 0); }

  Expr variance(const Dist& dist) const override {
    const Expr d = excess(dist), top = (d + 1) * square(scale(dist)) + (d - 1) * diagonal_products(dist);
    return select(less(3, d), top / (d * square(d - 1) * (d - 3)), infinity);
  }

  Expr mode(const Dist& dist) const override { return scale(dist) / (df_throughout(dist) + order(dist) + 1); }

  std::optional<Dist> marginals(const Dist& dist, const Index& elements) const override {
    const Expr scales = diagonal_scales(dist, elements);
    if (!scales) return std::nullopt;
    return make_dist(FamilyId::inverse_gamma, {(at_elements(dist, excess(dist), elements) + 1) / 2, scales / 2},
                     elements.size());
  }

 private:
  static Expr excess(const Dist& dist) { return df_throughout(dist) - order(dist); }
};

}  // namespace

Forms wishart_forms() { return {std::make_shared<const Wishart>()}; }
Forms inverse_wishart_forms() { return {std::make_shared<const InverseWishart>()}; }

}  // namespace bmod
