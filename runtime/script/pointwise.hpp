// Functions that cannot be written on the graph, and so run on numbers at each point: simulators, and those whose
// loops depend on unknowns.
#pragma once

#include <array>

#include "runtime/script/functions.hpp"
#include "stdlib/distributions/distribution.hpp"

namespace bmod {

// Its value is a node that runs the function. It has no gradient.
Value pointwise_call(std::shared_ptr<const Closure> function, const Arguments& arguments);

// A distribution that can only be drawn from.
Value simulator_call(std::shared_ptr<const Closure> function, const Arguments& arguments);

// The value that a `~` in a running simulator draws.
Value draw_value(const Statement& statement, Scope& frame);

// The same, for a distribution of the table whose arguments have been evaluated.
Value draw_from(const DistributionEntry& entry, const Statement& statement, std::span<const Value> values,
                Context& context);

// One run of a simulator over a number of draws.
class Drawing {
 public:
  explicit Drawing(Rng& rng) : rng(rng) {}

  static constexpr std::size_t most_arguments = 4;

  // A statement whose arguments stay the same builds its distribution once, and draws ahead.
  struct Stock {
    const Statement* statement;
    std::array<double, most_arguments> arguments{not_a_number};
    Dist dist;
    Element element = Element::number;
    std::vector<double> draws;
    std::size_t batch = 1;
    std::optional<bool> passes_arguments_on;  // unchanged, as the parameters of a scalar family
  };

  Rng& rng;
  std::vector<Stock> stocks;
};

}  // namespace bmod
