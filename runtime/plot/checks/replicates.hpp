// Data sets that the model makes up: one for each of some draws of its unknowns.
#pragma once

#include "runtime/plot/checks/observed.hpp"

namespace bmod {

constexpr std::size_t usual_replicates = 400;

class Replicates {
 public:
  struct Wish {
    std::size_t most = usual_replicates;
    std::vector<Expr> also;      // unknowns to draw with them
    bool is_given_past = false;  // a row of a series follows the observed rows before it, and not their replicates
  };
  Replicates(const PlotCall& call, const Observed& observed, const Wish& wish);

  const Points& draws() const { return draws_; }
  // In the order of the draws, and a few at a time, so that they need not all be held.
  void for_each(const std::function<void(DataSet)>& visit) const;
  std::vector<DataSet> all() const;

 private:
  void follow_terms(const Model& model);
  void follow_prediction(const Model& model);

  const Observed& observed_;
  Key seed_;
  std::vector<Unknown> fresh_;  // parents first
  Expr rows_;                   // in terms of those, and of the draws
  Points draws_;
};

// Says so, if the replicates are censored.
void note_censoring(const Observed& observed, Figure& figure);

}  // namespace bmod
