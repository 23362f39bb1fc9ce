// Proposals for a scale, from a histogram of its posterior given the labels. The cells are fine wherever the prior or
// any cluster could put mass, so one table serves an empty component, a single row and a tight group alike.
#pragma once

#include <Eigen/Core>

#include "runtime/infer/sample/clusters/cluster.hpp"
#include "runtime/infer/sample/clusters/structure.hpp"

namespace bmod::clusters {

class ScaleTable {
 public:
  ScaleTable(const Structure& structure, std::size_t scale);

  // False if some of the prior lies where its density cannot be computed.
  bool holds_prior() const;

  // The others use the histogram that this made last. Both arguments go by component.
  void weigh(std::span<const Cluster> clusters, std::span<const MeanPrior> priors);
  double draw(Rng& rng) const;
  double log_density(double x) const;

 private:
  struct User {
    std::size_t component;
    Eigen::ArrayXd log_sds, variances;
  };

  std::vector<double> edges_;
  Eigen::ArrayXd log_priors_;  // the masses of the cells
  std::vector<User> users_;
  Eigen::ArrayXd chances_;
  bool is_of_rows_ = true;  // otherwise the chances are the prior's already
};

}  // namespace bmod::clusters
