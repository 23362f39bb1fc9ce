// Whether a mean exists. The graph shows which moments surely do, and where it leaves a doubt the numbers decide.
#pragma once

#include "runtime/infer/part.hpp"

namespace bmod {

// Whether they hold an exponential, a pole or the like, against which a light tail is no safeguard.
bool may_outgrow_tails(std::span<const Expr> roots);

// Those of the unknowns (parents first) whose priors have tails that could leave f without a moment of this order.
UnknownSet heavy_unknowns(const Expr& f, std::span<const Unknown> unknowns, double order);

}  // namespace bmod
