#include "lang/numeric/minimise.hpp"

#include <algorithm>
#include <cmath>
#include <optional>
#include <span>

#include "lang/base/interrupt.hpp"
#include "lang/numeric/numbers.hpp"

namespace bmod {
namespace {

std::size_t lowest(std::span<const double> values) {
  const auto is_lower = [](double a, double b) { return !std::isnan(a) && (std::isnan(b) || a < b); };
  return std::ranges::min_element(values, is_lower) - values.begin();
}

// Walks outwards, in steps that double, while the lowest value is at an end.
bool widen(Search& search) {
  constexpr int most_steps = 40;
  std::vector<double>& grid = search.grid;
  std::vector<double> values = search.values_at(grid).values;
  double step = search.scale;
  for (int k = 0; k < most_steps; ++k, step *= 2) {
    const std::size_t best = lowest(values);
    const bool goes_left = best == 0 && values[0] < values[1];
    if (!goes_left && best + 1 < grid.size()) return true;
    const double next = goes_left ? grid.front() - step : grid.back() + step;
    grid.insert(goes_left ? grid.begin() : grid.end(), next);
    values.insert(goes_left ? values.begin() : values.end(), search.values_at({next}).values[0]);
  }
  return false;
}

// The zero of the slope near x, by differences over h, if the function is smooth there. The error is from the values'.
std::optional<Minimum> zero_of_slope(const Search& search, double x, double h) {
  const Readings readings = search.values_at({x - 2 * h, x - h, x, x + h, x + 2 * h});
  const std::vector<double>& f = readings.values;
  const double slope = (f[0] - 8 * f[1] + 8 * f[3] - f[4]) / (12 * h);
  const double error =
      (readings.error(0) + 8 * readings.error(1) + 8 * readings.error(3) + readings.error(4)) / (12 * h);
  const double near = (f[1] - 2 * f[2] + f[3]) / (h * h), far = (f[0] - 2 * f[2] + f[4]) / (4 * h * h);
  const double step = slope / near, rounding = 1e-15 * std::abs(f[2]) / h;
  if (!(near > 0 && std::abs(far / near - 1) < 0.02 && std::abs(step) < h)) return std::nullopt;
  return Minimum{x - step, (error + rounding) / near + 1e-8 * search.scale};
}

// Comparing values finds a smooth minimum only to the root of their error. The zero of the slope does far better.
// Differences have a bias of their own, which halving their step measures, and which is large near an end.
Minimum polished(const Search& search, const Minimum& rough, double first, double last) {
  constexpr int most_halvings = 8;
  const double x = rough.place;
  double h = std::min(0.01 * search.scale, std::min(x - first, last - x) / 16);
  const auto gains = [&](const Minimum& other) {
    return other.error < rough.error + std::abs(other.place - x) + 1e-7 * search.scale;
  };
  std::optional<Minimum> coarse = h > 0 ? zero_of_slope(search, x, h) : std::nullopt, best;
  for (int k = 0; k < most_halvings && coarse && gains(*coarse); ++k) {
    h /= 2;
    const std::optional<Minimum> fine = zero_of_slope(search, x, h);
    if (!fine) break;
    const double bias = 2 * std::abs(coarse->place - fine->place);
    if (!best || coarse->error + bias < best->error) best = Minimum{coarse->place, coarse->error + bias};
    if (bias <= coarse->error) break;
    coarse = fine;
  }
  return best && gains(*best) ? *best : rough;
}

}  // namespace

Minimum minimise(Search search) {
  constexpr std::size_t intervals = 8, most_rounds = 24;
  const bool is_attained = !search.may_leave_grid || widen(search);
  std::vector<double> grid = search.grid;
  Minimum found;
  double least_error = 0;  // once the values' own errors could have chosen the lowest
  for (std::size_t round = 0; round < most_rounds; ++round) {
    poll_interrupt();
    const Readings readings = search.values_at(grid);
    const std::vector<double>& values = readings.values;
    const std::size_t best = lowest(values), left = best - (best > 0 ? 1 : 0),
                      right = std::min(best + 1, grid.size() - 1);
    const Minimum before = found;
    found = {grid[best], std::max(grid[right] - grid[best], grid[best] - grid[left]), is_attained};
    if (!is_attained) return found;
    const double rise = std::max(values[left], values[right]) - values[best];
    const double noise = 1e-13 * std::abs(values[best]) + std::min(readings.error(best), 1e-8 * std::abs(values[best]));
    // Sampled values have larger errors, but those move together.
    const bool is_exact = readings.error(best) < 1e-6 * std::abs(values[best]);
    if (round > 0 && least_error == 0 && is_exact && rise <= 4 * readings.error(best)) least_error = before.error;
    if (round > 0 && rise <= noise) {
      found.error = before.error;  // of the last grid whose values could be told apart
      break;
    }
    if (found.error < 1e-11 * search.scale) break;
    const double low = grid[left], high = grid[right];
    grid = {found.place};
    for (std::size_t k = 0; k <= intervals; ++k) {
      const double x = std::lerp(low, high, static_cast<double>(k) / intervals);
      const double least_gap = k == 0 || k == intervals ? 0 : 1e-3 * (high - low);  // the ends keep it bracketed
      if (std::abs(x - found.place) > least_gap) grid.push_back(x);
    }
    std::ranges::sort(grid);
  }
  found.error = std::max(found.error, least_error);
  return search.may_leave_grid ? polished(search, found, -infinity, infinity)
                               : polished(search, found, search.grid.front(), search.grid.back());
}

}  // namespace bmod
