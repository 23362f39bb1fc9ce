// A proposal of new labels for the rows of a few components: all in one, or shared as quick fits of two, three or four
// Normals would share them. It does not look at the labels that they have, so it splits and merges alike.
#pragma once

#include <array>

#include "lang/graph/expr.hpp"
#include "runtime/infer/sample/clusters/cluster.hpp"
#include "stdlib/random.hpp"

namespace bmod::clusters {

class Regrouping {
 public:
  static constexpr std::size_t most_groups = 4;

  // The data are sorted, and there is at least one.
  Regrouping(std::span<const double> data, std::size_t groups, bool share_scale, Rng& rng);

  Index draw(Rng& rng) const;  // a group for each row
  double log_chance(const Index& labels) const;

 private:
  using Chances = std::array<double, most_groups>;

  std::size_t groups_;
  std::vector<std::vector<Chances>> fits_;  // of one Normal, of two and so on; by row
};

}  // namespace bmod::clusters
