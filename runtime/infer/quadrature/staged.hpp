// The mean of one integrand at many values of a parameter, as in solving for a quantile. What does not depend on the
// parameter is evaluated once, at the nodes of a lattice or of nested lines.
#pragma once

#include "runtime/infer/quadrature/rules.hpp"

namespace bmod::quadrature {

class StagedMean {
 public:
  // `f` is in terms of the coordinates and of the unknown `parameter`.
  StagedMean(Space& space, Rules& rules, Expr f, Expr parameter);

  std::vector<Sum> at(const Expr& values);

 private:
  bool prepare();
  void set_parameter(const Expr& values);
  std::span<const double> rows_at(std::size_t first, std::size_t count);
  std::vector<double> rest_at(std::span<const Point> points, std::size_t first, std::size_t count);

  Space& space_;
  Rules& rules_;
  Expr f_, parameter_;
  bool is_smooth_ = true;
  Expr fixed_;                    // all that the rest needs from the coordinates
  std::optional<Program> rest_;   // gives f, and then its regime
  std::size_t level_ = 0;         // of the lattice
  std::vector<double> in_lanes_;  // `fixed_` at its nodes, as the kernel takes it
  std::vector<double> rows_;

  std::optional<Function> fixed_function_;
  KeyMap<std::size_t> met_;  // the points of lines so far, each with its place in `at_met_`
  std::vector<double> at_met_;
  bool has_regime_ = false;
};

}  // namespace bmod::quadrature
