#include "runtime/query/part_estimate.hpp"

#include <algorithm>

#include "lang/graph/math.hpp"
#include "runtime/infer/optimise/collapse.hpp"
#include "runtime/infer/optimise/ties.hpp"
#include "runtime/infer/reduce/atoms.hpp"
#include "runtime/infer/reduce/conjugate.hpp"
#include "runtime/infer/reduce/enumeration.hpp"
#include "runtime/infer/reduce/own_effects.hpp"
#include "runtime/infer/reduce/poisson_totals.hpp"
#include "runtime/infer/reduce/totals.hpp"
#include "runtime/infer/sample/latent/marginal_maximum.hpp"
#include "runtime/model/waves.hpp"
#include "runtime/plan/events.hpp"
#include "runtime/query/joint_mode.hpp"
#include "stdlib/distributions/built/autoregression.hpp"

namespace bmod {
namespace {

// Integrates out what it can of `unwanted`, and says why not the rest.
Reduction without(Part part, const std::vector<Expr>& unwanted) {
  const UnknownSet unwanted_set(unwanted);
  for (const Unknown& unknown : std::vector(part.unknowns)) {
    if (unwanted_set.contains(unknown.node) && is_seen_through_events(part, unknown))
      part = with_window_summed(std::move(part), unknown);
  }
  const auto is_unwanted = [&](const auto& definition) { return unwanted_set.contains(definition.first); };
  if (Reduction solved = solve_total_for_count(part); solved.removed_any() && is_unwanted(solved.definitions[0]))
    part = std::move(solved.rest);
  const auto stays_or_is_unwanted = [&](const Part& rest) {
    return std::ranges::all_of(part.unknowns,
                               [&](const Unknown& u) { return rest.find(u.node) || unwanted_set.contains(u.node); });
  };
  if (Reduction totals = observe_poisson_totals(part); totals.removed_any() && stays_or_is_unwanted(totals.rest))
    part = std::move(totals.rest);
  const bool are_discrete = std::ranges::all_of(
      part.unknowns, [&](const Unknown& u) { return !unwanted_set.contains(u.node) || has_discrete_prior(u); });
  std::vector<Refusal> refusals;
  for (const bool by_conjugacy : {false, true, false}) {
    if (std::ranges::none_of(part.unknowns, [&](const Unknown& u) { return unwanted_set.contains(u.node); })) break;
    Reduction reduction = by_conjugacy ? collapse_conjugate(part, unwanted) : enumerate(part, unwanted);
    if (by_conjugacy != are_discrete) refusals = reduction.refusals;
    if (reduction.removed_any()) part = std::move(reduction.rest);
  }
  return {.rest = std::move(part), .refusals = std::move(refusals)};
}

Error not_integrable(const Unknown& unknown, std::span<const Refusal> refusals) {
  return Error("`{}` cannot be integrated out{}", unknown.name, refusals.empty() ? "" : ": " + refusals[0].reason)
      .hint(
          "only conjugate unknowns, discrete ones whose values can be listed, and Normal effects in a linear predictor "
          "can be; bayes(e, "
          "loss=\"zero_one\") gives the marginal mode of any e");
}

// The likelihood alone, over the supports of the unknowns that it depends on.
Part likelihood_only(const Part& part) {
  Part kept;
  std::ranges::copy_if(part.terms, std::back_inserter(kept.terms),
                       [](const Term& t) { return t.kind != Term::Kind::prior_factor; });
  const UnknownSet used(unknowns_in(kept.expressions()));
  // A bound that rests on an unknown which the likelihood does not see can be anywhere in that unknown's range.
  const auto is_seen = [&](const Expr& bound) {
    return std::ranges::all_of(unknowns_in(bound), [&](const Expr& node) { return used.contains(node); });
  };
  for (const Unknown& unknown : part.unknowns) {
    if (used.contains(unknown.node)) kept.unknowns.push_back(with_flat_prior(unknown, is_seen));
  }
  return kept;
}

// The integral of such a factor varies with the unknowns above it, and would pass for part of their likelihood.
void refuse_reshaped_priors(const Part& part, const UnknownSet& integrated) {
  for (const Term& term : part.terms) {
    if (term.kind != Term::Kind::prior_factor) continue;
    const UnknownSet read(unknowns_in(term.value));
    for (const Unknown& unknown : part.unknowns) {
      if (!integrated.contains(unknown.node) || !read.contains(unknown.node) || unknown.prior.is_improper()) continue;
      throw Error("`{}` cannot be integrated out of the likelihood, since the factor on line {} changes its prior",
                  unknown.name, term.span.line())
          .hint("`map` takes the prior as it stands; or give `{}` its whole prior with `~`", unknown.name);
    }
  }
}

Substitution at_mode(const Part& part, const JointMode& mode) {
  Substitution values;
  for (std::size_t k = 0; k < part.unknowns.size(); ++k) values.set(part.unknowns[k].node, mode.values[k]);
  return values;
}

// The usual estimate of a mixture is its highest smooth peak, though a part that shrinks onto one datum is higher. A
// peak near the barrier rests on so few data that it is no better than those beyond.
std::optional<JointMode> smooth_peak(Inference& inference, Part part, const Part& labelled, Maximise what) {
  const Expr barrier = barrier_to_collapse(labelled, 1);
  const UnknownSet own(part.nodes());
  if (barrier.known() || !std::ranges::all_of(unknowns_in(barrier), [&](const Expr& e) { return own.contains(e); }))
    return std::nullopt;
  part.terms.push_back(term_about(part.unknowns[0], Term::Kind::factor, barrier));
  JointMode mode = joint_mode(part, what, inference.settings, inference.gradient_count);
  const Substitution at_peak = at_mode(part, mode);
  const bool is_smooth = (!mode.doubt || is_tied(mode)) && at_peak(barrier_to_collapse(labelled, 2)).is_all(0);
  if (!is_smooth || !collapsing_part(labelled, at_peak, what == Maximise::posterior)) return std::nullopt;
  return mode;
}

}  // namespace

bool is_like_a_gap(const Part& part, const Unknown& unknown) {
  return unknown.role == Unknown::Role::missing ||
         (has_discrete_prior(unknown) && is_seen_through_events(part, unknown));
}

Expr PartEstimate::joined() const {
  std::vector<Expr> all;
  for (const auto& [node, value] : values) all.push_back(value);
  return concat(std::move(all));
}

PartEstimate estimate_part(Inference& inference, const Part& declared, const UnknownSet& asked,
                           const UnknownSet& integrated, Maximise what) {
  for (const Unknown& unknown : match_simulators(declared).unknowns) {
    if (unknown.prior.has_density()) continue;
    throw Error("`{}` comes from a simulator, so there is no density to maximise", unknown.name)
        .hint("ask for E(e), or bayes(e)");
  }
  if (what == Maximise::likelihood) refuse_reshaped_priors(declared, integrated);
  Reduction valued = absorb_all_values(declared);
  UnknownSet named = asked;  // with what is left of one that is seen in part
  for (const auto& [node, value] : valued.definitions) {
    for (const Expr& rest : asked.contains(node) ? unknowns_in(value) : std::vector<Expr>()) {
      if (declared.find(rest) == nullptr) named.insert(rest);
    }
  }
  // The mode of a wholly Normal model has a formula, which needs the steps of a chain.
  const auto is_normal = [&](const Unknown& u) {
    return !integrated.contains(u.node) && (u.prior.traits().is_gaussian || is_autoregression(u.prior));
  };
  if (std::ranges::all_of(valued.rest.unknowns, is_normal))
    cut_into_waves(valued.rest.unknowns, valued.rest.terms, valued.definitions);
  Part part = absorb_bounds(with_masses_first(valued.rest));
  const bool names_labels =
      std::ranges::any_of(part.unknowns, [&](const Unknown& u) { return is_label_array(u) && named.contains(u.node); });
  std::vector<Expr> unwanted;
  UnknownSet required = integrated;
  for (const Unknown& unknown : part.unknowns) {
    const bool is_nuisance =
        is_like_a_gap(part, unknown) ? !named.contains(unknown.node) : is_label_array(unknown) && !names_labels;
    if (is_nuisance) required.insert(unknown.node);
    if (required.contains(unknown.node)) unwanted.push_back(unknown.node);
  }
  const Part labelled = part;
  Reduction exact = without(part, unwanted);
  std::optional<OwnIntegrals> sums;
  if (const auto own = unwanted.empty() ? std::nullopt : find_own_effect(exact.rest);
      own && has_discrete_prior(own->effect) && required.contains(own->effect.node)) {
    exact.rest = own->reduced(sums.emplace(own->effect, own->log_likelihoods)).rest;
  }
  const auto left =
      std::ranges::find_if(exact.rest.unknowns, [&](const Unknown& u) { return required.contains(u.node); });
  if (left != exact.rest.unknowns.end()) {
    const auto found = maximise_over_scales(part, required, what, inference.settings, inference.gradient_count);
    if (!found) throw not_integrable(*left, exact.refusals);
    PartEstimate estimate{{}, std::move(valued.definitions), Method::optimization, found->doubt};
    for (std::size_t next = 0; const Unknown& unknown : part.unknowns) {
      if (!required.contains(unknown.node)) estimate.values.emplace_back(unknown.node, found->values[next++]);
    }
    return estimate;
  }
  part = with_priors_unmixed(std::move(exact.rest), what == Maximise::likelihood);
  if (what == Maximise::likelihood) {
    // The density of a gap in the data is part of the likelihood.
    for (const Unknown& gap : part.unknowns) {
      if (is_like_a_gap(labelled, gap))
        part.terms.push_back(term_about(gap, Term::Kind::factor, gap.prior.log_density(gap.node)));
    }
    part = likelihood_only(part);
  }

  JointMode mode = joint_mode(part, what, inference.settings, inference.gradient_count);
  if (sums && !mode.doubt && !(sums->error_at({part.nodes(), 1, concat(mode.values)->values}) < 1e-5))
    mode.doubt = {"the sums over the unseen counts are not close enough at this maximum", "ask for E(e) instead"};
  if (mode.doubt && !is_tied(mode)) mode = smooth_peak(inference, part, labelled, what).value_or(mode);
  PartEstimate estimate{{}, std::move(valued.definitions), mode.method, mode.doubt, part, unwanted.empty()};
  if (auto doubt = moving_mass_doubt(valued.rest)) {
    estimate.doubt = std::move(doubt);
  } else if (is_tied(mode) && std::ranges::none_of(part.unknowns, has_discrete_prior)) {
    estimate.ties = tied_maxima(part, what, mode.log_density, inference.settings, inference.gradient_count);
  }
  for (std::size_t k = 0; k < part.unknowns.size(); ++k)
    estimate.values.emplace_back(part.unknowns[k].node, mode.values[k]);
  if (!estimate.doubt || is_tied(mode))
    estimate.warning = collapsing_part(labelled, at_mode(part, mode), what == Maximise::posterior);
  return estimate;
}

}  // namespace bmod
