// The coefficients and the control of the step are from Hairer, Norsett and Wanner, "Solving Ordinary Differential
// Equations I", sections II.4 and II.5.
#include "lang/graph/ode_step.hpp"

#include <array>

#include "lang/graph/differentiate.hpp"
#include "lang/graph/math.hpp"
#include "lang/graph/walk.hpp"

namespace bmod {
namespace {

constexpr std::size_t stages = 7;
using Weights = std::array<double, stages>;

constexpr Weights stage_times{0, 1.0 / 5, 3.0 / 10, 4.0 / 5, 8.0 / 9, 1, 1};
constexpr std::array<Weights, stages> stage_weights{{
    {},
    {1.0 / 5},
    {3.0 / 40, 9.0 / 40},
    {44.0 / 45, -56.0 / 15, 32.0 / 9},
    {19372.0 / 6561, -25360.0 / 2187, 64448.0 / 6561, -212.0 / 729},
    {9017.0 / 3168, -355.0 / 33, 46732.0 / 5247, 49.0 / 176, -5103.0 / 18656},
    {35.0 / 384, 0, 500.0 / 1113, 125.0 / 192, -2187.0 / 6784, 11.0 / 84},  // the solution itself
}};
constexpr Weights error_weights{71.0 / 57600, 0, -71.0 / 16695, 71.0 / 1920, -17253.0 / 339200, 22.0 / 525, -1.0 / 40};

Expr weighted_sum(const Weights& weights, std::span<const Expr> slopes) {
  Expr total = 0.0;
  for (std::size_t j = 0; j < slopes.size(); ++j) {
    if (weights[j] != 0) total = total + weights[j] * slopes[j];
  }
  return total;
}

// Forward sensitivities: S' = (df/dy) S + df/d(arguments).
Expr sensitivity_slope(const OdeSystem& system, Sensitivities wanted, const Expr& sensitivities) {
  const std::size_t n = system.state.size(), columns = wanted.count(system);
  std::vector<Expr> by_state, by_arguments;
  for (std::size_t i = 0; i < n; ++i) {
    const std::vector<Expr> row = gradient(element(system.derivative, i), std::array{system.state, system.parameters});
    by_state.push_back(row[0]);
    if (wanted.initial) by_arguments.push_back(broadcast(0.0, n));
    if (wanted.parameters) by_arguments.push_back(row[1]);
  }
  return matmul(concat(by_state), sensitivities, {n, n, columns}) + concat(by_arguments);
}

Expr placeholder(std::string_view name, std::size_t size) { return Expr::unknown(key_of(name), size); }

}  // namespace

std::size_t Sensitivities::count(const OdeSystem& system) const {
  return (initial ? system.state.size() : 0) + (parameters ? system.parameters.size() : 0);
}

OdeStep::OdeStep(const OdeSystem& system, Sensitivities sensitivities) {
  const std::size_t n = system.state.size(), extra = n * sensitivities.count(system);
  const Expr rows = placeholder("ode sensitivities", extra);
  const Expr slope =
      extra == 0 ? system.derivative : concat({system.derivative, sensitivity_slope(system, sensitivities, rows)});

  const Expr time = placeholder("ode step time", 1), length = placeholder("ode step length", 1);
  const Expr before = placeholder("ode carried", n + extra);
  std::vector<Expr> slopes{placeholder("ode slope", n + extra)};
  inputs = {time, length, system.parameters, before, slopes[0]};

  Expr after;
  for (std::size_t stage = 1; stage < stages; ++stage) {
    after = before + length * weighted_sum(stage_weights[stage], slopes);
    Substitution at_stage(system.time, time + stage_times[stage] * length);
    at_stage.set(system.state, slice(after, 0, n));
    at_stage.set(rows, slice(after, n, extra));
    slopes.push_back(at_stage(slope));
  }

  // Only the state's error counts, so that a solution is the same with and without its sensitivities.
  std::vector<Expr> state_slopes;
  for (const Expr& stage_slope : slopes) state_slopes.push_back(slice(stage_slope, 0, n));
  const Expr magnitude = max(abs(slice(before, 0, n)), abs(slice(after, 0, n)));
  const Expr allowed = system.absolute_tolerance + system.relative_tolerance * magnitude;
  const Expr error = length * weighted_sum(error_weights, state_slopes);
  const Expr mean_square = sum(square(times_or_zero(error, 1.0 / allowed))) * (1 / static_cast<double>(n));
  const Expr accepted = less_equal(mean_square, 1.0);
  outputs = {accepted, 0.9 * exp(-0.1 * log(mean_square)), select(accepted, after, before),
             select(accepted, slopes.back(), slopes[0])};
}

}  // namespace bmod
