// The derivation of a Gaussian block.
#pragma once

#include "runtime/infer/reduce/conjugate/working.hpp"

namespace bmod::conjugate {

struct BlockWorking {
  std::vector<Unknown> unknowns;
  std::vector<Use> likelihoods;
  std::string names, given;
  Expr values, noise;  // the unknowns, end to end, are affine in the noise

  Lines operator()() const;
};

}  // namespace bmod::conjugate
