// Sets of effects that move together, each by a sparse Cholesky factor of its part of the precision.
#pragma once

#include "runtime/infer/sample/latent/algebra/cells.hpp"
#include "runtime/infer/sample/latent/structure/precision.hpp"

namespace bmod::latent {

// Given the scales and the other effects, a block's effects are L⁻ᵀ (centre + noise).
struct Factor {
  Cells entries, centre;
  Cells shifts;  // in place of those, for a LinearFactor
  Pivots pivots;
};

class Block {
 public:
  Block(const Precision& precision, Triangle triangle);

  const Triangle& triangle() const { return triangle_; }
  std::size_t size() const { return triangle_.size(); }
  std::uint64_t work() const { return work_; }

  void take_numbers(const Precision& precision);  // whenever they have changed
  void hold_others(const double* effects);        // after that, and whenever they have moved. The last effect is 1.
  void factorise(const double* multipliers, double* work, Factor& factor) const;

 private:
  // Sums over some cells of the precision.
  struct Sums {
    Lists lists;
    Index cells;
    std::vector<double> numbers;
  };

  const Algebra* algebra_ = &algebra();
  Triangle triangle_;
  std::uint64_t work_;
  Sums inside_;   // an entry of the triangle from the multipliers
  Sums outside_;  // the pull on an effect for each multiplier, from the other effects
  Lists pulls_;   // those multipliers, by effect
  Cells held_;    // what `outside_` sums to, unless there are no other effects
};

// One block of all the effects if that is cheap. Crossed groupings fill it in, so then each large one gets a block that
// leaves out others. None if that is too costly as well. `pass` is the work of one gradient.
std::vector<Block> plan_blocks(const Precision& precision, const Index& groups, double pass);

}  // namespace bmod::latent
