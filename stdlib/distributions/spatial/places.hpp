// Places and which of them are neighbours.
#pragma once

#include "lang/numeric/network.hpp"
#include "lang/values/arguments.hpp"

namespace bmod {

struct Neighbours {
  // From the arguments `n`, `from` and `to`. A pair that is listed again, either way round, counts once.
  explicit Neighbours(const Bound& call);

  std::size_t size() const { return adjacent.size(); }
  Expr degrees() const;
  Expr differences(const Expr& x) const;  // along each edge
  Expr part_sums(const Expr& x) const;
  // The places that `start` reaches through those that are open, nearest first. It closes them.
  Index reach(std::uint32_t start, std::vector<bool>& is_open) const;

  Axis axis;
  std::vector<Edge> edges;
  std::vector<Index> adjacent;
  std::vector<Index> parts;  // that are connected
  Index part_of;
  Key key = 0;
};

}  // namespace bmod
