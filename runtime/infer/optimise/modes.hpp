// Finding the modes of a density: for `map` and `mle`, and to start the other methods.
#pragma once

#include "runtime/infer/optimise/leads.hpp"
#include "runtime/infer/part.hpp"
#include "runtime/infer/target.hpp"
#include "runtime/infer/unconstrained.hpp"

namespace bmod {

// Rows of free coordinates at which the density is not 0, well spread. If none can be found, an error that names
// the statement at fault. The part has only continuous unknowns.
std::vector<double> starting_points(const Part& part, const Unconstrained& space, std::size_t count, Rng& rng);

// The same for a search of `surface`, a density over those coordinates: half are drawn from the priors where they can
// be, and one lies next to the origin.
std::vector<double> scattered_starts(const Part& part, const Unconstrained& space, const Surface& surface,
                                     std::size_t count, Rng& rng);

// How many climbs a search for every mode can afford on this density: more where they are cheap.
std::size_t affordable_starts(const Expr& log_density, std::size_t dimension);

struct Mode {
  std::vector<double> point;
  double log_density = -infinity;
  bool converged = false;
  // Lower triangular F, row by row, with F F' the inverse of minus the Hessian. Empty unless that is positive definite.
  std::vector<double> factor;
  double log_determinant = 0;  // of F
  std::size_t arrivals = 1;    // the climbs that ended here

  double log_mass() const { return log_density + log_determinant; }  // but for a constant. It needs the factor.
};

struct SearchLimits {
  std::size_t evaluations = 1000;       // of each climb
  std::size_t factor_dimensions = 300;  // above this no Hessian is taken
  double seconds = infinity;            // of a WorkBudget for all the climbs
};

// Climbs from each start, eight at a time, and gives the distinct ends, highest first.
std::vector<Mode> find_modes(const Surface& surface, std::span<const double> starts, SearchLimits limits = {});

// Of a concave log density, where the first climb to arrive is enough.
Mode find_only_mode(const Surface& surface, std::span<const double> starts, SearchLimits limits);

struct Modes {
  std::vector<Mode> modes;
  bool is_complete = true;  // the search had stopped finding new ones
};

// The same, going on from those ends to every mode that may hold mass.
Modes find_all_modes(const Landscape& landscape, std::span<const double> starts, SearchLimits limits, Rng& rng);

// Where a few hills are high and apart, gives a factor to those that have a kink at the top, and keeps one top of each.
void shape_rough_modes(const Surface& surface, std::vector<Mode>& modes);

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
