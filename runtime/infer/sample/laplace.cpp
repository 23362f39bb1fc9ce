// Draws from the Normal approximation at the mode. Their importance weights say how wrong it is.
#include <array>
#include <cmath>

#include "runtime/infer/sample/normal_fit.hpp"

namespace bmod {
namespace {

Proposal heaviest_normal(const NormalFit& fit) { return Proposal({fit.shapes[0]}, std::array{1.0}, {}); }

// A light mode counts by what it adds to a variance.
bool leaves_out_a_mode(const NormalFit& fit) {
  constexpr double most_share = 0.001, most_added_variance = 0.02;
  const std::vector<double> shares = normalised_weights(fit.log_masses);
  double added = 0;
  for (std::size_t k = 1; k < shares.size(); ++k)
    added += shares[k] * fit.shapes[0].squared_distance(fit.shapes[k].centre);
  return 1 - shares[0] > most_share || added > most_added_variance;
}

class LaplaceSampler : public NormalFitSampler {
 public:
  LaplaceSampler(const SamplerRequest& request, NormalFit fit, Rng rng)
      : NormalFitSampler(request, std::move(fit), std::move(rng), heaviest_normal) {
    draw(wanted_.value_or(default_draws));
    LaplaceSampler::publish();
    misses_mass_ = std::max(mass_out_of_reach(), mass_in_thin_tails()) > most_missed_if_forced;
  }

  const std::vector<double>* correction_weights() const override { return &draws_.smoothed.weights; }

  Diagnostics diagnostics() const override {
    return {.draws = draws_.size(), .ess = static_cast<double>(draws_.size()), .pareto_k = draws_.smoothed.pareto_k};
  }

  std::optional<Diagnostic> doubt() const override {
    const std::string hint = "`set method = \"auto\"` lets bmod choose";
    if (!fit_.is_complete || leaves_out_a_mode(fit_)) {
      return Diagnostic{
          fmt::format("the posterior of {} has several modes, and a Normal covers only one", part_.names()), hint};
    }
    if (draws_.smoothed.pareto_k < most_pareto_k) return misses_mass_ ? std::optional(missed_mass()) : std::nullopt;
    return Diagnostic{
        fmt::format("the posterior of {} is too unlike a Normal for the error to be measured (Pareto k is {:.2f})",
                    part_.names(), draws_.smoothed.pareto_k),
        hint};
  }

  Estimates log_evidence() override {
    const Estimates corrected = draws_.log_evidence();
    return {{fit_.log_masses[0]}, {std::abs(corrected.values[0] - fit_.log_masses[0]) + corrected.errors[0]}, doubt()};
  }

 private:
  void publish() override { points_ = constrained_points(part_, fit_.space, draws_.points); }

  bool misses_mass_ = false;
};

}  // namespace

SamplerClaim claim_laplace(const SamplerRequest& request) {
  Rng rng(request.seed);
  Claim<NormalFit> fit = NormalFit::claim(request, {.evaluations = 5000, .factor_dimensions = 3000}, rng);
  if (const auto* refusal = std::get_if<Refusal>(&fit)) return *refusal;
  return std::make_shared<LaplaceSampler>(request, std::get<NormalFit>(std::move(fit)), std::move(rng));
}

}  // namespace bmod
