// How often each value occurs: a rootogram for counts, and plain bars for labels.
#include <algorithm>
#include <cmath>

#include "runtime/plot/checks/views.hpp"
#include "runtime/plot/profile.hpp"

namespace bmod {
namespace {

// Runs of whole numbers. The first and the last also take all that lies beyond them.
struct CountBins {
  double first = 0, width = 1;
  std::size_t count = 1;

  double start(std::size_t bin) const { return first + width * static_cast<double>(bin); }
  std::size_t bin_of(double value) const {
    return static_cast<std::size_t>(
        std::clamp(std::floor((value - first) / width), 0.0, static_cast<double>(count - 1)));
  }
};

// A long tail is pooled, so that it does not squeeze the small counts, where models mostly go wrong.
CountBins count_bins(const Sample& data, const Sample& replicated, const AxisChoice& axis) {
  constexpr double most_bins = 40;
  const double rare = std::min(0.1 / static_cast<double>(data.size()), 0.01);
  const double bulk_low = std::min(data.quantile(0.1), replicated.quantile(0.25)),
               bulk_high = std::max(data.quantile(0.85), replicated.quantile(0.75));
  const double reach = std::max(most_bins - 1 - (bulk_high - bulk_low), bulk_high - bulk_low);
  const double low = std::max(std::min(data.values().front(), replicated.quantile(rare)), bulk_low - reach);
  const double high =
      std::min(std::max(data.values().back(), replicated.quantile(1 - rare)), bulk_high + reach - (bulk_low - low) / 2);
  const Range view = axis.limited({low, high});
  const double first = std::ceil(view.low), span = std::max(std::floor(view.high) - first, 0.0) + 1;
  const double width = span <= 1.5 * most_bins ? 1 : std::ceil(span / most_bins);
  return {first, width, static_cast<std::size_t>(std::ceil(span / width))};
}

Panel counts_panel(const Group& group, const Envelope& found, const std::vector<double>& places, double width,
                   const std::string& name) {
  Mark bars{Mark::Kind::bars, {0, 0.5}, name, places, found.data, 0.8 * width}, ranges{.ink = {.weight = 0.7}};
  for (std::size_t i = 0; i < places.size(); ++i) ranges.add_segment(places[i], found.low[i], places[i], found.high[i]);
  const Mark medians{
      Mark::Kind::points, {.weight = places.size() > 20 ? 0.6 : 0.85}, "replicates", places, found.median};
  Panel panel{group.title,
              {.title = name, .whole = true},
              {.title = "count", .low = 0, .whole = true},
              {bars, ranges, medians}};
  panel.remark = found.verdict;
  panel.cover_marks();
  panel.x.low -= 0.6 * width;
  panel.x.high += 0.6 * width;
  panel.y.high *= 1.05;
  return panel;
}

std::string counts_note(const PlotCall& call, std::size_t replicates) {
  return fmt::format("Points are medians, and lines span the central {:g}% of {} replicates of the data.",
                     100 * call.level(), replicates);
}

Sample pooled_values(std::span<const DataSet> replicates) {
  std::vector<double> values;
  for (const std::uint32_t k : thinned(replicates.size(), 100))
    values.insert(values.end(), replicates[k].values.begin(), replicates[k].values.end());
  Sample pooled(values);
  if (pooled.empty()) throw Error("the replicates have no finite value to plot");
  return pooled;
}

}  // namespace

// On the scale of square roots, a count varies by about as much whether it is large or small.
void add_rootogram(const PlotCall& call, const Observed& observed, std::span<const DataSet> replicates,
                   Figure& figure) {
  const Sample data(observed.set.values), replicated = pooled_values(replicates);
  const CountBins bins = count_bins(data, replicated, call.x_axis);
  std::vector<double> places;
  for (std::size_t bin = 0; bin < bins.count; ++bin) places.push_back(bins.start(bin) + (bins.width - 1) / 2);
  const auto roots_of = [&](const DataSet& set) {
    std::vector<double> counts(bins.count);
    for (const double value : set.values) {
      if (!std::isnan(value)) ++counts[bins.bin_of(value)];
    }
    for (double& count : counts) count = std::sqrt(count);
    return counts;
  };
  for (const Group& group : observed.groups) {
    const Envelope found = envelope_of(observed.set, replicates, group.rows, roots_of, call.level());
    Panel& panel = figure.panels.emplace_back(counts_panel(group, found, places, bins.width, observed.name));
    panel.y.title = "count (root scale)";
    panel.y.ruling = Scale::Ruling::root;
  }
  figure.notes.push_back(counts_note(call, replicates.size()));
  const auto has_some = [&](double from, double to) {
    return data.cdf(to) > data.cdf(from) ||
           replicated.cdf(to) - replicated.cdf(from) > 0.2 / static_cast<double>(data.size());
  };
  if (bins.width > 1) figure.notes.push_back(fmt::format("Each bar holds {:g} values.", bins.width));
  if (has_some(-infinity, bins.first - 1)) figure.notes.emplace_back("The first bar also holds all lower values.");
  if (has_some(bins.start(bins.count) - 1, infinity))
    figure.notes.push_back(fmt::format("The last bar holds {} or more.", written(bins.start(bins.count - 1))));
}

void add_label_counts(const PlotCall& call, const Observed& observed, std::span<const DataSet> replicates,
                      Figure& figure) {
  std::vector<Profile> both;
  for (const Sample& sample : {Sample(observed.set.values), pooled_values(replicates)})
    both.push_back({.element = observed.data.element, .values = sample.values(), .masses = sample.masses()});
  const std::vector<double> labels = labels_in(both);
  const auto counts_of = [&](const DataSet& set) {
    std::vector<double> counts;
    for (const double label : labels) counts.push_back(static_cast<double>(std::ranges::count(set.values, label)));
    return counts;
  };
  const std::vector<double> places = evenly_spaced(0, static_cast<double>(labels.size()) - 1, labels.size());
  for (const Group& group : observed.groups) {
    const Envelope found = envelope_of(observed.set, replicates, group.rows, counts_of, call.level());
    Panel& panel = figure.panels.emplace_back(counts_panel(group, found, places, 1, observed.name));
    for (const double label : labels) panel.x.rows.push_back(label_of(label, observed.data.element));
    std::swap(panel.x, panel.y);
    for (Mark& mark : panel.marks) std::swap(mark.x, mark.y);
  }
  figure.notes.push_back(counts_note(call, replicates.size()));
  if (both[0].values.size() > labels.size())
    figure.notes.push_back(
        fmt::format("Only the {} commonest of the {} values are shown.", labels.size(), both[0].values.size()));
}

}  // namespace bmod
