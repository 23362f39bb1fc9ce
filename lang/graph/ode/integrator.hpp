// Steers the steps of a solve at several points at once. Each point takes steps that depend on that point alone.
#pragma once

#include <functional>

#include "lang/graph/ode/solver.hpp"
#include "lang/graph/ode/stops.hpp"

namespace bmod {

class OdeIntegrator {
 public:
  // Something that evaluates a step at all the points. Number i of a point is at [i * points + point].
  struct Stepper {
    double* input = nullptr;
    const double* output = nullptr;
    std::function<void()> run;
  };
  using Compile = std::function<Stepper(const OdeStep&)>;
  using Arguments = std::function<double(std::size_t argument, std::size_t element, std::size_t point)>;

  // The stiff method is compiled only when a point needs it.
  OdeIntegrator(const OdeSolver& solver, std::size_t points, Compile compile);

  // `reviews_pace` gives up early on a solve that would need far more than the limit of steps.
  void run(const Arguments& arguments, double* result, bool reviews_pace);

 private:
  // One point's progress.
  struct Course {
    std::size_t next = 0;  // the first time not yet reached; all of them once the solve has failed
    std::size_t next_stop = 0;
    double goal = 0;          // the next time or stop
    double length = 0;        // that the error allows
    bool needs_slope = true;  // which a step of length 0 finds
    bool is_stiff = false, is_rescued = false;
    std::size_t steps_of_method = 0, patience = 0;
    double explicit_length = 0;                  // when the stiff method took over
    double reviewed_time = 0, last_advance = 0;  // at the last review of the pace
  };
  struct Crossings {
    std::vector<OdeStops::Stop> stops;
    std::vector<double> parameters, initial;
    std::vector<double> slope_before;  // at a stop whose jump in the sensitivities is still to be made
  };

  double& carried(std::size_t i, std::size_t point) { return carried_[i * points_ + point]; }
  double& slope(std::size_t i, std::size_t point) { return carried(width_ + i, point); }
  bool is_done(std::size_t point) const { return courses_[point].next == system_.times.size(); }

  void begin(std::size_t point, const Arguments& arguments);
  void record(std::size_t point);
  void end(std::size_t point, double mark);
  bool plan_step(std::size_t point);
  void cross_stop(std::size_t point);
  void jump_sensitivities(std::size_t point);
  void take_steps();
  void judge_step(std::size_t point);
  void choose_method(std::size_t point);
  void rescue(std::size_t point, double shortest);
  void review_pace(std::size_t point, std::size_t steps);

  const OdeFrame& frame_;
  const OdeSystem& system_;
  std::size_t points_, n_, width_, first_patience_;
  Compile compile_;
  Stepper explicit_, stiff_;
  OdeStops stops_;
  double *time_, *length_, *parameters_, *floors_, *carried_, *result_ = nullptr;
  std::vector<Course> courses_;
  std::vector<Crossings> crossings_;
};

}  // namespace bmod
