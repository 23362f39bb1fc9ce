// Conjugate rules for one number: what each likelihood adds to its prior, and what it predicts.
#pragma once

#include <variant>

#include "lang/graph/affine.hpp"
#include "lang/graph/power_law.hpp"
#include "lang/graph/special.hpp"
#include "stdlib/conjugate/prior.hpp"

namespace bmod::conjugate {

// For each observation, likelihood = exp(log_constant) · kernel(first, second).
struct Statistics {
  Expr first, second, log_constant = 0.0;
};

// The likelihood's `parameter` must be c · φ^exponent, with c free of the unknown. A probability must be θ or 1 − θ.
struct Rule {
  FamilyId likelihood;
  std::string_view parameter;
  Kernel kernel;
  double exponent = 1;
  Statistics (*statistics)(const Dist& likelihood, const Expr& y, const Expr& c);
  std::optional<Dist> (*predictive)(const Dist& likelihood, const Pair& prior, const Expr& c) = nullptr;
  std::array<std::string_view, 2> meanings;  // of the two statistics, summed over the observations
  std::string_view unscaled_meaning = {};    // of the second, if it has a plainer one where c is 1
  std::array<std::string_view, 3> predicts =
      {};                 // the predictive's parameters, from `first`, `second` and c: see notation.hpp
  bool survives = false;  // P(Y > y) is exp(−second · φ), so right-censoring keeps conjugacy
  double (*exponent_in)(const Dist& likelihood) = nullptr;  // where another parameter sets it; NaN if that is unknown
};

std::span<const Rule> rules();

// How the members of a likelihood meet an unknown.
struct Match {
  const Rule* rule;
  Expr multiplier = 1.0;  // c
  Expr flipped = 0.0;     // true where a probability is 1 − θ
  Index columns;          // the element of the unknown that each member uses, or one for all
};

// Finds rules for the uses of one unknown. It remembers its work, so uses that share nodes are cheap.
class Matcher {
 public:
  Matcher(const Expr& unknown, const PriorFamily& family);

  // The match, or why there is none, as what follows the unknown's name: "is shifted in the rate".
  std::variant<Match, std::string> match(const Dist& likelihood);

  // An observation of one of two outcomes, or of their counts, as a number of successes, if their chances are θ and 1 −
  // θ.
  std::optional<std::pair<Dist, Expr>> as_successes(const Dist& likelihood, const Expr& y);

 private:
  std::variant<Match, std::string> match_probability(const Rule& rule, const Expr& p);
  std::variant<Match, std::string> match_multiple(const Rule& rule, const Expr& slot, double exponent);

  Expr unknown_;
  const PriorFamily& family_;
  PowerLawReader powers_;
  AffineReader lines_;
};

// 0 where a ≤ b and −∞ elsewhere, so that a parameter out of range gives density 0.
Expr log_ordered(const Expr& a, const Expr& b);
Expr log_whole(const Expr& x);

}  // namespace bmod::conjugate
