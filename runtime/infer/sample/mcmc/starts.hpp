// Where the chains begin.
#pragma once

#include "runtime/infer/sample/fold.hpp"
#include "runtime/infer/sample/mcmc/ensemble.hpp"
#include "runtime/infer/sample/sampler.hpp"

namespace bmod::mcmc {

struct Start {
  bool has_metric = false;  // from the curvature at a mode
  std::size_t modes = 1;    // of comparable mass, that were given chains
  bool has_funnel = false;  // so that a high density says little of where the mass is
  bool has_every_mode = true;
  Hills hills;              // all that may move an answer, the heaviest first, or none
  bool has_rivals = false;  // other peaks than the first, with a shape or without
};

// Climbs from scattered points, and shares the chains among the modes that matter. An error if no point has a density.
Start start_chains(Ensemble& ensemble, const Part& declared, const KnownPeaks& peaks, double seconds, Rng& rng);

// For a density that is known to have one hill, near a standard Normal.
Start start_near_origin(Ensemble& ensemble, Rng& rng);

}  // namespace bmod::mcmc
