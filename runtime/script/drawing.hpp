// `~` inside a running simulator.
#pragma once

#include <array>

#include "runtime/script/functions.hpp"
#include "stdlib/distributions/distribution.hpp"

namespace bmod {

// One run of a simulator over a number of draws.
class Drawing {
 public:
  explicit Drawing(Rng& rng) : rng(rng) {}

  static constexpr std::size_t most_arguments = 4;
  using Fingerprints = std::array<double, most_arguments>;  // a single number stands for itself

  // A statement whose arguments stay the same builds its distribution once, and draws ahead.
  struct Stock {
    const Statement* statement;
    Fingerprints arguments{not_a_number};
    Dist dist;
    Element element = Element::number;
    std::vector<double> draws;
    std::size_t batch = 1;
    std::optional<bool> passes_arguments_on;  // unchanged, as the parameters of a scalar family

    double take() {
      const double value = draws.back();
      draws.pop_back();
      return value;
    }
    // A draw under other parameters, without building their distribution. NaN where that cannot be done.
    double draw_with(const Fingerprints& numbers, Rng& rng) const;
  };

  Stock& stock_for(const Statement& statement) {
    for (Stock& stock : stocks_) {
      if (stock.statement == &statement) return stock;
    }
    return stocks_.emplace_back(Stock{&statement});
  }

  Rng& rng;

 private:
  std::vector<Stock> stocks_;
};

Drawing::Fingerprints fingerprints_of(std::span<const Value> values);

// The value that a `~` draws.
Value draw_value(const Statement& statement, Scope& frame);

// The same, for a distribution of the table whose arguments have been evaluated.
Value draw_from(const DistributionEntry& entry, const Statement& statement, std::span<const Value> values,
                Context& context);

}  // namespace bmod
