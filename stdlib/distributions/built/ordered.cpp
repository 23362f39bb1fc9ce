// Independent components, restricted to increasing values. If they are alike, n! makes that the law of a sorted sample.
#include <algorithm>

#include "lang/base/limits.hpp"
#include "stdlib/distributions/built/built.hpp"
#include "stdlib/distributions/families.hpp"

namespace bmod {
namespace {

// Whether each run of n members of `part` is n copies of one.
bool alike_in_runs(const Dist& part, std::size_t n) {
  Index firsts(part.count);
  for (std::size_t i = 0; i < firsts.size(); ++i) firsts[i] = i - i % n;
  return part.take(firsts).key() == part.key();
}

// The part has one member for all, one for each member, or (if the components differ) one for each component.
class Ordered final : public BuiltFamily {
 public:
  explicit Ordered(bool alike) : BuiltFamily("Ordered", {}), alike_(alike) {}

  Key key() const override { return combine(key_of(name()), alike_); }
  Expr parameter(const Dist& dist, std::string_view name) const override {
    return name == "n" ? static_cast<double>(dist.width) : Expr();
  }
  bool is_normalised(const Dist& dist) const override { return alike_ && dist.parts[0].is_normalised(); }

  Support support(const Dist& dist) const override {
    Support values = components(dist).support();
    values.kind = Support::Kind::ordered;
    return values;
  }

  Expr log_density(const Dist& dist, const Expr& x) const override {
    const double log_orders = alike_ ? special::lgamma(static_cast<double>(dist.width) + 1) : 0;
    return where(holds(Domain::increasing, x, dist.width),
                 row_sums(components(dist).log_density(x), dist.width) + log_orders);
  }

  // Sorted draws are exact for components that are alike, and otherwise serve as starting points.
  void draw(const Dist& dist, Rng& rng, std::span<double> out) const override {
    components(dist).draw(rng, out);
    for (std::size_t i = 0; i < dist.count; ++i) {
      const std::span<double> member = out.subspan(i * dist.width, dist.width);
      if (std::ranges::all_of(member, [](double x) { return x == x; })) std::ranges::sort(member);
    }
  }

 private:
  static Dist components(const Dist& dist) { return with_count(dist.parts[0], dist.size()); }

  bool alike_;
};

Axis axis_of_components(const Bound& bound, const Distribution& base) {
  const bool from_arguments = !base.members.empty() && !base.members.back().stretches();
  if (!from_arguments && !bound.has("n")) {
    throw Error("`Ordered` needs `n`, since the parameters of `{}` are single numbers", base.dist.name())
        .hint("write Ordered(dist, n)");
  }
  const Axis axis = from_arguments ? base.members.back() : Axis(bound.count("n"));
  if (bound.count("n", axis.length()) != axis.length()) {
    throw Error("`n` of `Ordered` is {}, but the parameters of `{}` have length {}", bound.count("n"), base.dist.name(),
                axis.length());
  }
  if (axis.length() == 0) throw Error("`Ordered` needs at least one component");
  limits::check_array_size(static_cast<double>(axis.length()));
  return axis;
}

}  // namespace

Value call_ordered(const Arguments& arguments, const std::shared_ptr<Rng>& rng) {
  const Bound bound = arguments.bind("Ordered(dist, n=)");
  const Distribution base = scalar_distribution_in(bound, "dist");
  if (!base.dist.support().is_continuous()) {
    throw Error("`Ordered` needs a continuous distribution, but this `{}` can give ties", base.dist.name())
        .hint("declare an array of such unknowns, and use sort(x)");
  }
  const Shape members = without_last(base.members, 1), event{axis_of_components(bound, base)};
  const Dist part = base.members.empty() ? base.dist : base.laid_out_as(joined(members, event));
  const std::size_t n = event[0].length();
  Dist dist{std::make_shared<const Ordered>(alike_in_runs(part, n)), {}, {part}, size_of(members), n};
  return std::make_shared<Distribution>(std::move(dist), members, event, Element::number, rng);
}

}  // namespace bmod
