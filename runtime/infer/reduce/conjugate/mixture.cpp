// θ ~ Σ w[k]·p[k]   ⇒   θ | y ~ Σ w'[k]·p[k](θ | y),  with w'[k] ∝ w[k] times the evidence under component k
#include <cmath>

#include "lang/graph/math.hpp"
#include "lang/graph/walk.hpp"
#include "runtime/infer/reduce/conjugate.hpp"
#include "runtime/infer/reduce/conjugate/steps.hpp"
#include "runtime/infer/reduce/conjugate/working.hpp"
#include "stdlib/distributions/built/built.hpp"

namespace bmod::conjugate {
namespace {

struct UpdatedComponent {
  Dist posterior;
  Expr log_evidence;
};

Claim<UpdatedComponent> update_component(Part part, const Dist& component) {
  Unknown& unknown = part.unknowns[0];
  if (const Expr variance = component.variance(); variance && variance.is_all(0)) {
    const double log_likelihood = Substitution(unknown.node, component.mean())(part.log_likelihood()).value();
    return UpdatedComponent{component, std::isnan(log_likelihood) ? -infinity : log_likelihood};
  }
  unknown.prior = component;
  const Reduction reduction = collapse_conjugate(part);
  if (!reduction.refusals.empty()) return reduction.refusals[0];
  if (!reduction.rest.unknowns.empty() || !reduction.definitions.empty()) {
    return Refusal{fmt::format("a component of the prior of `{}` has no closed form", unknown.name), unknown.span};
  }
  return UpdatedComponent{reduction.conditionals[0].prior, reduction.rest.log_likelihood()};
}

struct UpdatedMixture {
  std::vector<Dist> components;
  Expr log_evidences, weights;  // of each component
  Expr log_evidence;
};

// The part has one unknown, with a Mixture prior.
Claim<UpdatedMixture> update_mixture(const Part& part) {
  const Unknown& unknown = part.unknowns[0];
  std::vector<Dist> components;
  std::vector<Expr> log_evidences;
  for (const Dist& component : unknown.prior.parts) {
    const Claim<UpdatedComponent> updated = update_component(part, component);
    if (const auto* refusal = std::get_if<Refusal>(&updated)) return *refusal;
    components.push_back(std::get<0>(updated).posterior);
    log_evidences.push_back(std::get<0>(updated).log_evidence);
  }
  const Expr each = concat(log_evidences), log_masses = log(unknown.prior.parameter("p")) + each;
  const Expr log_evidence = logsumexp(log_masses);
  if (!std::isfinite(log_evidence.value())) {
    return Refusal{fmt::format("no component of the prior of `{}` allows the data", unknown.name), unknown.span};
  }
  return UpdatedMixture{std::move(components), each, exp(log_masses - log_evidence), log_evidence};
}

void derive_mixture(const Dist& prior, const UpdatedMixture& updated, Sections& out) {
  using notation::from_log;
  const Expr log_weights = log(prior.parameter("p"));
  out.update = {"Each component is updated by itself, and its weight is multiplied by its evidence.",
                notation::row(Lines{"prior", "posterior", "weight", "evidence", "product", "new weight"})};
  Lines terms;
  for (std::size_t j = 0; j < updated.components.size(); ++j) {
    const double weight = log_weights.value(j), evidence = updated.log_evidences.value(j);
    out.update.push_back(notation::row(
        Lines{notation::math(show(prior.parts[j])), notation::math(show(updated.components[j])), from_log(weight),
              from_log(evidence), from_log(weight + evidence), show(updated.weights.value(j))}));
    terms.push_back(fmt::format("{} * {}", from_log(weight), from_log(evidence)));
  }
  out.evidence = {notation::math(
      notation::equation({out.integral(), notation::sum_of_terms(terms), from_log(updated.log_evidence.value())}))};
}

}  // namespace

Outcome collapse_mixture(Ledger& ledger, std::size_t k) {
  const Unknown& unknown = ledger.unknown(k);
  if (unknown.prior.count != 1 || !unknown.prior.is_normalised() || !ledger.is_alone(k)) {
    return Refusal{
        fmt::format("`{}` has a Mixture prior, which is conjugate only for one unknown by itself", unknown.name),
        unknown.span};
  }
  Part alone{{unknown}};
  std::vector<Use> uses;
  for (const std::size_t id : ledger.uses_of(k)) {
    const Use& use = uses.emplace_back(ledger.use(id));
    if (!use.weight.is_all(1) || use.term.kind == Term::Kind::prior_factor) return refusal_in_formula(unknown, use);
    alone.terms.push_back(use.term);
  }
  const Claim<UpdatedMixture> claim = update_mixture(alone);
  if (const auto* refusal = std::get_if<Refusal>(&claim)) return *refusal;
  const UpdatedMixture& updated = std::get<0>(claim);
  const Dist posterior =
      make_mixture({updated.weights / sum(updated.weights), updated.components.size()}, updated.components, 1);

  conclude(ledger, k, std::move(uses), posterior, updated.log_evidence,
           [=](Sections& out) { derive_mixture(unknown.prior, updated, out); });
  return std::nullopt;
}

}  // namespace bmod::conjugate
