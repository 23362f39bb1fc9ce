// The unit of inference, and what the planner's steps make of it.
#pragma once

#include <variant>

#include "lang/graph/walk.hpp"
#include "runtime/infer/method.hpp"
#include "runtime/model/model.hpp"

namespace bmod {

inline bool has_discrete_prior(const Unknown& unknown) { return unknown.prior.support().is_discrete(); }
bool spans_real_line(const Unknown& unknown);

bool is_label_array(const Unknown& unknown);  // discrete, and an array or a piece of one
bool has_parent_among(const Unknown& child, const UnknownSet& unknowns);

// A term that takes its name and place from an unknown. If it is an observation, it comes from the unknown's prior.
Term term_about(const Unknown& unknown, Term::Kind kind, Expr value);

// The unknown with a flat prior over its support. A bound that is not kept goes as far out as it could be.
Unknown with_flat_prior(Unknown unknown, const std::function<bool(const Expr& bound)>& keeps);

// Unknowns, parents first, and terms that mention no others. Its density is the product of the priors and the terms.
struct Part {
  std::vector<Unknown> unknowns;
  std::vector<Term> terms;

  const Unknown* find(const Expr& node) const;  // null if it is not one of the unknowns
  std::vector<Expr> nodes() const;
  std::vector<Expr> expressions() const;  // of the priors and the terms
  std::size_t size() const;               // the numbers in all its unknowns
  Expr log_prior() const;                 // with the prior factors
  Expr log_likelihood() const;            // observations, events and factors
  Part rewritten(const std::function<Expr(const Expr&)>& rewrite) const;
  Key key() const;
  std::string names() const;  // "`mu` and `tau`"
};

// Why a step or a method does not apply, for the user: "`rate` is shifted by 1 in `y`'s rate", at that statement.
struct Refusal {
  std::string reason;
  Span span;
};

template <typename T>
using Claim = std::variant<T, Refusal>;

// Unknowns that were integrated or summed out of a part.
struct Reduction {
  // What is left, with factors for what was removed, so that its total mass is still the evidence.
  Part rest;
  // Parents first. Each has as its `prior` its exact distribution given the data, `rest` and those before it.
  std::vector<Unknown> conditionals;
  // Removed unknowns that are not conditionals themselves, each with its value in terms of them and of `rest`.
  std::vector<std::pair<Expr, Expr>> definitions;
  // The derivation as a teacher would write it, a line each. It is made only when `explain` asks.
  std::vector<std::function<std::vector<std::string>()>> working;
  std::vector<Refusal> refusals;  // why the others stayed

  bool removed_any() const { return !conditionals.empty() || !definitions.empty(); }
  Substitution defined() const;  // replaces each unknown that has a definition
};

// Numbers with how wrong each can be: a Monte Carlo standard error, a bound for quadrature, or 0.
struct Estimates {
  std::vector<double> values, errors;
  std::optional<Diagnostic> doubt;  // why they cannot be trusted
};

// Values of some unknowns at a number of points.
struct Points {
  std::vector<Expr> nodes;
  std::size_t count = 0;
  std::vector<double> values;   // a row for each point: the nodes laid end to end
  std::vector<double> weights;  // they sum to 1; empty if equal
  std::size_t chains = 0;       // 0 for independent points. Otherwise point i is from chain i % chains.

  std::size_t width() const;
  std::size_t first_column(const Expr& node) const;
};

}  // namespace bmod
