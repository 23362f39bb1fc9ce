// What lies beyond the draws. From a typical point the density is followed along lines: outwards as far as a double
// goes, up to the poles of a quantity, and across its branches. By Fubini's theorem an integral that diverges along
// almost every such line diverges as a whole, whichever method took it.
#pragma once

#include "runtime/infer/part.hpp"

namespace bmod {

// In all of these the points are draws of the part's unknowns.

struct Divergence {
  double value = 0;  // inf or -inf, or NaN if it goes both ways
  double size = 0;   // how much of it lies within the reach of a double; 0 if none was found
  double unmet = 0;  // about how much of a mean that exists lies beyond the draws
};

// Of the mean of each element of f. Only the unknowns of `axes` are followed outwards.
std::vector<Divergence> divergences(const Part& part, const Points& points, const Expr& f, const UnknownSet& axes);

// For each element of f, about how much of its mean comes from branches that few of the points take, or none. The
// weights stand for the points' own.
std::vector<double> unmet_shares(const Part& part, const Points& points, std::span<const double> weights,
                                 const Expr& f);

// The name and place of an unknown among `axes` in which the density has no finite integral.
std::optional<std::pair<std::string, Span>> improper_direction(const Part& part, const Points& points,
                                                               const UnknownSet& axes);

}  // namespace bmod
