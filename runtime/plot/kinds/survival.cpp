// The Kaplan-Meier curve of the data, over the band of those of their replicates.
#include <algorithm>
#include <cmath>

#include "runtime/plot/checks/envelope.hpp"
#include "runtime/plot/checks/kaplan_meier.hpp"
#include "runtime/plot/checks/replicates.hpp"

namespace bmod {
namespace {

constexpr std::size_t survival_points = 150, most_censoring_marks = 300;

// A censored count may have ended at its own value, so it is not known to have been at risk there.
KaplanMeier survival_of(const DataSet& set, bool is_whole) {
  std::vector<bool> ends;
  for (const Reading reading : set.readings) ends.push_back(reading == Reading::exact);
  return {set.values, ends, !is_whole};
}

// From `start` to the last of the data. Counts change only at whole numbers.
std::vector<double> survival_times(double start, double end, bool is_whole, bool is_log) {
  std::vector<double> times = is_log ? evenly_spaced(std::log(start), std::log(end), survival_points)
                                     : evenly_spaced(start, end, survival_points);
  for (double& time : times) time = is_log ? std::exp(time) : time;
  for (double& time : times) time = is_whole ? std::round(time) : time;
  times.erase(std::unique(times.begin(), times.end()), times.end());
  return times;
}

void add_kaplan_meier(const DataSet& data, bool is_whole, double start, Mark steps, Panel& panel) {
  const KaplanMeier estimate = survival_of(data, is_whole);
  steps.add(start, 1);
  for (std::size_t k = 0; k < estimate.times.size(); ++k) steps.add(estimate.times[k], estimate.survival[k]);
  steps.add(std::ranges::max(data.values), steps.y.back());
  make_steps(steps.x, steps.y);
  Mark ticks{.ink = {.series = steps.ink.series, .weight = 0.5}, .is_detail = true};
  const auto censored = static_cast<std::size_t>(std::ranges::count(data.readings, Reading::at_least));
  for (std::size_t i = 0; i < data.values.size() && censored <= most_censoring_marks; ++i) {
    const double time = data.values[i], share = estimate.at(time), reach = std::min(0.02, share / 4);
    if (data.readings[i] == Reading::at_least) ticks.add_segment(time, share - reach, time, share + reach);
  }
  panel.marks.insert(panel.marks.end(), {std::move(steps), std::move(ticks)});
}

}  // namespace

PendingFigure survival_plot(const PlotCall& call) {
  Figure figure;
  Observed observed = observed_of(call, "survival", most_groups(call), figure);
  if (observed.data.element != Element::number)
    throw Error("a survival plot needs times, but `{}` is not numbers", observed.name).at(observed.span);
  if (std::ranges::count(observed.set.readings, Reading::at_most) > 0) {
    throw Error(
        "a Kaplan–Meier curve needs values that are exact or at least those given, but `{}` is censored on the left",
        observed.name)
        .hint("kind=\"check\" and kind=\"loo_pit\" take such data")
        .at(observed.span);
  }
  const bool shares_panel = !call.flag("panels", true) && observed.groups.size() > 1;
  return [=, &call, level = call.level()]() mutable {
    thin_rows(observed, figure);
    const std::vector<DataSet> replicates = Replicates(call, observed, {}).all();
    const bool is_whole = observed.is_whole();
    const double least = std::ranges::min(observed.set.values);
    const bool is_log = call.x_axis.is_log && least > 0;
    const double start = is_log ? least : std::min(0.0, least);
    for (std::size_t k = 0; k < observed.groups.size(); ++k) {
      const Group& group = observed.groups[k];
      if (k == 0 || !shares_panel)
        figure.panels.push_back({shares_panel ? "" : group.title, {observed.name}, {"share surviving", 0, 1}});
      Panel& panel = figure.panels.back();
      const DataSet data = observed.set.only(group.rows);
      std::vector<double> times = survival_times(start, std::ranges::max(data.values), is_whole, is_log), again = times;
      const auto curve_of = [&](const DataSet& set) {
        const KaplanMeier estimate = survival_of(set, is_whole);
        std::vector<double> shares;
        for (const double time : times) shares.push_back(estimate.at(time));
        return shares;
      };
      Envelope found = envelope_of(observed.set, replicates, group.rows, curve_of, level);
      if (is_whole) {
        make_steps(times, found.low);
        make_steps(again, found.high);
      }
      panel.marks.insert(panel.marks.begin(), band_between(times, found.low, found.high, {shares_panel ? k : 0, 0.2}));
      panel.marks[0].label = shares_panel ? "" : "replicates";
      if (!shares_panel) panel.remark = found.verdict;
      add_kaplan_meier(data, is_whole, start,
                       {.ink = {shares_panel ? k : Ink::neutral, 1, 0.9},
                        .label = shares_panel ? fmt::format("{} ({})", group.title, found.verdict) : "Kaplan–Meier"},
                       panel);
    }
    for (Panel& panel : figure.panels) {
      panel.cover_marks();
      panel.x.whole = is_whole;
      panel.x.pad(0.02);
      panel.y.pad(0.02);
    }
    arrange_panels(figure);
    figure.notes.push_back(
        fmt::format("The band holds, at each time, the central {:g}% of the Kaplan–Meier curves of {} replicates.",
                    100 * level, replicates.size()));
    figure.notes.emplace_back(envelope_note);
    note_censoring(observed, figure);
    return figure;
  };
}

}  // namespace bmod
