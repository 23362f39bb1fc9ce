// A curve of the data among the same curves of the replicates.
#pragma once

#include "runtime/plot/checks/observed.hpp"

namespace bmod {

struct Envelope {
  std::vector<double> data;
  std::vector<std::vector<double>> replicates;
  std::vector<double> low, median, high;  // at each point
  std::string verdict;                    // "p = 0.42 ± 0.02"
};

using CurveOf = std::function<std::vector<double>(const DataSet&)>;

// Of the rows of one group.
Envelope envelope_of(const DataSet& data, std::span<const DataSet> replicates, const Index& rows,
                     const CurveOf& curve_of, double level);

constexpr std::string_view envelope_note =
    "p is the share of replicates that stray from the rest as far as the data do; near 0, the model fails the check.";

// "= 0.42 ± 0.02", or "< 0.008" for what no trial gave.
std::string chance_text(double chance, double error, std::size_t trials);
std::string chance_text(std::size_t hits, std::size_t trials);

}  // namespace bmod
