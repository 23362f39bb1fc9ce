#include "runtime/infer/quadrature/quantiles.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "lang/graph/elements.hpp"
#include "lang/graph/math.hpp"
#include "runtime/infer/reduce/invert.hpp"

namespace bmod::quadrature {
namespace {

// The cdf of one number, from the cheapest rule that is good enough.
class Cdf {
 public:
  Cdf(const Expr& e, Rules& rules) : e_(e), rules_(rules) { prepare(); }

  Sum at(double bound, double level) {
    while (!quantity_.empty()) {
      const Sum chance = rules_.cdf(level_).below(quantity_[0], bound);
      if (rules_.is_accurate_chance(chance, level)) return chance;
      quantity_.clear();
      ++level_;
      if (chance.error < 1e-2) prepare();
    }
    return rules_.mean_by_lines(less_equal(e_, bound))[0];
  }

 private:
  void prepare() {
    if (rules_.lattice(level_)) quantity_ = rules_.quantities(e_, level_);
  }

  Expr e_;
  Rules& rules_;
  std::size_t level_ = 0;
  std::vector<LatticeCdf::Quantity> quantity_;  // one, or none once the lattices have failed
};

// A node may lie exactly on a 0 / 0, so what the nodes suggest is confirmed by an integral.
bool is_often_undefined(const Expr& e, std::span<const double> values, std::span<const double> weights, Rules& rules) {
  constexpr double most_undefined = 1e-4;
  double share = 0;
  for (std::size_t k = 0; k < values.size(); ++k) share += std::isnan(values[k]) ? weights[k] : 0;
  if (share <= most_undefined) return false;
  const Sum defined = rules.mean_by_lines(less_equal(e, infinity))[0];
  return defined.value + defined.error < 1 - most_undefined;
}

Expr quantiles_of_one(const Expr& e, std::span<const double> levels, Space& space, Rules& rules,
                      const WeightedPoints& nodes) {
  if (e.known()) return broadcast(e, levels.size());
  const std::vector<double> at_nodes = Function(space, e).at(nodes.points);
  if (is_often_undefined(e, at_nodes, nodes.weights, rules)) return broadcast(not_a_number, levels.size());
  Cdf cdf(e, rules);
  std::vector<double> last(levels.size(), not_a_number), values(levels.size()), errors(levels.size());
  const auto cdf_at = [&](const std::vector<double>& bounds) {
    for (std::size_t k = 0; k < bounds.size(); ++k) {
      if (std::exchange(last[k], bounds[k]) == bounds[k]) continue;  // this search has ended
      const Sum chance = cdf.at(bounds[k], levels[k]);
      values[k] = chance.value;
      errors[k] = chance.error;
    }
    return Expr(values, errors);
  };
  Inversion problem{{levels.begin(), levels.end()}};
  problem.guess_from(at_nodes, nodes.weights, levels);
  return invert_cdfs(cdf_at, problem);
}

}  // namespace

Expr quantiles_of(const Expr& e, std::span<const double> levels, Space& space, Rules& rules,
                  const WeightedPoints& nodes) {
  std::vector<Expr> each;
  for (std::uint32_t i = 0; i < e.size() && !levels.empty(); ++i)
    each.push_back(quantiles_of_one(e.size() == 1 ? e : narrow(e, {i}), levels, space, rules, nodes));
  return concat(std::move(each));
}

}  // namespace bmod::quadrature
