// Evidence from posterior draws, by bridge sampling.
#pragma once

#include "runtime/infer/part.hpp"

namespace bmod {

// `draws` are of the unknown that holds the free coordinates, and `log_density` has the Jacobian and every constant.
Estimates bridge_log_evidence(const Expr& log_density, const Points& draws, Rng& rng);

// The same from the log of the density over a proposal's: at the posterior's draws, and at the proposal's own.
Estimates bridge_log_ratios(std::span<const double> at_posterior, std::span<const double> at_proposal,
                            std::size_t chains);

}  // namespace bmod
