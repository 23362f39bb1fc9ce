// The control of the step is from Hairer, Norsett and Wanner, "Solving Ordinary Differential Equations I", section
// II.4.
#include "lang/graph/ode/step.hpp"

#include <algorithm>
#include <array>

#include "lang/graph/affine.hpp"
#include "lang/graph/differentiate.hpp"
#include "lang/graph/math.hpp"

namespace bmod {
namespace {

Expr step_input(std::string_view name, std::size_t size, Range range = {}) {
  return Expr::unknown(key_of(name), size, range);
}

// How each element of e moves with the arguments, given how the state does: (de/dy) S + de/d(arguments).
Expr sensitivities_of(const Expr& e, const OdeFrame& frame) {
  const OdeSystem& system = frame.system;
  std::vector<Expr> by_state, by_arguments;
  for (std::size_t i = 0; i < e.size(); ++i) {
    const std::vector<Expr> row = gradient(element(e, i), std::array{system.state, system.parameters});
    by_state.push_back(row[0]);
    if (frame.wanted.initial) by_arguments.push_back(broadcast(0.0, frame.n));
    if (frame.wanted.parameters) by_arguments.push_back(row[1]);
  }
  Expr slopes = concat(by_state);
  // A root is infinitely steep at a state that rests at 0, which then moves with nothing.
  const auto is_root = [](const Expr& node) { return node.is(Op::sqrt) || node.is(Op::power); };
  if (std::ranges::any_of(topological({&e, 1}), is_root)) slopes = select(less(abs(slopes), infinity), slopes, 0.0);
  return matmul(slopes, frame.rows, {e.size(), frame.n, frame.columns}) + concat(by_arguments);
}

// What e would come to if none of its terms cancelled. Its rounding error is in proportion to that.
Expr size_of_terms(const Expr& e) {
  const auto is_opened = [](const Expr& node) {
    return node.is(Op::multiply) || node->kind == Kind::matmul ||
           (node->kind != Kind::custom && node->kind != Kind::trisolve && !node->args.empty() &&
            is_linear_in(node, [&](std::size_t k) { return k == (node.is(Op::select) ? 1 : 0); }));
  };
  KeyMap<Expr> sizes;
  for (const Expr& node : topological({&e, 1}, is_opened)) {
    if (!is_opened(node)) {
      sizes[node.key()] = abs(node);
      continue;
    }
    std::vector<Expr> args;
    for (const Expr& arg : node->args) args.push_back(sizes.at(arg.key()));
    if (node.is(Op::divide)) args[1] = abs(node.arg(1));
    if (node.is(Op::select)) args[0] = node.arg(0);
    if (node->kind == Kind::pick || node->kind == Kind::place) args[1] = node.arg(1);
    sizes[node.key()] = node.is(Op::negate) ? args[0] : node.is(Op::subtract) ? args[0] + args[1] : rebuild(node, args);
  }
  return sizes.at(e.key());
}

// With no absolute tolerance the error is relative however small the state, but for three things that no length of
// step could cure: rounding in the slope, rounding in the time, and a state that leaves 0 as a high power of time.
Expr allowed_error(const OdeFrame& frame, const Expr& after, const Expr& last_slope) {
  const OdeSystem& system = frame.system;
  const Expr before = slice(frame.before, 0, frame.n);
  const Expr relative = system.relative_tolerance * max(abs(before), abs(slice(after, 0, frame.n)));
  if (system.absolute_tolerance) return frame.floors + relative;
  const Expr of_slope = frame.length * frame.at(size_of_terms(system.derivative), frame.time, frame.before);
  const Expr slope = slice(frame.first_slope, 0, frame.n);
  const Expr elapsed = frame.time - system.start, steepest = max(abs(slope), abs(slice(last_slope, 0, frame.n)));
  const Expr is_exploding = less(1e6 * square(before), elapsed * slope * before);  // then no step may leap the pole
  const Expr of_time = select(is_exploding, 0.0, (elapsed + 0.04 * abs(frame.time)) * steepest);
  const auto first = std::ranges::upper_bound(system.times, system.start);
  const double brief = first == system.times.end() ? 0 : 1e-4 * (*first - system.start);
  const Expr is_leaving = both(equal(before, 0.0), less_equal(abs(slope), 10 * abs(slice(last_slope, 0, frame.n))));
  const Expr leeway = select(is_leaving, max(brief / max(frame.length, 1e-300 * brief), 1.0), 1.0);
  return frame.floors + leeway * relative + 1e-14 * (of_slope + of_time);
}

// The comparisons that the state decides.
std::vector<Expr> thresholds_of(const OdeSystem& system) {
  const std::span<const Expr> root(&system.derivative, 1);
  const KeySet moving = dependent_nodes(root, UnknownSet(system.state));
  std::vector<Expr> tests = topological(root);
  std::erase_if(tests, [&](const Expr& node) {
    return !(node.is(Op::less) || node.is(Op::less_equal)) || !moving.contains(node.key());
  });
  return tests;
}

// The arguments move the time at which the state crosses a threshold, and so the sensitivities jump there: by the
// change of slope, times how much sooner the crossing comes.
Expr jump_at(const Expr& test, std::size_t i, const OdeFrame& frame, const Expr& after) {
  const OdeSystem& system = frame.system;
  const Expr gap = element(test.arg(0), i) - element(test.arg(1), i), end = frame.time + frame.length;
  const Expr was = element(frame.at(test, frame.time, frame.before), i), is = element(frame.at(test, end, after), i);
  const Expr first_gap = frame.at(gap, frame.time, frame.before);
  const Expr share = first_gap / (first_gap - frame.at(gap, end, after));
  const Expr is_this = equal(scatter_add(1.0, Index{static_cast<std::uint32_t>(i)}, test.size()), 1.0);
  const auto slope_if = [&](const Expr& truth) {
    return Substitution(test, select(is_this, truth, test))(system.derivative);
  };
  const Expr speed = sum(jacobian(gap, system.state) * slope_if(was)) + jacobian(gap, system.time);
  const Expr jump =
      matmul(slope_if(is) - slope_if(was), sensitivities_of(gap, frame) / speed, {frame.n, 1, frame.columns});
  const Expr there = frame.at(jump, frame.time + share * frame.length, frame.before + share * (after - frame.before));
  return select(both(not_equal(was, is), less(abs(there), infinity)), there, 0.0);
}

}  // namespace

std::size_t Sensitivities::count(const OdeSystem& system) const {
  return (initial ? system.state.size() : 0) + (parameters ? system.parameters.size() : 0);
}

Expr jacobian(const Expr& e, const Expr& unknown) {
  std::vector<Expr> rows;
  for (std::size_t i = 0; i < e.size(); ++i) rows.push_back(gradient(element(e, i), {&unknown, 1})[0]);
  return concat(std::move(rows));
}

Expr weighted_stages(std::span<const double> weights, std::span<const Expr> stages) {
  Expr total = 0.0;
  for (std::size_t j = 0; j < stages.size(); ++j) {
    if (weights[j] != 0) total = total + weights[j] * stages[j];
  }
  return total;
}

OdeFrame::OdeFrame(const OdeSystem& solved, Sensitivities sensitivities)
    : system(solved),
      wanted(sensitivities),
      n(system.state.size()),
      columns(wanted.count(system)),
      time(step_input("ode step time", 1, {system.start, infinity})),
      length(step_input("ode step length", 1, {0, infinity})),
      floors(step_input("ode floors", n)),
      before(step_input("ode carried", n + n * columns)),
      first_slope(step_input("ode slope", before.size())),
      rows(step_input("ode sensitivities", n * columns)),
      slope(system.derivative) {
  if (columns > 0) slope = concat({slope, sensitivities_of(slope, *this)});
}

Expr OdeFrame::at(const Expr& e, const Expr& when, const Expr& carried) const {
  Substitution there(system.time, when);
  there.set(system.state, slice(carried, 0, n));
  there.set(rows, slice(carried, n, rows.size()));
  return there(e);
}

// Only the state's error counts, so that a solution is the same with and without its sensitivities.
OdeStep OdeFrame::step_to(Expr after, Expr last_slope, const Expr& error, double order) const {
  Expr mean_square =
      sum(square(times_or_zero(error, 1.0 / allowed_error(*this, after, last_slope)))) * (1 / static_cast<double>(n));
  const std::vector<Expr> thresholds = thresholds_of(system);
  if (!thresholds.empty()) {
    // A step that crosses two thresholds may have passed over what lies between them.
    constexpr double as_if_far_off = 1e5;
    const Expr tests = concat(thresholds);
    const Expr crossed = sum(not_equal(at(tests, time, before), at(tests, time + length, after)));
    const Expr is_hasty = both(less(1.0, crossed), less(1e-7 * (system.times.back() - system.start), length));
    mean_square = mean_square + select(is_hasty, as_if_far_off, 0.0);
  }
  if (!thresholds.empty() && columns > 0) {
    Expr jumped = slice(after, n, rows.size());
    for (const Expr& test : thresholds) {
      for (std::size_t i = 0; i < test.size(); ++i) jumped = jumped + jump_at(test, i, *this, after);
    }
    after = concat({slice(after, 0, n), jumped});
    last_slope = at(slope, time + length, after);
  }
  const Expr accepted = less_equal(mean_square, 1.0);
  return {{time, length, system.parameters, floors, before, first_slope},
          {accepted, 0.9 * exp((-0.5 / order) * log(mean_square)), select(accepted, after, before),
           select(accepted, last_slope, first_slope)}};
}

}  // namespace bmod
