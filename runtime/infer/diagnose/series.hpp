// Estimates from the values that one quantity took at the points of a run, each with its Monte Carlo error.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "runtime/infer/diagnose/ranks.hpp"

namespace bmod {

struct Series {
  std::span<const double> values;
  std::span<const double> weights;  // as in Points
  std::size_t chains = 0;           // likewise

  std::span<const Ranked> sorted() const;  // by value; made once, for the quantiles and R-hat alike
  mutable std::vector<Ranked> ranked;
};

struct Sampled {
  double value = 0;
  double error = 0;
  double ess = 0;  // a constant series is worth its length
};

Sampled sample_mean(const Series& series);
Sampled sample_sd(const Series& series);
// A series of whole numbers gives one of its values.
std::vector<Sampled> sample_quantiles(const Series& series, std::span<const double> levels);

struct Mixing {
  double bulk_ess = 0, tail_ess = 0;
  std::optional<double> r_hat;  // rank-normalised and split; none for independent or constant points
};
Mixing mixing(const Series& series);
std::optional<double> r_hat_of(const Series& series);  // the same R-hat, for less work

}  // namespace bmod
