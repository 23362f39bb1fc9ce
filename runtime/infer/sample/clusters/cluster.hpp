// The rows that have one label, and their likelihood with the mean integrated out.
#pragma once

#include <algorithm>
#include <cmath>

namespace bmod::clusters {

// Beyond this a variance would leave the range of a double, and no likelihood would tell the difference.
constexpr double farthest_log_sd = 300;

struct Cluster {
  double count = 0, mean = 0, squares = 0;

  void add(double y, double weight = 1) {
    const double gap = y - mean;
    count += weight;
    mean += gap * weight / count;
    squares += weight * gap * (y - mean);
  }
};

struct MeanPrior {
  double centre = 0, variance = 0;
};

// Less the constant of each row. It takes numbers, or Eigen's arrays of them. There must be some row.
template <typename T>
T log_likelihood(const Cluster& rows, MeanPrior prior, const T& log_sd, const T& variance) {
  using std::log;
  const T spread = variance + rows.count * prior.variance;
  const double gap = rows.mean - prior.centre;
  return (1 - rows.count) * log_sd - 0.5 * (rows.squares / variance + log(spread) + rows.count * gap * gap / spread);
}

}  // namespace bmod::clusters
