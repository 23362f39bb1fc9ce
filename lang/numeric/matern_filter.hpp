// On a line, a Matern process of smoothness 1/2, 3/2 or 5/2 is Markov in its value and slopes, so a Kalman filter gives
// the density of noisy data in one pass. Hartikainen and Sarkka (2010).
#pragma once

#include <optional>
#include <span>
#include <vector>

namespace bmod {

class MaternFilter {
 public:
  // Nothing unless the first n rows of n hold the distances between points on a line, or minus those.
  static std::optional<MaternFilter> over(std::span<const double> distances, std::size_t n);

  // n distances, from the least to the greatest that occur. A kernel is known by its values there, however it is spelt.
  std::span<const double> probes() const { return probes_; }

  // Of x ~ MvNormal(0, kernel + diag(noise)). Nothing if the kernel is not of the three.
  std::optional<double> log_density(std::span<const double> at_probes, double variance, std::span<const double> noise,
                                    std::span<const double> x) const;

 private:
  std::optional<double> rate_of(std::span<const double> at_probes, double variance, int order) const;

  std::vector<std::size_t> sorted_;
  std::vector<double> gaps_, probes_;  // a gap comes before its point
};

}  // namespace bmod
