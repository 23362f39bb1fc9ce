// Arithmetic on the short vectors of a trajectory. For source files only: it brings in Eigen.
#pragma once

#include <Eigen/Core>
#include <vector>

namespace bmod::mcmc {

inline Eigen::Map<Eigen::VectorXd> view(std::vector<double>& v) { return {v.data(), std::ssize(v)}; }
inline Eigen::Map<const Eigen::VectorXd> view(const std::vector<double>& v) { return {v.data(), std::ssize(v)}; }

}  // namespace bmod::mcmc
