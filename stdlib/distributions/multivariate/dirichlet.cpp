// p(x) = Gamma(sum alpha) prod x^(alpha - 1) / Gamma(alpha), for shares x that sum to 1
#include "stdlib/distributions/families.hpp"
#include "stdlib/distributions/numerics/draws.hpp"
#include "stdlib/distributions/numerics/incomplete.hpp"

namespace bmod {
namespace {

class Dirichlet final : public ParametricFamily {
 public:
  Dirichlet() : ParametricFamily("Dirichlet", {{"alpha", Domain::positives}}, 1) {}

  Traits traits() const override { return {FamilyId::dirichlet}; }

  Support support(const Dist& /*dist*/) const override { return {Support::Kind::simplex, 0.0, 1.0}; }
  bool allows_bounds(const Dist& dist) const override { return alpha(dist).known() || dist.width == 1; }

  Expr log_density(const Dist& dist, const Expr& x) const override {
    const std::size_t k = dist.width;
    const Expr each = every_row(alpha(dist), k, dist.count), total = row_sums(alpha(dist), k);
    if (x.known() && is_large(total, x)) {  // Gamma variables, given their sum
      return guarded(dist, x,
                     row_sums(log_gamma_density(each, along_rows(broadcast(total, dist.count), k) * x), k) -
                         log_gamma_density(total, total) + static_cast<double>(k - 1) * log(total));
    }
    return guarded(
        dist, x, row_sums(times_or_zero(each - 1, log_of(x)), k) + (lgamma(total) - row_sums(lgamma(alpha(dist)), k)));
  }

  void draw(const Dist& dist, Rng& rng, std::span<double> out) const override {
    draw_members(dist, out,
                 [&](std::size_t i, std::span<double> x) { draw_dirichlet(rng, member_values(dist.args[0], i), x); });
  }

  Expr mean(const Dist& dist) const override { return alpha(dist) / totals(dist); }
  Expr variance(const Dist& dist) const override { return mean(dist) * (1 - mean(dist)) / (totals(dist) + 1); }

  Expr covariance(const Dist& dist) const override {
    const std::size_t k = dist.width;
    return share_covariance(mean(dist), k) / along_rows(row_sums(alpha(dist), k) + 1, k * k);
  }

  // A share with alpha of 1 or less has its mode at 0.
  Expr mode(const Dist& dist) const override {
    const Expr excess = max(alpha(dist) - 1, 0);
    return excess / along_rows(row_sums(excess, dist.width), dist.width);
  }

  std::optional<Dist> marginals(const Dist& dist, const Index& elements) const override {
    if (dist.width == 1) return std::nullopt;
    const Expr own = at_elements(dist, alpha(dist), elements);
    return make_dist(FamilyId::beta, {own, at_elements(dist, totals(dist), elements) - own}, elements.size());
  }

 private:
  static const Expr& alpha(const Dist& dist) { return dist.args[0].value; }
  static Expr totals(const Dist& dist) { return along_rows(row_sums(alpha(dist), dist.width), dist.width); }
};

std::vector<Expr> without_labels(const std::vector<Expr>& given) { return {given[0]}; }

}  // namespace

Forms dirichlet_forms() {
  const auto family = std::make_shared<const Dirichlet>();
  return {family, {{{"alpha", Domain::positives}, {"over", Domain::labels}}, family, without_labels}};
}

}  // namespace bmod
