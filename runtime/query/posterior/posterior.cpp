#include "runtime/query/posterior/posterior.hpp"

#include <algorithm>
#include <cmath>

#include "lang/graph/affine.hpp"
#include "lang/graph/known_logs.hpp"
#include "lang/graph/math.hpp"
#include "lang/graph/ode/ode.hpp"
#include "runtime/infer/diagnose/rounding.hpp"
#include "runtime/infer/forward.hpp"
#include "runtime/infer/reduce/branches.hpp"
#include "runtime/infer/reduce/thresholds.hpp"
#include "runtime/model/waves.hpp"
#include "runtime/plan/box.hpp"
#include "runtime/plan/events.hpp"
#include "runtime/plan/planner.hpp"
#include "runtime/query/posterior/inherited.hpp"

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

constexpr double least_unit = 0x1p-500;  // whose square is still in range

Expr finite_or_zero(const Expr& known) { return select(less(abs(known), infinity), known, 0.0); }

// Bounds on unknowns, or on sums of them. Chains could not weigh the pieces of a region that has several.
bool is_convex(const Expr& test) {
  if (box_of(test)) return true;
  const bool compares = test.is(Op::less) || test.is(Op::less_equal);
  const std::optional<Affine> gap =
      compares ? AffineReader(unknowns_in(test)).read(test.arg(0) - test.arg(1)) : std::nullopt;
  return gap && gap->coefficients.known();
}

bool reads_only(const Model& model, const Expr& test, bool (Support::*is_of_kind)() const) {
  return std::ranges::all_of(model.positions_in({&test, 1}), [&](std::size_t position) {
    const Dist& prior = model.unknowns()[position].prior;
    return prior.has_density() && (prior.support().*is_of_kind)();
  });
}

bool is_plain(const Expr& e) {
  return e->kind == Kind::unknown || (e->kind == Kind::gather && e.arg(0)->kind == Kind::unknown);
}

}  // namespace

Posterior::Posterior(Inference& inference, std::span<const Expr> roots, const Viewpoint& viewpoint)
    : inference_(&inference), settings_(inference.settings), given_span_(viewpoint.given_span) {
  std::vector<Expr> wanted(roots.begin(), roots.end());
  const Expr& given = viewpoint.given;
  check_processes(inference, roots, given, true);
  if (given) wanted.push_back(given);
  // A value of a continuous unknown has no probability to divide by, and far bounds have too little.
  if (given && gives_a_value(inference.model, given)) {
    if (viewpoint.basis != Basis::posterior)
      throw Error("`using=` cannot go with a condition that gives an unknown a value");
  } else {
    look_from(inference.model, wanted, {viewpoint.basis, given});
    if (!given || viewpoint.basis != Basis::posterior) return;
    const Provenance so_far = inference.provenance;
    const bool is_rare = has_rare_bounds(given, roots);
    inference.provenance = so_far;
    if (!is_rare) return;
  }
  inference.planner->remark("The condition is taken as one more observation, and the model is fitted with it.");
  Model conditioned = inference.model;
  conditioned.add(Term{.kind = Term::Kind::event, .value = given, .span = given_span_});
  base_ = {};
  given_ = {};
  look_from(conditioned, wanted, {});
}

bool Posterior::has_rare_bounds(const Expr& given, std::span<const Expr> roots) const {
  constexpr double least_exact = 1e-200, least_drawn = 0.005;
  if (is_stand_in() || given_.known()) return false;
  bool has_counts = false;
  for (const Expr& test : conjuncts(given, true)) {
    const bool is_of_counts = reads_only(inference_->model, test, &Support::is_discrete);
    if (!is_of_counts && !(reads_only(inference_->model, test, &Support::is_continuous) && is_convex(test)))
      return false;
    has_counts = has_counts || is_of_counts;
  }
  const std::optional<Expr> exact = exact_mean(given_, Purpose::search);
  if (!exact) return !has_counts && chance_of_condition() < least_drawn;
  if (!(exact->value() > std::max(least_exact, 1e3 * errors_of(*exact).value()))) return true;
  return !has_counts && exact->value() < least_drawn &&
         std::ranges::any_of(roots, [&](const Expr& root) { return needs_draws(root); });
}

void Posterior::look_from(const Model& model, std::span<const Expr> wanted, const Viewpoint& viewpoint) {
  const Expr& given = viewpoint.given;
  asked_.assign(wanted.begin(), wanted.end());
  Selection selection =
      select(model, wanted, viewpoint.basis == Basis::prior ? Knowledge::prior : Knowledge::posterior);
  const bool is_forced =
      settings_.method.value_or(Method::conjugate) != Method::conjugate && settings_.method != Method::simulation;
  const bool fits_leaves = is_forced && selection.parts.empty();
  Origin origin{std::move(selection), given ? reduce(Op::min, not_equal(given, 0)) : given};
  origin.are_leaves_fitted = fits_leaves && viewpoint.basis <= Basis::prior;
  viewpoint.basis > Basis::prior ? plug_in(std::move(origin), wanted, viewpoint.basis) : fit(std::move(origin));
  base_.is_stand_in = takes_stand_in(*inference_);
}

Posterior::Posterior(Inference& inference, const Part& part) : inference_(&inference), settings_(inference.settings) {
  Origin origin;
  origin.selection.parts = {part};
  fit(std::move(origin));
}

void Posterior::fit(Origin origin) {
  std::vector<Expr> roots;
  const auto add = [&](const Part& part) {
    std::ranges::move(part.expressions(), std::back_inserter(roots));
    base_.merge(provenance_of(*inference_, part));
  };
  std::ranges::for_each(origin.selection.parts, add);
  add({origin.selection.leaves});
  if (origin.given) roots.push_back(origin.given);
  origin.estimates = estimates_in(roots);
  origin.solves = solves_in(roots);
  fits_.clear();
  definitions_ = origin.plugged;
  fit_parts(origin.are_leaves_fitted ? with_leaves_fitted(origin.selection) : origin.selection);
  if (origin.given) given_ = resolved(origin.given);
  origin_ = std::make_shared<const Origin>(std::move(origin));
}

Posterior Posterior::moved(const Substitution& move) const {
  Posterior changed = *this;
  if (origin_->estimates.empty() && origin_->solves.empty()) return changed;
  Origin origin = *origin_;
  for (Part& part : origin.selection.parts) part = part.rewritten(std::cref(move));
  for (Unknown& leaf : origin.selection.leaves) leaf.prior = leaf.prior.rewritten(std::cref(move));
  if (origin.given) origin.given = move(origin.given);
  changed.fit(std::move(origin));
  return changed;
}

Posterior Posterior::unforced() const {
  Posterior changed = *this;
  Origin origin = *origin_;
  origin.are_leaves_fitted = false;
  changed.settings_.method.reset();
  changed.fit(std::move(origin));
  return changed;
}

Expr Posterior::inheriting(const Expr& found, const Expr& e,
                           const std::function<Expr(const Posterior&, const Expr&)>& ask) const {
  std::vector<Expr> estimates = origin_->estimates;
  for (const Expr& estimate : e.known() ? std::vector<Expr>() : estimates_in({&e, 1})) {
    if (std::ranges::count(origin_->estimates, estimate.key(), &Expr::key) == 0) estimates.push_back(estimate);
  }
  check_gaps_in_solves(e);
  std::vector<Expr> solved = origin_->solves;
  solved.push_back(e);
  std::ranges::move(solves_in(solved), std::back_inserter(estimates));
  return with_inherited_error(*inference_, found, estimates,
                              [&](const Substitution& move) { return ask(moved(move), move(e)); });
}

void Posterior::check_gaps_in_solves(const Expr& e) const {
  constexpr std::size_t count = 128, telling = 3;
  const Expr is_unsure = is_within_error_of_solves(origin_->given ? concat({e, origin_->given}) : e);
  if (!is_unsure || is_unsure.known()) return;
  const Expr test = resolved(is_unsure);
  if (std::cmp_less(std::ranges::count(values_at(test, evenly_spread(some_draws(test)->points(), count)), 1.0),
                    telling))
    return;
  cast_doubt(*inference_,
             {"this turns on a gap that is smaller than the error of its `ode`",
              "compare with a level that the state does not come to rest at, or solve for the gap itself"});
}

void Posterior::fit_parts(Selection selection) {
  std::vector<Unknown> forms;
  for (const Part& part : selection.parts) {
    const auto& fit = fits_.emplace_back(inference_->planner->fit(part, settings_));
    base_.merge({fit->method});
    forms.insert(forms.end(), fit->conditionals.begin(), fit->conditionals.end());
    for (const auto& [node, value] : fit->definitions) definitions_.set(node, value);
  }
  const Substitution fitted = definitions_;
  for (Unknown& leaf : selection.leaves) leaf.prior = leaf.prior.rewritten(std::cref(fitted));
  std::vector<std::pair<Expr, Expr>> chains;
  cut_into_waves(selection.leaves, {}, chains);
  for (const auto& [node, value] : chains) definitions_.set(node, value);
  for (Unknown& leaf : selection.leaves) {
    forms.push_back(std::move(leaf));
    base_.merge({Method::conjugate});
  }
  std::vector<Expr> asked;
  for (const Expr& root : asked_) asked.push_back(definitions_(root));
  forms_ = ClosedForms(forms, asked);
}

Expr Posterior::resolved(const Expr& e) const {
  return forms_.standardised(definitions_(without_impossible_events(e)));
}

bool Posterior::has_sampler() const {
  return std::ranges::any_of(fits_, [](const auto& fit) { return fit->sampler != nullptr; });
}

bool Posterior::must_sample() const { return is_in_haste_ || (settings_.method && is_sampled(*settings_.method)); }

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

Part Posterior::part_under(const Expr& e) const {
  const Integrand integrand{e, forms_.needed_by({&e, 1})};
  Part part;
  for (const auto& fit : cores_under(integrand)) {
    part.unknowns.insert(part.unknowns.end(), fit->core.unknowns.begin(), fit->core.unknowns.end());
    part.terms.insert(part.terms.end(), fit->core.terms.begin(), fit->core.terms.end());
  }
  part.unknowns.insert(part.unknowns.end(), integrand.over.begin(), integrand.over.end());
  return part;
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
  return inheriting(checked_mean(f, integrand, exact), f,
                    [](const Posterior& near, const Expr& g) { return near.mean(g, Purpose::search); });
}

bool Posterior::needs_draws(const Expr& f) const {
  const Expr integrand = resolved(f);
  return !is_stand_in() && !route(given_ ? select(given_, integrand, 0.0) : integrand);
}

bool Posterior::has_estimates(const Expr& e) const {
  return !origin_->estimates.empty() || !estimates_in({&e, 1}).empty();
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
  if (!same) check_processes(*inference_, std::array{a, b}, {}, false);
  const Expr mean_a = mean(a), mean_b = same ? mean_a : mean(b);
  const Expr from_a = a - finite_or_zero(Expr(mean_a->values)), from_b = b - finite_or_zero(Expr(mean_b->values));
  Expr moment = mean(same ? square(from_a) : from_a * from_b);
  // Far from 0, a mean may miss by enough to show in the spread about it.
  if (!less(errors_of(moment), 10 * errors_of(mean_a) * errors_of(mean_b)).is_all(0)) {
    const Expr miss_a = mean(from_a), miss_b = same ? miss_a : mean(from_b);
    moment = moment - finite_or_zero(miss_a * miss_b);
    moment = Expr(moment->values, (errors_of(moment) + finite_or_zero(errors_of(miss_a) * errors_of(miss_b)))->values);
  }
  if (same && moment.range().low < 0) moment = max(moment, 0);
  // Squares underflow long before the spread does.
  if (const Expr is_tiny = less(Expr(moment->values), least_kept); same && !is_tiny.is_all(0)) {
    const Expr magnified = mean(square(select(is_tiny, from_a, 0.0) / least_unit), Purpose::search);
    const Expr is_lost = less(errors_of(magnified), Expr(magnified->values));
    moment = select(is_lost, magnified * least_unit * least_unit, moment);
  }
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
  return inheriting(found, e,
                    [&](const Posterior& near, const Expr& g) { return near.quantiles(g, levels, Purpose::search); });
}

// A mean exists wherever a variance does, and then its own tails need no look.
std::pair<Expr, Expr> Posterior::exact_moments(const Expr& e) const {
  const auto centre =
      marginals(e) || !origin_->solves.empty() ? std::nullopt : exact_conditional_mean(resolved(e), Purpose::search);
  if (centre && less(abs(*centre), infinity).is_all(1) && solves_in({&e, 1}).empty()) {
    const Expr spread = mean(square(e - Expr((*centre)->values)));
    if (both(less(spread, infinity), less_equal(square(errors_of(*centre)), errors_of(spread))).is_all(1))
      return {*exact_conditional_mean(resolved(e), Purpose::answer), spread};
  }
  return {mean(e), variance(e)};
}

Description Posterior::describe(const Expr& e, std::span<const double> levels) const {
  Description found = description_of(e, levels);
  if (!(found.sd.range().low < least_unit)) return found;
  const Expr sizes = abs(Expr(concat({found.mean, found.quantiles})->values));
  if (!both(less(0, sizes), less(sizes, 1e20 * least_unit)).is_all(0)) found.sd = sqrt(variance(e));
  return found;
}

Description Posterior::description_of(const Expr& e, std::span<const double> levels) const {
  if (is_stand_in() || !neighbours_.empty() || has_estimates(e))
    return {mean(e), sqrt(variance(e)), quantiles(e, levels)};
  const Expr quantity = resolved(e);
  const std::optional<Expr> exact = exact_quantiles(quantity, levels, Purpose::answer);
  const auto again = [&](const Posterior& near, const Expr& g) { return near.quantiles(g, levels, Purpose::search); };
  if (exact) {
    const auto [centre, spread] = exact_moments(e);
    return {centre, sqrt(spread), inheriting(*exact, e, again)};
  }
  // Formulas and sums reach the rare branches.
  if (!is_plain(e) && std::ranges::any_of(forms_.needed_by({&quantity, 1}), has_branches))
    return {mean(e), sqrt(variance(e)), sampled_quantiles(quantity, levels, Purpose::answer)};
  return with_tails_checked(e, sampled_description(quantity, levels));
}

// Its parameters carry the errors of the estimates that it was fitted with.
std::optional<Dist> Posterior::closed_form(const Expr& e,
                                           std::optional<Dist> (ClosedForms::*find)(const Expr&) const) const {
  const std::optional<Dist> dist = given_ || must_sample() ? std::nullopt : (forms_.*find)(resolved(e));
  if (!dist || origin_->estimates.empty()) return dist;
  const Expr parameters = inheriting(concat(dist->expressions()), e, [&](const Posterior& near, const Expr& g) {
    const std::optional<Dist> other = (near.forms_.*find)(near.resolved(g));
    return other ? concat(other->expressions()) : Expr();
  });
  std::size_t next = 0;
  return dist->rewritten(
      [&](const Expr& own) { return slice(parameters, std::exchange(next, next + own.size()), own.size()); });
}

std::optional<Dist> Posterior::marginals(const Expr& e) const {
  const std::optional<Dist> dist = closed_form(e, &ClosedForms::marginals);
  if (dist) report(Method::conjugate);
  return dist;
}

std::optional<Dist> Posterior::joint(const Expr& e) const {
  const std::optional<Dist> dist = closed_form(e, &ClosedForms::joint);
  if (!dist || !dist->has_density()) return std::nullopt;
  report(Method::conjugate);
  return dist;
}

}  // namespace bmod
