// `~` inside a running simulator.
#pragma once

#include <array>
#include <map>

#include "runtime/script/machine/lookups.hpp"

namespace bmod {

class ScalarFamily;

// For a statement that draws one discrete value: how many it drew, and how many were unlike its first.
struct DrawTally {
  double first = 0;
  std::size_t draws = 0, others = 0;

  double counted(double value) {
    if (draws++ == 0) first = value;
    others += value != first ? 1 : 0;
    return value;
  }
};

// A statement whose arguments stay the same builds its distribution once, and draws ahead.
struct Stock {
  static constexpr std::size_t most_arguments = 4;
  using Values = std::array<Value, most_arguments>;

  const ir::Step* step = nullptr;
  Values arguments;
  Value distribution;
  Element element = Element::number;
  bool is_single = false;    // it gives a number or a text, and nothing left of `~` asks for more
  bool is_constant = false;  // all the arguments are written out
  // Once it has been asked: the family that takes the arguments unchanged as its parameters, or null.
  std::optional<const ScalarFamily*> plain_family;
  std::vector<double> draws;
  std::size_t batch = 1;
  DrawTally tally;

  void refill(std::size_t least, Rng& rng);
  Scalar take_one(Rng& rng) {
    if (draws.empty()) refill(1, rng);
    const double value = draws.back();
    draws.pop_back();
    return {tally.counted(value), element};
  }
  Scalar draw_on(std::span<const Value> numbers, Rng& rng);  // or NaN, if only Drawing::draw can
};

// One run of a simulator over a number of draws.
class Drawing {
 public:
  Drawing(Rng& rng, const Home& home, Context& context) : rng(rng), home(home), era(++context.eras) {}

  Value draw(const ir::Step& step, Frame& frame);
  Stock& stock_for(const ir::Step& step) {
    Stock& stock = stocks_[&step];
    stock.step = &step;
    return stock;
  }
  void add_tallies(std::map<const ir::Step*, DrawTally>& totals) const;

  Rng& rng;
  const Home& home;  // of the simulator, whose names keep their meanings from draw to draw
  const std::uint64_t era;
  Lookups lookups;

 private:
  Value from_table(const DistributionEntry& entry, Stock& stock, Frame& frame);
  Value take(Stock& stock, Frame& frame);

  std::map<const ir::Step*, Stock> stocks_;
};

}  // namespace bmod
