// Words and numbers for the derivations that `explain` prints.
#pragma once

#include "runtime/infer/reduce/conjugate/ledger.hpp"

namespace bmod::conjugate {

// "36", "[1, 2.5]", "[[2, 0.5], [0.5, 1]]" with a width, or "?" for what depends on other unknowns.
std::string show(const Expr& numbers, std::size_t width = 0);
std::string show(const Dist& dist);  // "Gamma(shape=3, rate=1)", or the family alone if it is not known

// "3 + 33 = 36"
std::string show_sum(const Expr& prior, const Expr& added, std::size_t width = 0);

// The lines that open and close every derivation.
std::vector<std::string> prior_and_likelihood(const Unknown& unknown, std::span<const Use> uses);
std::string likelihood_line(std::span<const Use> uses);
std::string posterior_line(const Unknown& unknown, const Dist& posterior, const std::string& given);

}  // namespace bmod::conjugate
