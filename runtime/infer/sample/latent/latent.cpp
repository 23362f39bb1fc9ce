#include "runtime/infer/sample/latent/latent.hpp"

#include <algorithm>

#include "lang/graph/elements.hpp"
#include "runtime/infer/sample/latent/chains/thinned.hpp"
#include "runtime/infer/sample/latent/weighted.hpp"
#include "runtime/infer/unconstrained.hpp"

namespace bmod {
namespace latent {
namespace {

// The exact methods sum up Normal rows once, which pays if there are very many to each effect. They leave only the
// scales, less a conjugate variance, and quadrature takes those if they are few. But they are slow on a long series.
bool suits_exact_methods(const Structure& structure) {
  constexpr std::size_t long_series = 400, many_numbers_an_effect = 2000;
  if (!structure.curves.empty() || structure.series_steps >= long_series) return false;
  const auto may_be_conjugate = [](const Unknown& scale) {
    return scale.node.size() == 1 && (scale.prior.is(FamilyId::gamma) || scale.prior.is(FamilyId::inverse_gamma));
  };
  std::size_t scales = structure.scales.size();
  const std::vector<Unknown>& priors = structure.scale_priors.unknowns;
  for (std::size_t k = 0, first = 0; k < priors.size(); first += free_size(priors[k++])) {
    const auto is_scaled = [&](const Quadratic& piece) {
      return std::ranges::count(elements_used(std::array{piece.weight, piece.right}, structure.scales), first) > 0;
    };
    if (may_be_conjugate(priors[k]) && std::ranges::all_of(structure.quadratics, is_scaled)) --scales;
  }
  std::vector<Expr> rows;
  for (const Quadratic& piece : structure.quadratics) rows.push_back(piece.left);
  std::size_t numbers = 0;
  for (const Expr& node : topological(rows)) numbers += node.size();
  return scales <= most_quadrature_dimensions || numbers > many_numbers_an_effect * structure.effects.size();
}

double work_of_a_gradient(const Structure& structure, Program& density) {
  constexpr double work_per_effect = 20;  // of a sampler's own, beside the density
  const std::uint64_t before = work_done();
  std::fill_n(density.input(), density.input_size() * lanes, 0);
  density.run();
  return (structure.curves.empty() ? 2.0 : 1.0) * (work_done() - before) + work_per_effect * structure.effects.size();
}

SamplerClaim run_engine(const SamplerRequest& request, const Structure& structure, Precision precision,
                        bool tries_weights) {
  const std::size_t threads = request.settings.threads;
  Program density = density_program(structure, threads);
  std::vector<Block> blocks = plan_blocks(precision, structure.groups, work_of_a_gradient(structure, density));
  if (blocks.empty())
    return Refusal{"the algebra for the effects would cost more than other chains", request.part.unknowns.back().span};
  if (!tries_weights || !structure.curves.empty() || blocks.size() > 1) {
    return thinned_chains(request, structure,
                          std::make_unique<Walkers>(structure, std::move(precision), std::move(blocks),
                                                    std::move(density), threads, request.gradient_count));
  }
  auto marginal = std::make_unique<Marginal>(structure, std::exchange(precision, {}).multipliers, std::move(blocks[0]),
                                             std::move(density), threads);
  if (std::shared_ptr<Sampler> weighted = weighted_draws(request, std::move(marginal))) return weighted;
  return run_engine(request, structure, Precision::of(structure).value(), false);
}

SamplerClaim claim(const SamplerRequest& request, bool is_core) {
  // Independent proposals fail in many dimensions, and sooner if the noise has a say.
  constexpr std::size_t least_effects = 16, many_effects = 200, most_scales = 12, most_scales_if_curved = 8;
  const Span place = request.part.unknowns.empty() ? Span() : request.part.unknowns.back().span;
  const auto pass_over = [&](const char* reason) { return Refusal{request.forced ? reason : "", place}; };
  if (request.settings.chains.value_or(lanes) > lanes) return pass_over("it runs at most eight chains");

  Claim<Structure> found = find_structure(
      request.part, request.forced ? Sizes{1, 1, most_scales} : Sizes{least_effects, many_effects, most_scales});
  if (const auto* refusal = std::get_if<Refusal>(&found)) {
    if (refusal->reason.empty())
      return pass_over("it needs Normal effects in a linear predictor, and at most 12 other numbers, all continuous");
    return is_core && !request.forced ? Refusal{} : *refusal;
  }
  Structure& structure = std::get<Structure>(found);
  if (!request.forced && (suits_exact_methods(structure) != is_core ||
                          (!structure.curves.empty() && structure.scales.size() > most_scales_if_curved))) {
    return Refusal{};
  }
  std::optional<Precision> precision = Precision::of(structure);
  if (!precision) return pass_over("each row holds too many of the effects");
  return run_engine(request, structure, std::move(*precision), !request.settings.chains);
}

}  // namespace
}  // namespace latent

SamplerClaim claim_latent(const SamplerRequest& request) { return latent::claim(request, false); }
SamplerClaim claim_latent_core(const SamplerRequest& request) { return latent::claim(request, true); }

}  // namespace bmod
