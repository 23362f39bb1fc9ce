// Warm-up, shared by all chains. In growing windows they pool their draws to fit the centring and the metric, until
// that stops helping. Then they settle on a step, and on the transition that gives most for its gradients.
#pragma once

#include "runtime/infer/sample/mcmc/starts.hpp"

namespace bmod::mcmc {

struct WarmupPlan {
  Start start;
  std::optional<std::size_t> iterations;  // of each chain, if the user has said how many
  bool thorough = false;                  // a short warm-up has been tried, and was not enough
  double acceptance = 0.8;
};

// Gives the moves to sample with.
Moves warm_up(Ensemble& ensemble, const WarmupPlan& plan, const MustStop& must_stop);

}  // namespace bmod::mcmc
