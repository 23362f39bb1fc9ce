// Where a function of the unknowns is 0, beyond the draws or among few of them.
#pragma once

#include "runtime/infer/diagnose/lines.hpp"

namespace bmod::lines {

bool may_cross_zero(const Expr& e);

// A place where one element of such a function is 0, and the draw that it was reached from.
struct Zero {
  Crossing crossing;
  Row start;
  double density;  // of the function near that draw, for one sd
};

// Of the elements whose 0 is fewest sds away, leaving out those that have `most_hits` draws on either side.
std::vector<Zero> zeros_of(std::vector<Expr> functions, const Cloud& cloud, double most_hits);

// The start's own reading, and then those at these steps beyond the crossing, with their densities for one sd.
std::vector<Reading> around(Reader& reader, const Zero& zero, std::span<const double> steps);

}  // namespace bmod::lines
