// R-hat and the effective sample size of chains cut in half (Vehtari et al. 2021, "Rank-normalization, folding, and
// localization").
#pragma once

#include <span>
#include <vector>

namespace bmod {

class SplitChains {
 public:
  // Value i is from chain i % chains.
  SplitChains(std::span<const double> values, std::size_t chains);

  bool is_too_short() const { return length_ < 2; }
  double r_hat() const;
  double ess() const;

 private:
  double autocovariance(std::size_t lag) const;
  std::vector<double> all_autocovariances() const;

  std::size_t chains_, length_;     // a half has length_ draws
  std::vector<double> deviations_;  // from the mean of each half: all first halves, interleaved, then all second halves
  double within_ = 0, between_ = 0;
};

}  // namespace bmod
