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
  void put_in_order(Points& points) const;
  void shuffle(Points& points, Rng& rng) const;
  double log_copies() const;

 private:
  void reorder(std::span<double> row, const Index& order) const;

  std::size_t components_ = 0;
  std::vector<std::pair<std::size_t, std::size_t>>
      arrays_;       // that have a row for each: the first column, and its width
  Unknown ordered_;  // by the first number of each row
  std::size_t ordered_column_ = 0;
};

}  // namespace bmod
