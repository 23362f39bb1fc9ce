// Switches that turn coefficients off, as g does in `g * b` and in `if g then b else 0`.
#pragma once

#include "runtime/infer/part.hpp"

namespace bmod {

// An element of the slab has no say while its element of the switch is off. Both are unknowns of the part.
struct Gate {
  const Unknown *toggle, *slab;
  double off, on;
  Index switches;  // for each element of the slab
};

// Nothing unless every discrete unknown is such a switch.
std::vector<Gate> gates_of(const Part& part);

}  // namespace bmod
