// Finding the least of a model that a question depends on.
#pragma once

#include "runtime/infer/part.hpp"

namespace bmod {

// Which terms count.
enum class Knowledge : std::uint8_t { posterior, prior };

struct Selection {
  std::vector<Part> parts;  // independent of one another
  // Unknowns with a normalised prior and no term below them, parents first. They need no inference.
  std::vector<Unknown> leaves;
};

// With `keeping_leaves`, the leaves that the roots depend on join the parts.
Selection select(const Model& model, std::span<const Expr> roots, Knowledge knowledge, bool keeping_leaves = false);

}  // namespace bmod
