// The colours of series. They are Okabe and Ito's, which readers with any common colour blindness can tell apart, with
// their yellow darkened so that a thin line shows on white.
#pragma once

#include <array>

#include "runtime/plot/figure.hpp"

namespace bmod {

struct Colour {
  std::string_view hex;
  int terminal_code;  // the nearest of the 256
};

constexpr std::array<Colour, 8> palette{{{"#0072b2", 32},
                                         {"#d55e00", 166},
                                         {"#009e73", 36},
                                         {"#cc79a7", 175},
                                         {"#e69f00", 214},
                                         {"#56b4e9", 117},
                                         {"#8f8519", 142},
                                         {"#666666", 244}}};

constexpr const Colour* colour_of(const Ink& ink) {
  return ink.series == Ink::neutral ? nullptr : &palette[ink.series % palette.size()];
}

}  // namespace bmod
