// Finding the modes of a density: for `map` and `mle`, and to start the other methods.
#pragma once

#include "runtime/plan/part.hpp"
#include "runtime/sampling/target.hpp"
#include "runtime/sampling/unconstrained.hpp"

namespace bmod {

// Rows of free coordinates at which the density is not 0, well spread. If none can be found, an error that names
// the statement at fault. The part has only continuous unknowns.
std::vector<double> starting_points(const Part& part, const Unconstrained& space, std::size_t count, Rng& rng);

struct Mode {
  std::vector<double> point;
  double log_density = -infinity;
  bool converged = false;
  // F, row by row, with F F' the inverse of minus the Hessian. Empty unless that is positive definite.
  std::vector<double> factor;
  double log_determinant = 0;  // of F
};

// Climbs from each start, eight at a time, and gives the distinct ends, highest first.
std::vector<Mode> find_modes(Target& target, std::span<const double> starts);

enum class Maximise : std::uint8_t { posterior, likelihood };

struct Maximum {
  std::vector<Expr> values;  // of each unknown of the part, with errors
  double log_density = -infinity;
  std::optional<Diagnostic> doubt;  // why it is not unique, not finite or not attained
};

// The maximum of the density as the user declared it, with no Jacobian. It may lie on a boundary.
// The part has only continuous unknowns.
Maximum maximise(const Part& part, Maximise what, const Settings& settings, std::size_t& gradient_count);

}  // namespace bmod
