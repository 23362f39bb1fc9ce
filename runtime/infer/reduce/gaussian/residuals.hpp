// Normal likelihoods and priors as rows of a least-squares problem.
#pragma once

#include "lang/graph/affine.hpp"
#include "runtime/infer/reduce/conjugate/ledger.hpp"

namespace bmod::conjugate {

bool is_normal_field(const Dist& dist);
bool has_residuals(const Use& use);     // it is Normal, LogNormal, MvNormal or such a field
Expr observed_value(const Term& term);  // its log, under a LogNormal

// The use's density is exp(log_jacobian) times that of independent Normal(0, sd) at `values`.
struct Residuals {
  Expr values, sd, log_jacobian = 0.0;
  double factoring_cost = 0;  // of a covariance that depends on unknowns, at each evaluation
};
Residuals residuals_of(const Term& term);

// Whether these are very many rows of a short formula in few numbers, whose coefficients should not be held all at
// once.
bool is_tall(const Expr& values, std::size_t columns);
// Whether they are affine in the reader's unknowns. Of tall ones it reads only rows that are spread evenly.
bool looks_affine(AffineReader& reader, const Expr& values);

// Number i is multipliers[i] * base[elements[i]], with known multipliers. Either may have one entry for all.
struct ScaleFactors {
  Expr multipliers = 1.0, base = 1.0;
  Index elements{0};
};
ScaleFactors factor_scale(const Expr& scale);

}  // namespace bmod::conjugate
