// `~` inside a running simulator.
#pragma once

#include <array>
#include <cmath>
#include <map>

#include "runtime/script/machine/lookups.hpp"
#include "runtime/script/machine/probe.hpp"

namespace bmod {

class ScalarFamily;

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
  Turns turns{.wait = std::numeric_limits<std::size_t>::max()};
  double latest = not_a_number;  // of its single draws

  void refill(std::size_t least, Rng& rng);
  Scalar take_one(Rng& rng) {
    if (draws.empty()) refill(1, rng);
    latest = draws.back();
    draws.pop_back();
    return {latest, element};
  }
  // Without Drawing::draw. They give NaN where that is needed.
  Scalar take_ready(Rng& rng) {
    if (!is_constant || !is_single || draws.empty() || turns.wait == 0) return {not_a_number};
    --turns.wait;
    return take_one(rng);
  }
  Scalar draw_on(std::span<const Value> numbers, Rng& rng) {
    const Scalar value = turns.wait == 0 ? Scalar{not_a_number} : draw_plainly(numbers, rng);
    turns.wait -= std::isnan(value.value) ? 0 : 1;
    return value;
  }
  Scalar draw_plainly(std::span<const Value> numbers, Rng& rng);
};

// One run of a simulator over a number of draws.
class Drawing {
 public:
  Drawing(Rng& rng, const Home& home, Context& context, Probe* probe = nullptr)
      : rng(rng), home(home), era(++context.eras), probe_(probe) {}

  void begin_probed_run();
  Value draw(const ir::Step& step, Frame& frame);
  Stock& stock_for(const ir::Step& step) {
    const auto [found, is_new] = stocks_.try_emplace(&step);
    found->second.step = &step;
    if (is_new && probe_) {
      probe_->choose_wait(found->second.turns, stocks_.size(), rng);
      probed_.push_back(&found->second);
    }
    return found->second;
  }

  Rng& rng;
  const Home& home;  // of the simulator, whose names keep their meanings from draw to draw
  const std::uint64_t era;
  Lookups lookups;

 private:
  Value from_table(const DistributionEntry& entry, Stock& stock, Frame& frame);
  Value take(Stock& stock, Frame& frame);
  Value changed_draw(Stock& stock, Frame& frame);

  Probe* probe_;
  std::vector<Stock*> probed_;  // in the order that they were met
  Stock* leaning_ = nullptr;
  std::map<const ir::Step*, Stock> stocks_;
};

}  // namespace bmod
