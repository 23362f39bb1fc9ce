// Generalised Pareto fits to tails (Vehtari et al., "Pareto smoothed importance sampling").
#pragma once

#include <span>
#include <vector>

namespace bmod {

// Weights that sum to 1, from their logs. NaN counts as -inf.
std::vector<double> normalised_weights(std::span<const double> log_weights);
double effective_size(std::span<const double> weights);  // of weights that sum to 1
double log_mean_exp(std::span<const double> logs);

struct SmoothedWeights {
  std::vector<double> weights;  // they sum to 1
  double pareto_k = 0;          // -inf where the ratios have no tail at all
  double ess = 0;
};

// `efficiency` is what one draw is worth beside an independent one: dependent draws need a longer tail.
SmoothedWeights smooth_weights(std::span<const double> log_ratios, double efficiency = 1);

// The shape of the heavier tail of the values, weighted as in Points. Above 0.5 they have no variance, and above 1 no
// mean. It is -inf where they have no tail to fit.
double tail_shape(std::span<const double> values, std::span<const double> weights = {});

}  // namespace bmod
