// Latent factors: each subject has a few Normal scores, which reach its Normal rows through unknown loadings that all
// subjects share. With the scores integrated out, the subjects have one covariance, so one small factorisation and the
// sums of squares of the data stand for all of them.
#pragma once

#include "runtime/infer/part.hpp"

namespace bmod {

Reduction collapse_factor_scores(const Part& part);

}  // namespace bmod
