// The derivations that `explain` prints, in the notation of stdlib/notation.hpp.
#pragma once

#include "runtime/infer/reduce/conjugate/ledger.hpp"
#include "stdlib/notation.hpp"

namespace bmod::conjugate {

using notation::Lines;

// "36", "[1, 2.5]", "[[2, 0.5], [0.5, 1]]" with a width, or "?" for what depends on other unknowns.
std::string show(const Expr& numbers, std::size_t width = 0);
// "Gamma(shape=3, rate=1)", or the family alone if it is not known. Texts that index `shape` label the parameters.
std::string show(const Dist& dist, const Shape& shape = {});
std::string show_sum(const Expr& prior, const Expr& added, std::size_t width = 0);  // "3 + 33 = 36"

bool is_one_number(const Expr& x);                    // known, and the same throughout
notation::Values parameter_values(const Dist& dist);  // those that are one number

// A row for each element of an array, as far as that is of use to a reader.
using Columns = std::vector<std::pair<std::string, Expr>>;
Lines element_table(std::string_view name, const Shape& shape, const Columns& columns);

// The headings of a derivation. The last two are shown only to those who ask for the evidence, or for `mle`.
constexpr std::string_view prior_heading = "Prior", likelihood_heading = "Likelihood",
                           update_heading = "Prior × likelihood", evidence_heading = "Integral",
                           maximum_heading = "Maximum";

// A derivation as it is being written. It starts with the statements of the priors and of the observations.
struct Sections {
  Sections(std::span<const Unknown> unknowns, std::span<const Use> uses, std::string given);

  std::string density_of(std::string_view what) const;  // p(x), p(y | x) or p(x | y), for "x", "y | x" or "x | y"
  std::string integral() const;                         // of likelihood × prior
  Lines lines() const;

  std::string x, y;   // the first unknown and the data, as formulas
  std::string given;  // the names of the unknowns that the posterior is conditional on
  Lines prior, likelihood, update, evidence, maximum;
};

// Takes unknown k and its uses out of the ledger. They leave a posterior, a derivation and, if there is one, a factor.
void conclude(Ledger& ledger, std::size_t k, std::vector<Use> uses, const Dist& posterior, const Expr& log_marginal,
              std::function<void(Sections&)> derive);

}  // namespace bmod::conjugate
