// What every sampling method offers.
#pragma once

#include "runtime/infer/part.hpp"

namespace bmod {

struct Diagnostics {
  std::size_t draws = 0;
  double ess = 0;
  std::optional<double> r_hat, pareto_k;
  std::optional<std::size_t> divergences;
};

// Columns for CmdStan's format, such as "lp__" and "divergent__".
struct DrawStatistics {
  std::vector<std::string> names;
  std::vector<double> values;  // a row for each point
};

// A run that has already gone on until its own diagnostics passed, or until it had to stop.
class Sampler {
 public:
  virtual ~Sampler() = default;

  virtual const Points& points() const = 0;  // of the part's unknowns, in its order
  virtual Diagnostics diagnostics() const = 0;
  // What spoils every answer from this run, in the user's names: divergences, chains in different modes.
  virtual std::optional<Diagnostic> doubt() const = 0;
  // Goes on to about `count` points in all. False if it may not: `draws` is set, or time or memory has run out.
  virtual bool extend(std::size_t count) = 0;
  virtual Estimates log_evidence() = 0;
  virtual double typical_log_density() { return log_evidence().values[0]; }  // only its size is needed
  virtual DrawStatistics statistics() const { return {}; }
  virtual std::string remark() const { return {}; }  // for `explain`
  // For an approximation: the importance weights that would correct its points. The gap they make is its error.
  virtual const std::vector<double>* correction_weights() const { return nullptr; }
  // Whether it steps straight to where a part of a mixture has one datum or none, so that no probe need look there.
  virtual bool regroups() const { return false; }
};

// Rows of coordinates, by the key of the `Unconstrained::free` that they are values of.
using KnownPeaks = KeyMap<std::vector<double>>;

// What each row of the planner's table is given.
struct SamplerRequest {
  const Part& part;
  const Settings& settings;
  Key seed;
  std::size_t& gradient_count;  // outlives the sampler
  // The user chose this method, so it refuses only what it cannot do at all, and doubts what it does badly.
  bool forced = false;
  KnownPeaks* peaks = nullptr;     // that the rows before have found
  const Part* declared = nullptr;  // the part before any reduction
};

using SamplerClaim = Claim<std::shared_ptr<Sampler>>;

SamplerClaim claim_simulation(const SamplerRequest& request);
SamplerClaim claim_importance(const SamplerRequest& request);
SamplerClaim claim_weighting(const SamplerRequest& request);  // importance sampling from the prior: the last resort
SamplerClaim claim_mcmc(const SamplerRequest& request);
SamplerClaim claim_smc(const SamplerRequest& request);
SamplerClaim claim_laplace(const SamplerRequest& request);

// Searches for the modes, and weighs each against the share of the draws that it got.
std::optional<Diagnostic> find_lost_mode(const SamplerRequest& request, Sampler& sampler);

}  // namespace bmod
