// Normal with mean 0 and precision (D - alpha A) / sd^2, where A marks the neighbours and D counts them, or is 1 for an
// island. So x' (D - alpha A) x = alpha sum over edges (x[i] - x[j])^2 + (1 - alpha) sum D x^2, islands aside.
#include <cmath>
#include <numbers>

#include "stdlib/distributions/families.hpp"
#include "stdlib/distributions/spatial/field.hpp"

namespace bmod {
namespace {

// log det(D - alpha A), interpolated in t = log(1 - alpha) at Chebyshev points, which is good to rounding. Each part
// has one eigenvalue that is proportional to 1 - alpha, and below `least` only those still change.
class CarDeterminant {
 public:
  explicit CarDeterminant(const Neighbours& map) {
    const Expr diagonal = max(map.degrees(), 1);
    slope_ = sum(less(1, map.part_sums(1.0))).value();
    for (int k = 0; k < count; ++k) {
      const double angle = std::numbers::pi * (k + 0.5) / count, t = least * (1 + std::cos(angle)) / 2;
      points_.push_back(t);
      weights_.push_back((k % 2 == 0 ? 1 : -1) * std::sin(angle));
      values_.push_back(NetworkFactor(map.edges, diagonal.values(), -std::expm1(t)).log_determinant() - slope_ * t);
    }
  }

  // `within` is max(t, least), written so that quadrature sees no kink where the result has none.
  Expr at(const Expr& alpha) const {
    const Expr t = log1p(-alpha), within = 0.5 * (t + least + sqrt(square(t - least)));
    const Expr weights = Expr(weights_) / (within - Expr(points_));
    return slope_ * t + sum(weights * Expr(values_)) / sum(weights);
  }

 private:
  static constexpr int count = 80;
  static constexpr double least = -20;

  double slope_ = 0;
  std::vector<double> points_, weights_, values_;
};

class Car final : public NormalField {
 public:
  explicit Car(const std::shared_ptr<const Neighbours>& map)
      : NormalField("CAR", {{"sd", Domain::positive, 1}, {"alpha", Domain::fraction}}, map), determinant_(*map) {}

  void draw(const Dist& dist, Rng& rng, std::span<double> out) const override {
    const Expr diagonal = precision_diagonal();
    std::optional<NetworkFactor> factor;
    draw_members(dist, out, [&](std::size_t i, std::span<double> x) {
      const Expr& alpha = dist.args[1].value;
      if (!factor || alpha.size() > 1) factor.emplace(places().edges, diagonal.values(), alpha.value(i));
      rng.fill_normal(x);
      factor->correlate(x);
      for (double& value : x) value *= dist.args[0].value.value(i);
    });
  }

 private:
  Squares member_squares(const Dist& member, const Expr& x) const override {
    const Expr &sd = member.args[0].value, &alpha = member.args[1].value;
    Index kinds(places().edges.size());
    for (const Index& others : places().adjacent) kinds.push_back(others.empty() ? 2 : 1);
    return {concat({places().differences(x), sqrt(precision_diagonal()) * x}),
            gather(concat({sd / sqrt(alpha), sd / sqrt(1 - alpha), sd}), std::move(kinds)),
            0.5 * determinant_.at(alpha) - static_cast<double>(member.width) * (log(sd) + special::log_sqrt_two_pi)};
  }

  Expr precision_diagonal() const override { return max(places().degrees(), 1); }

  CarDeterminant determinant_;
};

}  // namespace

Value call_car(const Arguments& arguments, const std::shared_ptr<Rng>& rng) {
  const Bound call = arguments.bind("CAR(n, from, to, alpha, sd=1)");
  const auto map = std::make_shared<const Neighbours>(call);
  return field_from(call, std::make_shared<const Car>(map), map->axis, rng);
}

}  // namespace bmod
