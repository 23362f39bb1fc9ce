// The matrix diag(d) - w A of an undirected graph with adjacency matrix A, by a sparse Cholesky factor.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <utility>
#include <vector>

namespace bmod {

using Edge = std::pair<std::uint32_t, std::uint32_t>;

class NetworkFactor {
 public:
  NetworkFactor(std::span<const Edge> edges, std::span<const double> diagonal, double weight);
  ~NetworkFactor();

  double log_determinant() const;
  void solve(std::span<double> x) const;
  void correlate(std::span<double> noise) const;  // from standard Normals to a vector with this precision
  std::vector<double> inverse_diagonal() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace bmod
