// Ancestral sampling: each unknown is drawn from its prior, given the values of those before it.
#pragma once

#include "runtime/infer/part.hpp"

namespace bmod {

// Adds columns for `unknowns`, parents first, to each of the points. Their priors are normalised, and mention only
// one another and the points' nodes. Start from Points{.count = n} to draw from a prior.
void draw_forward(std::span<const Unknown> unknowns, Points& points, Rng& rng);

// The same, with a stream for each unknown, so that its draws do not depend on which others are drawn.
void draw_forward(std::span<const Unknown> unknowns, Points& points, Key seed);

// That many of the points, equally weighted. None if there are none.
Points evenly_spread(const Points& points, std::size_t count);

// The value of `e` at each point, a row each. It mentions only the points' nodes.
std::vector<double> values_at(const Expr& e, const Points& points);

// The same, an element at a time. `visit` is given its number and its values, which it may change.
void for_each_column(const Expr& e, const Points& points,
                     const std::function<void(std::size_t, std::span<double>)>& visit);

}  // namespace bmod
