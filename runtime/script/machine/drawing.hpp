// `~` inside a running simulator.
#pragma once

#include <array>
#include <map>

#include "runtime/script/machine/lookups.hpp"

namespace bmod {

// One run of a simulator over a number of draws.
class Drawing {
 public:
  explicit Drawing(Rng& rng) : rng_(rng) {}

  Value draw(const ir::Step& step, Frame& frame);
  // Quick ways to the same, once `draw` has met the step. The first is for arguments that are all written out.
  bool from_stock(const ir::Step& step, Value& number) {
    Stock* stock = recent_for(step);
    if (!stock || stock->step != &step || !stock->is_constant || !stock->is_single || stock->draws.empty())
      return false;
    std::construct_at(&number, Scalar{stock->tally.counted(stock->draws.back()), stock->element});
    stock->draws.pop_back();
    return true;
  }
  Scalar draw_on(const ir::Step& step, std::span<const Value> arguments);  // or NaN

  // For each statement that draws one discrete value: how many it drew, and how many were unlike its first.
  struct Tally {
    double first = 0;
    std::size_t draws = 0, others = 0;

    double counted(double value) {
      if (draws++ == 0) first = value;
      others += value != first ? 1 : 0;
      return value;
    }
  };
  void add_tallies(std::map<const ir::Step*, Tally>& totals) const;

  Lookups lookups;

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

  Stock*& recent_for(const ir::Step& step) {
    return recent_[std::bit_cast<std::uintptr_t>(&step) / sizeof step % recent_.size()];
  }
  Stock& stock_for(const ir::Step& step) {
    Stock*& stock = recent_for(step);
    if (!stock || stock->step != &step) stock = &stocks_.try_emplace(&step, Stock{&step}).first->second;
    return *stock;
  }
  Scalar take_one(Stock& stock);
  void refill(Stock& stock, std::size_t least);
  Value from_table(const DistributionEntry& entry, Stock& stock, Frame& frame);
  Value take(Stock& stock, Frame& frame);

  Rng& rng_;
  std::map<const ir::Step*, Stock> stocks_;
  std::array<Stock*, 32> recent_{};
};

}  // namespace bmod
