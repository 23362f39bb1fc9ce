// Whether a sum over counts goes far enough, where its weights depend on continuous unknowns.
#pragma once

#include "runtime/infer/part.hpp"

namespace bmod::enumeration {

enum class Reach : std::uint8_t { enough, too_short, nothing_possible };

// `rest` is what the sum leaves, and `edge_chance` is the chance that a count is near a cut, given its unknowns. That
// must be negligible where `rest` has its mass.
Reach reach_of_sum(const Part& rest, const Expr& edge_chance);

}  // namespace bmod::enumeration
