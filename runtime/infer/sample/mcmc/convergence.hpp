// Whether the draws of a run can be trusted, and if not, why, in the user's names.
#pragma once

#include <algorithm>

#include "runtime/infer/sample/mcmc/ensemble.hpp"
#include "runtime/infer/sample/sampler.hpp"

namespace bmod::mcmc {

inline std::size_t chain_count(const Settings& settings) {
  constexpr std::size_t least_length = 4;
  const std::size_t draws = settings.draws.value_or(default_draws);
  return std::clamp<std::size_t>(settings.chains.value_or(std::min(lanes, draws / least_length)), 1, draws);
}

// The worst over all elements of the unknowns.
struct Convergence {
  double ess = 0;
  std::optional<double> r_hat;
  std::size_t slowest = 0, most_split = 0;  // the columns of the points that these are from
  std::size_t divergences = 0;
  std::optional<std::size_t> runaway;  // a column that has reached the limits of arithmetic under an improper prior

  std::optional<std::size_t> frozen;  // a column whose free coordinate has not moved in any chain

  bool has_mixed() const { return ess >= least_ess && r_hat.value_or(1) <= most_r_hat; }
};

// Such a column would pass for a constant, which has nothing to mix.
std::optional<std::size_t> frozen_column(const Density& density, const States& draws, std::size_t chains);

// A metric that has learnt from a spike can be far too thin in some direction. The chains then move within a sheet, and
// agree. A long step along some coordinate shows it, by changing nothing.
bool is_cramped(Ensemble& ensemble);

Convergence assess(const Part& part, const Points& points, std::span<const Transition> transitions);

// What spoils every answer. Milder faults are left to the judgement of each answer.
std::optional<Diagnostic> doubt_about(const Convergence& convergence, const Part& part, const Points& points,
                                      std::span<const Transition> transitions, bool is_cut_short);

DrawStatistics statistics_of(std::span<const Transition> transitions);

}  // namespace bmod::mcmc
