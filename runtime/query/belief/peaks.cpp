// Where a marginal distribution is densest: its mode, and its shortest interval.
#include <algorithm>
#include <array>
#include <cmath>

#include "lang/graph/fractions.hpp"
#include "lang/graph/math.hpp"
#include "lang/numeric/minimise.hpp"
#include "runtime/query/belief/marginal_mode.hpp"

namespace bmod {
namespace {

constexpr std::size_t most_values = 2000;      // of a table
constexpr double quantiles_in_a_search = 160;  // about

std::vector<double> evenly(double first, double last, std::size_t intervals) {
  std::vector<double> points;
  for (std::size_t k = 0; k <= intervals; ++k)
    points.push_back(std::lerp(first, last, static_cast<double>(k) / static_cast<double>(intervals)));
  return points;
}

Readings readings_of(const Expr& known) { return {known->values, known->errors}; }

template <typename Answer>
Expr for_each_element(const Belief& belief, Answer answer) {
  std::vector<Expr> answers;
  for (std::size_t i = 0; i < belief.quantity.data.size(); ++i) answers.push_back(answer(belief.element(i)));
  return concat(std::move(answers));
}

// Whether some continuous member has no single mode: the formula gives none, or its quartiles are as dense.
bool is_level(const Dist& dist) {
  const Expr mode = dist.support().is_continuous() && dist.is_normalised() ? dist.mode() : Expr();
  if (!mode) return false;
  if (!less(abs(mode), infinity).is_all(1)) return true;
  const auto at = [&](const Expr& x) { return dist.log_density(broadcast(x, dist.size())); };
  const auto is_as_high = [&](double level) { return less(abs(at(dist.quantile(level)) - at(mode)), 1e-12); };
  return !sum(both(is_as_high(0.25), is_as_high(0.75))).is_all(0);
}

Expr likeliest(const Summary::Masses& table, const Belief& belief) {
  const std::span<const double> masses = table.masses.data.values();
  const Expr errors = errors_of(table.masses.data), &values = table.values.data;
  const std::size_t best = std::ranges::max_element(masses) - masses.begin();
  double doubt = 0;
  for (std::size_t k = 0; k < masses.size(); ++k) {
    // A rival that is a few errors behind counts in part.
    const double behind = (masses[best] - masses[k]) / (errors.value(best) + errors.value(k));
    if (behind < 4) doubt = std::max(doubt, std::abs(values.value(k) - values.value(best)) / std::max(behind, 1.0));
  }
  return Expr(std::vector{values.value(best)}, {belief.quantity.element == Element::number ? doubt : 0});
}

Expr shortest_run(const Summary::Masses& table, double level) {
  const std::span<const double> masses = table.masses.data.values(), values = table.values.data.values();
  std::size_t best_first = 0, best_last = values.size() - 1;
  double held = 0, best_held = 0;
  for (std::size_t first = 0, last = 0; last < values.size(); ++last) {
    for (held += masses[last]; first < last && held - masses[first] >= level - 1e-12;) held -= masses[first++];
    const double excess = values[last] - values[first] - (values[best_last] - values[best_first]);
    if (held < level - 1e-12 || excess > 0 || (excess == 0 && held <= best_held)) continue;
    std::tie(best_first, best_last, best_held) = std::tuple(first, last, held);
  }
  return Expr(std::vector{values[best_first], values[best_last]});
}

// Of intervals given as pairs of ends. Ends far from 0 leave their rounding in the width.
Expr widths_of(const Expr& ends) {
  const std::size_t count = ends.size() / 2;
  const Expr width = sum(ends * tile(Expr(std::vector<double>{-1, 1}), count), count);
  return Expr(width->values, (errors_of(width) + 2e-16 * sum(abs(Expr(ends->values)), count))->values);
}

// The interval leaves a share `below` of the mass under it.
Expr shortest_stretch(const Belief& belief, double level) {
  const Posterior& posterior = belief.posterior;
  const Array& quantity = belief.quantity;
  const bool sampled = belief.is_sampled();
  const double outside = 1 - level, margin = posterior.marginals(quantity.data) || sampled ? 0 : 1e-10;
  const auto ends_at = [&](const std::vector<double>& below, Purpose purpose) {
    std::vector<double> levels;
    for (const double share : below)
      levels.insert(levels.end(), {std::max(share, margin), std::min(share + level, 1 - margin)});
    return posterior.quantiles(quantity.data, levels, purpose);
  };
  const auto widths = [&](const std::vector<double>& below) {
    return readings_of(widths_of(ends_at(below, Purpose::search)));
  };
  const auto is_slow = [](const auto& fit) { return fit->quadrature && fit->quadrature->is_slow(); };
  const std::size_t steps = sampled ? 100 : std::ranges::any_of(posterior.fits(), is_slow) ? 8 : 32;
  const std::vector<double> grid = evenly(0, outside, steps);
  if (!sampled) {
    const Minimum best = minimise({widths, grid, std::min(outside, level) / 4});
    const Expr ends = ends_at({best.place}, Purpose::answer);
    const auto shift = [&](double by) {
      const Expr gap = abs(ends_at({std::clamp(best.place + by, 0.0, outside)}, Purpose::search) - ends);
      return select(less(gap, infinity), gap, 0.0);  // the shortest interval has no infinite end
    };
    const Range range = quantity.data.range();
    const std::vector<double> places{
        best.place == 0 && std::isfinite(range.low) && ends.value(0) - range.low < 1e-6 * belief.spread()
            ? range.low
            : ends.value(0),
        ends.value(1)};
    return Expr(places, (errors_of(ends) + max(shift(-best.error), shift(best.error)))->values);
  }
  // Draws cannot tell apart intervals that are nearly as short, so the spread of those is part of the error.
  const Expr all = ends_at(grid, Purpose::search), width = widths_of(all);
  const std::size_t best = std::ranges::min_element(width.values()) - width.values().begin();
  const Expr ends = ends_at({grid[best]}, Purpose::answer);
  Expr doubt = 0.0;
  for (std::size_t k = 0; k < grid.size(); ++k) {
    const double excess = (width.value(k) - width.value(best)) / errors_of(width).value(best);
    if (excess < 2)
      doubt = max(doubt, abs(slice(all, 2 * k, 2) - ends) / (4 * std::sqrt(std::clamp(excess, 0.25, 1.0))));
  }
  return Expr(ends->values, (errors_of(ends) + doubt)->values);
}

}  // namespace

// All the values of a discrete quantity that hold mass worth counting.
std::optional<Summary::Masses> Belief::mass_table() const {
  constexpr std::size_t most_by_formula = 2'000'000;
  if (!is_discrete()) return std::nullopt;
  if (auto few = masses(most_values)) return few;
  const double denominator = std::max(shown_denominator(quantity.data), 1U);
  Expr ends =
      denominator * Expr(posterior.quantiles(quantity.data, std::array{1e-9, 1 - 1e-9}, Purpose::search)->values);
  if (denominator > 1) ends = map(Op::round, {ends});
  const double steps = ends.value(1) - ends.value(0);
  if (!(steps < (posterior.marginals(quantity.data) ? most_by_formula : most_values)) || steps != std::floor(steps))
    return std::nullopt;
  const Expr values = (ends.value(0) - 1 + Expr(Axis(static_cast<std::size_t>(steps) + 1).labels())) / denominator;
  return Summary::Masses{{values}, {density(values, Purpose::search)}};
}

Expr Belief::mode() const {
  if (posterior.is_stand_in()) return posterior.mean(quantity.data);
  const auto dist = posterior.marginals(quantity.data);
  if (const Expr known = dist && !is_level(*dist) ? dist->mode() : Expr())
    return broadcast(known, quantity.data.size());
  if (!quantity.shape.empty()) return for_each_element(*this, [](const Belief& one) { return one.mode(); });
  if (const auto table = mass_table()) return likeliest(*table, *this);
  if (const auto common = is_discrete() ? masses(most_values, true) : std::nullopt) return likeliest(*common, *this);
  return marginal_mode({posterior.for_many_quantiles(quantity.data, quantiles_in_a_search), quantity});
}

Expr Belief::shortest_interval(double level) const {
  if (posterior.is_stand_in()) return posterior.quantiles(quantity.data, std::array{0.0, level});
  if (!quantity.shape.empty())
    return for_each_element(*this, [&](const Belief& one) { return one.shortest_interval(level); });
  if (const auto table = mass_table()) return shortest_run(*table, level);
  return shortest_stretch({posterior.for_many_quantiles(quantity.data, quantiles_in_a_search), quantity}, level);
}

}  // namespace bmod
