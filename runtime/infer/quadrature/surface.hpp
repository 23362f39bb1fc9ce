// Expressions as functions of one or two free coordinates, and the places where they are not smooth.
#pragma once

#include <array>

#include "lang/graph/walk.hpp"
#include "runtime/infer/budget.hpp"
#include "runtime/infer/optimise/survey.hpp"
#include "runtime/infer/part.hpp"
#include "runtime/infer/unconstrained.hpp"
#include "runtime/kernel/program.hpp"

namespace bmod::quadrature {

using namespace surveying;

using Point = std::array<double, 2>;  // in one dimension the second is not used

// A mean, the mean of the absolute value, and a bound on the error.
struct Sum {
  double value = 0, size = 0, error = 0;
};

struct TooCostly {};

class Space;

class Function {
 public:
  Function(const Space& space, const Expr& e);  // e is in terms of the coordinates

  std::size_t size() const { return program_.output_size(); }
  std::vector<double> at(std::span<const Point> points);           // a row for each
  std::vector<double> in_lanes_at(std::span<const Point> points);  // the kernel's output for each run

 private:
  const double* run(std::span<const Point> points, std::size_t first);

  const Space* space_;
  Program program_;
};

// A number that changes wherever a comparison, a rounding or a kink under the roots does. `is_complete` is cleared if
// there may be breaks that it does not show.
Expr regime_of(const Space& space, std::span<const Expr> roots, bool& is_complete);

struct Regime {
  Regime(const Space& space, std::span<const Expr> roots);

  std::optional<Function> function;  // none if there is nothing to change
  bool is_complete = true;
};

// Changes where a square vanishes under a function that levels off, as at the centre of each component of a mixture.
// There may be a peak or a dip there, too narrow to be seen from outside.
std::optional<Function> landmarks(const Space& space, const Expr& log_density);

class Space {
 public:
  Space(const Part& part, const Settings& settings);
  Space(const Space&) = delete;
  Space& operator=(const Space&) = delete;

  std::size_t dimension() const { return coordinates_.free.size(); }
  const Part& part() const { return part_; }
  const Unconstrained& coordinates() const { return coordinates_; }
  const Expr& free() const { return coordinates_.free; }
  std::size_t threads() const { return threads_; }
  Reach reach(std::size_t axis) const { return reaches_[axis]; }
  bool holds(const Point& point) const;

  Expr in_coordinates(const Expr& e) const { return coordinates_.in_free(e); }
  const Expr& log_density() const { return log_density_; }
  std::vector<double> log_density_at(std::span<const Point> points);  // -inf where it is not a finite number
  bool is_seam(const Expr& comparison) const { return seams_.contains(comparison.key()); }  // it breaks nothing
  Regime& regime() { return regime_; }
  Points unknowns_at(std::span<const Point> points);

  std::optional<WorkBudget> budget;  // once it is spent, evaluating anything throws TooCostly

 private:
  double furthest(std::size_t axis, double sign);

  Part part_;
  Unconstrained coordinates_;
  Expr log_density_;
  std::size_t threads_;
  Function density_, values_;
  KeySet seams_;
  Regime regime_;
  std::array<Reach, 2> reaches_;
};

}  // namespace bmod::quadrature
