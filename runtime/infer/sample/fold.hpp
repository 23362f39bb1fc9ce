// Modes that chains cannot cross are laid on top of one another (Wang, Jones and Meng's Warp-U transformation).
// Each is mapped to a standard Normal by its own ellipse, and their densities are added. The sum has one hill. Each of
// its draws then goes back to a mode with the chance that the mode has there, so the weights are exact.
#pragma once

#include "runtime/infer/optimise/modes.hpp"
#include "runtime/infer/sample/sampler.hpp"

namespace bmod {

struct Hills {
  Expr free;
  Expr log_density, values;  // in terms of `free`: the values are those of the part's unknowns, end to end
  std::vector<Mode> modes;   // each with a factor
};

// `sample` draws from the folded density. Nothing if its run is in doubt, or the modes are far wider than their tops.
std::shared_ptr<Sampler> sample_folded(const SamplerRequest& request, const Hills& hills,
                                       const std::function<SamplerClaim(const SamplerRequest&)>& sample);

}  // namespace bmod
