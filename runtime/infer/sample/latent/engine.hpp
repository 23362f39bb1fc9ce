// Walkers that are warmed up, and the two ways to draw from them.
#pragma once

#include "runtime/infer/sample/latent/sweeps.hpp"
#include "runtime/infer/sample/sampler.hpp"

namespace bmod::latent {

constexpr double lost_in_rounding = 1e-13;  // a pivot's share of its diagonal entry
Diagnostic lost_to_rounding(const Part& part);

struct Engine {
  Engine(const SamplerRequest& request, const Structure& structure, Precision precision);

  // Adds the part's unknowns in some lanes of the state or of the trial.
  void append_values(void (Walkers::*copy)(double*) const, const Index& from_lanes, Points& points);

  Part part;
  Settings settings;
  Walkers walkers;
  Sweeps sweeps;
  Program values;
  TimeBudget budget;
};

// For walkers that are collapsed. Null if the weights are too uneven.
std::shared_ptr<Sampler> weighted_draws(const std::shared_ptr<Engine>& engine, Key seed,
                                        const TimeBudget::Timer& timer);

SamplerClaim thinned_chains(const std::shared_ptr<Engine>& engine, double slowness, bool insists,
                            const TimeBudget::Timer& timer);

}  // namespace bmod::latent
