// Replicates are censored as the data were. A row that was cut short keeps its limit. That of any other row was never
// seen, so it is drawn from the Kaplan-Meier estimate of its group's limits, given that it lay beyond the row's value:
// the conditional bootstrap for censored data.
#pragma once

#include "runtime/plot/checks/kaplan_meier.hpp"
#include "runtime/plot/checks/observed.hpp"

namespace bmod {

class Censoring {
 public:
  explicit Censoring(const Observed& observed);

  DataSet applied(std::vector<double> values, Rng& rng) const;

 private:
  // On one side, for one group. Limits on the left are negated, as are the values.
  struct Limits {
    Reading side;
    const Index* rows;
    KaplanMeier estimate;
  };
  bool is_cut(std::size_t row, Reading side) const;

  const Observed& observed_;
  std::vector<Limits> limits_;
};

}  // namespace bmod
