// Unknowns whose members read earlier members: a latent series, the gaps of an observed one, a forecast.
//
// The model holds a chain as waves. A wave is an ordinary unknown, made of the members that lie at one depth, so every
// method can work on it. Where the waves are simply the steps in order, the first also knows the chain whole, for
// methods that would be slow on thousands of single numbers.
#pragma once

#include "runtime/model/model.hpp"

namespace bmod {

// `chain.prior` mentions `chain.node`. Adds what stands for the chain, unless that is there already, and gives its
// values. Nothing, and no change to the model, if a member reads itself or a later one.
std::optional<Expr> add_chain(Model& model, const Unknown& chain);

struct WholeChain {
  Unknown whole;
  std::size_t members = 1;  // in each wave
  std::vector<Key> waves;   // the node and the prior of each
  Expr values;              // the waves end to end, which `whole.node` stands for
};

// The chain that starts these unknowns, as far as its waves follow with their priors unchanged; or nothing, if that is
// only a few steps.
std::optional<WholeChain> chain_at_start(std::span<const Unknown> unknowns);

// The log density of each unknown under its prior, with one array for all the waves of a long chain.
std::vector<Expr> log_priors(std::span<const Unknown> unknowns);

// The values of a chain in which `step` makes each wave from its prior, and from its part of each array in `rows`.
// There is no expression unless the steps read the past alike.
Expr values_by_scan(const WholeChain& chain, std::span<const Expr> rows,
                    const std::function<Expr(const Dist& prior, std::span<const Expr> row)>& step);

}  // namespace bmod
