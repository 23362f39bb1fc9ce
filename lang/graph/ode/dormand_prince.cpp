// The explicit 5(4) method, from Hairer, Norsett and Wanner, "Solving Ordinary Differential Equations I", section II.5.
#include <array>

#include "lang/graph/math.hpp"
#include "lang/graph/ode/step.hpp"

namespace bmod {
namespace dormand_prince {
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

}  // namespace
}  // namespace dormand_prince

OdeStep dormand_prince_step(const OdeFrame& frame) {
  using namespace dormand_prince;
  std::vector<Expr> slopes{frame.first_slope};
  Expr after;
  for (std::size_t stage = 1; stage < stages; ++stage) {
    after = frame.before + frame.length * weighted_stages(stage_weights[stage], slopes);
    slopes.push_back(frame.at(frame.slope, frame.time + stage_times[stage] * frame.length, after));
  }
  std::vector<Expr> state_slopes;
  for (const Expr& slope : slopes) state_slopes.push_back(slice(slope, 0, frame.n));
  return frame.step_to(after, slopes.back(), frame.length * weighted_stages(error_weights, state_slopes), 5);
}

}  // namespace bmod
