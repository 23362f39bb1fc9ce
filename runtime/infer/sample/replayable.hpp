// A run over so many unknowns that it need not keep their draws: it sums them up as they pass, and can make them again.
#pragma once

#include <algorithm>

#include "runtime/infer/sample/sampler.hpp"

namespace bmod {

struct Marginals {
  Estimates table;  // a row for each element: its mean, its sd, and its quantile at each level
  Index unsettled;  // elements whose rows may not be used, so that their draws must be judged one by one
};

class Replayable : public Sampler {
 public:
  static constexpr std::size_t most_kept = 1 << 24;  // numbers

  // Otherwise `points` gives only the first few, which serve to start a search from.
  virtual bool keeps_all() const = 0;
  virtual const Points& outline() const = 0;  // the count, weights and chains of all the draws

  // In all of these e mentions only the part's unknowns.
  virtual bool is_at_hand(const Expr& e) const = 0;  // the effects need not be made again
  // Gives e at all the draws in their order, some at a time, as cells of the kernel whose first lanes are used.
  using Visit = std::function<void(const double* cells, std::size_t used)>;
  virtual void replay(const Expr& e, const Visit& visit) = 0;
  // Nothing if it has no better way than through the draws of each element.
  virtual std::optional<Marginals> marginals(const Expr& e, std::span<const double> levels) = 0;

  Points last_replayed;  // many values are held only until others are wanted
};

constexpr std::size_t few_points(std::size_t width) { return std::clamp<std::size_t>((1 << 17) / width, 1, 64) * 8; }

// Adds those lanes to the rows.
void append_lanes(const double* cells, std::size_t width, std::size_t used, std::vector<double>& rows);

}  // namespace bmod
