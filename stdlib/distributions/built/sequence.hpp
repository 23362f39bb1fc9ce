// A family of sequences, whose moments are those of each step by itself.
#pragma once

#include "stdlib/distributions/built/built.hpp"

namespace bmod {

class SequenceFamily : public BuiltFamily {
 public:
  using BuiltFamily::BuiltFamily;

  Traits traits() const override { return {.is_sequence = true}; }
  bool is_periodic(const Dist& dist) const override { return any_part_periodic(dist); }

  Expr mean(const Dist& dist) const override {
    const std::optional<Dist> each = marginals(dist, consecutive(dist.size()));
    return each ? each->mean() : Expr();
  }

  Expr variance(const Dist& dist) const override {
    const std::optional<Dist> each = marginals(dist, consecutive(dist.size()));
    return each ? each->variance() : Expr();
  }
};

}  // namespace bmod
