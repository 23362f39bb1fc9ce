// Continuous unknowns as functions of free coordinates, which range over all the reals.
#pragma once

#include "runtime/infer/part.hpp"

namespace bmod {

std::size_t free_size(const Unknown& unknown);  // a simplex of K has K - 1

struct Constrained {
  Expr value;
  Expr log_jacobian;  // a single number, with every constant
};

// The unknown's value at `free`, which has free_size(unknown). Bounds may mention the unknown's parents.
Constrained constrain(const Unknown& unknown, const Expr& free);

// The inverse of `constrain`.
Expr unconstrain(const Unknown& unknown, const Expr& value);

// A part's density over the free coordinates of all its continuous unknowns. Discrete ones stay as they are.
struct Unconstrained {
  explicit Unconstrained(const Part& part);

  Expr free;                 // one unknown that holds all the coordinates
  std::vector<Expr> values;  // of each unknown of the part
  Expr log_prior, log_likelihood, log_jacobian;
  Substitution in_free;              // replaces each continuous unknown by its value
  std::vector<std::size_t> offsets;  // where each unknown's coordinates start, and then their total

  Expr coordinates(std::size_t unknown) const;
  Expr log_density() const;  // their sum: NaN means density 0
};

// What a point consists of: the free coordinates, and then the part's discrete unknowns.
std::vector<Expr> point_nodes(const Part& part, const Unconstrained& space);

// The part's unknowns at such points, a row each.
Points constrained_points(const Part& part, const Unconstrained& space, std::span<const double> rows);

// The inverse of `constrained_points`.
std::vector<double> free_rows(const Part& part, const Points& points);

// Each of `count` rows, moved away from another by `stride` times the gap between their free coordinates.
std::vector<double> stepped_out(const Unconstrained& space, std::span<const double> rows, std::size_t count,
                                double stride);

}  // namespace bmod
