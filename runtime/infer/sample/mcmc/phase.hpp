// A point of a Hamiltonian trajectory, in whitened coordinates: the momentum is standard Normal.
#pragma once

#include <cstddef>
#include <vector>

namespace bmod::mcmc {

struct Phase {
  explicit Phase(std::size_t dimension) : position(dimension), momentum(dimension), gradient(dimension) {}

  std::vector<double> position, momentum, gradient;
  double log_density = 0;
  double energy = 0;
};

// What one transition did.
struct Outcome {
  double acceptance = 0;  // the mean chance, over its steps, that Metropolis would take the step
  double step = 0;
  unsigned depth = 0, gradients = 0;
  bool moved = false, diverged = false;
  bool is_rough = false;  // a glide met a wall, or a neck too narrow for its step
};

}  // namespace bmod::mcmc
