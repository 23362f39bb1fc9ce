#include "runtime/plan/remedies.hpp"

#include <algorithm>

#include "lang/base/run.hpp"
#include "lang/graph/math.hpp"
#include "runtime/infer/forward.hpp"
#include "runtime/infer/reduce/anchoring.hpp"
#include "runtime/infer/reduce/own_effects.hpp"
#include "runtime/infer/sample/mcmc/mcmc.hpp"
#include "runtime/infer/sample/smc/patchwork.hpp"
#include "runtime/infer/unconstrained.hpp"
#include "runtime/kernel/program.hpp"

namespace bmod {
namespace {

double work_of_one_point(const Part& part, const Unconstrained& space) {
  Program program(point_nodes(part, space), std::array{space.log_density()});
  std::fill_n(program.input(), program.input_size() * lanes, 0.0);
  const std::uint64_t before = work_done();
  program.run();
  return static_cast<double>(work_done() - before) / lanes;
}

// The sampler of a claim, if nothing is wrong with it.
std::shared_ptr<Sampler> if_sound(const SamplerClaim& claim) {
  const auto* sampler = std::get_if<std::shared_ptr<Sampler>>(&claim);
  return sampler != nullptr && !(*sampler)->doubt() ? *sampler : nullptr;
}

// Draws never go where the rule has missed the integrand, as behind a wall. So it is checked beyond them too.
bool is_close(const OwnIntegrals& integrals, const Part& rest, const Points& draws, double most_error) {
  constexpr double stride = 1, most_error_beyond = 0.25;
  if (!(integrals.error_at(draws) < most_error)) return false;
  const Unconstrained space(rest);
  const std::vector<double> outer = stepped_out(space, free_rows(rest, draws), draws.count, stride);
  return integrals.error_at(constrained_points(rest, space, outer)) < most_error_beyond;
}

}  // namespace

std::optional<Diagnostic> fault_of(const Sampler& chains) {
  if (std::optional<Diagnostic> unsettled = unsettled_in(&chains)) return unsettled;
  const Diagnostics found = chains.diagnostics();
  if (found.ess >= least_ess && found.r_hat.value_or(1) <= most_r_hat && found.divergences.value_or(0) == 0)
    return std::nullopt;
  return chains.doubt().value_or(
      Diagnostic{fmt::format("the draws were worth only {:.0f} independent ones", found.ess)});
}

std::optional<Cure> cure_for_neck(const SamplerRequest& request, const Noise& noise) {
  constexpr double ess_for_a_neck = 10 * least_ess;  // it may hold a hundredth of the mass, and visits are long and few
  const Method method = find_method("mcmc").value();
  Cure found{anchored_at_data(request.part, noise), method, method};
  if (!found.reduction.removed_any() || Run::current().deadline.is_up()) return std::nullopt;
  found.sampler = if_sound(claim_mcmc({found.reduction.rest, request.settings, request.seed, request.gradient_count}));
  if (!found.sampler || fault_of(*found.sampler)) return std::nullopt;
  const Diagnostics first = found.sampler->diagnostics();
  found.sampler->extend(static_cast<std::size_t>(ess_for_a_neck / first.ess * static_cast<double>(first.draws)));
  if (found.sampler->doubt()) return std::nullopt;
  const std::optional<Neck> left = find_neck(request.part, [&](std::size_t count) {
    const Expr values = found.reduction.defined()(concat(request.part.nodes()));
    return Points{request.part.nodes(), count, values_at(values, evenly_spread(found.sampler->points(), count))};
  });
  return left && left->doubt ? std::nullopt : std::optional(std::move(found));
}

Remedies::Remedies(const SamplerRequest& request) : request_(request) {}

// Chains may drift for ever under an improper prior, and a user who has set a short run wants no long one.
bool Remedies::are_allowed() const {
  const Settings& settings = request_.settings;
  return std::ranges::none_of(request_.part.unknowns, &Unknown::has_improper_prior) && !settings.warmup &&
         settings.draws.value_or(default_draws) >= default_draws;
}

bool Remedies::find_beforehand() {
  if (!are_allowed()) return false;
  cure = by_patches(claim_shelves(request_));
  has_patchwork_ = failures.empty();
  return cure.has_value();
}

void Remedies::list() {
  constexpr double evaluations_if_easy = 30'000, evaluations_for_counts = 10'000, work_of_patches = 1e9;
  const Part& part = request_.part;
  untried_.emplace();
  if (!are_allowed()) return;
  const Unconstrained space(part);
  const double work = work_of_one_point(part, space);
  if (const std::optional<OwnEffect> own = find_own_effect(part)) {
    const std::size_t left = Unconstrained(Part{own->rest.unknowns}).free.size();
    const bool is_count = has_discrete_prior(own->effect), is_easy = left <= most_quadrature_dimensions || is_count;
    if (left > 0 && (is_easy || left <= most_patchwork_dimensions) &&
        std::ranges::none_of(own->rest.unknowns, has_discrete_prior)) {
      const double evaluations = is_count  ? evaluations_for_counts
                                 : is_easy ? evaluations_if_easy
                                           : patchwork_evaluations;
      untried_->push_back({evaluations * OwnIntegrals::evaluations * work, &Remedies::by_own_integrals});
    }
  }
  if (space.free.size() <= most_patchwork_dimensions_of(part))
    untried_->push_back({patchwork_evaluations * work + work_of_patches, &Remedies::by_patchwork});
}

bool Remedies::find_within(double work) {
  if (!untried_) list();
  for (Remedy& remedy : *untried_) {
    if (cure || remedy.apply == nullptr || remedy.cost > work || Run::current().deadline.is_up()) continue;
    cure = (this->*std::exchange(remedy.apply, nullptr))();
  }
  return cure.has_value();
}

std::optional<Cure> Remedies::by_patchwork() {
  return has_patchwork_ ? by_patches(claim_patchwork(request_)) : std::nullopt;
}

std::optional<Cure> Remedies::by_patches(const SamplerClaim& claim) {
  const Method method = find_method("smc").value();
  const std::shared_ptr<Sampler> sampler = sound_or_noted(method, claim);
  return sampler ? std::optional(Cure{.method = method, .sampler = sampler}) : std::nullopt;
}

std::shared_ptr<Sampler> Remedies::sound_or_noted(Method method, const SamplerClaim& claim) {
  const auto* refusal = std::get_if<Refusal>(&claim);
  if (refusal != nullptr && !refusal->reason.empty()) failures.push_back({method, {}, {*refusal}});
  return if_sound(claim);
}

// What is left is costly to evaluate, so the methods that need fewest points go first. The error of the integrals must
// be lost in that of the method.
std::optional<Cure> Remedies::by_own_integrals() {
  constexpr double most_error_if_exact = 1e-6, most_error_if_sampled = 0.02;
  const OwnEffect own = find_own_effect(request_.part).value();
  const OwnIntegrals integrals(own.effect, own.log_likelihoods);
  Cure found{own.reduced(integrals)};
  const SamplerRequest rest{found.reduction.rest, request_.settings, request_.seed, request_.gradient_count};
  Settings briefly = rest.settings;
  briefly.time_limit = std::min(briefly.time_limit, 1.0);  // for nested lines, which take each halving for a break
  const bool is_count = has_discrete_prior(own.effect);    // then the fault was in the Gibbs steps, not in the shape
  // The strides of many sums leave too many little steps in a plane.
  const bool is_rough = is_count && own.effect.node.size() >= lanes && rest.part.size() > 1;
  const auto claim = is_rough ? Refusal{} : Quadrature::claim(rest.part, briefly);
  if (const auto* quadrature = std::get_if<std::shared_ptr<Quadrature>>(&claim)) {
    Rng rng(rest.seed);
    if (is_close(integrals, rest.part, (*quadrature)->draw(4 * lanes, rng), most_error_if_exact)) {
      integrals.recover(found.reduction, (*quadrature)->draw(32 * lanes, rng));
      found.quadrature = *quadrature;
      return found;
    }
  }
  using Next = std::pair<std::string_view, MethodRow::Sample>;
  const Next chains{"mcmc", claim_mcmc}, patches{"smc", claim_patchwork};
  for (const auto& [name, sample] :
       {Next{"importance", claim_importance}, is_count ? chains : patches, is_count ? patches : chains}) {
    found.method = find_method(name).value();
    if (Run::current().deadline.is_up() || !(found.sampler = sound_or_noted(found.method, sample(rest)))) continue;
    if (is_close(integrals, rest.part, found.sampler->points(), most_error_if_sampled)) {
      integrals.recover(found.reduction, found.sampler->points());
      return found;
    }
    const std::string reason = fmt::format("no short rule integrates `{}` out closely enough", own.effect.name);
    failures.push_back({Method::quadrature, {}, {{reason, own.effect.span}}});
    break;
  }
  return std::nullopt;
}

}  // namespace bmod
