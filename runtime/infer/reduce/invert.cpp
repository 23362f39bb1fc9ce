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

namespace {

using Cdf = std::function<Expr(std::vector<double>)>;

// A search that comes upon its level by a long step may be in a valley between modes.
struct Approach {
  void take(double x, double chance, double error, double level, double scale) {
    const double near = 1e-8 * std::min(level, 1 - level);
    noise = error + 1e-14;
    may_be_in_valley |= std::abs(chance - level) < std::max(noise, near) && !(std::abs(x - last_x) < 1e-3 * scale);
    last_x = x;
  }

  double last_x = not_a_number, noise = 0;
  bool may_be_in_valley = false;
};

// The searches are on the probit scale, where most cdfs are nearly straight.
Expr search_cdfs(const Cdf& cdf, const Inversion& problem, std::vector<Approach>& approaches) {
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
      if (!searches[i].done())
        approaches[i].take(searches[i].point(), chance, reached->errors.empty() ? 0 : reached->errors[i], level,
                           problem.scales[i]);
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

}  // namespace

// In a valley the cdf is within rounding of the level over a long stretch. The answer is then its middle.
Expr invert_cdfs(const Cdf& cdf, const Inversion& problem) {
  constexpr double step = 0.02, least_slope = 1e-6;  // in units of the scale and of the tail
  std::vector<Approach> approaches(problem.levels.size());
  Expr found = search_cdfs(cdf, problem, approaches);
  if (problem.whole || problem.is_stepwise || std::ranges::none_of(approaches, &Approach::may_be_in_valley))
    return found;
  const Expr levels(problem.levels), tails = min(levels, 1 - levels), places(found->values);
  std::vector<double> noises;
  for (const Approach& approach : approaches) noises.push_back(2 * approach.noise);
  const Expr rise = levels - Expr(cdf((places - step * Expr(problem.scales))->values)->values);
  const Expr is_in_valley = less(rise, min(Expr(noises), 1e-4 * tails) + step * least_slope * tails);
  if (is_in_valley.is_all(0)) return found;
  const auto end = [&](double side) {
    Inversion beside = problem;
    beside.levels = (levels + side * Expr(noises))->values;
    return Expr(search_cdfs(cdf, beside, approaches)->values);
  };
  const Expr low = end(-1), high = end(1), errors = found->errors.empty() ? Expr(0.0) : Expr(found->errors);
  return Expr(select(is_in_valley, (low + high) / 2, places)->values,
              select(is_in_valley, abs(high - low) / 2, errors)->values);
}

}  // namespace bmod
