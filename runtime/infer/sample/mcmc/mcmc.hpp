// What Markov chains offer beyond other samplers.
#pragma once

#include "runtime/infer/sample/sampler.hpp"

namespace bmod {

// A run that is slow asks this from time to time, with the work that it has done. If the answer is true, something
// else has solved the part, and the run stops where it is.
using Relief = std::function<bool(double work)>;

SamplerClaim claim_relieved_mcmc(const SamplerRequest& request, const Relief& relief);

// Chains may disagree about what no data could settle, such as labels or a rotation, and agree on all that the data
// see. That spoils only the answers on which they disagree too.
class PartlySettled {
 public:
  virtual ~PartlySettled() = default;
  virtual std::optional<Diagnostic> unsettled() const = 0;
};

inline std::optional<Diagnostic> unsettled_in(const Sampler* sampler) {
  const auto* chains = dynamic_cast<const PartlySettled*>(sampler);
  return chains != nullptr ? chains->unsettled() : std::nullopt;
}

}  // namespace bmod
