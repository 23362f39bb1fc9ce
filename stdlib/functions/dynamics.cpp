// `ode`: the user's function is called once, on placeholders, and the graph that it builds is the right-hand side.
#include <algorithm>
#include <array>
#include <cmath>

#include "lang/base/limits.hpp"
#include "lang/base/run.hpp"
#include "lang/graph/math.hpp"
#include "lang/graph/ode/ode.hpp"
#include "stdlib/functions/operands.hpp"
#include "stdlib/functions/sections.hpp"

namespace bmod {
namespace {

double tolerance(const Bound& call, std::string_view parameter) {
  const double value = call.number(parameter, 1e-6);
  if (!(value > 0 && std::isfinite(value))) throw wrong_argument(call, parameter, "positive");
  return value;
}

void check_times(const Bound& call, const OdeProblem& problem) {
  if (!std::isfinite(problem.start)) throw wrong_argument(call, "start", "finite");
  double previous = problem.start;
  for (std::size_t i = 0; i < problem.times.size(); ++i) {
    const double time = problem.times[i];
    if (!std::isfinite(time)) throw argument_error(call, "times", "must be finite, but one is " + written(time));
    if (time < previous) {
      throw argument_error(call, "times",
                           fmt::format("must not decrease, but {} comes after {}{}", written(time),
                                       i == 0 ? "the start, " : "", written(previous)))
          .hint("{}", i == 0 ? "give the time of the initial state as start=" : "sort the times");
    }
    previous = time;
  }
}

Expr derivative_of(const Function& function, const Bound& call, const OdeProblem& problem, const Shape& shape) {
  Arguments arguments{Array{problem.time}, Array{problem.state, shape}};
  arguments.span = call.find("f")->span;
  constexpr std::string_view what = "the derivative given to `ode`";
  const Array slope = function.call(arguments).numbers(what);
  refuse_missing(slope, what);
  if (slope.data.size() == 1 && problem.state.size() == 1) return slope.data;
  if (!same_lengths(slope.shape, shape)) {
    throw argument_error(call, "f",
                         fmt::format("gives {}, but the state has {}", describe(slope.shape), describe(shape)));
  }
  return stretch(slope.data, slope.shape, shape);
}

void check_solved(const OdeProblem& problem, const Expr& solution) {
  const auto failed = std::ranges::find_if(solution.values(), [](double y) { return std::isnan(y); });
  if (failed == solution.values().end()) return;
  const auto row = static_cast<std::size_t>(failed - solution.values().begin()) / problem.state.size();
  if (!is_given_up(*failed))
    throw Error("the solution of this `ode` runs off to infinity before time {}", written(problem.times[row]));
  throw Error("`ode` could not reach time {} within its limit of 10^5 steps", written(problem.times[row]))
      .hint("the derivative may be undefined before then, or the solution may swing or switch too often");
}

// The errors of many steps add up, and chaos multiplies them. So a known problem is solved ever more closely, until
// two solutions agree, and further while that is cheap: a state may be wanted less the level that it comes to rest at.
// What gap is left is the error.
Expr confirmed(OdeProblem problem, Expr solution, bool may_go_further) {
  constexpr std::uint64_t little_work = 20'000'000;
  constexpr double last_tolerance = 1e-12, share_of_gap = 0.1;  // the closer solve is off by less than the gap
  const double allowed = 3 * problem.relative_tolerance, floor = problem.absolute_tolerance.value_or(0);
  const std::size_t n = problem.state.size(), rows = problem.times.size();
  const Expr met = abs(concat({Expr(problem.initial->values), Expr(solution->values)}));
  const Expr sizes = tile(reduce(Op::max, transpose(met, rows + 1, n), n), rows), largest = reduce(Op::max, sizes);
  problem.is_thorough = std::ranges::any_of(solution.values(), [](double y) { return y != 0 && std::abs(y) < 1e-40; });
  const std::uint64_t work_before = work_done();
  const double first_tolerance = problem.relative_tolerance;
  Expr errors;
  for (bool goes_on = true; goes_on;) {
    problem.relative_tolerance /= telling_tightening;
    const Expr closer = problem.relative_tolerance < tightest_tolerance ? Expr() : solve_ode(problem);
    if (!closer || std::isnan(closer.values().back())) break;
    Expr gaps = abs(Expr(closer->values) - Expr(solution->values));
    // Two solutions that have parted say nothing of where the true one is.
    gaps = select(repeat_each(less(largest / 10, reduce(Op::max, gaps, rows)), n), 2 * largest, gaps);
    solution = closer;
    const bool agree = less_equal(gaps, allowed * sizes + 3 * floor).is_all(1);
    errors = agree ? share_of_gap * gaps : gaps;
    goes_on = !agree || (may_go_further && problem.relative_tolerance > last_tolerance &&
                         work_done() - work_before < little_work);
  }
  if (!errors) {  // no closer solve came to an end, so a looser one must tell
    problem.relative_tolerance = first_tolerance * telling_tightening;
    const Expr gaps = abs(Expr(solve_ode(problem)->values) - Expr(solution->values));
    errors = select(less(gaps, infinity), gaps, allowed * sizes);
  }
  errors = broadcast(solution->errors.empty() ? errors : errors + Expr(solution->errors), solution.size());
  return Expr(solution->values, errors->values);
}

Value ode(const Bound& call) {
  const Array initial = complete_numbers(call, "initial"), times = known_numbers(call, "times");
  if (initial.data.size() == 0) throw argument_error(call, "initial", "has no elements");
  if (initial.shape.size() >= limits::axes) throw Error("an array may have at most {} axes", limits::axes);
  if (times.shape.size() > 1) throw wrong_argument(call, "times", "a vector");
  limits::check_array_size(static_cast<double>(times.data.size()) * static_cast<double>(initial.data.size()));

  const auto* function = call["f"].object<Function>();
  if (!function) throw wrong_argument(call, "f", "a function (t, y) => dy");
  // An `ode` inside the function of another needs placeholders of its own.
  const auto placeholder = [&](std::string_view name, std::size_t size) {
    return Expr::unknown(combine(key_of(name), function->calls_under_way()), size);
  };
  OdeProblem problem{.time = placeholder("the time of an ode", 1),
                     .state = placeholder("the state of an ode", initial.data.size()),
                     .initial = initial.data,
                     .times = {times.data.values().begin(), times.data.values().end()},
                     .start = call.number("start", 0),
                     .relative_tolerance = tolerance(call, "rtol"),
                     .absolute_tolerance = call.has("atol") ? std::optional(tolerance(call, "atol")) : std::nullopt};
  check_times(call, problem);
  problem.derivative = derivative_of(*function, call, problem, initial.shape);
  Array solution{solve_ode(problem), times.shape};
  solution.shape.insert(solution.shape.end(), initial.shape.begin(), initial.shape.end());
  if (!solution.data.known() || solution.data.size() == 0) return solution;
  check_solved(problem, solution.data);
  solution.data = confirmed(problem, solution.data, !call.has("rtol") && !call.has("atol"));
  return solution;
}

constexpr std::array dynamics_builtins{
    Builtin{"ode(f, initial, times, start=0, rtol=1e-6, atol=)", "Dynamics",
            "Solves dy/dt = f(t, y), stiff or not, from y = initial at time `start`, and gives a row for each of the "
            "known times.",
            "ode((t, y) => -y, [1], [1, 2])", ode},
};

}  // namespace

std::span<const Builtin> dynamics_functions() { return dynamics_builtins; }

}  // namespace bmod
