// The numbers and dates along an axis.
#pragma once

#include "runtime/plot/figure.hpp"

namespace bmod {

struct Tick {
  double value;
  std::string text;
};

// Round numbers or dates: at most `most` of them, unless that would leave fewer than two.
std::vector<Tick> round_ticks(const Scale& scale, std::size_t most);

// The same, and few enough that their labels fit side by side in `cells` characters.
std::vector<Tick> ticks_across(const Scale& scale, double cells);

}  // namespace bmod
