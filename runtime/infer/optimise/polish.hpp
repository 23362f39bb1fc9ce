// From the end of a climb to a local maximum of any kind: smooth, on a bound, or at a kink or a jump.
#pragma once

#include "runtime/infer/optimise/climb.hpp"
#include "stdlib/random.hpp"

namespace bmod {

// An end of a coordinate's axis, at which its unknown meets a finite bound.
struct Edge {
  std::uint32_t coordinate = 0;
  double side = -1;
};

struct Peak : Summit {
  std::vector<Edge> edges;          // those that it lies on
  std::vector<double> uncertainty;  // of each coordinate
  bool is_regular = false;          // Newton's method converged on the coordinates that are off the edges
  std::optional<Edge> unbounded;    // the height rises without limit towards this
};

Peak polish(const Surface& surface, std::span<const Edge> edges, Summit start, Rng& rng);

// Whether `far` lies a long way along a level ridge from `near`, where rounding may lift it and takes its digits.
bool has_drifted(const Surface& surface, const Summit& near, const Summit& far);

}  // namespace bmod
