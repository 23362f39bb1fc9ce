// P(X = x) = n! prod p^x / x!, for counts x that sum to n; and the same with p drawn from a Dirichlet.
#include <cmath>

#include "lang/base/interrupt.hpp"
#include "stdlib/distributions/families.hpp"
#include "stdlib/distributions/numerics/draws.hpp"
#include "stdlib/distributions/numerics/incomplete.hpp"

namespace bmod {
namespace {

class Counts : public ParametricFamily {
 public:
  Counts(std::string_view name, Parameter shares) : ParametricFamily(name, {{"n", Domain::count}, shares}, 1) {}

  Support support(const Dist& dist) const override {
    return {Support::Kind::counts, 0.0, along_rows(n(dist), dist.width)};
  }

  Expr log_density(const Dist& dist, const Expr& x) const override {
    const Expr counts = snapped_to_whole(x);
    return guarded(dist, counts, where(equal(row_sums(counts, dist.width), n(dist)), log_mass(dist, counts)));
  }

  Expr mean(const Dist& dist) const override { return along_rows(n(dist), dist.width) * chances(dist); }

  Expr variance(const Dist& dist) const override {
    return along_rows(dispersion(dist), dist.width) * chances(dist) * (1 - chances(dist));
  }

  Expr covariance(const Dist& dist) const override {
    return along_rows(dispersion(dist), dist.width * dist.width) * share_covariance(chances(dist), dist.width);
  }

 protected:
  static const Expr& n(const Dist& dist) { return dist.args[0].value; }
  static Expr shares(const Dist& dist) { return every_row(dist.args[1].value, dist.width, dist.count); }
  static Expr log_arrangements(const Dist& dist, const Expr& x) {
    return lgamma(n(dist) + 1) - row_sums(lgamma(x + 1), dist.width);
  }

  virtual Expr log_mass(const Dist& dist, const Expr& x) const = 0;
  virtual Expr chances(const Dist& dist) const = 0;     // of each outcome, in one trial
  virtual Expr dispersion(const Dist& dist) const = 0;  // the covariance, over that of one trial
};

class Multinomial final : public Counts {
 public:
  Multinomial() : Counts("Multinomial", {"p", Domain::simplex}) {}

  Traits traits() const override { return {FamilyId::multinomial}; }

  void draw(const Dist& dist, Rng& rng, std::span<double> out) const override {
    draw_members(dist, out, [&](std::size_t i, std::span<double> x) {
      draw_multinomial(rng, n(dist).value(i), member_values(dist.args[1], i), x);
    });
  }

  // From just below the mean, each trial that is left goes where it raises the mass most (Finucan's method).
  Expr mode(const Dist& dist) const override {
    if (!dist.known() || !is_valid(dist).is_all(1)) return {};
    if (n(dist).range().high > largest_count) return {};  // a double cannot count one more trial
    const Expr start = floor(mean(dist) * (1 - 2 * sum_tolerance)), left = n(dist) - row_sums(start, dist.width);
    std::vector<double> counts(start.values().begin(), start.values().end());
    for (std::size_t i = 0; i < dist.count; ++i) {
      const std::span<const double> p = member_values(dist.args[1], i);
      double* x = &counts[i * dist.width];
      for (double placed = 0; placed < left.value(i); ++placed) {
        poll_interrupt();
        std::size_t best = 0;
        for (std::size_t k = 1; k < p.size(); ++k) best = p[k] / (x[k] + 1) > p[best] / (x[best] + 1) ? k : best;
        ++x[best];
      }
    }
    return Expr(std::move(counts));
  }

  std::optional<Dist> marginals(const Dist& dist, const Index& elements) const override {
    return make_dist(
        FamilyId::binomial,
        {at_elements(dist, along_rows(n(dist), dist.width), elements), at_elements(dist, dist.args[1].value, elements)},
        elements.size());
  }

 private:
  Expr log_mass(const Dist& dist, const Expr& x) const override {
    if (x.known() && is_large(n(dist), shares(dist))) {  // Poisson counts, given their sum
      return row_sums(log_gamma_density(x + 1, mean(dist)), dist.width) - log_gamma_density(n(dist) + 1, n(dist));
    }
    return log_arrangements(dist, x) + row_sums(times_or_zero(x, log_of(shares(dist))), dist.width);
  }
  Expr chances(const Dist& dist) const override { return shares(dist); }
  Expr dispersion(const Dist& dist) const override { return n(dist); }
};

class DirichletMultinomial final : public Counts {
 public:
  DirichletMultinomial() : Counts("DirichletMultinomial", {"alpha", Domain::positives}) {}

  Traits traits() const override { return {FamilyId::dirichlet_multinomial}; }

  void draw(const Dist& dist, Rng& rng, std::span<double> out) const override {
    std::vector<double> p(dist.width);
    draw_members(dist, out, [&](std::size_t i, std::span<double> x) {
      draw_dirichlet(rng, member_values(dist.args[1], i), p);
      draw_multinomial(rng, n(dist).value(i), p, x);
    });
  }

  std::optional<Dist> marginals(const Dist& dist, const Index& elements) const override {
    if (dist.width == 1) return std::nullopt;
    const auto each = [&](const Expr& e) { return at_elements(dist, along_rows(e, dist.width), elements); };
    const Expr own = at_elements(dist, dist.args[1].value, elements);
    return make_dist(FamilyId::beta_binomial, {each(n(dist)), own, each(total(dist)) - own}, elements.size());
  }

 private:
  static Expr total(const Dist& dist) { return row_sums(dist.args[1].value, dist.width); }

  Expr log_mass(const Dist& dist, const Expr& x) const override {
    return log_arrangements(dist, x) + row_sums(log_rising(shares(dist), x), dist.width) -
           log_rising_counts(total(dist), n(dist));
  }
  Expr chances(const Dist& dist) const override { return shares(dist) / along_rows(total(dist), dist.width); }
  Expr dispersion(const Dist& dist) const override { return n(dist) * (n(dist) + total(dist)) / (1 + total(dist)); }
};

}  // namespace

Forms multinomial_forms() { return {std::make_shared<const Multinomial>()}; }
Forms dirichlet_multinomial_forms() { return {std::make_shared<const DirichletMultinomial>()}; }

}  // namespace bmod
