#include "lang/graph/ode_solver.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "lang/base/limits.hpp"
#include "lang/base/run.hpp"
#include "lang/graph/differentiate.hpp"
#include "lang/graph/fold.hpp"
#include "lang/graph/math.hpp"

namespace bmod {
namespace {

// Steps end exactly on the times that are asked for.
class Integration {
 public:
  Integration(const OdeSystem& system, Sensitivities wanted, const OdeSolver::Stepper& stepper, double* result)
      : system_(system),
        wanted_(wanted),
        stepper_(stepper),
        points_(stepper.points),
        n_(system.state.size()),
        columns_(wanted.count(system)),
        width_(n_ + n_ * columns_),
        time_(stepper.input),
        length_(time_ + points_),
        parameters_(length_ + points_),
        carried_(parameters_ + system.parameters.size() * points_),
        result_(result) {}

  void run(const OdeSolver::Arguments& arguments, bool reviews_pace) {
    std::fill_n(result_, system_.times.size() * width_ * points_, not_a_number);
    std::fill_n(carried_, 2 * width_ * points_, 0.0);
    for (std::size_t point = 0; point < points_; ++point) begin(point, arguments);
    take_step();                            // of length 0, which finds the first slope
    constexpr std::size_t few_steps = 300;  // a search for starting points can do without stiff systems
    const std::size_t most_steps =
        Run::current().is_impatient ? few_steps + 4 * system_.times.size() : limits::ode_steps + system_.times.size();
    for (std::size_t steps = 1; steps <= most_steps; ++steps) {
      bool going = false;
      for (std::size_t point = 0; point < points_; ++point) going |= plan_step(point);
      if (!going) return;
      poll_interrupt();
      count_work(100 + 2 * width_);  // of steering the step; the stepper counts its own
      take_step();
      for (std::size_t point = 0; point < points_; ++point) judge_step(point);
      if (reviews_pace && std::has_single_bit(steps)) {
        for (std::size_t point = 0; point < points_; ++point) review_pace(point, steps);
      }
    }
  }

 private:
  struct Progress {
    std::size_t next = 0;  // the first time not yet reached; all of them once the solver has failed
    double length = 0;     // that the error allows
  };

  // At the last review, which comes whenever the count of steps has doubled.
  struct Pace {
    double time = 0, advance = 0;
  };

  void begin(std::size_t point, const OdeSolver::Arguments& arguments) {
    for (std::size_t i = 0; i < system_.parameters.size(); ++i)
      parameters_[i * points_ + point] = arguments(1, i, point);
    for (std::size_t i = 0; i < n_; ++i) {
      carried_[i * points_ + point] = arguments(0, i, point);
      if (wanted_.initial) carried_[(n_ + i * columns_ + i) * points_ + point] = 1;
    }
    time_[point] = pace_[point].time = system_.start;
    length_[point] = 0;
    progress_[point].length = (system_.times.back() - system_.start) / 1000;
  }

  void take_step() {
    stepper_.run();
    std::copy_n(stepper_.output + 2 * points_, 2 * width_ * points_, carried_);
  }

  void record(std::size_t row, std::size_t point) {
    double* const states = result_ + row * n_ * points_ + point;
    double* const sensitivities = result_ + (system_.times.size() + row * columns_) * n_ * points_ + point;
    for (std::size_t i = 0; i < n_; ++i) states[i * points_] = carried_[i * points_ + point];
    for (std::size_t i = n_; i < width_; ++i) sensitivities[(i - n_) * points_] = carried_[i * points_ + point];
  }

  // False if the point has finished.
  bool plan_step(std::size_t point) {
    auto& [next, length] = progress_[point];
    while (next < system_.times.size() && system_.times[next] <= time_[point]) record(next++, point);
    length_[point] = 0;
    if (next == system_.times.size()) return false;
    // Equal steps to the next time, so that the last is not a sliver.
    const double remaining = system_.times[next] - time_[point];
    length_[point] = remaining <= 1.05 * length ? remaining : std::min(length, remaining / 2);
    return true;
  }

  void judge_step(std::size_t point) {
    auto& [next, length] = progress_[point];
    if (next == system_.times.size()) return;
    const double taken = length_[point], goal = system_.times[next], factor = stepper_.output[points_ + point];
    if (stepper_.output[point] != 0) {
      time_[point] = taken == goal - time_[point] ? goal : time_[point] + taken;
      length = std::min(taken * factor, std::max(5 * taken, length));
    } else {
      length = taken * (factor > 0.2 ? factor : 0.2);
      const double shortest = std::max(1e-15 * std::abs(time_[point]), 1e-30 * (goal - system_.start));
      if (!(length > shortest)) next = system_.times.size();
    }
  }

  // A search tries wild parameters, which make a system stiff. Such a solve is given up once its steps have stopped
  // growing and would need far more than the limit, rather than after the whole limit has been spent.
  void review_pace(std::size_t point, std::size_t steps) {
    constexpr std::size_t first_review = 1024;
    constexpr double margin = 2, steady_gain = 2.5;  // at a steady pace, twice the steps go twice as far
    const double advance = time_[point] - pace_[point].time, remaining = system_.times.back() - time_[point];
    const bool is_free_running = steps >= std::max(first_review, 8 * progress_[point].next);  // not paced by the times
    const bool is_gaining = advance > steady_gain * pace_[point].advance;
    const bool is_too_slow = remaining * static_cast<double>(steps) / 2 > margin * limits::ode_steps * advance;
    if (is_free_running && is_too_slow && !is_gaining) {
      progress_[point].next = system_.times.size();
    }
    pace_[point] = {time_[point], advance};
  }

  const OdeSystem& system_;
  Sensitivities wanted_;
  const OdeSolver::Stepper& stepper_;
  std::size_t points_, n_, columns_, width_;
  double *time_, *length_, *parameters_, *carried_, *result_;
  std::array<Progress, OdeSolver::most_points> progress_;
  std::array<Pace, OdeSolver::most_points> pace_;
};

}  // namespace

OdeSolver::OdeSolver(std::shared_ptr<const OdeSystem> system, Sensitivities sensitivities)
    : system_(std::move(system)), sensitivities_(sensitivities), step_(*system_, sensitivities) {
  key_ = combine(combine(Expr(system_->times).key(), Expr(system_->start).key()), sensitivities.initial);
  for (const Expr& output : step_.outputs) key_ = combine(key_, output.key());
}

void OdeSolver::integrate(const Stepper& stepper, const Arguments& arguments, double* result) const {
  Integration(*system_, sensitivities_, stepper, result).run(arguments, /*reviews_pace=*/true);
}

void OdeSolver::evaluate(std::span<const std::span<const double>> args, std::span<double> result) const {
  const Expr outputs = concat(step_.outputs);
  Folder folder(step_.inputs, {&outputs, 1});
  const Stepper stepper{1, folder.input(0), folder.output(0).data(), [&] { folder.run(); }};
  const Arguments arguments = [&](std::size_t k, std::size_t i, std::size_t) { return args[k][i]; };
  // A known problem is solved only once, so it can have the whole limit.
  Integration(*system_, sensitivities_, stepper, result.data()).run(arguments, /*reviews_pace=*/false);
}

bool OdeSolver::has_gradient() const {
  return sensitivities_.count(*system_) == 0 &&
         bmod::has_gradient(system_->derivative, std::array{system_->state, system_->parameters});
}

std::vector<Expr> OdeSolver::adjoints(const Expr& solution, const Expr& adjoint) const {
  if (!has_gradient()) return {};
  const Sensitivities wanted{!solution.arg(0).known(), !solution.arg(1).known()};
  const std::size_t rows = solution.size(), columns = wanted.count(*system_);
  limits::check_array_size(static_cast<double>(rows) * static_cast<double>(columns + 1));
  const auto solver = std::make_shared<const OdeSolver>(system_, wanted);
  const Expr jacobian = slice(call(solver, solution->args, solver->size()), rows, rows * columns);
  const Expr total = matmul(jacobian, adjoint, {columns, rows, 1, true});
  const std::size_t split = wanted.initial ? system_->state.size() : 0;
  return {wanted.initial ? slice(total, 0, split) : Expr(),
          wanted.parameters ? slice(total, split, columns - split) : Expr()};
}

Expr OdeSolver::by_product(const Expr& solution) const {
  if (sensitivities_.count(*system_) == 0) return {};
  const auto solver = std::make_shared<const OdeSolver>(system_);
  return call(solver, solution->args, solver->size());
}

}  // namespace bmod
