// Meng and Wong's optimal bridge between the posterior and a Normal fitted to it.
#include "runtime/infer/sample/bridge.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "runtime/infer/diagnose/series.hpp"
#include "runtime/infer/forward.hpp"
#include "runtime/infer/sample/proposal.hpp"

namespace bmod {
namespace {

// Correlations that the draws cannot support are left out, or the fit would be far narrower than the posterior in some
// direction.
std::optional<Ellipse> fit_normal(std::span<const double> rows, std::size_t dimension) {
  const double d = static_cast<double>(dimension), count = static_cast<double>(rows.size()) / d;
  if (count >= 10 * d) return Ellipse::fit(rows, dimension);
  Ellipse diagonal{std::vector<double>(dimension), std::vector<double>(dimension * dimension)};
  for (std::size_t i = 0; i < rows.size(); ++i) diagonal.centre[i % dimension] += rows[i] / count;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    diagonal.factor[i % dimension * (dimension + 1)] += std::pow(rows[i] - diagonal.centre[i % dimension], 2) / count;
  }
  for (double& entry : diagonal.factor) entry = std::sqrt(entry);
  return std::isfinite(diagonal.log_determinant()) ? std::optional(std::move(diagonal)) : std::nullopt;
}

std::vector<double> log_ratios(const Expr& log_density, const Points& points, const Proposal& normal) {
  std::vector<double> ratios = values_at(log_density, points);
  std::ranges::transform(ratios, normal.log_densities(points.values), ratios.begin(),
                         [](double height, double log_drawn) { return std::fmax(height - log_drawn, -infinity); });
  return ratios;
}

Estimates solve_bridge(std::span<const double> at_posterior, std::span<const double> at_normal, std::size_t chains) {
  const double ess = std::min(sample_mean({at_posterior, {}, chains}).ess, static_cast<double>(at_posterior.size()));
  const double share = ess / (ess + static_cast<double>(at_normal.size()));
  std::vector<double> sorted(at_posterior.begin(), at_posterior.end());
  std::ranges::sort(sorted);
  double log_evidence = sorted[sorted.size() / 2];
  std::vector<double> numerators(at_normal.size()), denominators(at_posterior.size());
  const auto mean = [](const std::vector<double>& terms) { return sample_mean({terms}).value; };
  for (int round = 0; round < 1000; ++round) {
    std::ranges::transform(at_normal, numerators.begin(),
                           [&](double l) { return 1 / (share + (1 - share) * std::exp(log_evidence - l)); });
    std::ranges::transform(at_posterior, denominators.begin(),
                           [&](double l) { return 1 / (share * std::exp(l - log_evidence) + 1 - share); });
    const double change = std::log(mean(numerators) / mean(denominators));
    if (!std::isfinite(change)) return {{log_evidence}, {infinity}};
    log_evidence += change;
    if (std::abs(change) < 1e-10) break;
  }
  const Sampled top = sample_mean({numerators}), bottom = sample_mean({denominators, {}, chains});
  return {{log_evidence},
          {std::sqrt(std::log1p(std::pow(top.error / top.value, 2) + std::pow(bottom.error / bottom.value, 2)))}};
}

Estimates judged(Estimates result) {
  // Beyond this error the two sets of draws hardly overlap, and the error itself is too small.
  constexpr double most_error = 0.25;
  if (!(result.errors[0] <= most_error)) {
    result.doubt = {"the draws are too few, or too unlike a Normal distribution, to estimate the evidence from",
                    "raise `draws`, or compare the models by `loo`"};
  }
  return result;
}

}  // namespace

Estimates bridge_log_ratios(std::span<const double> at_posterior, std::span<const double> at_proposal,
                            std::size_t chains) {
  return judged(solve_bridge(at_posterior, at_proposal, chains));
}

Estimates bridge_log_evidence(const Expr& log_density, const Points& draws, Rng& rng) {
  constexpr std::size_t least_draws = 16, most_dimensions = 5000;
  const std::size_t d = draws.width(), stride = std::max<std::size_t>(draws.chains, 1);
  const std::size_t fitted = draws.count / stride / 2 * stride;
  // The Normal is fitted to one half of each chain and bridged to the other, since using a draw for both would bias the
  // result.
  const std::span<const double> first_half = std::span(draws.values).first(fitted * d);
  const std::optional<Ellipse> normal =
      fitted >= least_draws && d > 0 && d <= most_dimensions ? fit_normal(first_half, d) : std::nullopt;
  Estimates result{{not_a_number}, {infinity}};
  if (normal) {
    const Proposal proposal({*normal}, std::array{1.0}, {});
    Points points{
        draws.nodes, draws.count - fitted, {draws.values.begin() + std::ssize(first_half), draws.values.end()}};
    const std::vector<double> at_posterior = log_ratios(log_density, points, proposal);
    points.values = proposal.draw(points.count, rng);
    result = solve_bridge(at_posterior, log_ratios(log_density, points, proposal), draws.chains);
  }
  return judged(std::move(result));
}

}  // namespace bmod
