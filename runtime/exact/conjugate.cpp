#include "runtime/exact/conjugate.hpp"

#include "lang/interrupt.hpp"
#include "runtime/exact/conjugate/steps.hpp"
#include "runtime/exact/gaussian/block.hpp"

namespace bmod {
namespace {

using conjugate::Ledger;

conjugate::Outcome collapse_one(Ledger& ledger, std::size_t k) {
  const std::string_view family = ledger.unknown(k).prior.name();
  if (family == "Dirichlet") return conjugate::collapse_dirichlet(ledger, k);
  if (family == "Wishart" || family == "InverseWishart") return conjugate::collapse_wishart(ledger, k);
  return conjugate::collapse_pair(ledger, k);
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
void collapse_all(Ledger& ledger) {
  for_each_open(ledger, [&](std::size_t k) {
    if (ledger.uses_of(k).empty() || conjugate::collapse_normal_mean(ledger, k)) return;
    conjugate::collapse_shared_covariance_mean(ledger, k);
  });
  conjugate::collapse_gaussian_block(ledger);
  for_each_open(ledger, [&](std::size_t k) {
    if (conjugate::has_gaussian_prior(ledger.unknown(k))) return;
    if (const conjugate::Outcome refusal = collapse_one(ledger, k)) ledger.refuse(k, *refusal);
  });
}

}  // namespace

Reduction collapse_conjugate(const Part& part, std::span<const Expr> only) {
  Ledger cautious(part, only, !only.empty());
  collapse_all(cautious);
  const bool could_go_further = cautious.was_held_by_a_prior();
  Reduction reduction = std::move(cautious).finish();

  // Integrating a parent out of the priors of unknowns that stay hides their hierarchy from a sampler, so it is done
  // only where it brings the part within reach of quadrature.
  constexpr std::size_t most_for_quadrature = 2;
  if (!could_go_further || reduction.rest.size() <= most_for_quadrature) return reduction;
  Ledger thorough(part, only, true);
  collapse_all(thorough);
  Reduction further = std::move(thorough).finish();
  return further.rest.size() <= most_for_quadrature ? further : reduction;
}

}  // namespace bmod
