#include "runtime/infer/reduce/conjugate.hpp"

#include <algorithm>

#include "lang/base/interrupt.hpp"
#include "runtime/infer/reduce/conjugate/steps.hpp"
#include "runtime/infer/reduce/gaussian/block.hpp"

namespace bmod {
namespace {

using conjugate::Ledger;

conjugate::Outcome collapse_one(Ledger& ledger, std::size_t k) {
  switch (ledger.unknown(k).prior.traits().id) {
    case FamilyId::mixture: return conjugate::collapse_mixture(ledger, k);
    case FamilyId::dirichlet: return conjugate::collapse_dirichlet(ledger, k);
    case FamilyId::wishart:
    case FamilyId::inverse_wishart: return conjugate::collapse_wishart(ledger, k);
    default: return conjugate::collapse_pair(ledger, k);
  }
}

// An unknown that nothing is left to inform keeps its prior.
bool keep_prior(Ledger& ledger, std::size_t k) {
  const Dist& prior = ledger.unknown(k).prior;
  if (!prior.is_normalised() || !ledger.uses_of(k).empty()) return false;
  ledger.settle(k, prior);
  return true;
}

// Children go before their parents.
void for_each_open(Ledger& ledger, const std::function<void(std::size_t)>& step) {
  for (std::size_t k = ledger.unknown_count(); k-- > 0;) {
    poll_interrupt();
    if (ledger.is_open(k) && !keep_prior(ledger, k)) step(k);
  }
}

// Means go before scales: the other way round, a variance would leave its coefficients no longer Normal.
void collapse_all(Ledger& ledger, std::size_t threads) {
  for_each_open(ledger, [&](std::size_t k) {
    if (ledger.uses_of(k).empty() || conjugate::collapse_normal_mean(ledger, k)) return;
    if (!conjugate::collapse_shared_covariance_mean(ledger, k)) conjugate::collapse_process(ledger, k);
  });
  conjugate::collapse_gaussian_block(ledger, threads);
  for_each_open(ledger, [&](std::size_t k) {
    if (conjugate::has_gaussian_prior(ledger.unknown(k))) return;
    if (const conjugate::Outcome refusal = collapse_one(ledger, k)) ledger.refuse(k, *refusal);
  });
}

// A count with no upper bound can be summed only where nothing continuous is left.
bool is_within_exact_reach(const Part& part) {
  const auto is_endless = [&](const Unknown& unknown) {
    return has_discrete_prior(unknown) && unknown.node.range().high == infinity;
  };
  return part.size() <= most_quadrature_dimensions &&
         (std::ranges::all_of(part.unknowns, has_discrete_prior) || std::ranges::none_of(part.unknowns, is_endless));
}

Reduction collapse(const Part& part, std::span<const Expr> only, std::size_t threads) {
  Ledger cautious(part, only, !only.empty());
  collapse_all(cautious, threads);
  const bool could_go_further = cautious.was_held_by_a_prior();
  Reduction reduction = std::move(cautious).finish();

  // Integrating a parent out of the priors of unknowns that stay hides their hierarchy from a sampler, so it is done
  // only where it brings the part within reach of an exact method.
  if (!could_go_further || is_within_exact_reach(reduction.rest)) return reduction;
  Ledger thorough(part, only, true);
  collapse_all(thorough, threads);
  Reduction further = std::move(thorough).finish();
  return is_within_exact_reach(further.rest) ? further : reduction;
}

// A sampler is better off with effects as they were written, so they are centred only if all of them then go.
std::optional<Reduction> collapse_centred(const Part& part, std::size_t threads) {
  const Reduction centred = conjugate::centred_effects(part);
  if (!centred.removed_any()) return std::nullopt;
  Reduction reduction = collapse(centred.rest, {}, threads);
  const UnknownSet left(reduction.rest.nodes());
  const auto effects = std::span(centred.rest.unknowns).last(centred.definitions.size());
  if (std::ranges::any_of(effects, [&](const Unknown& effect) { return left.contains(effect.node); }))
    return std::nullopt;
  const Substitution solved = reduction.defined();
  for (const auto& [node, value] : centred.definitions) reduction.definitions.emplace_back(node, solved(value));
  return reduction;
}

}  // namespace

Reduction collapse_conjugate(const Part& part, std::span<const Expr> only, std::size_t threads) {
  std::optional<Reduction> centred = only.empty() ? collapse_centred(part, threads) : std::nullopt;
  return centred ? std::move(*centred) : collapse(part, only, threads);
}

}  // namespace bmod
