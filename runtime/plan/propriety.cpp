#include "runtime/plan/propriety.hpp"

#include <algorithm>

#include "runtime/infer/diagnose/outskirts.hpp"

namespace bmod {

std::optional<Diagnostic> improper_posterior_doubt(const Fit& fit, Key seed) {
  if (!fit.sampler && !fit.quadrature) return std::nullopt;
  // Under proper priors only a factor can undo the integral. One that a step removed leaves its doubt to the others.
  const UnknownSet core(fit.core.nodes());
  UnknownSet axes;
  bool is_any_removed = false;
  for (const Unknown& unknown : fit.declared.unknowns) {
    const bool is_proper =
        unknown.prior.is(FamilyId::flat) ? !unknown.prior.is_improper() : unknown.prior.is_normalised();
    if (is_proper || unknown.role == Unknown::Role::missing) continue;
    is_any_removed = is_any_removed || !core.contains(unknown.node);
    axes.insert(unknown.node);
  }
  for (const Term& term : fit.declared.terms) {
    // At its bound, a Truncated density grows without limit as its mass moves out of reach.
    if (term.kind == Term::Kind::observation && term.dist.is(FamilyId::truncated)) {
      for (const Expr& node : unknowns_in(term.dist.expressions())) axes.insert(node);
    }
    if (term.kind != Term::Kind::factor && term.kind != Term::Kind::prior_factor) continue;
    for (const Expr& node : unknowns_in(term.value)) axes.insert(node);
  }
  if (axes.size() == 0) return std::nullopt;
  constexpr std::size_t few_draws = 16;
  Rng rng(seed);
  const Points drawn = fit.quadrature ? fit.quadrature->draw(few_draws, rng) : Points();
  const auto found =
      improper_direction(fit.core, fit.quadrature ? drawn : fit.sampler->points(), is_any_removed ? core : axes);
  if (!found) return std::nullopt;
  return Diagnostic{fmt::format("the posterior is improper: far from its mode, its density does not fall off in `{}` "
                                "fast enough to have a finite integral",
                                found->first),
                    "give that unknown a proper prior", found->second};
}

}  // namespace bmod
