#include "runtime/plan/methods.hpp"

#include <algorithm>
#include <cmath>

#include "runtime/infer/reduce/conjugate.hpp"
#include "runtime/infer/reduce/enumeration.hpp"
#include "runtime/infer/reduce/enumeration/convolution.hpp"
#include "runtime/infer/reduce/factors.hpp"
#include "runtime/infer/reduce/gates.hpp"
#include "runtime/infer/reduce/poisson_totals.hpp"
#include "runtime/infer/reduce/totals.hpp"
#include "runtime/infer/reduce/unmixing.hpp"
#include "runtime/infer/sample/clusters/clusters.hpp"
#include "runtime/infer/sample/latent/latent.hpp"
#include "runtime/infer/sample/mcmc/mcmc.hpp"
#include "runtime/infer/sample/pseudo_priors.hpp"
#include "runtime/infer/sample/shrinkage/shrinkage.hpp"
#include "runtime/plan/events.hpp"
#include "runtime/plan/fit.hpp"

namespace bmod {
namespace {

// Where enumeration is forced, the counts are left for it.
Reduction of_counts(const SamplerRequest& request) {
  return request.settings.method && !request.forced ? Reduction() : absorb_counts(request.part);
}

Reduction of_unread_counts(const SamplerRequest& request) { return set_unread_counts_aside(request.part); }

Reduction of_poisson_totals(const SamplerRequest& request) { return observe_poisson_totals(request.part); }

Reduction of_counts_in_ranges(const SamplerRequest& request) { return absorb_windows_of_counts(request.part); }

// Switches whose coefficients cannot be integrated out wait until those have their pseudo-priors.
Reduction of_labels(const SamplerRequest& request) {
  const auto is_normal = [](const Term& term) {
    return term.kind != Term::Kind::observation || term.dist.traits().is_gaussian;
  };
  if (!std::ranges::all_of(request.part.terms, is_normal) && !gates_of(request.part).empty()) return {};
  Reduction reduction = sum_out_labels(request.part);
  reduction.refusals.clear();  // what stays gets its turn below
  return reduction;
}

Reduction by_conjugacy(const SamplerRequest& request) {
  return collapse_conjugate(request.part, {}, request.settings.threads);
}

Reduction of_factors(const SamplerRequest& request) { return collapse_factor_scores(request.part); }

Reduction of_point_masses(const SamplerRequest& request) { return unmix_priors(request.part); }

Reduction of_slabs(const SamplerRequest& request) {
  return has_unmixed_priors(request.part) ? by_conjugacy(request) : Reduction();
}

Reduction of_totals(const SamplerRequest& request) { return solve_total_for_count(request.part); }

Reduction by_convolution(const SamplerRequest& request) { return convolve_sums(request.part); }

// Gibbs steps visit the settings of many switches sooner than a table of them all is summed at every point.
Reduction by_elimination(const SamplerRequest& request) {
  constexpr std::size_t most_switches = 6;
  std::size_t count = 0;
  for (const Unknown& unknown : request.part.unknowns) count += has_discrete_prior(unknown) ? unknown.node.size() : 0;
  return count > most_switches && has_pseudo_priors(request.part) ? Reduction() : enumerate(request.part);
}

Claim<std::shared_ptr<Quadrature>> claim_quadrature(const SamplerRequest& request) {
  return Quadrature::claim(request.part, request.settings);
}

double quadrature_cost(std::size_t dimensions) {
  return dimensions > most_quadrature_dimensions ? infinity : std::pow(50.0, dimensions);
}

// Warm-up is about as long as the run, and the steps of a trajectory grow as the fourth root of the dimension.
double chains_cost(std::size_t dimensions) { return 2.0 * default_draws * 8 * std::pow(dimensions, 0.25); }

// The stages grow as the root of the dimension, and the sweeps that each needs as the dimension.
double tempering_cost(std::size_t dimensions) { return 2.0 * default_draws * std::pow(dimensions, 1.5); }

// Chains that sit in different modes cannot weigh them. Under an improper prior they may instead be drifting for ever.
bool sit_in_different_modes(const Fit& fit) {
  constexpr double far_apart = 1.1;  // in R-hat
  return (fit.sampler->diagnostics().r_hat.value_or(1) >= far_apart || unsettled_in(fit.sampler.get())) &&
         std::ranges::none_of(fit.core.unknowns, &Unknown::has_improper_prior);
}

// The rows with words go from the most exact to the least. Their places seed the samplers.
constexpr auto rows = std::to_array<MethodRow>({
    {.name = "constant", .words = "It is known, so it is simply computed."},
    {.name = "latent", .run = claim_latent, .goes_first = true},
    {.name = "mcmc", .run = claim_shrinkage, .goes_first = true},
    {.name = "conjugate", .run = of_counts},
    {.name = "conjugate", .run = of_unread_counts},
    {.name = "conjugate", .run = of_poisson_totals, .serves_others = true},
    {.name = "enumeration", .run = of_counts_in_ranges, .serves_others = true},
    // Labels go early: integrating out the weights of a mixture would tie all its labels together.
    {.name = "enumeration", .run = of_labels, .serves_others = true},
    {.name = "conjugate", .run = of_factors},
    {.name = "conjugate", .words = "It is exact: the distribution has a closed form.", .run = by_conjugacy},
    {.name = "enumeration", .run = of_point_masses, .serves_others = true},
    {.name = "conjugate", .run = of_slabs},
    {.name = "enumeration", .run = add_pseudo_priors, .serves_others = true},
    {.name = "enumeration", .run = of_totals, .serves_others = true},
    {.name = "enumeration", .run = by_convolution, .serves_others = true},
    {.name = "enumeration",
     .words = "It is exact: it is a sum over the values of the discrete unknowns.",
     .run = by_elimination,
     .serves_others = true},
    {.name = "quadrature",
     .words = "It is integrated numerically, with no sampling; its error is a bound.",
     .run = claim_quadrature,
     .cost = quadrature_cost},
    {.name = "optimization", .words = "It is found by a search for the maximum."},
    {.name = "simulation",
     .words = "It is estimated from independent draws; its error is a standard error.",
     .run = claim_simulation,
     .from_priors = true,
     .needs_density = false},
    {.name = "latent", .run = claim_latent_core},
    {.name = "mcmc", .run = claim_many_clusters},
    {.name = "importance",
     .words = "It is estimated from weighted draws; its error is a standard error.",
     .run = claim_importance,
     .after_unsettled = {.method = "mcmc",
                         .words =
                             "The weighted draws could not settle this answer, so Markov chains were run for it."}},
    {.name = "mcmc", .run = claim_few_clusters},
    {.name = "mcmc",
     .words = "It is estimated from Markov chains; its error is a standard error.",
     .run = claim_mcmc,
     .cost = chains_cost,
     .after_doubt = {"smc", sit_in_different_modes},
     .is_general = true},
    {.name = "smc",
     .words =
         "It is estimated from particles that move from the prior to the posterior; its error is a standard error.",
     .run = claim_smc,
     .cost = tempering_cost,
     .is_audited = true},
    {.name = "latent",
     .words = "It is estimated from draws that move all the Normal effects at once; its error is a standard error.",
     .run = claim_latent_core,
     .only_when_forced = true},
    {.name = "laplace",
     .words = "It rests on a Normal approximation at the mode; its error is the gap to a weighted correction.",
     .run = claim_laplace,
     .only_when_forced = true,
     .is_approximate = true},
    {.name = "importance", .run = claim_weighting, .needs_density = false, .is_audited = true},
});

constexpr std::optional<Method> place_of(std::string_view name) {
  std::uint8_t place = 0;
  for (const MethodRow& row : rows) {
    if (row.words.empty()) continue;
    if (row.name == name) return static_cast<Method>(place);
    ++place;
  }
  return std::nullopt;
}

static_assert(place_of("constant") == Method::constant && place_of("conjugate") == Method::conjugate &&
              place_of("enumeration") == Method::enumeration && place_of("quadrature") == Method::quadrature &&
              place_of("optimization") == Method::optimization && place_of("simulation") == Method::simulation);

bool can_be_forced(const MethodRow& row) {
  return !row.words.empty() && !std::holds_alternative<std::monostate>(row.run);
}

}  // namespace

Method MethodRow::method() const { return place_of(name).value(); }

std::span<const MethodRow> method_table() { return rows; }

const MethodRow& row_of(Method method) {
  return *std::ranges::find_if(rows,
                               [&](const MethodRow& row) { return !row.words.empty() && row.method() == method; });
}

std::vector<std::string> method_names() {
  std::vector<std::string> names;
  for (const MethodRow& row : rows) {
    if (can_be_forced(row)) names.emplace_back(row.name);
  }
  return names;
}

std::optional<Method> find_method(std::string_view name) {
  const std::optional<Method> method = place_of(name);
  return method && can_be_forced(row_of(*method)) ? method : std::nullopt;
}

}  // namespace bmod
