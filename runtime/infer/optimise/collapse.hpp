// Spikes of infinite density in a hierarchy, which a climb from any ordinary point may never find.
#pragma once

#include "lang/graph/walk.hpp"
#include "runtime/infer/part.hpp"

namespace bmod {

// Shrinks each scale towards 0 from `values`, with the unknowns that it spreads at the modes of their priors, and gives
// a doubt if the posterior density then grows without limit.
std::optional<Diagnostic> collapsing_scale(const Part& part, std::span<const Expr> values);

// A part of a mixture whose scale is its own can shrink onto one datum. Says so if the density then grows without
// limit. `at_peak` gives the unknowns' values at a smooth peak, which is the estimate that is wanted all the same.
std::optional<Diagnostic> collapsing_part(const Part& part, const Substitution& at_peak, bool with_priors);

// A log factor that keeps each such scale above so many mean gaps between the data, and is 0 above that.
Expr barrier_to_collapse(const Part& part, double gaps);

}  // namespace bmod
