// Where the tails of two unknowns widen together, most of a mean can come from a hump that no draw comes near, and
// that lies on no axis.
#pragma once

#include "runtime/infer/diagnose/far_draws.hpp"

namespace bmod {

// Points on rings far round the draws of a part's unknowns, from which such humps are climbed, and an importance sample
// of all that lies beyond the draws.
class Outposts {
 public:
  // Of a quantity with thresholds, all that is looked for among many numbers is their coincidence.
  static bool suit(const Part& part, bool has_thresholds);
  Outposts(const Part& part, const Points& draws, bool has_thresholds);

  // About how much of the mean of each of `sizes` comes from there. They are not negative, and are so scaled that a
  // share far below 1 does not matter.
  std::vector<double> means_beyond(const Points& draws, const Expr& sizes) const;

 private:
  std::vector<double> means_on_humps(const Points& draws, const Expr& sizes) const;

  Unconstrained space_;
  FarDraws far_;
  std::vector<double> places_, log_densities_;  // the latter less `log_peak_`
  double log_peak_ = 0, log_width_ = 0;         // of the draws
};

}  // namespace bmod
