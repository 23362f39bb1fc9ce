// With few rows, a thousandth of the mass can lie a hundred sds away: on a shelf where the likelihood has levelled off,
// or along a funnel. It has no peak to climb, and two unknowns may have to move to reach it.
#pragma once

#include "runtime/infer/ellipse.hpp"
#include "runtime/infer/unconstrained.hpp"

namespace bmod {

// An importance sample that dwells on the tails, alone and together.
struct FarDraws {
  std::vector<double> rows;      // of free coordinates
  std::vector<double> shares;    // of the posterior, that each stands for
  std::vector<bool> is_outside;  // well outside the box round a fit's draws
};

// `rows` are equally weighted draws in free coordinates, with that `shape`, and `all_rows` every draw that was made.
// Unless it `is_thorough`, it is empty where a first look finds only light tails.
FarDraws draw_far(const Part& part, const Unconstrained& space, const Ellipse& shape, std::span<const double> rows,
                  std::span<const double> all_rows, bool is_thorough);

}  // namespace bmod
