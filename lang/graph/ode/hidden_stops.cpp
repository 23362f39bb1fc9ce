#include "lang/graph/ode/hidden_stops.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <utility>

#include "lang/base/interrupt.hpp"
#include "lang/graph/walk.hpp"

namespace bmod {
namespace {

constexpr std::size_t cell_count = 8191;  // a prime, so that doses at round times do not fall on the looks

// Rounding aside.
double change(double before, double after) {
  return std::abs(after - before) > 1e-12 * std::abs(before) ? after - before : 0;
}

}  // namespace

bool HiddenStops::may_be_in(const OdeSystem& system) {
  return std::ranges::any_of(topological({&system.derivative, 1}), [&](const Expr& node) {
    return node->kind == Kind::custom && !node->custom->has_gradient() && depends_on(node, system.time);
  });
}

HiddenStops::HiddenStops(const OdeSystem& system)
    : system_(system), folder_(std::array{system.time, system.parameters, system.state}, {&system.derivative, 1}) {}

HiddenStops::Slope HiddenStops::slope_at(double time) {
  *folder_.input(0) = time;
  folder_.run();
  return {folder_.output(0).begin(), folder_.output(0).end()};
}

// Cell k lies between looks k + 1 and k + 2. The outermost looks repeat the ends.
double HiddenStops::time_of(std::size_t look) const {
  const double share = std::clamp((static_cast<double>(look) - 1) / cell_count, 0.0, 1.0);
  return std::lerp(system_.start, system_.times.back(), share);
}

std::optional<double> HiddenStops::stop_in(std::size_t cell, std::span<const Slope, 4> around) {
  std::optional<double> peak;
  for (std::size_t i = 0; i < around[0].size(); ++i) {
    const double before = change(around[0][i], around[1][i]), within = change(around[1][i], around[2][i]),
                 after = change(around[2][i], around[3][i]);
    if (before * (within != 0 ? within : after) < 0) peak = time_of(cell + 1);
    if (!(std::abs(within) > 4 * std::min(std::abs(before), std::abs(after)))) continue;
    std::array times{time_of(cell + 1), time_of(cell + 2)}, slopes{around[1][i], around[2][i]};
    const auto is_jump = [&] { return std::abs(slopes[1] - slopes[0]) > std::abs(within) / 4; };
    for (int halvings = 0; halvings < 100 && is_jump() && std::nextafter(times[0], infinity) < times[1]; ++halvings) {
      const double middle = std::midpoint(times[0], times[1]), slope = slope_at(middle)[i];
      const std::size_t level_side = std::abs(slope - slopes[0]) < std::abs(slope - slopes[1]) ? 0 : 1;
      std::tie(times[level_side], slopes[level_side]) = std::pair(middle, slope);
    }
    if (is_jump()) return times[1];
  }
  return peak;
}

std::vector<double> HiddenStops::stops_in_known_cells() {
  std::vector<double> stops;
  for (const std::size_t cell : *cells_) {
    std::array<Slope, 4> around;
    for (std::size_t k = 0; k < around.size(); ++k) around[k] = slope_at(time_of(cell + k));
    if (const std::optional<double> stop = stop_in(cell, around)) stops.push_back(*stop);
  }
  return stops;
}

bool HiddenStops::widen_scanned(std::span<const double> parameters) {
  scanned_.resize(parameters.size(), {infinity, -infinity});
  bool is_wider = false;
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    is_wider = is_wider || parameters[i] < scanned_[i].low || parameters[i] > scanned_[i].high;
    scanned_[i] = {std::min(scanned_[i].low, parameters[i]), std::max(scanned_[i].high, parameters[i])};
  }
  return is_wider;
}

// Stops that have stayed put over a range of the parameters are taken to do so within it.
std::vector<double> HiddenStops::find(std::span<const double> parameters, std::span<const double> state) {
  std::ranges::copy(parameters, folder_.input(1));
  // A state of 0 would hide a pulse that multiplies it.
  std::ranges::transform(state, folder_.input(2), [](double y) { return y == 0 ? 1 : y; });
  if (const bool is_new = widen_scanned(parameters); cells_ && !is_new && !do_stops_move_) {
    if (std::vector<double> stops = stops_in_known_cells(); stops.size() == cells_->size()) return stops;
  }
  std::vector<double> stops;
  const auto before = std::exchange(cells_, std::vector<std::size_t>());
  std::array<Slope, 4> around;
  for (std::size_t look = 0; look < cell_count + 3; ++look) {
    poll_interrupt();
    std::shift_left(around.begin(), around.end(), 1);
    around.back() = slope_at(time_of(look));
    if (const std::optional<double> stop = look < 3 ? std::nullopt : stop_in(look - 3, around)) {
      stops.push_back(*stop);
      cells_->push_back(look - 3);
    }
  }
  do_stops_move_ = do_stops_move_ || (before && before != cells_);
  return stops;
}

}  // namespace bmod
