// The words and numbers round a plot.
#pragma once

#include "runtime/plot/figure.hpp"

namespace bmod {

struct Tick {
  double value;
  std::string text;
};

// Multiples of 1, 2 or 5 times a power of ten: at most `most` of them, unless that would leave fewer than two.
std::vector<Tick> round_ticks(const Scale& scale, std::size_t most);

// The same, and few enough that their labels fit side by side in `cells` characters.
std::vector<Tick> ticks_across(const Scale& scale, double cells);

// Users' text made printable, and cut short with "…" if it is wider than `cells`.
std::string fitted(std::string_view text, std::size_t cells);

// The same, but broken into lines at spaces.
std::vector<std::string> wrapped(std::string_view text, std::size_t cells);

}  // namespace bmod
