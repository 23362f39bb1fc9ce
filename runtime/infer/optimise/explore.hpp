// The search for every peak that matters. It goes on for as long as it keeps finding new ones.
#pragma once

#include "runtime/infer/optimise/leads.hpp"
#include "stdlib/random.hpp"

namespace bmod {

struct Exploration {
  std::vector<Summit> summits;  // several may be of one peak
  bool is_complete = true;      // the last round found nothing new
};

// Climbs from the starts, and then from what their ends suggest. A peak matters if it is less than `margin` below the
// highest.
Exploration explore(const Landscape& landscape, std::span<const double> starts, const ClimbOptions& options,
                    double margin, Rng& rng);

// Whether the height dips on the way from one point to the other.
bool has_valley_between(const Surface& surface, std::span<const double> from, std::span<const double> to);

}  // namespace bmod
