#include "runtime/plot/checks/envelope.hpp"

#include <algorithm>
#include <cmath>

#include "lang/base/interrupt.hpp"
#include "runtime/io/digits.hpp"
#include "runtime/plot/sample.hpp"

namespace bmod {
namespace {

// Each curve's squared distance from the mean of all. A point counts by its own variance plus the average one, so that
// neither the bulk nor a few stray values in a tail decide. The data are one curve among the others, so under the model
// their rank is uniform.
std::vector<double> distances_from_rest(std::span<const std::vector<double>* const> curves) {
  const std::size_t size = curves[0]->size();
  const auto count = static_cast<double>(curves.size());
  std::vector<double> means(size), variances(size), distances;
  double usual_variance = 0;
  for (std::size_t i = 0; i < size; ++i) {
    for (const auto* curve : curves) means[i] += (*curve)[i] / count;
    for (const auto* curve : curves) variances[i] += std::pow((*curve)[i] - means[i], 2) / count;
    usual_variance += variances[i] / static_cast<double>(size);
  }
  for (const auto* curve : curves) {
    double& distance = distances.emplace_back();
    for (std::size_t i = 0; i < size && usual_variance > 0; ++i)
      distance += std::pow((*curve)[i] - means[i], 2) / (variances[i] + usual_variance);
  }
  return distances;
}

}  // namespace

Envelope envelope_of(const DataSet& data, std::span<const DataSet> replicates, const Index& rows,
                     const CurveOf& curve_of, double level) {
  Envelope found{curve_of(data.only(rows))};
  for (const DataSet& replicate : replicates) {
    poll_interrupt();
    found.replicates.push_back(curve_of(replicate.only(rows)));
  }
  std::vector<const std::vector<double>*> curves{&found.data};
  for (const std::vector<double>& curve : found.replicates) curves.push_back(&curve);
  for (std::size_t i = 0; i < found.data.size(); ++i) {
    std::vector<double> values;
    for (const std::vector<double>& curve : found.replicates) values.push_back(curve[i]);
    const Sample sample(values);
    if (sample.empty()) throw Error("the replicates have no finite value to plot");
    found.low.push_back(sample.quantile((1 - level) / 2));
    found.median.push_back(sample.quantile(0.5));
    found.high.push_back(sample.quantile((1 + level) / 2));
  }
  const std::vector<double> distances = distances_from_rest(curves);
  const auto as_far =
      std::ranges::count_if(distances, [&](double own) { return own >= distances[0] * (1 - 1e-9); }) - 1;
  found.verdict = "p " + chance_text(static_cast<std::size_t>(as_far), replicates.size());
  return found;
}

// The rule of three gives a bound that holds with 95% confidence.
std::string chance_text(double chance, double error, std::size_t trials) {
  const double bound = std::min(1.0, 3 / static_cast<double>(trials));
  if (chance == 0) return "< " + in_decimals(bound, magnitude_of(bound));
  return "= " + with_error(chance, error);
}

std::string chance_text(std::size_t hits, std::size_t trials) {
  const double chance = static_cast<double>(hits) / static_cast<double>(trials);
  return chance_text(chance, std::sqrt(chance * (1 - chance) / static_cast<double>(trials)), trials);
}

}  // namespace bmod
