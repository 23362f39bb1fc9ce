// Flat, whose density is 1, and LogDensity, whose density the user writes.
#include <algorithm>

#include "lang/graph/walk.hpp"
#include "stdlib/distributions/built/built.hpp"
#include "stdlib/distributions/families.hpp"

namespace bmod {
namespace {

class Flat : public BuiltFamily {
 public:
  Flat(std::string_view name, Support::Kind kind, std::vector<double> values = {})
      : BuiltFamily(name, {"lower", "upper"}), kind_(kind), values_(std::move(values)) {}

  Traits traits() const override { return {.id = FamilyId::flat, .is_flat = true}; }
  Key key() const override { return combine(combine(key_of(name()), static_cast<Key>(kind_)), Expr(values_).key()); }
  bool is_normalised(const Dist& /*dist*/) const override { return false; }

  Shape parameter_axes(const Dist& dist, std::string_view name, const Shape& event) const override {
    return dist.args[name == "lower" ? 0 : 1].width == 1 ? Shape() : event;
  }

  Support support(const Dist& dist) const override {
    const auto bound = [&](const DistArgument& arg) {
      return arg.width == 1 ? along_rows(arg.value, dist.width) : every_row(arg.value, dist.width, dist.count);
    };
    return {kind_, bound(dist.args[0]), bound(dist.args[1]), values_};
  }

  Expr log_density(const Dist& dist, const Expr& x) const override {
    return where(support(dist).contains(x, dist.width), 0.0);
  }
  void draw(const Dist& /*dist*/, Rng& /*rng*/, std::span<double> out) const override {
    std::ranges::fill(out, not_a_number);
  }

 private:
  Support::Kind kind_;
  std::vector<double> values_;
};

// The function has been run once on a stand-in for x. The unknowns that it uses are arguments of the Dist, after the
// bounds, so that they are seen and rewritten like any other parameter.
class LogDensity final : public Flat {
 public:
  LogDensity(Expr point, Expr body, std::vector<Expr> captured)
      : Flat("LogDensity", Support::Kind::real),
        point_(std::move(point)),
        body_(std::move(body)),
        captured_(std::move(captured)) {}

  Traits traits() const override { return {FamilyId::log_density}; }
  Key key() const override { return combine(key_of(name()), body_.key()); }

  Expr log_density(const Dist& dist, const Expr& x) const override {
    const auto at = [&](const Expr& point) {
      Substitution substitution(point_, point);
      for (std::size_t k = 0; k < captured_.size(); ++k) substitution.set(captured_[k], dist.args[k + 2].value);
      return substitution(body_);
    };
    const Expr value =
        is_elementwise() ? at(x) : for_each_member(x.size(), [&](std::size_t i) { return at(element(x, i)); });
    return where(support(dist).contains(x), value);
  }

 private:
  bool is_elementwise() const {
    const KeySet dependent = dependent_nodes({&body_, 1}, UnknownSet(point_));
    return std::ranges::all_of(topological({&body_, 1}), [&](const Expr& node) {
      const bool by_element = node->kind == Kind::map || node->kind == Kind::special || node->kind == Kind::unknown;
      return !dependent.contains(node.key()) || (by_element && node.size() == 1);
    });
  }

  Expr point_, body_;
  std::vector<Expr> captured_;
};

// Reads the bounds, for a family that is set afterwards.
std::shared_ptr<Distribution> between_bounds(const Bound& bound, const std::shared_ptr<Rng>& rng) {
  const auto [lower, upper] = bounds_in(bound);
  const Shape members = broadcast_shapes(lower.shape, upper.shape);
  const Support support{Support::Kind::real, for_members(lower, members).value, for_members(upper, members).value};
  const Expr same = equal(support.lower, support.upper);
  if (same.known() && std::ranges::count(same.values(), 1.0) > 0)
    throw Error("in `{}`, `lower` must be below `upper`", bound.callee());
  return std::make_shared<Distribution>(make_flat(support, size_of(members)), members, Shape(), Element::number, rng);
}

}  // namespace

Dist make_flat(const Support& support, std::size_t count, std::size_t width) {
  const auto bound = [&](const Expr& e) { return DistArgument{e, e.size() == 1 ? 1 : width}; };
  return {std::make_shared<const Flat>("Flat", support.kind, support.values),
          {bound(support.lower), bound(support.upper)},
          {},
          count,
          width};
}

Value call_flat(const Arguments& arguments, const std::shared_ptr<Rng>& rng) {
  return between_bounds(arguments.bind("Flat(lower=-inf, upper=inf)"), rng);
}

Value call_log_density(const Arguments& arguments, const std::shared_ptr<Rng>& rng) {
  const Bound bound = arguments.bind("LogDensity(f, lower=-inf, upper=inf)");
  const Argument& function = *bound.find("f");
  if (!function.value.object<Function>()) {
    throw Error("`LogDensity` needs a function, but it is given {}", function.value.describe())
        .hint("write LogDensity(x => -x^2 / 2)")
        .at(function.span);
  }
  const std::shared_ptr<Distribution> result = between_bounds(bound, rng);
  const Expr point =
      Expr::unknown(combine(key_of("LogDensity"), function.span.begin), 1, result->dist.support().range());
  const Array body =
      function.value.object<Function>()->call({Array{point}}).numbers("the result of the function in `LogDensity`");
  if (!body.shape.empty()) {
    throw Error("the function in `LogDensity` must give one number, but it gives {}", describe(body.shape))
        .hint("add its terms with sum(...)")
        .at(function.span);
  }
  std::vector<Expr> captured = unknowns_in(body.data);
  std::erase_if(captured, [&](const Expr& unknown) { return unknown.key() == point.key(); });
  for (const Expr& unknown : captured) result->dist.args.push_back({unknown, unknown.size()});
  result->dist.family = std::make_shared<const LogDensity>(point, with_logs_opened(body.data), std::move(captured));
  return result;
}

}  // namespace bmod
