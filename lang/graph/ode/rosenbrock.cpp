// RODAS, the L-stable 4(3) method of Hairer and Wanner, "Solving Ordinary Differential Equations II", section IV.7.
// With J the Jacobian at the start of a step of length h, each stage solves
//   (I / (gamma h) - J) k[i] = f(t + c[i] h, y + sum a[i][j] k[j]) + sum b[i][j] k[j] / h + d[i] h df/dt.
// The Jacobian of the state with its sensitivities is block triangular, with J all down the diagonal. So one
// factorisation serves for both.
#include <array>

#include "lang/graph/differentiate.hpp"
#include "lang/graph/math.hpp"
#include "lang/graph/ode/step.hpp"
#include "lang/graph/walk.hpp"
#include "lang/numeric/dense.hpp"

namespace bmod {
namespace rosenbrock {
namespace {

constexpr std::size_t stages = 6;
using Weights = std::array<double, stages>;

constexpr double diagonal_weight = 0.25;
constexpr Weights stage_times{0, 0.386, 0.21, 0.63, 1, 1};
constexpr Weights time_weights{0.25, -0.1043, 0.1035, -0.0362, 0, 0};
constexpr std::array<Weights, stages> point_weights{{
    {},
    {1.544},
    {0.9466785280815826, 0.2557011698983284},
    {3.314825187068521, 2.896124015972201, 0.9986419139977817},
    {1.221224509226641, 6.019134481288629, 12.53708332932087, -0.6878860361058950},
    {1.221224509226641, 6.019134481288629, 12.53708332932087, -0.6878860361058950, 1},  // the solution of order 3
}};
constexpr std::array<Weights, stages> slope_weights{{
    {},
    {-5.6688},
    {-2.430093356833875, -0.2063599157091915},
    {-0.1073529058151375, -9.594562251023355, -20.47028614809616},
    {7.496443313967647, -10.24680431464352, -33.99990352819905, 11.70890893206160},
    {8.083246795921522, -7.981132988064893, -31.52159432874371, 16.31930543123136, -6.058818238834054},
}};

// As dense::lu_factors. Each lane needs row exchanges of its own; the solves then run in all lanes at once.
class Factors final : public Custom {
 public:
  explicit Factors(std::size_t n) : n_(n) {}
  Key key() const override { return combine(key_of("LU factors"), n_); }
  void evaluate(std::span<const std::span<const double>> args, std::span<double> result) const override {
    dense::lu_factors(args[0], n_, result);
  }

 private:
  std::size_t n_;
};

class LinearSystem {
 public:
  LinearSystem(const Expr& matrix, std::size_t n)
      : n_(n), factors_(n == 1 ? matrix : call(std::make_shared<const Factors>(n), {matrix}, 2 * n * n + n)) {}

  Expr solve(const Expr& right) const {
    if (n_ == 1) return right / factors_;
    const std::size_t columns = right.size() / n_, cells = n_ * n_;
    const Index across = consecutive(columns);
    const Expr positions = repeat_each(static_cast<double>(columns) * slice(factors_, 2 * cells, n_), columns) +
                           tile(Expr(std::vector<double>(across.begin(), across.end())), n_);
    const Expr half = trisolve(slice(factors_, 0, cells), pick(right, positions), n_);
    return trisolve(slice(factors_, cells, cells), half, n_, true);
  }

 private:
  std::size_t n_;
  Expr factors_;
};

// The derivative of e as `unknown` moves along `direction`. A gradient is linear in the weights that it is taken under,
// so a second one, by those weights, turns it round.
Expr along(const Expr& e, const Expr& unknown, const Expr& direction) {
  const Expr weights = Expr::unknown(key_of("ode weights"), e.size());
  const Expr moved = gradient(weights * e, {&unknown, 1})[0] * direction;
  return Substitution(weights, broadcast(1.0, e.size()))(gradient(moved, {&weights, 1})[0]);
}

Expr jacobian_by_differences(const Expr& e, const Expr& unknown) {
  std::vector<Expr> columns;
  for (std::uint32_t j = 0; j < unknown.size(); ++j) {
    const Expr x = element(unknown, j), step = 1e-8 * select(equal(x, 0.0), 1.0, abs(x));
    columns.push_back((Substitution(unknown, unknown + scatter_add(step, Index{j}, unknown.size()))(e) - e) / step);
  }
  return transpose(concat(std::move(columns)), unknown.size(), e.size());
}

// The method's own estimate misses what comes from time alone. So the slope is read along the step with the state
// held: its fourth difference, and how far its derivative at the start is from that of the quartic through those
// points, stand for that part of the error. A stiff state forgets most of it.
Expr error_from_time(const OdeFrame& frame, const Expr& by_time, const LinearSystem& linear) {
  constexpr Weights of_difference{1, -4, 6, -4, 1}, of_derivative{-25.0 / 3, 16, -12, 16.0 / 3, -1};
  std::vector<Expr> slopes{slice(frame.first_slope, 0, frame.n)};
  for (const double share : {0.25, 0.5, 0.75, 1.0})
    slopes.push_back(frame.at(frame.system.derivative, frame.time + share * frame.length, frame.before));
  const Expr miss = weighted_stages(of_derivative, slopes) - frame.length * slice(by_time, 0, frame.n);
  return 0.4 * abs(linear.solve(weighted_stages(of_difference, slopes))) + 0.02 * abs(linear.solve(miss));
}

}  // namespace
}  // namespace rosenbrock

OdeStep rosenbrock_step(const OdeFrame& frame) {
  using namespace rosenbrock;
  const OdeSystem& system = frame.system;
  const std::size_t n = frame.n, extra = frame.rows.size();
  // Where a root of 0 makes a derivative infinite, the control of the error must do without it.
  const auto at_start = [&](const Expr& e) {
    const Expr value = frame.at(e, frame.time, frame.before);
    return select(less(abs(value), infinity), value, 0.0);
  };
  const bool is_symbolic = has_gradient(system.derivative, std::array{system.state, system.time});
  const Expr by_state = at_start((is_symbolic ? jacobian : jacobian_by_differences)(system.derivative, system.state));
  const Expr by_time = !depends_on(frame.slope, system.time) ? Expr(0.0)
                       : is_symbolic                         ? at_start(along(frame.slope, system.time, 1.0))
                                     : at_start(jacobian_by_differences(frame.slope, system.time));
  const Expr pace = 1.0 / frame.length, direction = Expr::unknown(key_of("ode direction"), n);
  const Expr coupling = extra > 0 ? at_start(along(slice(frame.slope, n, extra), system.state, direction)) : Expr();
  const LinearSystem linear(diagonal_matrix(broadcast(pace / diagonal_weight, n)) - by_state, n);

  std::vector<Expr> moves;
  Expr point;
  for (std::size_t stage = 0; stage < stages; ++stage) {
    point = frame.before + weighted_stages(point_weights[stage], moves);
    Expr right = stage == 0 ? frame.first_slope
                            : frame.at(frame.slope, frame.time + stage_times[stage] * frame.length, point) +
                                  pace * weighted_stages(slope_weights[stage], moves);
    if (time_weights[stage] != 0 && !by_time.is_all(0)) right = right + (time_weights[stage] * frame.length) * by_time;
    const Expr move = linear.solve(slice(right, 0, n));
    moves.push_back(
        extra == 0 ? move
                   : concat({move, linear.solve(slice(right, n, extra) + Substitution(direction, move)(coupling))}));
  }
  const Expr after = point + moves.back();
  Expr error = slice(moves.back(), 0, n);
  if (depends_on(system.derivative, system.time))
    error = abs(error) + error_from_time(frame, broadcast(by_time, n + extra), linear);
  return frame.step_to(after, frame.at(frame.slope, frame.time + frame.length, after), error, 4);
}

}  // namespace bmod
