// The smoothed density of the data over those of the replicates.
#include <algorithm>
#include <cmath>

#include "runtime/plot/checks/views.hpp"
#include "runtime/plot/sample.hpp"

namespace bmod {
namespace {

constexpr std::size_t curves_shown = 25;

Sample sample_on(const AxisChoice& axis, std::vector<double> values) {
  for (double& value : values) value = axis.is_log ? std::log10(value) : value;
  return Sample(values);
}

// All of the data, and as far as a usual replicate goes, within reason.
Range check_view(const AxisChoice& axis, const Sample& data, std::span<const DataSet> replicates) {
  std::vector<double> lows, highs;
  for (const std::uint32_t k : thinned(replicates.size(), 50)) {
    const Sample sample = sample_on(axis, replicates[k].values);
    if (sample.empty()) continue;
    lows.push_back(sample.values().front());
    highs.push_back(sample.values().back());
  }
  if (lows.empty()) throw Error("the replicates have no finite value to plot");
  const double low = data.values().front(), high = data.values().back(),
               reach = high > low ? 2 * (high - low) : infinity;
  return {std::clamp(Sample(lows).quantile(0.25), low - reach, low),
          std::clamp(Sample(highs).quantile(0.75), high, high + reach)};
}

}  // namespace

// Every curve has the data's bandwidth, so that they differ only as the values do.
void add_density_check(const PlotCall& call, const Observed& observed, std::span<const DataSet> replicates,
                       Figure& figure) {
  const AxisChoice& axis = call.x_axis;
  Range support = observed.replicate.values.data.range();
  if (axis.is_log) support = {std::log10(std::max(support.low, 0.0)), std::log10(support.high)};
  const Sample all = sample_on(axis, observed.set.values);
  if (all.size() < observed.rows.size())
    throw Error("`{}` has values of 0 or less, which have no place on a log axis", observed.name).at(axis.log_span);
  const Range view = axis.limited(check_view(axis, all, replicates));
  for (const Group& group : observed.groups) {
    const Sample data = sample_on(axis, picked(observed.set.values, group.rows));
    const Sample& guide = data.values().size() >= 10 ? data : all;
    const double bandwidth = std::max(best_bandwidth(guide, {guide.values().front(), guide.values().back()}, support,
                                                     static_cast<double>(data.size())),
                                      (view.high - view.low) / 100);
    Panel panel{group.title,
                {observed.name, view.low - bandwidth, view.high + bandwidth},
                {axis.is_log ? "density of the log" : "density", 0}};
    if (axis.is_log) panel.x.ruling = Scale::Ruling::log;
    panel.x.pad(0);
    const std::vector<double> x =
        evenly_spaced(std::max(panel.x.low, support.low), std::min(panel.x.high, support.high), 161);
    const auto curve_of = [&](const DataSet& set) {
      std::vector<double> y(x.size());
      std::ranges::transform(x, y.begin(),
                             kernel_density(sample_on(axis, set.values), {x.front(), x.back()}, support, bandwidth));
      return y;
    };
    const Envelope found = envelope_of(observed.set, replicates, group.rows, curve_of, call.level());
    panel.remark = found.verdict;
    panel.marks.push_back(band_between(x, found.low, found.high, {0, 0.18}));
    panel.marks.back().label = "replicates";
    for (const std::uint32_t k :
         thinned(replicates.size(), curves_shown / std::min<std::size_t>(observed.groups.size(), 3)))
      panel.marks.push_back({.ink = {0, 0.3, 0.35}, .x = x, .y = found.replicates[k], .is_detail = true});
    panel.marks.push_back({.ink = {.weight = 1.1}, .label = observed.name, .x = x, .y = found.data});
    panel.cover_marks();
    panel.y.high = panel.y.high > 0 ? 1.05 * panel.y.high : 1;
    figure.panels.push_back(std::move(panel));
  }
  figure.notes.push_back(fmt::format("The band holds, at each point, the central {:g}% of {} replicates of the data.",
                                     100 * call.level(), replicates.size()));
}

}  // namespace bmod
