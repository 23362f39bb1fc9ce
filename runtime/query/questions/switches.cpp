#include "runtime/query/questions/switches.hpp"

#include <algorithm>
#include <cmath>

#include "lang/graph/math.hpp"
#include "lang/graph/ode/stops.hpp"

namespace bmod::questions {

// They are the stops of a differential equation whose time is the action, and whose state is all that is unknown.
std::vector<double> switches_of(const Expr& cost, const Expr& action, double low, double high) {
  constexpr std::size_t most = 32;
  const Expr state = Expr::unknown(key_of("the truth of a loss"), 1);
  Substitution as_state;
  for (const Expr& unknown : unknowns_in(cost)) {
    if (unknown.key() != action.key()) as_state.set(unknown, broadcast(state, unknown.size()));
  }
  const OdeSystem system{action, state, Expr::unknown(key_of("no parameters"), 0), as_state(cost), {high}, low, 1e-6};
  std::vector<OdeStops::Stop> stops;
  if (HiddenStops::may_be_in(system) || !OdeStops(system).find({}, std::array{0.0}, stops)) return {};
  std::vector<double> places;
  const double unit = std::pow(10.0, 11 - std::ceil(std::log10(std::max(std::abs(low), std::abs(high)))));
  for (const OdeStops::Stop& stop : stops) places.push_back(std::round(stop.time * unit) / unit + 0.0);
  std::ranges::stable_sort(places, {}, [&](double place) { return std::abs(place - (low + high) / 2); });
  places.resize(std::min(places.size(), most));
  return places;
}

}  // namespace bmod::questions
