#include <algorithm>

#include "lang/graph/math.hpp"
#include "runtime/infer/reduce/atoms.hpp"
#include "runtime/plan/events.hpp"
#include "runtime/plan/planner.hpp"
#include "runtime/query/posterior/inherited.hpp"
#include "runtime/query/scores/scores.hpp"

namespace bmod {
namespace {

// Between known, finite bounds a Flat prior is proper: normalised, it is a Uniform.
Dist normalised_if_bounded(const Unknown& unknown) {
  const Dist& prior = unknown.prior;
  if (!prior.is(FamilyId::flat) || unknown.role == Unknown::Role::missing || !prior.known() || prior.width != 1)
    return prior;
  const Support support = prior.support();
  if (support.kind != Support::Kind::real || !less(support.upper - support.lower, infinity).is_all(1)) return prior;
  return make_dist(FamilyId::uniform, {support.lower, support.upper}, prior.count);
}

// Chains give no evidence beside discrete unknowns, and a poor one far from a Normal shape. Tempering may, so it is
// tried on a small core, and then takes the place of the fit.
Estimates evidence_of(std::shared_ptr<const Fit>& fit, Inference& inference) {
  constexpr std::size_t most_tempered = 24;
  if (inference.settings.method || fit->method != find_method("mcmc") || fit->core.size() > most_tempered ||
      fit->doubt())
    return fit->log_evidence();
  const bool has_discrete = std::ranges::any_of(fit->core.unknowns, has_discrete_prior);
  const std::optional<Estimates> first = has_discrete ? std::nullopt : std::optional(fit->log_evidence());
  if (first && !first->doubt) return *first;
  const Key key = combine(fit->key, key_of("evidence by tempering"));
  const auto second = inference.planner->remembered<const Fit>(key, [&] {
    Fit changed = *fit;
    retry({"smc"}, changed, inference.settings, key, inference.gradient_count);
    return changed;
  });
  if (second->method == fit->method) return first ? *first : fit->log_evidence();
  inference.planner->remark("The chains could not give the evidence, so it was found by tempering.");
  fit = second;
  return fit->log_evidence();
}

}  // namespace

std::vector<Part> parts_with(const Model& model, const TermChoice& choice, Knowledge knowledge) {
  std::vector<Expr> roots;
  Part without_unknowns;
  for (std::size_t k = 0; k < model.terms().size(); ++k) {
    const Term& term = model.terms()[k];
    if (!choice.takes(term)) continue;
    for (const std::size_t u : model.unknowns_of_term(k)) roots.push_back(model.unknowns()[u].node);
    if (model.unknowns_of_term(k).empty() &&
        (knowledge == Knowledge::posterior || term.kind == Term::Kind::prior_factor))
      without_unknowns.terms.push_back(term);
  }
  std::vector<Part> parts = select(model, roots, knowledge).parts;
  if (!without_unknowns.terms.empty()) parts.push_back(std::move(without_unknowns));
  return parts;
}

Expr log_mass(Inference& inference, const Part& part) {
  const auto has_density = [](const Term& term) {
    return term.kind != Term::Kind::observation || term.dist.has_density();
  };
  if (takes_stand_in(inference)) return 0.0;
  if (part.unknowns.empty() && std::ranges::all_of(part.terms, has_density))
    return part.log_prior() + part.log_likelihood();
  auto fit = inference.planner->fit(part, inference.settings);
  Estimates estimate = evidence_of(fit, inference);
  inference.provenance.merge(
      {fit->method, true, fit->sampler ? std::optional(fit->sampler->diagnostics()) : std::nullopt});
  if (const auto doubt = fit->doubt() ? fit->doubt() : estimate.doubt) cast_doubt(inference, *doubt);
  return Expr(std::move(estimate.values), std::move(estimate.errors));
}

std::optional<Unknown> unnormalised_unknown(const Model& model, ScopeId scope) {
  for (const Part& part : parts_with(model, {scope})) {
    const auto found = std::ranges::find_if(part.unknowns, [](const Unknown& u) {
      return !normalised_if_bounded(u).is_normalised() && u.role != Unknown::Role::missing;
    });
    if (found != part.unknowns.end()) return *found;
  }
  return std::nullopt;
}

Expr log_evidence(Inference& inference, const TermChoice& choice) {
  if (const auto unknown = unnormalised_unknown(inference.model, choice.scope)) {
    throw Error("there is no evidence under an improper or unnormalised prior, and `{}` has one ({}, on line {})",
                unknown->name, unknown->prior.name(), unknown->span.line())
        .hint("give it a proper prior, or compare models by loo()");
  }
  const auto of_part = [&](Part part) {
    for (Unknown& unknown : part.unknowns) unknown.prior = normalised_if_bounded(unknown);
    const Expr whole = log_mass(inference, part);
    // What is left once the data are taken out is what they are conditioned on. A prior with factors is normalised so.
    std::erase_if(part.terms, [&](const Term& term) {
      return term.kind != Term::Kind::prior_factor && (choice.name.empty() || choice.takes(term));
    });
    return part.terms.empty() ? whole : whole - log_mass(inference, part);
  };
  Expr total = 0.0;
  for (const Part& part : parts_with(inference.model, choice))
    total = total + with_inherited_error(inference, of_part(part), part, of_part);
  return total;
}

Densities densities_of(const Model& model, const TermChoice& choice) {
  Densities found;
  for (const Part& part : parts_with(model, choice))
    found.add(absorb_values(part).rest, [&](const Term& term) { return choice.takes(term); });
  return found;
}

}  // namespace bmod
