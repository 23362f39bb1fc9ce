// P(X <= k) = inv_logit(cutpoints[k] - eta), for k in 1..K with K - 1 cutpoints
#include <algorithm>
#include <cmath>
#include <set>

#include "stdlib/distributions/families.hpp"
#include "stdlib/distributions/reading.hpp"
#include "stdlib/distributions/scalar/adapter.hpp"

namespace bmod {
namespace {

class OrderedLogistic final : public ScalarFamily {
 public:
  OrderedLogistic() : ScalarFamily("OrderedLogistic", {{"eta", Domain::real}, {"cutpoints", Domain::increasing}}) {}

  Support support(const Dist& dist) const override { return integers_between(1, static_cast<double>(cuts(dist) + 1)); }

  void draw(const Dist& dist, Rng& rng, std::span<double> out) const override {
    draw_members(dist, out, [&](std::size_t i, std::span<double> x) {
      const double u = rng.uniform(), latent = eta(dist).value(i) + std::log(u / (1 - u));
      const std::span<const double> cutpoints = member_values(dist.args[1], i);
      x[0] = static_cast<double>(1 + std::ranges::lower_bound(cutpoints, latent) - cutpoints.begin());
    });
  }

 private:
  static const Expr& eta(const Dist& dist) { return dist.args[0].value; }
  static std::size_t cuts(const Dist& dist) { return dist.args[1].width; }

  static Expr cutpoint(const Dist& dist, const Expr& k) {
    return in_row(dist.args[1].value, cuts(dist), clamp(k, 1, static_cast<double>(cuts(dist))) - 1);
  }

  // inv_logit(b) - inv_logit(a) = inv_logit(b) inv_logit(-a) (1 - e^(a - b)), in which nothing cancels.
  Expr log_density_inside(const Dist& dist, const Expr& x) const override {
    const std::size_t n = cuts(dist);
    const Expr has_above = less_equal(x, static_cast<double>(n)), has_below = less(1, x);
    const Expr ends = times_or_zero(has_above, softplus(eta(dist) - cutpoint(dist, x))) +
                      times_or_zero(has_below, softplus(cutpoint(dist, x - 1) - eta(dist)));
    if (n == 1) return -ends;
    const Expr& cutpoints = dist.args[1].value;
    const Expr log_gaps = log1mexp(columns(cutpoints, n, 0, n - 1) - columns(cutpoints, n, 1, n - 1));
    return select(both(has_above, has_below), in_row(log_gaps, n - 1, clamp(x, 2, static_cast<double>(n)) - 2), 0) -
           ends;
  }

  Expr log_tail_inside(const Dist& dist, const Expr& x, Tail tail) const override {
    return -softplus(mirrored(tail, eta(dist) - cutpoint(dist, x)));
  }

  Moments moments(const Dist& dist) const override {
    std::vector<Expr> masses;
    Expr mean = 0.0, variance = 0.0, mode = 1.0, highest = 0.0;
    for (std::size_t k = 1; k <= cuts(dist) + 1; ++k) {
      const auto level = static_cast<double>(k);
      const Expr& mass = masses.emplace_back(exp(log_density_inside(dist, level)));
      mean = mean + level * mass;
      mode = select(less(highest, mass), level, mode);
      highest = max(highest, mass);
    }
    for (std::size_t k = 0; k < masses.size(); ++k)
      variance = variance + square(static_cast<double>(k + 1) - mean) * masses[k];
    return {mean, variance, mode};
  }
};

}  // namespace

Forms ordered_logistic_forms() { return {std::make_shared<const OrderedLogistic>()}; }

// With levels it is a choice among them, by the chances of the ratings.
Value call_ordered_logistic(const Arguments& arguments, const std::shared_ptr<Rng>& rng) {
  Arguments others = arguments;
  std::erase_if(others.list, [](const Argument& argument) { return argument.name == "levels"; });
  Value made = make_from_forms(kept_forms<ordered_logistic_forms>(), others, rng);
  const auto given = std::ranges::find(arguments.list, "levels", &Argument::name);
  if (given == arguments.list.end()) return made;
  const Distribution& ratings = *made.object<Distribution>();
  const std::size_t count = ratings.dist.args[1].width + 1, members = ratings.dist.count;
  const Array levels = given->value.array("`levels`");
  const std::vector<double> values(levels.data.values().begin(), levels.data.values().end());
  if (levels.shape.size() != 1 || values.size() != count ||
      std::ranges::any_of(values, [](double x) { return std::isnan(x); }) ||
      std::set(values.begin(), values.end()).size() != count)
    throw Error("`levels` must be {} known and distinct values, one more than the cutpoints", count).at(given->span);
  std::vector<Expr> masses;
  bool are_ratings = true;
  for (std::size_t k = 1; k <= count; ++k) {
    masses.push_back(broadcast(ratings.dist.log_density(broadcast(static_cast<double>(k), members)), members));
    are_ratings = are_ratings && values[k - 1] == static_cast<double>(k);
  }
  if (are_ratings) return made;
  return std::make_shared<Distribution>(
      make_choice(values, transpose(concat(std::move(masses)), count, members), members), ratings.members, Shape(),
      levels.element, rng);
}

}  // namespace bmod
