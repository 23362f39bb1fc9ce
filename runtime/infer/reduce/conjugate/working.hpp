// Words and numbers for the derivations that `explain` prints.
#pragma once

#include "runtime/infer/reduce/conjugate/ledger.hpp"

namespace bmod::conjugate {

// "36", "[1, 2.5]", "[[2, 0.5], [0.5, 1]]" with a width, or "?" for what depends on other unknowns.
std::string show(const Expr& numbers, std::size_t width = 0);
std::string show(const Dist& dist);  // "Gamma(shape=3, rate=1)", or the family alone if it is not known

// "3 + 33 = 36"
std::string show_sum(const Expr& prior, const Expr& added, std::size_t width = 0);

std::string likelihood_line(std::span<const Use> uses);

// Adds the middle of a derivation to its prior and likelihood. It is told whether the posterior is given others.
using UpdateLines = std::function<void(std::vector<std::string>& lines, bool is_conditional)>;

// Takes unknown k and its uses out of the ledger. They leave a posterior, a derivation and, if there is one, a factor.
void conclude(Ledger& ledger, std::size_t k, std::vector<Use> uses, const Dist& posterior, const Expr& log_marginal,
              UpdateLines update);

}  // namespace bmod::conjugate
