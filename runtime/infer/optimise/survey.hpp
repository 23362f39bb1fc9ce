// A first look along a line: where its density peaks, where it breaks, and where it has died out.
#pragma once

#include <array>
#include <functional>
#include <span>
#include <vector>

namespace bmod::surveying {

using Along = std::function<std::vector<double>(std::span<const double>)>;

// The log of a ratio of densities at which the smaller one underflows.
constexpr double underflow = -745;

// How far a coordinate can go before its unknown overflows, or rounds to a bound.
struct Reach {
  double low = 0, high = 0;
};

struct Curve {
  Along log_density;
  Along regime;  // may be empty
  Reach reach;
  std::vector<double> hints;  // places that are worth a look
};

struct Effort {
  std::size_t scan_points, most_scan_points, most_peaks, most_breaks, most_panels;
  double tolerance;              // relative to the mean of the absolute value
  std::size_t most_twinned = 0;  // peaks beside which a twin is looked for
};

struct Peak {
  double place, scale, log_density;
};

struct Survey {
  std::vector<Peak> peaks;  // highest first; none if the density is 0 wherever it was tried
  std::vector<Peak> dips;   // each with its half width, and the log of the density that is missing at its foot
  std::vector<double> breaks;
  Reach extent;
};

// Close together near 0 and ever further apart, over the values that models commonly take.
std::vector<double> scan_places(Reach reach, std::size_t count);

// Two places, all but equal, on either side of each change of regime between the sorted `places`.
// Gaps are searched in order of the `priorities` of their ends.
std::vector<std::array<double, 2>> find_breaks(const Along& regime, std::span<const double> places,
                                               std::span<const double> priorities, std::size_t most);

Survey survey(const Curve& curve, const Effort& effort);

}  // namespace bmod::surveying
