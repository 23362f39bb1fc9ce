// Solving cdf(t) = level for many distributions at once.
#pragma once

#include <functional>

#include "lang/graph/expr.hpp"

namespace bmod {

struct Inversion {
  std::vector<double> levels;
  std::vector<double> guesses, scales;  // where each answer may be, and about how far off
  bool whole = false;                   // the values are whole numbers
  bool is_stepwise = false;             // they are discrete, whole or not

  // Adds the guesses and scales for one quantity, from its values at some points. No weights stand for equal ones.
  void guess_from(std::span<const double> values, std::span<const double> weights, std::span<const double> wanted);
};

// The least t with cdf(t) >= level for each, with its error. `cdf` gives a known expression, with errors.
Expr invert_cdfs(const std::function<Expr(std::vector<double>)>& cdf, const Inversion& problem);

}  // namespace bmod
