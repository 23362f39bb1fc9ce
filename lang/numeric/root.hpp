// The least x at which a rising function reaches 0. It may jump there, or be flat.
#pragma once

#include <functional>

#include "lang/numeric/numbers.hpp"

namespace bmod {

struct RootProblem {
  double low = -infinity, high = infinity;  // the root is above the one, and at most the other
  double tolerance = 0;                     // relative; 0 asks for the last digit
  bool whole = false;                       // only whole numbers count
  // Where it may be, and about how far from there the function has changed by 1.
  double guess = not_a_number, scale = infinity;
};

// The secant method inside a bracket that only shrinks, and halving wherever that fails. It asks for one point at a
// time, so that many searches can share an evaluation.
class RootSearch {
 public:
  explicit RootSearch(const RootProblem& problem);

  bool done() const { return done_; }
  double point() const { return x_; }  // to be evaluated next, and in the end the root
  double error() const { return error_; }

  void take(double value, double noise = 0);  // NaN ends the search with NaN
  void take_side(bool is_past) { take(is_past ? infinity : -infinity); }
  void give_up();

 private:
  bool is_closed();
  double next_point(double proposal, bool is_past);
  double middle() const;
  void finish(double x, double error);

  double low_, high_, tolerance_, scale_;
  bool whole_;
  double x_ = 0, error_ = 0, slope_, last_x_ = not_a_number, last_value_ = not_a_number;
  int widenings_ = 0;
  bool done_ = false;
};

// The least x at which `is_past` holds.
double first_past(const RootProblem& problem, const std::function<bool(double)>& is_past);

}  // namespace bmod
