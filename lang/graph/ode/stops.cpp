#include "lang/graph/ode/stops.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "lang/base/interrupt.hpp"
#include "lang/base/limits.hpp"
#include "lang/graph/elements.hpp"
#include "lang/graph/loops/scan_node.hpp"
#include "lang/graph/math.hpp"

namespace bmod {
namespace {

struct Landmark {
  Expr gap;
  bool repeats = false;
};

// Where an operation on time jumps, turns, or does most of its rising. Between such places it is monotone, and the
// landmarks of the operations above it show as changes of sign.
Landmark landmark_of(const Expr& node) {
  if (node->kind == Kind::special && node->args.size() == 1) return {node.arg(0)};
  if (node->kind != Kind::map) return {};
  const Expr& x = node.arg(0);
  switch (node->op) {
    case Op::less:
    case Op::less_equal:
    case Op::min:
    case Op::max: return {x - node.arg(1)};
    case Op::abs:
    case Op::sign:
    case Op::square:
    case Op::sqrt:
    case Op::power:
    case Op::exp:
    case Op::atan:
    case Op::tanh:
    case Op::softplus:
    case Op::inv_logit: return {x};
    case Op::multiply: return {x.key() == node.arg(1).key() ? x : Expr()};
    case Op::floor:
    case Op::ceil: return {x, true};
    case Op::round: return {x + 0.5, true};
    case Op::modulo: return {x / node.arg(1), true};
    case Op::sin: return {x / std::numbers::pi + 0.5, true};
    case Op::cos: return {x / std::numbers::pi, true};
    default: return {};
  }
}

double fold_at(Folder& folder, double time) {
  *folder.input(0) = time;
  folder.run();
  return folder.output(0)[0];
}

}  // namespace

OdeStops::OdeStops(const OdeSystem& system) : system_(system) {
  if (!depends_on(system.derivative, system.time)) return;
  causes_in(with_scans_unrolled({system.derivative}, UnknownSet(system.time))[0]);
  if (HiddenStops::may_be_in(system)) hidden_.emplace(system);
}

// A slope that is infinite at time 0 adds something within it, so it shrinks in the closer solves that tell the error.
double OdeStops::margin(double time) const {
  const double tolerance = std::clamp(system_.relative_tolerance, 1e-14, 1e-6), square = tolerance * tolerance;
  return 4e-15 * std::abs(time) + square * square * tolerance * (system_.times.back() - system_.start);
}

std::vector<std::size_t> OdeStops::causes_in(const Expr& e) {
  const KeySet timed = dependent_nodes({&e, 1}, UnknownSet(system_.time));
  std::vector<std::size_t> all;
  for (const Expr& node : topological({&e, 1})) {
    if (!timed.contains(node.key())) continue;
    if (!of_node_.contains(node.key())) {
      of_node_[node.key()];  // the slope of an exponent may hold the node itself
      std::vector<std::size_t> own;
      const auto [gaps, repeats] = landmark_of(node);
      for (std::uint32_t i = 0; gaps && i < gaps.size(); ++i) {
        const Expr gap = narrow(gaps, {i});
        if (depends_on(gap, system_.state)) continue;
        add_cause(gap, repeats, own);
        if (node.is(Op::exp)) add_cause(jacobian(gap, system_.time), false, own);  // the peak of a density
      }
      of_node_[node.key()] = std::move(own);
    }
    std::ranges::copy(of_node_.at(node.key()), std::back_inserter(all));
  }
  return all;
}

void OdeStops::add_cause(const Expr& gap, bool repeats, std::vector<std::size_t>& found) {
  if (!depends_on(gap, system_.time)) return;
  const Key key = combine(gap.key(), repeats);
  if (!of_gap_.contains(key)) {
    const std::array inputs{system_.time, system_.parameters};
    const Expr speed = jacobian(gap, system_.time);
    Cause cause{gap, {}, repeats, !depends_on(speed, system_.time), {}, Folder(inputs, {&gap, 1})};
    of_gap_[key] = causes_.size();
    causes_.push_back(std::move(cause));
    std::vector<std::size_t> inner = causes_in(gap);
    Cause& added = causes_[of_gap_.at(key)];
    added.inner = std::move(inner);
    if (depends_on(gap, system_.parameters)) {
      added.shifts = -jacobian(gap, system_.parameters) / speed;
      added.shifts_folder.emplace(inputs, std::span(&added.shifts, 1));
    }
    order_.push_back(of_gap_.at(key));
  }
  found.push_back(of_gap_.at(key));
}

// Most gaps are linear in time, and the first guess is right.
double OdeStops::crossing(Cause& cause, double level, std::array<double, 2> times, std::array<double, 2> gaps) const {
  const auto is_past = [&](double time) {
    const double gap = fold_at(cause.gap_folder, time);
    return gaps[0] == level ? gap != level : gaps[0] < level ? gap >= level : gap <= level;
  };
  const auto narrow_to = [&](double time) {
    if (time > times[0] && time < times[1]) times[is_past(time) ? 1 : 0] = time;
  };
  const double guess = times[0] + (times[1] - times[0]) * (level - gaps[0]) / (gaps[1] - gaps[0]);
  narrow_to(guess - margin(guess) / 3);
  narrow_to(guess + margin(guess) / 3);
  while (times[1] - times[0] > margin(times[0])) narrow_to((times[0] + times[1]) / 2);
  return (times[0] + times[1]) / 2;
}

bool OdeStops::locate(Cause& cause) const {
  std::vector<double> ends{system_.start, system_.times.back()};
  for (const std::size_t k : cause.inner) std::ranges::copy(causes_[k].times, std::back_inserter(ends));
  std::ranges::sort(ends);
  // A fixed cause is located only once, and can be looked for closely.
  const std::size_t looks = cause.is_linear ? 1 : (cause.shifts ? 64 : 4096) / ends.size() + 4;
  cause.times.clear();
  for (std::size_t piece = 1; piece < ends.size(); ++piece) {
    poll_interrupt();
    const double first = ends[piece - 1] + margin(ends[piece - 1]), last = ends[piece] - margin(ends[piece]);
    std::array times{first, first}, gaps{0.0, fold_at(cause.gap_folder, first)};
    for (std::size_t look = 1; look <= looks && first < last; ++look) {
      times = {times[1], std::lerp(first, last, static_cast<double>(look) / static_cast<double>(looks))};
      gaps = {gaps[1], fold_at(cause.gap_folder, times[1])};
      if (!(std::abs(gaps[1] - gaps[0]) > 0)) continue;
      const auto [low, high] = std::minmax(gaps[0], gaps[1]);
      const double lowest = cause.repeats ? std::ceil(low) : 0;
      const double count = cause.repeats ? std::floor(high) - lowest + 1 : low <= 0 && high >= 0 ? 1 : 0;
      if (!(count + static_cast<double>(cause.times.size()) <= limits::ode_steps)) return false;
      for (int k = 0; k < count; ++k) cause.times.push_back(crossing(cause, lowest + k, times, gaps));
    }
  }
  return true;
}

bool OdeStops::find(std::span<const double> parameters, std::span<const double> state, std::vector<Stop>& stops) {
  stops.clear();
  for (const std::size_t k : order_) {
    Cause& cause = causes_[k];
    if (cause.shifts) std::ranges::copy(parameters, cause.gap_folder.input(1));
    if ((cause.shifts || !has_fixed_times_) && !locate(cause)) return false;
    for (const double time : cause.times) stops.push_back({time, k});
  }
  has_fixed_times_ = true;
  for (const double time : hidden_ ? hidden_->find(parameters, state) : std::vector<double>())
    stops.push_back({time, causes_.size()});
  std::ranges::sort(stops, {}, [](const Stop& stop) { return std::pair(stop.time, stop.cause); });
  const auto coincide = [&](const Stop& a, const Stop& b) { return b.time - a.time <= margin(a.time); };
  stops.erase(std::unique(stops.begin(), stops.end(), coincide), stops.end());
  return true;
}

std::span<const double> OdeStops::shifts(const Stop& stop, std::span<const double> parameters) {
  if (stop.cause == causes_.size()) return {};
  std::optional<Folder>& folder = causes_[stop.cause].shifts_folder;
  if (!folder) return {};
  std::ranges::copy(parameters, folder->input(1));
  fold_at(*folder, stop.time);
  return folder->output(0);
}

}  // namespace bmod
