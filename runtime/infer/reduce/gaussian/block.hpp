// Integrating out, all at once, the unknowns with Normal or flat priors that enter only the means of Normals, linearly.
#pragma once

#include "runtime/infer/reduce/gaussian/residuals.hpp"

namespace bmod::conjugate {

bool has_gaussian_prior(const Unknown& unknown);

// Where z ~ Normal(0, s) enters only as tau * z, the product becomes the unknown, and z is defined by it. Its
// coefficients are then known, so its rows have sufficient statistics. The new unknowns come last in `rest`.
Reduction centred_effects(const Part& part);

struct Block {
  std::vector<std::size_t> unknowns, uses;
  std::vector<Residuals> residuals;      // of the uses
  std::unique_ptr<AffineReader> reader;  // of the unknowns
};

// A largest block, if there is any. The ledger is told why each other unknown with a Gaussian prior is not in it.
std::optional<Block> find_block(Ledger& ledger);

void collapse_gaussian_block(Ledger& ledger, std::size_t threads);

}  // namespace bmod::conjugate
