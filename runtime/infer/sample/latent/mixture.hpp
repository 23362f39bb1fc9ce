// Given the scales, a linear function of the effects is Normal. So its posterior is a mixture of Normals over the draws
// of the scales, and needs no draws of the effects.
#pragma once

#include "runtime/infer/sample/latent/marginal.hpp"
#include "runtime/infer/sample/replayable.hpp"

namespace bmod::latent {

// e is in terms of the effects and the scales. Nothing unless it is linear in the effects, and the triangle has an
// entry for each pair of them that one element uses. Only as many of the weighted draws are taken as the answers need.
std::optional<Marginals> mixture_marginals(Marginal& marginal, const Expr& e, std::span<const double> scales,
                                           std::span<const double> weights, std::span<const double> levels);

}  // namespace bmod::latent
