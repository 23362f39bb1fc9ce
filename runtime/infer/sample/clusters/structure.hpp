// Reads a mixture of Normals from a part, whether it is written with labels or as a `Mixture`.
#pragma once

#include "runtime/infer/part.hpp"

namespace bmod::clusters {

// A weight is a known number times some shares. Shares come in groups that sum to 1 and have a Dirichlet prior: one
// group for a simplex, and one for each break of a stick.
struct Weights {
  std::vector<double> log_factors;  // by component
  std::vector<Index> shares_of;     // likewise
  std::vector<std::size_t> group_ends;
  Expr concentrations;  // by share

  std::size_t share_count() const { return group_ends.empty() ? 0 : group_ends.back(); }
};

// The means and the shares can be integrated out. All else is a function of the free coordinates: those of the scales,
// and then those of any unknowns in the priors of the means and the shares.
struct Structure {
  std::vector<double> data;  // sorted
  std::size_t components = 0, scale_count = 0;
  Expr free;
  Expr log_priors;                                   // one for each scale, and then one for the other coordinates
  Expr log_sds, mean_centres, mean_sds;              // by component. A known mean has the sd 0.
  std::vector<std::optional<std::size_t>> scale_of;  // likewise
  Weights weights;
  bool is_ordered = false;  // the components are alike, and each draw is to be sorted by their means

  Expr means, shares;  // placeholders
  Expr values;         // of the core's unknowns, from `free` and those two
};

using IsWanted = bool (*)(std::size_t components, std::size_t rows);

// `core` must be what is left of `declared` when nothing but its labels is summed out.
std::optional<Structure> find_structure(const Part& declared, const Part& core, IsWanted is_wanted);

}  // namespace bmod::clusters
