#include "runtime/query/posterior.hpp"

#include <algorithm>
#include <cmath>

#include "lang/graph/math.hpp"
#include "runtime/plan/events.hpp"
#include "runtime/plan/planner.hpp"

namespace bmod {
namespace {

// A forced method has work to do even on a prior, but future observations are left to their own formulas.
Selection with_leaves_fitted(Selection selection) {
  const auto is_future = [](const Unknown& unknown) { return unknown.role == Unknown::Role::future; };
  const auto first_future = std::ranges::find_if(selection.leaves, is_future);
  if (first_future == selection.leaves.begin()) return selection;
  selection.parts.push_back({{selection.leaves.begin(), first_future}});
  selection.leaves.erase(selection.leaves.begin(), first_future);
  return selection;
}

Expr finite_or_zero(const Expr& known) { return select(less(abs(known), infinity), known, 0.0); }

// Earlier answers in a question whose errors show. Many are too slow to follow one by one, so only the first few count.
std::vector<Expr> estimates_in(const Expr& e) {
  constexpr std::size_t most = 16;
  std::vector<Expr> found;
  for (const Expr& node : e.known() ? std::vector<Expr>() : topological({&e, 1})) {
    if (found.size() == most || !node.known() || node->errors.empty()) continue;
    if (!less_equal(errors_of(node), 1e-7 * (1 + abs(Expr(node->values)))).is_all(1)) found.push_back(node);
  }
  return found;
}

// Quadrature and draws take an earlier answer as exact, so the question is asked again with it moved by its error.
Expr with_inherited_error(const Expr& found, const Expr& e, const std::function<Expr(const Expr&)>& ask) {
  Expr inherited = 0.0;
  for (const Expr& estimate : estimates_in(e)) {
    const Expr again = ask(Substitution(estimate, Expr(estimate->values) + errors_of(estimate))(e));
    inherited = inherited + finite_or_zero(abs(Expr(again->values) - Expr(found->values)));
  }
  return inherited.is_all(0) ? found : Expr(found->values, max(errors_of(found), inherited)->values);
}

}  // namespace

Posterior::Posterior(Inference& inference, std::span<const Expr> roots, const Viewpoint& viewpoint)
    : inference_(&inference), settings_(inference.settings), given_span_(viewpoint.given_span) {
  std::vector<Expr> wanted(roots.begin(), roots.end());
  std::optional<Model> conditioned;
  Expr given = viewpoint.given;
  if (given) wanted.push_back(given);
  // A value of a continuous unknown has no probability to divide by, so the model is fitted again with it.
  if (given && gives_a_value(inference.model, given)) {
    if (viewpoint.basis != Basis::posterior)
      throw Error("`using=` cannot go with a condition that gives an unknown a value");
    conditioned = inference.model;
    conditioned->add(Term{.kind = Term::Kind::event, .value = std::exchange(given, Expr()), .span = given_span_});
  }

  const Knowledge knowledge = viewpoint.basis == Basis::prior ? Knowledge::prior : Knowledge::posterior;
  Selection selection = select(conditioned ? *conditioned : inference.model, wanted, knowledge);
  const bool is_forced =
      settings_.method.value_or(Method::conjugate) != Method::conjugate && settings_.method != Method::simulation;
  if (viewpoint.basis > Basis::prior) {
    plug_in(std::move(selection), wanted, viewpoint.basis);
  } else {
    fit_parts(is_forced && selection.parts.empty() ? with_leaves_fitted(selection) : std::move(selection));
  }
  base_.is_stand_in = takes_stand_in(inference);
  if (!given) return;
  const Expr all_hold = reduce(Op::min, not_equal(given, 0));
  given_ = resolved(all_hold);
  for (Posterior& neighbour : neighbours_) neighbour.given_ = neighbour.resolved(all_hold);
}

void Posterior::fit_parts(Selection selection) {
  std::vector<Unknown> forms;
  for (const Part& part : selection.parts) {
    const auto& fit = fits_.emplace_back(inference_->planner->fit(part, settings_));
    base_.merge({fit->method});
    forms.insert(forms.end(), fit->conditionals.begin(), fit->conditionals.end());
    for (const auto& [node, value] : fit->definitions) definitions_.set(node, value);
  }
  for (Unknown& leaf : selection.leaves) {
    leaf.prior = leaf.prior.rewritten(std::cref(definitions_));
    forms.push_back(std::move(leaf));
    base_.merge({Method::conjugate});
  }
  forms_ = ClosedForms(forms);
}

Expr Posterior::resolved(const Expr& e) const {
  return forms_.standardised(definitions_(without_impossible_events(e)));
}

bool Posterior::has_sampler() const {
  return std::ranges::any_of(fits_, [](const auto& fit) { return fit->sampler != nullptr; });
}

bool Posterior::must_sample() const { return settings_.method && is_sampled(*settings_.method); }

void Posterior::report(Method method) const {
  inference_->provenance.merge(base_);
  inference_->provenance.merge({method});
  for (const auto& fit : fits_) {
    if (fit->sampler) inference_->provenance.merge({.diagnostics = fit->sampler->diagnostics()});
    if (const auto doubt = fit->doubt()) cast_doubt(*inference_, *doubt);
  }
}

std::vector<std::shared_ptr<const Fit>> Posterior::cores_under(const Integrand& integrand) const {
  const UnknownSet used(unknowns_in(integrand.roots()));
  std::vector<std::shared_ptr<const Fit>> cores;
  for (const auto& fit : fits_) {
    if (std::ranges::any_of(fit->core.unknowns, [&](const Unknown& u) { return used.contains(u.node); }))
      cores.push_back(fit);
  }
  return cores;
}

Expr Posterior::stand_in(std::size_t size) const {
  inference_->provenance.merge(base_);
  return broadcast(1.0, size);
}

Expr Posterior::mean(const Expr& f, Purpose purpose) const {
  if (is_stand_in()) return stand_in(f.size());
  if (!neighbours_.empty())
    return around_estimate([&](const Posterior& near, Purpose why) { return near.mean(f, why); }, purpose);
  if (const auto dist = marginals(f)) {
    if (const Expr known = dist->mean()) return broadcast(known, f.size());
  }
  const Expr integrand = resolved(f);
  const std::optional<Expr> exact = exact_conditional_mean(integrand, purpose);
  if (purpose == Purpose::search) return exact ? *exact : sampled_mean(integrand, purpose);
  return with_inherited_error(exact ? if_it_exists(integrand, *exact) : sampled_mean(integrand, purpose), f,
                              [&](const Expr& moved) { return mean(moved, Purpose::search); });
}

bool Posterior::needs_draws(const Expr& f) const {
  const Expr integrand = resolved(f);
  return !is_stand_in() && !route(given_ ? select(given_, integrand, 0.0) : integrand);
}

Expr Posterior::variance(const Expr& e) const {
  if (const auto dist = marginals(e)) {
    if (const Expr known = dist->variance()) return broadcast(known, e.size());
  }
  return covariance(e, e);
}

// About the means, so that a large mean cannot swallow the digits of a small spread.
Expr Posterior::covariance(const Expr& a, const Expr& b) const {
  const bool same = a.key() == b.key();
  const Expr mean_a = mean(a), mean_b = same ? mean_a : mean(b);
  const Expr from_a = a - finite_or_zero(Expr(mean_a->values)), from_b = b - finite_or_zero(Expr(mean_b->values));
  const Expr moment = mean(same ? square(from_a) : from_a * from_b);
  const Expr centres = abs(Expr(mean_a->values)) + abs(Expr(mean_b->values));
  return select(less(centres, infinity), moment, same ? centres : Expr(not_a_number));
}

Expr Posterior::quantiles(const Expr& e, std::span<const double> levels, Purpose purpose) const {
  if (is_stand_in()) return stand_in(e.size() * levels.size());
  if (!neighbours_.empty())
    return around_estimate([&](const Posterior& near, Purpose why) { return near.quantiles(e, levels, why); }, purpose);
  const Expr quantity = resolved(e);
  const std::optional<Expr> exact = exact_quantiles(quantity, levels, purpose);
  const Expr found = exact ? *exact : sampled_quantiles(quantity, levels, purpose);
  if (purpose == Purpose::search) return found;
  return with_inherited_error(found, e, [&](const Expr& moved) { return quantiles(moved, levels, Purpose::search); });
}

Description Posterior::describe(const Expr& e, std::span<const double> levels) const {
  if (is_stand_in() || !neighbours_.empty() || !estimates_in(e).empty())
    return {mean(e), sqrt(variance(e)), quantiles(e, levels)};
  const Expr quantity = resolved(e);
  const std::optional<Expr> exact = exact_quantiles(quantity, levels, Purpose::answer);
  return exact ? Description{mean(e), sqrt(variance(e)), *exact} : sampled_description(quantity, levels);
}

std::optional<Dist> Posterior::marginals(const Expr& e) const {
  const std::optional<Dist> dist = given_ || must_sample() ? std::nullopt : forms_.marginals(resolved(e));
  if (dist) report(Method::conjugate);
  return dist;
}

std::optional<Dist> Posterior::joint(const Expr& e) const {
  const std::optional<Dist> dist = given_ || must_sample() ? std::nullopt : forms_.joint(resolved(e));
  if (!dist || !dist->has_density()) return std::nullopt;
  report(Method::conjugate);
  return dist;
}

}  // namespace bmod
