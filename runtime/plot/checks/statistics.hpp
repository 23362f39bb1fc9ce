// `stat=`: functions of the data, at the data and at each replicate.
#pragma once

#include "runtime/plot/checks/observed.hpp"

namespace bmod {

// One number that a function gives, for one group.
struct CheckedStatistic {
  std::string name;
  std::size_t group = 0;
  // Where it depends on unknowns too, the data have no one value. Then this is 0, and the others are differences.
  double observed = 0;
  bool is_difference = false;
  std::vector<double> replicated;
  std::size_t chains = 0;  // of the draws behind those
};

class StatisticReader {
 public:
  // It tries the functions on the data, so that their faults show at once.
  StatisticReader(const PlotCall& call, Observed observed);

  const Observed& observed() const { return observed_; }
  std::vector<CheckedStatistic> replicated() const;  // by name, and then by group

 private:
  Array argument_for(const DataSet& set, const Group& group) const;
  std::vector<Array> results_at(const DataSet& set) const;  // by function, and then by group

  const PlotCall& call_;
  Observed observed_;
  std::vector<std::pair<std::string, Value>> functions_;
  std::vector<Array> at_data_;
  std::vector<std::vector<std::string>> names_;  // of the numbers that each function gives
};

}  // namespace bmod
