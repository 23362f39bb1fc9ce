#include "runtime/plot/checks/censoring.hpp"

#include <algorithm>
#include <cmath>

namespace bmod {
namespace {

double outwards(Reading side) { return side == Reading::at_least ? 1 : -1; }

}  // namespace

bool Censoring::is_cut(std::size_t row, Reading side) const {
  return observed_.rows[row].is_flagged && observed_.set.readings[row] == side;
}

// A count that is seen in full fell short of its limit. Any other value may equal it, by rounding.
Censoring::Censoring(const Observed& observed) : observed_(observed) {
  for (const Reading side : {Reading::at_least, Reading::at_most}) {
    for (const Group& group : observed.groups) {
      std::vector<double> values;
      std::vector<bool> are_limits;
      for (const std::uint32_t row : group.rows) {
        values.push_back(outwards(side) * observed.set.values[row]);
        are_limits.push_back(is_cut(row, side));
      }
      KaplanMeier estimate(values, are_limits, observed.is_whole());
      if (!estimate.times.empty()) limits_.push_back({side, &group.rows, std::move(estimate)});
    }
  }
}

DataSet Censoring::applied(std::vector<double> values, Rng& rng) const {
  DataSet set{std::move(values), std::vector(observed_.rows.size(), Reading::exact)};
  for (std::size_t row = 0; row < set.values.size(); ++row) {
    const Range bounds = observed_.rows[row].bounds;
    if (std::isfinite(bounds.high) && set.values[row] >= bounds.high) set.readings[row] = Reading::at_least;
    if (std::isfinite(bounds.low) && set.values[row] <= bounds.low) set.readings[row] = Reading::at_most;
  }
  const bool is_whole = observed_.is_whole();
  for (const auto& [side, rows, estimate] : limits_) {
    for (const std::uint32_t row : *rows) {
      const double seen = outwards(side) * observed_.set.values[row];
      const double beyond = estimate.at(is_whole ? seen : std::nextafter(seen, -infinity));
      const double limit = is_cut(row, side) ? seen : estimate.first_time_below(beyond * rng.uniform());
      if (!(outwards(side) * set.values[row] >= limit)) continue;
      set.values[row] = outwards(side) * limit;
      set.readings[row] = side;
    }
  }
  return set;
}

}  // namespace bmod
