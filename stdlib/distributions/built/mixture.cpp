// p(x) = sum_k p[k] dists[k](x). ZeroInflated is a mixture of the number 0 and its one part.
#include <algorithm>

#include "lang/graph/walk.hpp"
#include "stdlib/distributions/built/built.hpp"
#include "stdlib/distributions/families.hpp"
#include "stdlib/distributions/numerics/draws.hpp"
#include "stdlib/distributions/numerics/search.hpp"

namespace bmod {
namespace {

// A log density is often a shared constant less a long array, and then the weight can join the constant.
Expr weighted(const Expr& log_weight, const Expr& log_density) {
  const bool has_constant = log_density.is(Op::subtract) && log_density.arg(0).size() == 1 && log_weight.size() == 1;
  return has_constant ? (log_weight + log_density.arg(0)) - log_density.arg(1) : log_weight + log_density;
}

class MixtureFamily : public BuiltFamily {
 public:
  using BuiltFamily::BuiltFamily;

  Traits traits() const override { return {FamilyId::mixture}; }

  Shape parameter_axes(const Dist& dist, std::string_view name, const Shape& /*event*/) const override {
    return name == "p" ? Shape{Axis(dist.parts.size())} : Shape();
  }

  Support support(const Dist& dist) const override { return union_of(components(dist), dist.count); }

  bool is_periodic(const Dist& dist) const override { return any_part_periodic(dist); }

  Expr is_atom(const Dist& dist, const Expr& x) const override {
    Expr any = 0.0;
    const std::vector<Expr> chosen = are_chosen(dist);
    for (std::size_t k = 0; const Dist& part : components(dist))
      any = either(any, both(chosen[k++], part.family->is_atom(with_count(part, dist.count), x)));
    return any;
  }

  Expr log_density(const Dist& dist, const Expr& x) const override {
    return log_average(dist, comparable_log_densities(components(dist), x, dist.count, are_chosen(dist))) +
           where(is_valid(dist), 0.0);
  }

  void draw(const Dist& dist, Rng& rng, std::span<double> out) const override {
    const std::vector<Dist> parts = components(dist);
    const Expr valid = is_valid(dist);
    std::vector<Expr> weights;
    for (std::size_t k = 0; k < parts.size(); ++k) weights.push_back(weight(dist, k));
    std::vector<double> chances(parts.size());
    std::vector<std::size_t> chosen(dist.count);
    for (std::size_t i = 0; i < dist.count; ++i) {
      for (std::size_t k = 0; k < parts.size(); ++k) chances[k] = weights[k].value(i);
      chosen[i] = valid.value(i) == 1 ? draw_position(rng, chances) : parts.size();
    }
    draw_from_chosen(parts, chosen, rng, out);
  }

  Expr log_cdf(const Dist& dist, const Expr& x) const override { return log_tail(dist, x, &Dist::log_cdf); }
  Expr log_sf(const Dist& dist, const Expr& x) const override { return log_tail(dist, x, &Dist::log_sf); }

  Expr quantile(const Dist& dist, const Expr& q) const override {
    return dist.width == 1 && is_normalised(dist) ? search_quantile(dist, q) : Expr();
  }

  Expr mean(const Dist& dist) const override {
    return average(dist, dist.width, [](const Dist& part) { return part.mean(); });
  }
  Expr mode(const Dist& dist) const override { return mode_with_atoms(dist); }

  Expr variance(const Dist& dist) const override {
    const Expr centre = mean(dist);
    return !centre ? centre : average(dist, dist.width, [&](const Dist& part) {
      const Expr within = part.variance();
      return within ? select(equal(within, infinity), infinity,
                             within + times_or_zero(less(abs(centre), infinity), square(part.mean() - centre)))
                    : within;
    });
  }

  Expr covariance(const Dist& dist) const override {
    const Expr centre = mean(dist);
    return !centre ? centre : average(dist, dist.width * dist.width, [&](const Dist& part) {
      const Expr within = part.covariance();
      return within ? within + outer_rows(part.mean() - centre, dist.width) : within;
    });
  }

  std::optional<Dist> reordered(const Dist& dist, const Index& order) const override {
    return with_parts_reordered(dist, order);
  }

 protected:
  virtual std::vector<Dist> components(const Dist& dist) const { return dist.parts; }
  virtual Expr weight(const Dist& dist, std::size_t k) const {
    return column(dist.args[0].value, dist.parts.size(), k);
  }
  virtual Expr is_valid(const Dist& dist) const {
    return holds(Domain::simplex, dist.args[0].value, dist.parts.size());
  }

 private:
  // A weight that varies continuously is almost never 0.
  std::vector<Expr> are_chosen(const Dist& dist) const {
    std::vector<Expr> chosen;
    for (std::size_t k = 0; k < components(dist).size(); ++k) {
      const Expr share = weight(dist, k);
      const auto is_whole = [](const Expr& unknown) { return unknown.range().whole; };
      chosen.push_back(std::ranges::all_of(unknowns_in(share), is_whole) ? less(0.0, share) : 1.0);
    }
    return chosen;
  }

  Expr log_average(const Dist& dist, const std::vector<Expr>& logs) const {
    Expr total = -infinity;
    for (std::size_t k = 0; k < logs.size(); ++k) {
      const Expr share = weight(dist, k);
      if (!share.is_all(0)) total = logaddexp(total, weighted(log_of(share), logs[k]));
    }
    return total;
  }

  Expr log_tail(const Dist& dist, const Expr& x, Expr (Dist::*tail)(const Expr&) const) const {
    std::vector<Expr> logs;
    for (const Dist& part : components(dist)) {
      if (!logs.emplace_back((part.*tail)(x))) return {};
    }
    return min(log_average(dist, logs), 0);
  }

  // `of_part` gives `width` numbers for each member, or nothing.
  Expr average(const Dist& dist, std::size_t width, const std::function<Expr(const Dist&)>& of_part) const {
    const std::vector<Dist> parts = components(dist);
    Expr total = 0.0;
    for (std::size_t k = 0; k < parts.size(); ++k) {
      const Expr value = of_part(with_count(parts[k], dist.count));
      if (!value) return {};
      total = total + times_or_zero(along_rows(weight(dist, k), width), value);
    }
    return total;
  }
};

class ZeroInflated final : public MixtureFamily {
 public:
  ZeroInflated() : MixtureFamily("ZeroInflated", {"p_zero"}) {}

  Traits traits() const override { return {}; }

 private:
  std::vector<Dist> components(const Dist& dist) const override { return {make_point_mass(0.0), dist.parts[0]}; }
  Expr weight(const Dist& dist, std::size_t k) const override {
    return k == 0 ? dist.args[0].value : 1 - dist.args[0].value;
  }
  Expr is_valid(const Dist& dist) const override { return holds(Domain::probability, dist.args[0].value); }
};

}  // namespace

Dist make_mixture(DistArgument weights, std::vector<Dist> parts, std::size_t count) {
  static const auto family = std::make_shared<const MixtureFamily>("Mixture", std::vector<std::string>{"p"});
  const std::size_t width = parts[0].width;
  return {family, {std::move(weights)}, std::move(parts), count, width};
}

Value call_mixture(const Arguments& arguments, const std::shared_ptr<Rng>& rng) {
  const Bound bound = arguments.bind("Mixture(p, dists)");
  const Array weights = checked_chances("Mixture", {"p", Domain::simplex}, *bound.find("p"));
  const std::vector<Distribution> given = distributions_in(bound, "dists", weights.shape.back());
  Shape members = without_last(weights.shape, 1);
  for (const Distribution& part : given) members = broadcast_shapes(members, part.members);
  std::vector<Dist> parts;
  for (const Distribution& part : given) parts.push_back(part_for(part, members, given[0].event));
  Dist dist = make_mixture(for_members(weights, members, {weights.shape.back()}), std::move(parts), size_of(members));
  return std::make_shared<Distribution>(std::move(dist), members, given[0].event, element_of(given), rng);
}

Value call_zero_inflated(const Arguments& arguments, const std::shared_ptr<Rng>& rng) {
  static const auto family = std::make_shared<const ZeroInflated>();
  const Bound bound = arguments.bind("ZeroInflated(p_zero, dist)");
  const Array chance = checked_parameter("ZeroInflated", {"p_zero", Domain::probability}, *bound.find("p_zero"));
  const Distribution base = scalar_distribution_in(bound, "dist");
  const Shape members = broadcast_shapes(chance.shape, base.members);
  Dist dist{family, {for_members(chance, members)}, {part_for(base, members, {})}, size_of(members)};
  return std::make_shared<Distribution>(std::move(dist), members, Shape(), Element::number, rng);
}

}  // namespace bmod
