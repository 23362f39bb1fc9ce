// The components of a mixture can often be swapped, which makes copies of every mode. One copy is sampled, and the
// draws are dealt out among all of them.
#pragma once

#include "runtime/infer/part.hpp"
#include "runtime/infer/sample/sampler.hpp"

namespace bmod {

class Relabelling {
 public:
  // Nothing unless the density is the same in every order of a few components.
  static std::optional<Relabelling> of(const Part& part, Rng& rng);

  Part in_one_order(Part part) const;
  void shuffle(Points& points, Rng& rng) const;
  double log_copies() const;

 private:
  void reorder(std::span<double> row, const Index& order) const;

  std::size_t components_ = 0;
  Index first_columns_;  // of the arrays that have an element for each
  Unknown ordered_;
};

}  // namespace bmod
