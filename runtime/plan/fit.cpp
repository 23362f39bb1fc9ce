#include "runtime/plan/fit.hpp"

#include <algorithm>
#include <cmath>

#include "lang/graph/math.hpp"
#include "runtime/infer/reduce/conjugate.hpp"
#include "runtime/infer/reduce/enumeration.hpp"
#include "runtime/plan/events.hpp"

namespace bmod {
namespace {

struct SamplingMethod {
  Method method;
  SamplerClaim (*claim)(const SamplerRequest&);
  bool only_when_forced = false;
};

// Best first. The first to claim the core gets it.
constexpr std::array sampling_methods{
    SamplingMethod{Method::importance, claim_importance},
    SamplingMethod{Method::mcmc, claim_mcmc},
    SamplingMethod{Method::smc, claim_smc},
    SamplingMethod{Method::laplace, claim_laplace, true},
};

const Unknown* simulated_unknown(const Part& part) {
  const auto found = std::find_if(part.unknowns.begin(), part.unknowns.end(),
                                  [](const Unknown& unknown) { return !unknown.prior.has_density(); });
  return found == part.unknowns.end() ? nullptr : &*found;
}

class Solver {
 public:
  Solver(const Part& part, const Settings& settings, std::size_t& gradient_count)
      : settings_(settings), gradient_count_(gradient_count), forced_(settings.method) {
    fit_.declared = part;
    valued_ = absorb_values(match_simulators(part));
    bounded_ = absorb_bounds(valued_.rest);
    start_from(bounded_);
  }

  Fit solve(bool only_reducing) && {
    if (const Unknown* simulated = simulated_unknown(bounded_)) {
      if (!only_reducing) solve_without_density(*simulated);
    } else {
      reduce();
      check_possible();
      if (!only_reducing) solve_core();
      check_rounding();
    }
    gather_reductions();
    return std::move(fit_);
  }

 private:
  bool allows(Method method) const { return !forced_ || forced_ == method; }

  void start_from(const Part& part) {
    fit_.core = part;
    fit_.method = Method::conjugate;
    reductions_ = {valued_};
  }

  void refuse(Method method, Refusal refusal) {
    if (forced_ == method) throw cannot_apply(method, refusal);
    fit_.steps.push_back({method, {}, {std::move(refusal)}});
  }

  void take(Method method, Reduction reduction, bool with_refusals = true) {
    if (!with_refusals) reduction.refusals.clear();
    fit_.steps.push_back({method, std::move(reduction.working), std::move(reduction.refusals)});
    if (!reduction.removed_any()) return;
    fit_.method = std::max(fit_.method, method);
    fit_.core = std::move(reduction.rest);
    reductions_.push_back(std::move(reduction));
  }

  void reduce_by(bool conjugacy, bool enumeration) {
    start_from(bounded_);
    fit_.steps.clear();
    // Labels go first: integrating out the weights of a mixture would tie all its labels together.
    if (enumeration) take(Method::enumeration, sum_out_labels(fit_.core), false);
    if (conjugacy && !fit_.core.unknowns.empty())
      take(Method::conjugate, collapse_conjugate(fit_.core, {}, settings_.threads));
    if (enumeration && !fit_.core.unknowns.empty()) take(Method::enumeration, enumerate(fit_.core));
  }

  // A forced method gets help from the exact ones only where it cannot do without.
  void reduce() {
    if (!forced_) return reduce_by(true, true);
    if (forced_ == Method::simulation) return;
    reduce_by(forced_ == Method::conjugate, forced_ != Method::conjugate);
    const std::size_t left = fit_.core.size();
    if (is_sampled(*forced_) && left == 0) reduce_by(false, false);
    if ((forced_ == Method::enumeration && left > 0) || (forced_ == Method::quadrature && left > 2))
      reduce_by(true, true);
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

  Refusal last_refusal(Method method) const {
    for (auto step = fit_.steps.rbegin(); step != fit_.steps.rend(); ++step) {
      if (step->method == method && !step->refusals.empty()) return step->refusals.front();
    }
    const Part& rest = fit_.core.unknowns.empty() ? fit_.declared : fit_.core;
    return {fmt::format("it does not suit {}", rest.names()), rest.unknowns.front().span};
  }

  void solve_core() {
    const bool is_solved = fit_.core.unknowns.empty();
    if (forced_ && *forced_ <= Method::enumeration && (!is_solved || fit_.method != forced_)) {
      throw cannot_apply(*forced_, last_refusal(*forced_));
    }
    if (is_solved || try_quadrature() || try_simulation()) return;
    for (const SamplingMethod& sampling : sampling_methods) {
      if (!allows(sampling.method) || (sampling.only_when_forced && !forced_)) continue;
      if (try_sampler(sampling.method, sampling.claim, fit_.core)) return temper_if_stuck();
      if (sampling.method == Method::importance && forced_ &&
          try_sampler(Method::importance, claim_weighting, fit_.core))
        return;
      if (forced_) throw cannot_apply(*forced_, last_refusal(*forced_));
    }
    if (try_sampler(Method::importance, claim_weighting, fit_.core)) return;
    const Refusal refusal = last_refusal(Method::mcmc);
    throw Error("no method can fit {}: {}", fit_.core.names(), refusal.reason).at(refusal.span);
  }

  void solve_without_density(const Unknown& simulated) {
    const Refusal no_density{fmt::format("`{}` comes from a simulator, which has no density", simulated.name),
                             simulated.span};
    if (forced_ && forced_ != Method::simulation && forced_ != Method::importance)
      throw cannot_apply(*forced_, no_density);
    refuse(Method::conjugate, no_density);
    if (try_simulation()) return;
    start_from(valued_.rest);
    if (try_sampler(Method::importance, claim_weighting, fit_.core)) return;
    const Refusal refusal = last_refusal(Method::importance);
    throw Error("no method can fit {}: {}, and {}", fit_.core.names(), no_density.reason, refusal.reason)
        .at(refusal.span);
  }

  bool try_quadrature() {
    if (!allows(Method::quadrature)) return false;
    auto claim = Quadrature::claim(fit_.core, settings_);
    if (auto* refusal = std::get_if<Refusal>(&claim)) {
      refuse(Method::quadrature, std::move(*refusal));
      return false;
    }
    fit_.quadrature = std::get<0>(std::move(claim));
    fit_.method = Method::quadrature;
    return true;
  }

  // Simulation draws from the priors as they were declared, so it gives up what the exact methods took out.
  bool try_simulation() {
    if (!allows(Method::simulation)) return false;
    const auto is_normalised = [](const Unknown& unknown) { return unknown.prior.is_normalised(); };
    const Part& part =
        std::all_of(bounded_.unknowns.begin(), bounded_.unknowns.end(), is_normalised) ? bounded_ : valued_.rest;
    if (!try_sampler(Method::simulation, claim_simulation, part)) {
      if (forced_) throw cannot_apply(*forced_, last_refusal(*forced_));
      return false;
    }
    start_from(part);
    for (Fit::Step& step : fit_.steps) step.working.clear();
    fit_.method = Method::simulation;
    return true;
  }

  bool try_sampler(Method method, SamplerClaim (*claim_by)(const SamplerRequest&), const Part& part) {
    const Key seed = combine(combine(settings_.seed, fit_.declared.key()), static_cast<Key>(method));
    SamplerClaim claim = claim_by({part, settings_, seed, gradient_count_, forced_.has_value()});
    if (auto* refusal = std::get_if<Refusal>(&claim)) {
      fit_.steps.push_back({method, {}, {std::move(*refusal)}});
      return false;
    }
    fit_.sampler = std::get<0>(std::move(claim));
    fit_.method = method;
    return true;
  }

  // Chains that sit in different modes cannot weigh them. In a few dimensions tempering can.
  void temper_if_stuck() {
    constexpr std::size_t most_dimensions = 12;
    if (forced_ || fit_.method != Method::mcmc || fit_.core.size() > most_dimensions) return;
    // Under an improper prior the chains may be drifting for ever, and tempering would spend all its time on that.
    const auto may_be_improper = [](const Unknown& unknown) { return unknown.prior.is_improper(); };
    if (std::ranges::any_of(fit_.core.unknowns, may_be_improper)) return;
    const std::optional<Diagnostic> doubt = fit_.sampler->doubt();
    if (!doubt || fit_.sampler->diagnostics().r_hat.value_or(1) < 1.1) return;
    const std::shared_ptr<Sampler> chains = fit_.sampler;
    if (try_sampler(Method::smc, claim_smc, fit_.core) && !fit_.sampler->doubt()) {
      fit_.steps.push_back({Method::mcmc, {}, {{doubt->message, doubt->span}}});
      return;
    }
    fit_.sampler = chains;
    fit_.method = Method::mcmc;
  }

  // Weights are differences of log densities, which a double cannot hold beside a huge total. Closed forms take no such
  // differences, and quadrature sees the noise in its own error.
  void check_rounding() {
    const bool is_summed = fit_.method == Method::enumeration && fit_.core.unknowns.empty();
    const double size = fit_.sampler ? fit_.sampler->typical_log_density()
                        : is_summed  ? fit_.log_evidence().values[0]
                                     : 0;
    if (!std::isfinite(size) || std::abs(size) < (is_summed ? 1e11 : 1e13)) return;
    const Part& part = fit_.declared;
    fit_.rounding_doubt = {
        fmt::format("the log density of {} is about {:.0e}, so rounding may hide its shape", part.names(), size),
        "look for a value that is mistyped, or a scale that is far too small for the data",
        part.terms.empty() ? part.unknowns.back().span : part.terms.back().span};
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
  std::vector<Reduction> reductions_;
  Fit fit_;
};

}  // namespace

std::optional<Diagnostic> Fit::doubt() const {
  const std::optional<Diagnostic> of_run = sampler ? sampler->doubt() : std::nullopt;
  return of_run ? of_run : rounding_doubt;
}

Estimates Fit::log_evidence() const {
  if (quadrature) return quadrature->log_evidence();
  if (sampler) return sampler->log_evidence();
  return {{core.unknowns.empty() ? (core.log_prior() + core.log_likelihood()).value() : 0}, {0}};
}

Fit solve(const Part& part, const Settings& settings, std::size_t& gradient_count, bool only_reducing) {
  return Solver(part, settings, gradient_count).solve(only_reducing);
}

// The error belongs to the query, so the statement that stands in the way is named in words.
Error cannot_apply(Method method, const Refusal& refusal) {
  return Error("the method \"{}\" cannot apply: {}{}", name_of(method), refusal.reason,
               refusal.span ? fmt::format(" (line {})", refusal.span.line()) : "")
      .hint("`set method = \"auto\"` lets bmod choose");
}

}  // namespace bmod
