// Spikes of infinite density in a hierarchy, which a climb from any ordinary point may never find.
#pragma once

#include "runtime/infer/part.hpp"

namespace bmod {

// Shrinks each scale towards 0 from `values`, with the unknowns that it spreads at the modes of their priors, and gives
// a doubt if the posterior density then grows without limit.
std::optional<Diagnostic> collapsing_scale(const Part& part, std::span<const Expr> values);

}  // namespace bmod
