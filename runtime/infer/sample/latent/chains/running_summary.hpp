// Summaries of many numbers from eight chains, in memory that does not grow with the draws.
#pragma once

#include "runtime/infer/sample/replayable.hpp"
#include "runtime/kernel/program.hpp"

namespace bmod::latent {

// The chains must be thinned until little is left of their autocorrelation, since only two lags are measured.
class RunningSummary {
 public:
  // Each chain is split in two after `halfway` draws.
  RunningSummary(std::size_t size, std::size_t halfway) : sums_(size), halfway_(halfway) {}

  void add(const double* cells);  // a draw from each chain

  struct Mixing {
    double ess, r_hat;  // the R-hat is the greater of those of the values and of their squares
    double tail_ess;    // of the squares
  };
  // `persistence` is the autocorrelation of the slowest scale, which bounds how fast the later lags fall off.
  Mixing mixing(std::size_t i, double persistence) const;

  // Adds a row for offset + slope * number i. Whatever is in doubt is left unsettled.
  void describe(std::size_t i, double offset, double slope, std::span<const double> levels, double persistence,
                Marginals& marginals) const;

 private:
  static constexpr std::size_t bins = 64, pilot = 4;
  using Lanes = std::array<float, lanes>;

  // Of the values less a rough centre, in rough sds.
  struct Sums {
    double centre = 0, per_sd = 0;
    std::array<Lanes, 2> firsts{}, seconds{};  // by half
    Lanes thirds{}, fourths{}, last{}, before{}, lag_one{}, lag_two{}, squares_lag{};
    std::array<std::uint32_t, bins> counts{};
  };
  struct Moments {
    double mean, variance, variance_of_squares, kurtosis;
  };

  void start();
  void accumulate(const double* cells);
  Moments moments(const Sums& sums) const;
  double r_hat(const std::array<Lanes, 2>& totals, double variance) const;
  std::pair<double, double> quantile(const Sums& sums, double level) const;  // with the width of its bin

  std::vector<Sums> sums_;
  std::size_t halfway_, length_ = 0;
  std::vector<double> waiting_;  // the first draws, which give the rough centres and sds
};

}  // namespace bmod::latent
