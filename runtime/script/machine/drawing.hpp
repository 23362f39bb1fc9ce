// `~` inside a running simulator.
#pragma once

#include <array>
#include <map>

#include "runtime/script/context.hpp"

namespace bmod {

// One run of a simulator over a number of draws.
class Drawing {
 public:
  explicit Drawing(Rng& rng) : rng_(rng) {}

  Value draw(const ir::Step& step, Frame& frame);

  // For each statement that draws one discrete value: how many it drew, and how many were unlike its first.
  struct Tally {
    double first = 0;
    std::size_t draws = 0, others = 0;
  };
  void add_tallies(std::map<const ir::Step*, Tally>& totals) const;

 private:
  static constexpr std::size_t most_arguments = 4;
  using Values = std::array<Value, most_arguments>;

  // A statement whose arguments stay the same builds its distribution once, and draws ahead.
  struct Stock {
    const ir::Step* step;
    Values arguments;
    Value distribution;
    Element element = Element::number;
    bool is_single = false;                   // it gives a number or a text, and nothing left of `~` asks for more
    bool is_constant = false;                 // all the arguments are written out
    std::optional<bool> passes_arguments_on;  // unchanged, as the parameters of a scalar family
    std::vector<double> draws;
    std::size_t batch = 1;
    Tally tally;
  };

  Stock& stock_for(const ir::Step& step);
  void refill(Stock& stock, std::size_t least);
  Value from_table(const DistributionEntry& entry, Stock& stock, Frame& frame);
  Value next(Stock& stock, Frame& frame);
  Value take(Stock& stock, Frame& frame);

  Rng& rng_;
  std::deque<Stock> stocks_;
  std::vector<Stock*> by_step_;
};

}  // namespace bmod
