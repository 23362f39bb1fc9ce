#include "runtime/plot/checks/kaplan_meier.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace bmod {

KaplanMeier::KaplanMeier(std::span<const double> values, const std::vector<bool>& ends, bool are_ties_at_risk) {
  std::vector<std::pair<double, bool>> sorted;
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (!std::isnan(values[i])) sorted.emplace_back(values[i], ends[i]);
  }
  std::sort(sorted.begin(), sorted.end());
  double share = 1;
  for (std::size_t first = 0, end = 0; first < sorted.size(); first = end) {
    double ended = 0;
    for (; end < sorted.size() && sorted[end].first == sorted[first].first; ++end) ended += sorted[end].second ? 1 : 0;
    if (ended == 0) continue;
    const double at_risk =
        static_cast<double>(sorted.size() - end) + (are_ties_at_risk ? static_cast<double>(end - first) : ended);
    share *= 1 - ended / at_risk;
    times.push_back(sorted[first].first);
    survival.push_back(share);
  }
}

double KaplanMeier::at(double time) const {
  const auto steps = std::ranges::upper_bound(times, time) - times.begin();
  return steps == 0 ? 1 : survival[steps - 1];
}

double KaplanMeier::first_time_below(double share) const {
  const auto found = std::ranges::upper_bound(survival, share, std::greater());
  return found == survival.end() ? std::numeric_limits<double>::infinity() : times[found - survival.begin()];
}

}  // namespace bmod
