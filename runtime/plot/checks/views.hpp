// The ways in which kind="check" sets data against replicates. Each adds a panel for each group, and its notes.
#pragma once

#include "runtime/plot/checks/envelope.hpp"
#include "runtime/plot/checks/replicates.hpp"

namespace bmod {

void add_density_check(const PlotCall& call, const Observed& observed, std::span<const DataSet> replicates,
                       Figure& figure);
void add_rootogram(const PlotCall& call, const Observed& observed, std::span<const DataSet> replicates, Figure& figure);
void add_label_counts(const PlotCall& call, const Observed& observed, std::span<const DataSet> replicates,
                      Figure& figure);

// False, with nothing added, unless each row has one of two values, and their chances differ from row to row.
bool add_calibration(const PlotCall& call, const Observed& observed, Figure& figure);

PendingFigure statistic_check(const PlotCall& call);

}  // namespace bmod
