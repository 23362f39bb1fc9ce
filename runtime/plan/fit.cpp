#include "runtime/plan/fit.hpp"

#include <algorithm>
#include <cmath>

#include "lang/base/unfitted.hpp"
#include "lang/graph/math.hpp"
#include "lang/graph/ode/ode.hpp"
#include "runtime/infer/diagnose/rounding.hpp"
#include "runtime/infer/forward.hpp"
#include "runtime/infer/optimise/shelves.hpp"
#include "runtime/infer/reduce/atoms.hpp"
#include "runtime/infer/reduce/conjugate.hpp"
#include "runtime/infer/reduce/double_limits.hpp"
#include "runtime/infer/reduce/enumeration.hpp"
#include "runtime/infer/reduce/mirror.hpp"
#include "runtime/infer/reduce/own_effects.hpp"
#include "runtime/infer/reduce/sufficient.hpp"
#include "runtime/infer/sample/mcmc/mcmc.hpp"
#include "runtime/infer/sample/smc/patchwork.hpp"
#include "runtime/model/waves.hpp"
#include "runtime/plan/audit.hpp"
#include "runtime/plan/events.hpp"
#include "runtime/plan/propriety.hpp"
#include "runtime/plan/remedies.hpp"

namespace bmod {
namespace {

// A retry may cost this many times the run that failed. Beyond that, a prompt warning is worth more.
constexpr double most_retry_cost = 3;

const MethodRow& general_row() { return *std::ranges::find(method_table(), true, &MethodRow::is_general); }

bool is_affordable(const MethodRow& row, const MethodRow::Retry& retry, const Part& core) {
  const std::optional<Method> next = find_method(retry.method);
  return next && row_of(*next).cost_of(core) <= most_retry_cost * row.cost_of(core);
}

// The error belongs to the query, so the statement that stands in the way is named in words.
Error cannot_apply(Method method, const Refusal& refusal) {
  return Error("the method \"{}\" cannot apply: {}{}", name_of(method), refusal.reason,
               refusal.span ? fmt::format(" (line {})", refusal.span.line()) : "")
      .hint("`set method = \"auto\"` lets bmod choose");
}

// Gives the core to a row that claims it, or else notes the row's reason.
bool offer(const MethodRow& row, const SamplerRequest& request, Fit& fit) {
  const auto take = [&](auto claim, auto& holder) {
    if (auto* refusal = std::get_if<Refusal>(&claim)) {
      if (!refusal->reason.empty()) fit.steps.push_back({row.method(), {}, {std::move(*refusal)}});
      return false;
    }
    holder = std::get<0>(std::move(claim));
    fit.method = row.method();
    return true;
  };
  const auto* integrate = std::get_if<MethodRow::Integrate>(&row.run);
  if (integrate) return take((*integrate)(request), fit.quadrature);
  const auto* sample = std::get_if<MethodRow::Sample>(&row.run);
  if (!sample || !take((*sample)(request), fit.sampler)) return false;
  if (row.is_audited) fit.lost_mode = find_lost_mode(request, *fit.sampler);
  return true;
}

// Counts that could each be summed out alone are tied together once what they share is integrated out.
bool ties_counts(const Part& declared, const Part& core) {
  if (core.unknowns.size() >= declared.unknowns.size() || std::ranges::none_of(core.unknowns, has_discrete_prior))
    return false;
  const auto has_own_counts = [](const Part& part) {
    const std::optional<OwnEffect> own = find_own_effect(part);
    const auto stays_discrete = [](const Unknown& other) {
      return has_discrete_prior(other) && (!is_label_array(other) || OwnIntegrals::suits(other));
    };
    return own && has_discrete_prior(own->effect) && own->effect.node.size() > 1 &&
           std::ranges::none_of(own->rest.unknowns, stays_discrete);
  };
  return has_own_counts(declared) && !has_own_counts(core);
}

// Labels that place effects, as in a growth mixture, are tied together once the means that they share are integrated
// out. These are the Normal arrays that are as long as such labels, and so may go without tying them.
std::vector<Expr> effects_beside_tied_labels(const Part& declared, const Part& core) {
  const auto places_effect = [&](const Unknown& label) {
    return is_label_array(label) && std::ranges::any_of(declared.unknowns, [&](const Unknown& effect) {
             return effect.prior.is(FamilyId::normal) && !core.find(effect.node) &&
                    depends_on(effect.prior.location(), label.node);
           });
  };
  const auto labels = std::ranges::find_if(core.unknowns, places_effect);
  std::vector<Expr> effects;
  for (const Unknown& effect : declared.unknowns) {
    if (labels != core.unknowns.end() && effect.prior.is(FamilyId::normal) && effect.node.size() >= labels->node.size())
      effects.push_back(effect.node);
  }
  return effects;
}

// Chains search such a part in coordinates that hide where its data lie.
bool is_small_hierarchy(const Part& part) {
  constexpr std::size_t few = 4;
  return part.size() <= few && !std::ranges::all_of(part.unknowns, &Dist::known, &Unknown::prior);
}

class Solver {
 public:
  Solver(const Part& part, const Settings& settings, std::size_t& gradient_count)
      : settings_(settings), gradient_count_(gradient_count), forced_(settings.method) {
    fit_.declared = part;
    valued_ = absorb_values(match_simulators(part));
    fit_.model_doubt = moving_mass_doubt(valued_.rest);
    valued_.rest = with_masses_first(std::move(valued_.rest));
    bounded_ = absorb_bounds(valued_.rest);
    start_from(bounded_);
    const auto simulated = std::ranges::find_if_not(bounded_.unknowns, &Dist::has_density, &Unknown::prior);
    if (simulated != bounded_.unknowns.end())
      no_density_ = {fmt::format("`{}` comes from a simulator, which has no density", simulated->name),
                     simulated->span};
  }

  Fit solve(Depth depth) && {
    if (depth == Depth::answers && !no_density_) offer_unreduced();
    if (depth == Depth::answers && !fit_.sampler) take_chains_apart();
    if (!no_density_ && !fit_.sampler) {
      const std::size_t given_up_before = known_solves_given_up();
      reduce();
      if (known_solves_given_up() > given_up_before) fit_.rounding_doubt = solve_given_up(fit_.declared);
      check_possible();
      keep_within_doubles();
    }
    if (depth == Depth::answers && !fit_.sampler) solve_core();
    if (!no_density_ && fit_.sampler) check_necks();
    if (!no_density_) audit(fit_, seed_of(fit_.method));
    if (!no_density_ && fit_.sampler && !fit_.sampler->regroups() && !fit_.doubt()) check_shelves();
    if (!fit_.model_doubt) fit_.model_doubt = improper_posterior_doubt(fit_, seed_of(fit_.method));
    gather_reductions();
    return std::move(fit_);
  }

 private:
  Key seed_of(Method method) const {
    return combine(combine(settings_.seed, fit_.declared.key()), static_cast<Key>(method));
  }

  SamplerRequest request(const MethodRow& row, const Part& part) {
    return {part, settings_, seed_of(row.method()), gradient_count_, forced_ == row.method(), &fit_.peaks, &bounded_};
  }

  std::function<Points(std::size_t)> sampled_draws() const {
    return [this](std::size_t count) { return evenly_spread(fit_.sampler->points(), count); };
  }

  // Each run is looked at once.
  const std::optional<Diagnostic>& shelf_doubt() {
    if (std::exchange(probed_for_shelves_, fit_.sampler) != fit_.sampler)
      shelf_doubt_ = doubt_about_shelves(fit_.core, [&] { return sampled_draws()(least_draws_for_shelves); });
    return shelf_doubt_;
  }

  // A short run may only have been unlucky in its few visits.
  void check_shelves() {
    fit_.lost_mode = shelf_doubt();
    for (std::size_t growth = 4; fit_.lost_mode && growth <= 16; growth *= 4) {
      if (!fit_.sampler->extend(4 * fit_.sampler->points().count)) return;
      fit_.lost_mode =
          doubt_about_shelves(fit_.core, [&] { return sampled_draws()(growth * least_draws_for_shelves); });
    }
  }

  void start_from(const Part& part) {
    fit_.core = part;
    fit_.method = Method::conjugate;
    reductions_ = {valued_};
  }

  void reduce_by(const std::function<bool(const MethodRow&)>& is_wanted, Reduction first = {}) {
    start_from(bounded_);
    fit_.steps = before_reductions_;
    keep(std::move(first), Method::conjugate);
    if (std::optional<Reduction> summary = with_rows_summarised(fit_.core)) {
      fit_.steps.push_back({Method::conjugate, std::move(summary->working)});
      fit_.core = std::move(summary->rest);
    }
    for (const MethodRow& row : method_table()) {
      if (!row.is_reduction() || !is_wanted(row) || fit_.core.unknowns.empty()) continue;
      Reduction reduction = std::get<MethodRow::Reduce>(row.run)(request(row, fit_.core));
      fit_.steps.push_back({row.method(), std::move(reduction.working), std::move(reduction.refusals)});
      if (!reduction.removed_any()) continue;
      fit_.method = std::max(fit_.method, row.method());
      fit_.core = std::move(reduction.rest);
      reductions_.push_back(std::move(reduction));
    }
  }

  // A forced method gets help from the more exact ones only where it cannot do without.
  void reduce() {
    if (!forced_) {
      const auto all = [](const MethodRow&) { return true; };
      reduce_by(all);
      if (const std::vector<Expr> effects = effects_beside_tied_labels(bounded_, fit_.core); !effects.empty()) {
        Reduction own = collapse_conjugate(bounded_, effects);
        if (own.removed_any() && sum_out_labels(own.rest).removed_any()) reduce_by(all, std::move(own));
      }
      if (ties_counts(bounded_, fit_.core)) reduce_by([](const MethodRow& row) { return row.serves_others; });
      return;
    }
    const MethodRow& own = row_of(*forced_);
    if (own.from_priors) return;
    reduce_by([&](const MethodRow& row) { return own.is_reduction() ? row.name == own.name : row.serves_others; });
    if (fit_.core.size() == 0) {
      if (is_sampled(*forced_)) reduce_by([](const MethodRow&) { return false; });
    } else if (own.is_reduction() || std::isinf(own.cost_of(fit_.core))) {
      reduce_by([&](const MethodRow& row) { return row.method() <= forced_; });
    }
  }

  void check_possible() const {
    const Expr total = fit_.core.log_likelihood();
    if (!total.known() || total.value() > -infinity) return;
    const std::vector<Term>& terms = fit_.declared.terms;
    const auto event =
        std::find_if(terms.rbegin(), terms.rend(), [](const Term& t) { return t.kind == Term::Kind::event; });
    throw Error("what has been observed is impossible: it has probability zero for every value of {}",
                fit_.declared.names())
        .hint("look for observations that contradict one another, or that the priors rule out")
        .at(event != terms.rend() ? event->span
            : terms.empty()       ? Span()
                                  : terms.back().span);
  }

  void keep_within_doubles() {
    const std::optional<Substitution> kept = kept_within_doubles(fit_.core);
    has_endless_shelf_ = kept.has_value();
    if (!kept) return;
    for (Term& term : fit_.core.terms) term = term.rewritten(std::cref(*kept));
    for (Reduction& reduction : reductions_) {
      for (Unknown& unknown : reduction.conditionals) unknown.prior = unknown.prior.rewritten(std::cref(*kept));
    }
  }

  Refusal last_refusal(Method method) const {
    for (auto step = fit_.steps.rbegin(); step != fit_.steps.rend(); ++step) {
      if (step->method == method && !step->refusals.empty()) return step->refusals.front();
    }
    if (no_density_) return *no_density_;
    const Part& rest = fit_.core.unknowns.empty() ? fit_.declared : fit_.core;
    return {fmt::format("it does not suit {}", rest.names()), rest.unknowns.front().span};
  }

  void offer_unreduced() {
    for (const MethodRow& row : method_table()) {
      const bool is_allowed =
          !forced_ || (forced_ == row.method() && std::ranges::none_of(bounded_.unknowns, has_discrete_prior));
      if (row.goes_first && is_allowed && offer(row, request(row, fit_.core), fit_)) return;
    }
    before_reductions_ = fit_.steps;
  }

  void take_chains_apart() {
    if (!cut_into_waves(valued_.rest.unknowns, valued_.rest.terms, valued_.definitions)) return;
    bounded_ = absorb_bounds(valued_.rest);
    start_from(bounded_);
  }

  // The first row to claim the core gets it.
  void solve_core() {
    if (fit_.core.unknowns.empty() && (!forced_ || !row_of(*forced_).is_reduction() || fit_.method == forced_)) return;
    if (no_density_) {
      fit_.steps.push_back({Method::conjugate, {}, {*no_density_}});
      start_from(valued_.rest);
    } else {
      fit_.core = absorb_bounds_of_data(fit_.core);
    }
    for (const MethodRow& row : method_table()) {
      if (row.goes_first) continue;
      if ((forced_ ? row.method() != forced_ : row.only_when_forced) || (no_density_ && row.needs_density)) continue;
      const bool has_successor = !forced_ && !row.after_unsettled.method.empty();
      if (has_successor && has_endless_shelf_) {
        fit_.steps.push_back(
            {row.method(), {}, {{"some mass lies on a shelf that runs beyond the range of a double"}}});
        continue;
      }
      if (row.is_general) keep(with_mirror_image(fit_.core), Method::enumeration);
      if (row.is_general && !forced_) {
        if (offer_with_remedies(row)) return;
        continue;
      }
      if (!(row.from_priors ? offer_priors(row) : offer(row, request(row, fit_.core), fit_))) continue;
      if (!has_successor || !shelf_doubt()) return retry_if_needed(row);
      fit_.steps.push_back({row.method(), {}, {{shelf_doubt_->message, shelf_doubt_->span}}});
      fit_.sampler.reset();
    }
    if (forced_) throw cannot_apply(*forced_, last_refusal(*forced_));
    const Refusal refusal = last_refusal(no_density_ ? fit_.steps.back().method : general_row().method());
    throw Error("no method can fit {}: {}{}", fit_.core.names(), no_density_ ? no_density_->reason + ", and " : "",
                refusal.reason)
        .at(refusal.span);
  }

  // While the chains are slow, a remedy may cost a few times what they have cost so far.
  bool offer_with_remedies(const MethodRow& row) {
    const SamplerRequest asked = request(row, fit_.core);
    const double most_work = 1e9 * settings_.time_limit / 2;
    Remedies remedies(asked);
    if (remedies.find_beforehand()) return adopt(std::move(*remedies.cure)), true;
    const SamplerClaim claim = claim_relieved_mcmc(
        asked, [&](double work) { return remedies.find_within(std::min(most_retry_cost * work, most_work)); });
    if (const auto* refusal = std::get_if<Refusal>(&claim)) {
      fit_.steps.push_back({row.method(), {}, {*refusal}});
      return false;
    }
    fit_.method = row.method();
    fit_.sampler = std::get<0>(claim);
    std::optional<Diagnostic> fault = remedies.cure ? Diagnostic{"the chains were too slow"} : fault_of(*fit_.sampler);
    if (!fault) fault = shelf_doubt();
    if (unsettled_in(fit_.sampler.get()) && !shelf_doubt())
      remedies.do_without_patchwork();  // until a question needs it
    if (fault) remedies.find_within(most_work);
    if (remedies.cure) fit_.steps.push_back({row.method(), {}, {{fault->message, fault->span}}});
    std::ranges::move(remedies.failures, std::back_inserter(fit_.steps));
    remedies.cure ? adopt(std::move(*remedies.cure)) : retry_if_needed(row);
    if (fit_.method == row.method() && is_small_hierarchy(fit_.core))
      fit_.lost_mode = find_lost_mode(request(row, fit_.core), *fit_.sampler);
    return true;
  }

  void adopt(Cure cure) {
    std::tie(fit_.method, fit_.quadrature, fit_.sampler) = std::tie(cure.method, cure.quadrature, cure.sampler);
    keep(std::move(cure.reduction), cure.reduced_by);
  }

  void keep(Reduction reduction, Method method) {
    if (!reduction.removed_any()) return;
    fit_.steps.push_back({method, std::move(reduction.working)});
    fit_.core = std::move(reduction.rest);
    reductions_.push_back(std::move(reduction));
  }

  bool offer_priors(const MethodRow& row) {
    const Part& part =
        std::ranges::all_of(bounded_.unknowns, &Dist::is_normalised, &Unknown::prior) ? bounded_ : valued_.rest;
    if (!offer(row, request(row, part), fit_)) return false;
    start_from(part);
    for (Fit::Step& step : fit_.steps) step.working.clear();
    fit_.method = row.method();
    return true;
  }

  void retry_if_needed(const MethodRow& row) {
    const std::optional<Diagnostic> doubt = fit_.doubt();
    if (forced_ || !doubt || !is_affordable(row, row.after_doubt, fit_.core)) return;
    if (retry(row.after_doubt, fit_, settings_, seed_of(*find_method(row.after_doubt.method)), gradient_count_))
      fit_.steps.push_back({row.method(), {}, {{doubt->message, doubt->span}}});
  }

  // A neck may be why a run has failed, as well as hide from one that has passed.
  void check_necks() {
    const bool has_failed = fit_.doubt() || fault_of(*fit_.sampler);
    if (has_failed) {
      if (const std::optional<Noise> noise = noise_that_may_vanish(fit_.core); noise && sample_anchored(*noise)) return;
    }
    if (fit_.doubt()) return;
    const std::optional<Neck> neck = find_neck(fit_.core, sampled_draws());
    if (!neck || (!has_failed && sample_anchored(neck->noise))) return;
    fit_.lost_mode = neck->doubt;
    // A short run may only have been slow to get there.
    if (!neck->doubt || !fit_.sampler->extend(4 * fit_.sampler->points().count)) return;
    const std::optional<Neck> left = find_neck(fit_.core, sampled_draws());
    fit_.lost_mode = left ? left->doubt : std::nullopt;
  }

  bool sample_anchored(const Noise& noise) {
    const MethodRow& row = general_row();
    std::optional<Cure> cure =
        forced_ && forced_ != row.method() ? std::nullopt : cure_for_neck(request(row, fit_.core), noise);
    if (!cure) return false;
    fit_.lost_mode.reset();
    adopt(std::move(*cure));
    return true;
  }

  // What a later step removed comes first, and is substituted into what the earlier steps left.
  void gather_reductions() {
    Substitution later;
    for (auto reduction = reductions_.rbegin(); reduction != reductions_.rend(); ++reduction) {
      const std::size_t first = fit_.definitions.size();
      for (const auto& [node, value] : reduction->definitions) fit_.definitions.emplace_back(node, later(value));
      if (fit_.definitions.size() > first) {
        later = Substitution();
        for (const auto& [node, value] : fit_.definitions) later.set(node, value);
      }
      for (Unknown& conditional : reduction->conditionals) {
        conditional.prior = conditional.prior.rewritten(std::cref(later));
        fit_.conditionals.push_back(std::move(conditional));
      }
    }
  }

  const Settings& settings_;
  std::size_t& gradient_count_;
  std::optional<Method> forced_;
  Reduction valued_;
  Part bounded_;
  std::optional<Refusal> no_density_;
  std::vector<Reduction> reductions_;
  std::vector<Fit::Step> before_reductions_;
  std::shared_ptr<Sampler> probed_for_shelves_;
  std::optional<Diagnostic> shelf_doubt_;
  bool has_endless_shelf_ = false;
  Fit fit_;
};

}  // namespace

std::optional<Diagnostic> Fit::doubt() const {
  const std::optional<Diagnostic> of_run = sampler ? sampler->doubt() : std::nullopt;
  return model_doubt ? model_doubt : of_run ? of_run : lost_mode ? lost_mode : rounding_doubt;
}

Estimates Fit::log_evidence() const {
  if (quadrature) return quadrature->log_evidence();
  if (sampler) {
    Estimates evidence = sampler->log_evidence();
    if (lost_mode) evidence.doubt = lost_mode;
    return evidence;
  }
  return {{core.unknowns.empty() ? (core.log_prior() + core.log_likelihood()).value() : 0}, {0}};
}

Fit solve(const Part& part, const Settings& settings, std::size_t& gradient_count, Depth depth) {
  if (fits_nothing()) {
    Fit untouched;
    untouched.declared = untouched.core = part;
    untouched.method = Method::conjugate;
    return untouched;
  }
  constexpr double negligible_shift = 0.005, tightening = 100, most_tightening = 1e8;
  Fit fit = Solver(part, settings, gradient_count).solve(depth);
  for (double tighter = 1; !fit.doubt();) {
    const double shift = shift_by_solves(fit, settings.seed);
    if (shift < negligible_shift) break;
    if (tighter >= most_tightening) {
      fit.rounding_doubt = {
          fmt::format("the posterior of {} still moves as its `ode` is solved more closely", part.names()),
          "the system may be chaotic: fit it over shorter spans"};
      break;
    }
    tighter *= shift > tightening * negligible_shift ? tightening * tightening : tightening;
    const Substitution closer = closer_solves(solves_in(part.expressions()), tighter);
    fit = Solver(part.rewritten(std::cref(closer)), settings, gradient_count).solve(depth);
    fit.declared = part;
  }
  return fit;
}

bool settle(Fit& fit, const Settings& settings, Key seed, std::size_t& gradient_count) {
  const SamplerClaim claim = claim_patchwork({fit.core, settings, seed, gradient_count});
  if (const auto* patched = std::get_if<std::shared_ptr<Sampler>>(&claim)) {
    std::tie(fit.method, fit.sampler) = std::pair(find_method("smc").value(), *patched);
    return true;
  }
  const MethodRow& row = row_of(fit.method);
  return is_affordable(row, row.after_doubt, fit.core) && retry(row.after_doubt, fit, settings, seed, gradient_count);
}

bool retry(const MethodRow::Retry& next, Fit& fit, const Settings& settings, Key seed, std::size_t& gradient_count) {
  if (next.is_needed && !next.is_needed(fit)) return false;
  Fit again;
  const bool is_taken = offer(row_of(find_method(next.method).value()),
                              {fit.core, settings, seed, gradient_count, false, &fit.peaks}, again);
  std::ranges::move(again.steps, std::back_inserter(fit.steps));
  if (!is_taken || again.doubt()) return false;
  std::tie(fit.method, fit.quadrature, fit.sampler) = std::tie(again.method, again.quadrature, again.sampler);
  return true;
}

}  // namespace bmod
