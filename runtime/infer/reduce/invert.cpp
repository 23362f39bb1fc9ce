#include "runtime/infer/reduce/invert.hpp"

#include <algorithm>
#include <cmath>

#include "lang/base/interrupt.hpp"
#include "lang/graph/math.hpp"
#include "lang/numeric/root.hpp"
#include "lang/numeric/special.hpp"

namespace bmod {

void Inversion::guess_from(std::span<const double> values, std::span<const double> weights,
                           std::span<const double> wanted) {
  const auto weight = [&](std::size_t k) {
    return weights.empty() ? 1 / static_cast<double>(values.size()) : weights[k];
  };
  const double least_weight = 1e-6 * std::min(std::ranges::min(wanted), 1 - std::ranges::max(wanted));
  Index order = consecutive(values.size());
  std::erase_if(order, [&](std::size_t k) {
    return !std::isfinite(values[k]) || (!weights.empty() && weights[k] < least_weight);
  });
  std::ranges::sort(order, {}, [&](std::size_t k) { return values[k]; });
  const auto at = [&](double level) {
    const auto found = std::ranges::find_if(order, [&](std::size_t k) { return (level -= weight(k)) <= 0; });
    return order.empty() ? 0 : values[found == order.end() ? order.back() : *found];
  };
  for (const double level : wanted) guesses.push_back(at(level));
  scales.resize(guesses.size(), at(0.84) > at(0.16) ? (at(0.84) - at(0.16)) / 2 : 1);
}

// The searches are on the probit scale, where most cdfs are nearly straight.
Expr invert_cdfs(const std::function<Expr(std::vector<double>)>& cdf, const Inversion& problem) {
  constexpr int most_rounds = 250;
  std::vector<RootSearch> searches;
  for (std::size_t i = 0; i < problem.levels.size(); ++i) {
    searches.emplace_back(RootProblem{
        .tolerance = 1e-11, .whole = problem.whole, .guess = problem.guesses[i], .scale = problem.scales[i]});
  }
  const auto each = [&](double (RootSearch::*property)() const) {
    std::vector<double> values(searches.size());
    std::ranges::transform(searches, values.begin(), property);
    return values;
  };
  std::vector<std::array<double, 2>> errors_at_ends(searches.size());  // of the cdf, at each bracket
  for (int round = 0; round < most_rounds && !std::ranges::all_of(searches, &RootSearch::done); ++round) {
    poll_interrupt();
    const Expr reached = cdf(each(&RootSearch::point));
    for (std::size_t i = 0; i < searches.size(); ++i) {
      // A step that meets the level but for rounding counts as meeting it.
      const double level = problem.levels[i] * (problem.whole || problem.is_stepwise ? 1 - 1e-12 : 1);
      const double chance = std::clamp(reached.value(i), 0.0, 1.0);
      const double gap = std::abs(special::normal_quantile(chance) - special::normal_quantile(level));
      if (!searches[i].done() && !reached->errors.empty()) errors_at_ends[i][chance >= level] = reached->errors[i];
      if (problem.is_stepwise && !problem.whole && !std::isnan(chance)) {
        searches[i].take_side(chance >= level);
        continue;
      }
      searches[i].take(chance == level ? 0 : std::copysign(std::max(gap, 1e-300), chance - level),
                       reached->errors.empty() ? 0 : reached->errors[i] / std::min(level, 1 - level));
    }
  }
  for (RootSearch& search : searches) search.give_up();
  std::vector<double> errors = each(&RootSearch::error);
  for (std::size_t i = 0; i < errors.size(); ++i) {
    if (errors[i] == 0 && std::ranges::max(errors_at_ends[i]) > 0.01) errors[i] = infinity;
  }
  return Expr(each(&RootSearch::point), std::move(errors));
}

}  // namespace bmod
