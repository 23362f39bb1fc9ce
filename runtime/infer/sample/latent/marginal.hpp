// Normal rows under one factor. Given the scales the effects are then exactly Normal, so they can be integrated out.
#pragma once

#include "runtime/infer/sample/latent/algebra/blocks.hpp"

namespace bmod::latent {

// Scales come as rows, and `draw`, `moments` and `is_exact` take up to a row for each lane.
class Marginal {
 public:
  Marginal(Structure structure, Expr multipliers, Block block, Program density, std::size_t threads);

  const Structure& structure() const { return structure_; }
  const Triangle& triangle() const { return block_.triangle(); }
  std::size_t dimension() const { return structure_.scales.size(); }

  struct Height {
    double log_density, least_pivot_share;
  };
  std::vector<Height> at(std::span<const double> scales, std::size_t count);

  // Whether the model's own density falls away from the mean just as the factor says.
  bool is_exact(std::span<const double> scales, Rng& rng);

  // Cells that last until the next call. The scales follow the effects and the means.
  const double* draw(std::span<const double> scales, Rng& rng);
  struct Moments {
    const double *means, *covariances;  // the second at the entries of the triangle
  };
  Moments moments(std::span<const double> scales);

  void free_memory();

 private:
  struct Workspace {
    Program density, multipliers;
    Factor factor;
  };

  void add_workspace(Program density);
  void factorise(std::span<const double> scales, Workspace& space) const;
  void solve(const double* noise, Workspace& space) const;

  Structure structure_;
  Expr multipliers_;
  Block block_;
  std::size_t threads_;
  std::vector<Workspace> spaces_;  // one for each thread that is at work
  Cells noise_;
};

}  // namespace bmod::latent
