// The distribution of a number: what it stands for in a Mixture.
#include <cmath>

#include "stdlib/distributions/built/built.hpp"

namespace bmod {
namespace {

class PointMass final : public BuiltFamily {
 public:
  PointMass() : BuiltFamily("PointMass", {"value"}) {}

  Support support(const Dist& dist) const override {
    const Expr& at = value(dist);
    if (at.known() && at.size() == 1 && !std::isnan(at.value())) return {Support::Kind::listed, at, at, {at.value()}};
    return {at.range().whole ? Support::Kind::integer : Support::Kind::other, at, at};
  }

  Expr is_atom(const Dist& dist, const Expr& x) const override { return equal(x, value(dist)); }
  Expr log_density(const Dist& dist, const Expr& x) const override { return where(is_atom(dist, x), 0.0); }

  void draw(const Dist& dist, Rng& /*rng*/, std::span<double> out) const override {
    for (std::size_t i = 0; i < out.size(); ++i) out[i] = value(dist).value(i);
  }

  Expr log_cdf(const Dist& dist, const Expr& x) const override { return where(less_equal(value(dist), x), 0.0); }
  Expr log_sf(const Dist& dist, const Expr& x) const override { return where(less(x, value(dist)), 0.0); }
  Expr quantile(const Dist& dist, const Expr& /*q*/) const override { return value(dist); }
  Expr mean(const Dist& dist) const override { return value(dist); }
  Expr variance(const Dist& /*dist*/) const override { return 0.0; }
  Expr mode(const Dist& dist) const override { return value(dist); }

 private:
  static const Expr& value(const Dist& dist) { return dist.args[0].value; }
};

}  // namespace

Dist make_point_mass(const Expr& value) {
  static const auto family = std::make_shared<const PointMass>();
  return {family, {{value}}, {}, value.size()};
}

}  // namespace bmod
