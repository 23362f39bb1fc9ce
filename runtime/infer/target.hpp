// A log density over free coordinates, compiled with its gradient.
#pragma once

#include "runtime/kernel/program.hpp"

namespace bmod {

class Target {
 public:
  // `held` are further unknowns that the density mentions. They follow the coordinates in a point, and get no gradient.
  // Each gradient that is evaluated is added to `gradient_count`.
  Target(const Expr& free, const Expr& log_density, std::size_t& gradient_count, std::span<const Expr> held = {},
         std::size_t threads = 1);

  std::size_t dimension() const { return dimension_; }

  // Eight points at a time, laid out as in Program. `used` is how many of the lanes hold a point that is wanted.
  double* point() { return program_.input(); }
  void run(std::size_t used = lanes);
  double log_density(std::size_t lane) const;  // -inf for NaN
  const double* gradient() const { return program_.output() + lanes; }

  // Any number of points, a row each, to rows of the log density and then the gradient. A row may go on to give
  // `more` of the held numbers. The others stay as they are.
  std::vector<double> evaluate(std::span<const double> points, std::size_t count, std::size_t more = 0);

 private:
  Program program_;
  std::size_t dimension_;
  std::size_t* gradient_count_;
};

}  // namespace bmod
