// Under a tiny shape, most draws of a Gamma, a Beta or a Dirichlet round to 0 or 1. A question about their order, their
// ratios or their logs takes them as functions of their logs instead.
#pragma once

#include "runtime/model/model.hpp"

namespace bmod {

struct InLogs {
  Unknown logs;
  Expr value;
};

// Nothing unless the unknown has such a shape.
std::optional<InLogs> in_logs(const Unknown& unknown);

// Whether taking such unknowns in logs would keep digits for something that is asked.
bool needs_logs(std::span<const Unknown> unknowns, std::span<const Expr> asked);

// With its comparisons, logs and ratios taken through the exponentials under them.
Expr read_through_logs(const Expr& e);

}  // namespace bmod
