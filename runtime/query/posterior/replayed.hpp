// Answers from runs that need not keep their draws.
#pragma once

#include "runtime/infer/sample/replayable.hpp"
#include "runtime/query/posterior/posterior.hpp"

namespace bmod {

// The run that holds all that e mentions, if there is one.
Replayable* replayable_under(const Posterior& posterior, const Expr& e);

enum class Tabled : std::uint8_t { means, quantiles, descriptions };

// A row for each element of e, as `by_draws` would give it. That is left only the elements that the run cannot sum up
// by itself, and not too many at a time. Nothing if it may as well take them all.
std::optional<Expr> tabulated(const Posterior& posterior, const Expr& e, Tabled what, std::span<const double> levels,
                              const std::function<Expr(const Expr&)>& by_draws);

// The same question of a run that holds only what the question takes from it.
struct Narrowed {
  std::vector<std::shared_ptr<const Fit>> fits;
  std::vector<Unknown> forms;
  Substitution change;
};
// Nothing if the runs have these draws at hand. `forms` are those that the roots depend on.
std::optional<Narrowed> narrowed(const Posterior& posterior, std::vector<Expr> roots, std::vector<Unknown> forms);

}  // namespace bmod
