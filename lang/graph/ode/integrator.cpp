#include "lang/graph/ode/integrator.hpp"

#include <algorithm>
#include <cmath>

#include "lang/base/limits.hpp"
#include "lang/base/run.hpp"
#include "lang/graph/ode/ode.hpp"

namespace bmod {
namespace {

// Even a tolerance that was asked for gives way to a state that starts near or below it.
double error_floor(const OdeSystem& system, double initial_size) {
  const auto share_of = [&](double size) { return initial_size == 0 ? 1 : std::min(initial_size / size, 1.0); };
  if (!system.absolute_tolerance) return system.least_error * share_of(1);
  const double share = share_of(1e3 * *system.absolute_tolerance);
  return *system.absolute_tolerance * share * share;
}

}  // namespace

OdeIntegrator::OdeIntegrator(const OdeSolver& solver, std::size_t points, Compile compile)
    : frame_(solver.frame()),
      system_(frame_.system),
      points_(points),
      n_(frame_.n),
      width_(frame_.before.size()),
      first_patience_(48 + n_ * n_ / 8),  // a stiff step costs a factorisation
      compile_(std::move(compile)),
      explicit_(compile_(solver.explicit_step())),
      stops_(system_),
      time_(explicit_.input),
      length_(time_ + points),
      parameters_(length_ + points),
      floors_(parameters_ + system_.parameters.size() * points),
      carried_(floors_ + n_ * points),
      courses_(points),
      crossings_(points) {}

void OdeIntegrator::run(const Arguments& arguments, double* result, bool reviews_pace) {
  result_ = result;
  std::fill_n(carried_, 2 * width_ * points_, 0.0);
  for (std::size_t point = 0; point < points_; ++point) begin(point, arguments);
  constexpr std::size_t few_steps = 400;  // a search for starting points can do without the long solves
  const std::size_t most_steps = Run::current().is_impatient ? few_steps : limits::ode_steps;
  for (std::size_t steps = 1;; ++steps) {
    bool going = false;
    for (std::size_t point = 0; point < points_; ++point) going |= plan_step(point);
    if (!going) return;
    poll_interrupt();
    count_work(100 + 2 * width_);  // of steering the step; the stepper counts its own
    take_steps();
    for (std::size_t point = 0; point < points_; ++point) judge_step(point);
    const bool reviews = reviews_pace && steps >= 256 && std::has_single_bit(steps);
    for (std::size_t point = 0; point < points_ && (reviews || steps > most_steps); ++point) {
      if (reviews) review_pace(point, steps);
      if (steps > most_steps + 4 * courses_[point].next + 16 * courses_[point].next_stop) end(point, given_up);
    }
  }
}

void OdeIntegrator::begin(std::size_t point, const Arguments& arguments) {
  const double span = system_.times.back() - system_.start;
  courses_[point] = {.length = span / 1000, .patience = first_patience_, .reviewed_time = system_.start};
  time_[point] = system_.start;
  bool is_defined = true;
  for (std::size_t i = 0; i < system_.parameters.size(); ++i) parameters_[i * points_ + point] = arguments(1, i, point);
  for (std::size_t i = 0; i < n_; ++i) {
    carried(i, point) = arguments(0, i, point);
    is_defined = is_defined && std::isfinite(carried(i, point));
    if (frame_.wanted.initial) carried(n_ + i * frame_.columns + i, point) = 1;
    floors_[i * points_ + point] = std::max(error_floor(system_, std::abs(carried(i, point))), 1e-300);
  }
  if (!is_defined) return end(point, not_a_number);
  time_[point] += stops_.margin(system_.start);  // the slope may be infinite at the start itself
  if (stops_.empty()) return;
  Crossings& crossings = crossings_[point];
  crossings.slope_before.clear();
  crossings.parameters.resize(system_.parameters.size());
  for (std::size_t i = 0; i < system_.parameters.size(); ++i) crossings.parameters[i] = arguments(1, i, point);
  crossings.initial.resize(n_);
  for (std::size_t i = 0; i < n_; ++i) crossings.initial[i] = carried(i, point);
  if (!stops_.find(crossings.parameters, crossings.initial, crossings.stops)) end(point, given_up);
}

void OdeIntegrator::record(std::size_t point) {
  const std::size_t row = courses_[point].next++;
  double* const states = result_ + row * n_ * points_ + point;
  double* const sensitivities = result_ + (system_.times.size() + row * frame_.columns) * n_ * points_ + point;
  for (std::size_t i = 0; i < n_; ++i) states[i * points_] = carried(i, point);
  for (std::size_t i = n_; i < width_; ++i) sensitivities[(i - n_) * points_] = carried(i, point);
}

// The times that were not reached get the mark.
void OdeIntegrator::end(std::size_t point, double mark) {
  for (std::size_t i = 0; i < width_; ++i) carried(i, point) = mark;
  while (!is_done(point)) record(point);
}

// False if the point has finished. Steps end exactly on the times that are asked for.
bool OdeIntegrator::plan_step(std::size_t point) {
  Course& course = courses_[point];
  while (!is_done(point) && system_.times[course.next] <= time_[point]) record(point);
  length_[point] = 0;
  if (is_done(point)) return false;
  if (course.needs_slope) return true;
  course.goal = system_.times[course.next];
  if (const auto& stops = crossings_[point].stops; course.next_stop < stops.size()) {
    const double stop = stops[course.next_stop].time;
    course.goal = std::min(course.goal, stop - stops_.margin(stop));
    if (course.goal <= time_[point]) {
      cross_stop(point);
      return true;
    }
  }
  // Equal steps to the goal, so that the last is not a sliver.
  const double remaining = course.goal - time_[point];
  length_[point] = remaining <= 1.05 * course.length ? remaining : std::min(course.length, remaining / 2);
  return true;
}

void OdeIntegrator::cross_stop(std::size_t point) {
  Course& course = courses_[point];
  Crossings& crossings = crossings_[point];
  const double stop = crossings.stops[course.next_stop++].time;
  time_[point] = std::max(time_[point], stop + stops_.margin(stop));
  course.needs_slope = true;
  course.is_rescued = false;
  course.patience = first_patience_;  // trials that failed in the last transient say nothing of what follows the next
  for (std::size_t i = 0; i < n_ && frame_.wanted.parameters; ++i) crossings.slope_before.push_back(slope(i, point));
}

// A parameter that delays a stop leaves the old slope in force for longer.
void OdeIntegrator::jump_sensitivities(std::size_t point) {
  Crossings& crossings = crossings_[point];
  const auto shifts = stops_.shifts(crossings.stops[courses_[point].next_stop - 1], crossings.parameters);
  for (std::size_t i = 0; i < n_; ++i) {
    const std::size_t first = n_ + (i + 1) * frame_.columns - shifts.size();
    for (std::size_t k = 0; k < shifts.size(); ++k) {
      if (std::isfinite(shifts[k]))
        carried(first + k, point) += (crossings.slope_before[i] - slope(i, point)) * shifts[k];
    }
  }
  crossings.slope_before.clear();
  courses_[point].needs_slope = !shifts.empty();
}

// Each method runs in all the lanes, if any needs it.
void OdeIntegrator::take_steps() {
  const auto takes_stiff = [&](std::size_t point) { return courses_[point].is_stiff && length_[point] > 0; };
  bool any_stiff = false, any_explicit = false;
  for (std::size_t point = 0; point < points_; ++point) {
    (takes_stiff(point) ? any_stiff : any_explicit) |= !is_done(point);
  }
  if (any_stiff) {
    if (!stiff_.run) stiff_ = compile_(rosenbrock_step(frame_));
    std::copy(time_, carried_ + 2 * width_ * points_, stiff_.input);
    stiff_.run();
  }
  if (any_explicit) {
    explicit_.run();
    std::copy_n(explicit_.output + 2 * points_, 2 * width_ * points_, carried_);
  }
  for (std::size_t point = 0; any_stiff && point < points_; ++point) {
    if (!takes_stiff(point)) continue;
    for (std::size_t i = 0; i < 2 * width_; ++i) carried(i, point) = stiff_.output[(2 + i) * points_ + point];
  }
}

void OdeIntegrator::judge_step(std::size_t point) {
  if (is_done(point)) return;
  Course& course = courses_[point];
  if (course.needs_slope) {
    course.needs_slope = false;
    if (!crossings_[point].slope_before.empty()) jump_sensitivities(point);
    return;
  }
  const double* const verdict = (course.is_stiff ? stiff_ : explicit_).output + point;
  const double taken = length_[point], factor = verdict[points_];
  if (verdict[0] != 0) {
    time_[point] = taken == course.goal - time_[point] ? course.goal : time_[point] + taken;
    course.length = std::min(taken * factor, std::max(5 * taken, course.length));
    // A sliver before a stop says nothing about the length that is allowed.
    course.length = std::max(course.length, 1e-15 * std::abs(time_[point]));
  } else {
    course.length = taken * (factor > 0.2 ? factor : 0.2);
    const double shortest = std::max(1e-15 * std::abs(time_[point]), stops_.margin(0) / 100);
    if (!(course.length > shortest)) return rescue(point, shortest);
  }
  if (++course.steps_of_method >= course.patience || course.is_stiff) choose_method(point);
}

// Short steps may be due to stiffness or to the solution itself. The stiff method gets a trial, and keeps the solve for
// as long as its steps are longer.
void OdeIntegrator::choose_method(std::size_t point) {
  constexpr std::size_t trial_steps = 3, good_run = 12;
  Course& course = courses_[point];
  if (course.is_stiff) {
    if (course.steps_of_method < trial_steps || course.length > 1.5 * course.explicit_length) return;
    course.patience = course.steps_of_method > good_run ? first_patience_ : 2 * course.patience;
    course.length = course.explicit_length;
  } else {
    const double spacing = course.goal - (course.next > 0 ? system_.times[course.next - 1] : system_.start);
    const double steps_left = (system_.times.back() - time_[point]) / course.length;
    if (spacing < 8 * course.length || steps_left < 2 * static_cast<double>(first_patience_)) return;
    course.explicit_length = course.length;
    course.length *= 4;
  }
  course.is_stiff = !course.is_stiff;
  course.steps_of_method = 0;
}

// The steps have shrunk to nothing.
void OdeIntegrator::rescue(std::size_t point, double shortest) {
  Course& course = courses_[point];
  const double elapsed = time_[point] - system_.start;
  bool has_emptied = false;
  for (std::size_t i = 0; i < n_; ++i) {
    const double y = carried(i, point), growth = slope(i, point) / y;
    // A solution that runs off to infinity has no value from then on, which is not the solver's failure.
    if (std::abs(y) > 1e290 || (y != 0 && growth * elapsed > 1e9)) return end(point, not_a_number);
    if (y == 0 || !(growth * shortest < -1e-3)) continue;
    // It is about to reach 0, beyond which the derivative is undefined, as for a tank that drains.
    carried(i, point) = 0;
    for (std::size_t k = 0; k < frame_.columns; ++k) carried(n_ + i * frame_.columns + k, point) = 0;
    has_emptied = true;
  }
  course.length = std::max((course.goal - time_[point]) / 1000, shortest);
  if (has_emptied) {
    course.needs_slope = true;
  } else if (course.is_rescued) {
    end(point, given_up);
  } else {  // the stiff method can leap over a change that is quicker than the digits of the time
    course.is_rescued = true;
    course.is_stiff = !course.is_stiff;
    course.explicit_length = 0;
  }
}

// A search tries wild parameters, under which a solution may swing millions of times. Such a solve is given up once its
// steps have stopped growing and would need far more than the limit, rather than after the whole limit has been spent.
void OdeIntegrator::review_pace(std::size_t point, std::size_t steps) {
  constexpr std::size_t first_review = 4096;
  constexpr double margin = 10, steady_gain = 2.5;  // at a steady pace, twice the steps go twice as far
  Course& course = courses_[point];
  const std::vector<OdeStops::Stop>& stops = crossings_[point].stops;
  const double same_until = course.next_stop < stops.size() ? stops[course.next_stop].time : system_.times.back();
  const double advance = time_[point] - course.reviewed_time, remaining = same_until - time_[point];
  const bool is_free_running = steps >= std::max(first_review, 8 * course.next);  // not paced by the times
  const bool is_gaining = advance > steady_gain * course.last_advance;
  const bool is_too_slow = remaining * static_cast<double>(steps) / 2 > margin * limits::ode_steps * advance;
  if (is_free_running && is_too_slow && !is_gaining) end(point, given_up);
  course.reviewed_time = time_[point];
  course.last_advance = advance;
}

}  // namespace bmod
