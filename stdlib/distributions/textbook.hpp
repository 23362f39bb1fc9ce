// A family's formulas as a textbook gives them, for worked solutions.
#pragma once

#include <string_view>

namespace bmod {

struct Dist;

// Each is in the notation of stdlib/notation.hpp, in terms of x and the positional parameters. Any may be empty.
struct Textbook {
  std::string_view density;
  std::string_view mean, variance;  // where they are finite
  std::string_view mode;            // where it lies inside the support
  std::string_view cdf;             // inside the support
};

Textbook textbook_of(const Dist& dist);

}  // namespace bmod
