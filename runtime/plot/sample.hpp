// Weighted numbers in order, and the density that they suggest.
#pragma once

#include "runtime/plot/figure.hpp"

namespace bmod {

class Sample {
 public:
  // Values that are not finite are left out. Without weights all count alike.
  explicit Sample(std::span<const double> values, std::span<const double> weights = {});

  bool empty() const { return values_.empty(); }
  const std::vector<double>& values() const { return values_; }  // distinct
  const std::vector<double>& masses() const { return masses_; }  // they sum to 1
  std::size_t size() const { return size_; }                     // with repeats
  double effective_size() const { return effective_size_; }
  bool is_whole() const;

  double quantile(double level) const;
  double cdf(double x) const;
  double spread() const;  // an sd that outliers do not sway

 private:
  std::vector<double> values_, masses_, cumulative_;
  std::size_t size_ = 0;
  double effective_size_ = 0;
};

// A function by its values at evenly spaced points. It is 0 beyond them.
struct Tabulated {
  double low = 0, high = 1;
  std::vector<double> heights;

  double step() const { return (high - low) / static_cast<double>(heights.size() - 1); }
  double operator()(double x) const;
};

// A Normal kernel estimate over about `view`. It puts no mass outside `support`, and does not sag at its bounds.
Tabulated kernel_density(const Sample& sample, Range view, Range support, double bandwidth);

// The bandwidth of least integrated squared error, if the sample is worth `worth` independent draws.
double best_bandwidth(const Sample& sample, Range view, Range support, double worth);

}  // namespace bmod
