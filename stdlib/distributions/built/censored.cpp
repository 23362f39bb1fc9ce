// The base, with what lies beyond a bound recorded as that bound. A flag says that a value stands for its whole tail.
#include <algorithm>
#include <cmath>

#include "stdlib/distributions/built/built.hpp"
#include "stdlib/distributions/built/truncated.hpp"
#include "stdlib/distributions/families.hpp"
#include "stdlib/distributions/numerics/search.hpp"

namespace bmod {
namespace {

class Censored final : public BuiltFamily {
 public:
  Censored() : BuiltFamily("Censored", {"lower", "upper", "left", "right"}) {}

  Traits traits() const override { return {.is_censored = true}; }

  Support support(const Dist& dist) const override {
    Support values = base(dist).support();
    if (lower(dist).is_all(-infinity) && upper(dist).is_all(infinity)) return values;
    const bool whole = values.kind == Support::Kind::integer && lower(dist).range().whole && upper(dist).range().whole;
    return {whole ? values.kind : Support::Kind::other, clamp(values.lower, lower(dist), upper(dist)),
            clamp(values.upper, lower(dist), upper(dist))};
  }

  Expr is_atom(const Dist& dist, const Expr& x) const override {
    const Expr is_flagged = either(dist.args[2].value, dist.args[3].value);
    const Expr at_bound = either(is_flagged, either(equal(x, lower(dist)), equal(x, upper(dist))));
    return either(at_bound, both(inside(dist, x), base(dist).family->is_atom(with_count(base(dist), dist.count), x)));
  }

  Expr log_density(const Dist& dist, const Expr& x) const override {
    const Expr is_left = either(dist.args[2].value, lower(dist).is_all(-infinity) ? 0.0 : less_equal(x, lower(dist)));
    const Expr is_right = either(dist.args[3].value, upper(dist).is_all(infinity) ? 0.0 : less_equal(upper(dist), x));
    const Expr reading = select(is_left, 1, select(is_right, 2, 0));
    const Dist each = with_count(base(dist), dist.count);
    const Expr log_mass = reading.known()
                              ? by_groups(each, x, reading)
                              : select(is_left, term(each, x, 1), select(is_right, term(each, x, 2), term(each, x, 0)));
    return where(inside(dist, x), log_mass);
  }

  void draw(const Dist& dist, Rng& rng, std::span<double> out) const override {
    with_count(base(dist), dist.count).draw(rng, out);
    for (std::size_t i = 0; i < out.size(); ++i) {
      const double low = lower(dist).value(i), high = upper(dist).value(i);
      out[i] = std::isunordered(low, high) ? not_a_number : std::min(std::max(out[i], low), high);
    }
  }

  Expr log_cdf(const Dist& dist, const Expr& x) const override {
    return between(dist, x, -infinity, base(dist).log_cdf(x), 0);
  }
  Expr log_sf(const Dist& dist, const Expr& x) const override {
    return between(dist, x, 0, base(dist).log_sf(x), -infinity);
  }

  Expr quantile(const Dist& dist, const Expr& q) const override {
    const Expr uncensored = base(dist).quantile(q);
    return uncensored ? clamp(uncensored, lower(dist), upper(dist)) : uncensored;
  }

  Expr mean(const Dist& dist) const override { return has_bounds(dist) ? integrate_mean(dist) : base(dist).mean(); }
  Expr variance(const Dist& dist) const override {
    return has_bounds(dist) ? integrate_variance(dist) : base(dist).variance();
  }
  Expr mode(const Dist& dist) const override { return has_bounds(dist) ? mode_with_atoms(dist) : base(dist).mode(); }

 private:
  static const Dist& base(const Dist& dist) { return dist.parts[0]; }
  static const Expr& lower(const Dist& dist) { return dist.args[0].value; }
  static const Expr& upper(const Dist& dist) { return dist.args[1].value; }
  static bool has_bounds(const Dist& dist) { return !lower(dist).is_all(-infinity) || !upper(dist).is_all(infinity); }
  static Expr inside(const Dist& dist, const Expr& x) {
    return Support{Support::Kind::real, lower(dist), upper(dist)}.contains(x);
  }

  static Expr between(const Dist& dist, const Expr& x, double before, const Expr& within, double after) {
    return within ? select(less(x, lower(dist)), before, select(less(x, upper(dist)), within, after)) : within;
  }

  // Reading 0 takes x as it is, 1 as "x or less" and 2 as "x or more".
  static Expr term(const Dist& base, const Expr& x, int reading) {
    return reading == 0   ? base.log_density(x)
           : reading == 1 ? base.log_cdf(x)
                          : base.log_sf(just_below(base.support(), x));
  }

  // Each value goes only through the formula that it needs.
  static Expr by_groups(const Dist& base, const Expr& x, const Expr& reading) {
    std::vector<Expr> pieces;
    Index places(base.count);
    std::size_t placed = 0;
    for (const int group : {0, 1, 2}) {
      Index members;
      for (std::size_t i = 0; i < base.count; ++i) {
        if (reading.value(i) != group && (group != 0 || !is_missing(reading.value(i)))) continue;
        members.push_back(i);
        places[i] = placed++;
      }
      if (!members.empty()) pieces.push_back(term(base.take(members), gather(x, members), group));
    }
    return gather(concat(std::move(pieces)), std::move(places));
  }
};

}  // namespace

Value call_censored(const Arguments& arguments, const std::shared_ptr<Rng>& rng) {
  static const auto family = std::make_shared<const Censored>();
  const Bound bound = arguments.bind("Censored(dist, lower=, upper=, left=, right=)");
  const Distribution base = scalar_distribution_in(bound, "dist");
  if (!base.dist.is_normalised()) throw Error("`{}` is not normalised, so it has no tails to censor", base.dist.name());
  const auto flags = [&](std::string_view name) {
    return bound.has(name) ? checked_parameter("Censored", {name, Domain::zero_or_one}, *bound.find(name)) : Array{0.0};
  };
  const auto [lower, upper] = bounds_in(bound);
  const std::vector<Array> arrays{lower, upper, flags("left"), flags("right")};
  Shape members = base.members;
  for (const Array& array : arrays) members = broadcast_shapes(members, array.shape);
  Dist dist{family, {}, {part_for(base, members, {})}, size_of(members)};
  for (const Array& array : arrays) dist.args.push_back(for_members(array, members));
  const Expr twice = both(dist.args[2].value, dist.args[3].value);
  if (twice.known() && std::ranges::count(twice.values(), 1.0) > 0) {
    const std::size_t member = std::ranges::find(twice.values(), 1.0) - twice.values().begin();
    throw Error("`left` and `right` of `Censored` are both true{}{}", members.empty() ? "" : " at ",
                subscript(members, member))
        .hint("a value can stand for only one of its tails");
  }
  return std::make_shared<Distribution>(std::move(dist), members, Shape(), Element::number, rng);
}

}  // namespace bmod
