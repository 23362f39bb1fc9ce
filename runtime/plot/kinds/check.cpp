// A predictive check: the data among data sets that the model makes up, shown in the way that suits them.
#include <algorithm>
#include <cmath>

#include "runtime/plot/checks/views.hpp"

namespace bmod {
namespace {

Figure single_value_check(const PlotCall& call, const Observed& observed) {
  const Subject replicate = subject_of(call.inference(), observed.replicate.element(observed.rows[0].element).values,
                                       "replicates", observed.span, call.viewpoint);
  Figure figure = densities_of(std::array{
      replicate, Subject{observed.name, observed.span, {observed.set.values[0], {}, observed.data.element}}});
  Panel& panel = figure.panels[0];
  (panel.y.rows.empty() ? panel.x : panel.y).title = observed.name;
  return figure;
}

void add_suited_check(const PlotCall& call, const Observed& observed, Figure& figure) {
  if (add_calibration(call, observed, figure)) return;
  const std::vector<DataSet> replicates = Replicates(call, observed, {}).all();
  const auto is_whole = [](const DataSet& set) {
    return std::ranges::none_of(set.values,
                                [](double value) { return value > std::floor(value) || std::abs(value) > 1e15; });
  };
  if (observed.data.element != Element::number) return add_label_counts(call, observed, replicates, figure);
  const bool are_counts = !call.x_axis.is_log && is_whole(observed.set) &&
                          (observed.is_whole() || std::ranges::all_of(replicates, is_whole));
  (are_counts ? add_rootogram : add_density_check)(call, observed, replicates, figure);
}

}  // namespace

PendingFigure check_plot(const PlotCall& call) {
  if (call.options.has("stat")) return statistic_check(call);
  Figure figure;
  Observed observed = observed_of(call, "check", most_groups(call), figure);
  call.level();
  return [=, &call]() mutable {
    if (observed.rows.size() == 1) return single_value_check(call, observed);
    thin_rows(observed, figure);
    add_suited_check(call, observed, figure);
    arrange_panels(figure);
    figure.notes.emplace_back(envelope_note);
    note_censoring(observed, figure);
    return figure;
  };
}

}  // namespace bmod
