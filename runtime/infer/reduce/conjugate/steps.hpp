// The ways to integrate out unknown k. Each either changes the ledger, or leaves it as it was and says why.
#pragma once

#include "runtime/infer/reduce/conjugate/ledger.hpp"

namespace bmod::conjugate {

Outcome collapse_pair(Ledger& ledger, std::size_t k);  // by the table of stdlib/conjugate
Outcome collapse_dirichlet(Ledger& ledger, std::size_t k);
Outcome collapse_wishart(Ledger& ledger, std::size_t k);
Outcome collapse_mixture(Ledger& ledger, std::size_t k);  // of conjugate priors and point masses

// These take what the Gaussian block cannot, or not as neatly, and leave it to give the reasons.
bool collapse_normal_mean(Ledger& ledger, std::size_t k);  // with all else known, under a prior that may be truncated
bool collapse_shared_covariance_mean(Ledger& ledger, std::size_t k);  // μ ~ MvNormal(m, Σ/κ), y ~ MvNormal(μ, Σ)
bool collapse_process(Ledger& ledger, std::size_t k);                 // f ~ MvNormal(m, kernel), y ~ Normal(A f + b, s)

// The element of `unknown` behind each element of p, if p's rows of this width are whole members of it.
std::optional<Index> simplex_elements(const Expr& p, const Expr& unknown, std::size_t width);

// c, if the matrix is c · base with c free of base.
Expr multiple_of(const Expr& matrix, const Expr& base);

}  // namespace bmod::conjugate
