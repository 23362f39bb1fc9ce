// A statistic of the data within the distribution that it has in the replicates, and its tail probability.
#include <algorithm>
#include <cmath>

#include "runtime/infer/diagnose/series.hpp"
#include "runtime/plot/checks/statistics.hpp"
#include "runtime/plot/checks/views.hpp"
#include "runtime/plot/profile.hpp"

namespace bmod {
namespace {

constexpr std::size_t most_histograms = 12, most_statistic_rows = 100;

// The smaller tail, with the ties. So it is small only where the data are unusual, whichever way, however many tie.
struct SmallerTail {
  explicit SmallerTail(const CheckedStatistic& statistic) : observed(statistic.observed) {
    std::vector<double> above, below;
    for (const double value : statistic.replicated) {
      if (std::isnan(value)) continue;
      above.push_back(value > observed || ties(value) ? 1 : 0);
      below.push_back(value < observed || ties(value) ? 1 : 0);
    }
    is_defined = !above.empty() && !std::isnan(observed);
    if (!is_defined) return;
    is_upper = std::ranges::count(above, 1) <= std::ranges::count(below, 1);
    const bool keeps_chains = statistic.chains > 0 && above.size() == statistic.replicated.size();
    const Sampled chance = sample_mean({is_upper ? above : below, {}, keeps_chains ? statistic.chains : 1});
    text = fmt::format("P({}) {}", is_upper ? "≥" : "≤", chance_text(chance.value, chance.error, above.size()));
  }

  bool ties(double value) const { return value == observed || std::abs(value - observed) < 1e-12 * std::abs(observed); }
  bool holds(double value) const { return ties(value) || (value > observed) == is_upper; }

  double observed;
  bool is_defined = false, is_upper = true;
  std::string text = "undefined";
};

// The least gap between the values, if they all lie on a grid of that step, as sums and shares do.
double lattice_step(const Sample& sample) {
  const std::vector<double>& values = sample.values();
  const double span = values.back() - values.front();
  double step = infinity;
  for (std::size_t i = 1; i < values.size(); ++i) {
    if (values[i] - values[i - 1] > 1e-9 * span) step = std::min(step, values[i] - values[i - 1]);
  }
  const auto is_on_grid = [&](double value) { return std::abs(std::remainder(value - values[0], step)) < 1e-4 * step; };
  return span > 0 && span < 1e5 * step && std::ranges::all_of(values, is_on_grid) ? step : 0;
}

std::string statistic_title(const CheckedStatistic& statistic) {
  return statistic.is_difference ? fmt::format("replicate − data: {}", statistic.name) : statistic.name;
}

// One edge of a bin is at the data's value, so that each bar is in the tail or out of it.
Panel tail_histogram(const CheckedStatistic& statistic, Figure& figure) {
  const SmallerTail tail(statistic);
  const Sample sample(statistic.replicated);
  Panel panel{.x = {statistic_title(statistic)}, .y = {"share of replicates", 0, 0}, .remark = tail.text};
  Mark rest{Mark::Kind::bars, {0, 0.35}, "replicates"}, beyond{Mark::Kind::bars, {0}, "as extreme as the data"};
  if (!sample.empty() && std::isfinite(tail.observed)) {
    const Range view = view_of([&](double level) { return sample.quantile(level); }, {});
    const double span = std::max(view.high, tail.observed) - std::min(view.low, tail.observed),
                 step = lattice_step(sample);
    double width = std::max((view.high - view.low) / 25, span / 80);
    if (step > 0) width = step * std::max(1.0, std::round(width / step));
    if (!(width > 0)) width = std::max(std::abs(tail.observed) / 10, 0.1);
    const double edge = tail.observed + (tail.is_upper ? -1 : 1) * (step > 0   ? step / 2
                                                                    : span > 0 ? 1e-6 * width
                                                                               : width / 2);
    for (std::size_t i = 0; i < sample.values().size(); ++i) {
      const double value = sample.values()[i], centre = edge + width * (std::floor((value - edge) / width) + 0.5);
      if (value < std::min(view.low, tail.observed) - width || value > std::max(view.high, tail.observed) + width)
        continue;
      Mark& bars = tail.holds(value) ? beyond : rest;
      if (bars.x.empty() || bars.x.back() != centre) bars.add(centre, 0);
      bars.y.back() += sample.masses()[i];
      panel.x.include(std::array{centre - width / 2, centre + width / 2});
    }
    rest.bar_width = beyond.bar_width = width;
    panel.x.whole = sample.is_whole();
    if (const double out = 1 - sample.cdf(panel.x.high) + sample.cdf(panel.x.low); out >= 0.01)
      figure.note_once(fmt::format("{:.0f}% of the replicates of {} lie beyond the axis.", 100 * out, statistic.name));
  }
  panel.marks = {rest, beyond, {Mark::Kind::uprights, {}, "data", {tail.observed}, {not_a_number}}};
  panel.cover_marks();
  panel.x.pad();
  panel.y.high = panel.y.high > 0 ? 1.05 * panel.y.high : 1;
  return panel;
}

// For many groups: a row for each.
Panel tail_rows(std::span<const CheckedStatistic> statistics, const Observed& observed, double level) {
  Panel panel{.title = statistic_title(statistics[0]), .x = {statistic_title(statistics[0])}};
  Mark ranges{Mark::Kind::line, {0, 0.45, 3}, "replicates"}, data{Mark::Kind::points, {}, "data"};
  for (const CheckedStatistic& statistic : statistics) {
    const auto row = static_cast<double>(panel.y.rows.size());
    panel.y.rows.push_back(observed.groups[statistic.group].title);
    const Sample sample(statistic.replicated);
    if (!sample.empty())
      ranges.add_segment(sample.quantile((1 - level) / 2), row, sample.quantile((1 + level) / 2), row);
    data.add(statistic.observed, row);
  }
  panel.marks = {ranges, data};
  panel.cover_marks();
  panel.x.pad();
  panel.x.high += 0.5 * (panel.x.high - panel.x.low);
  for (std::size_t row = 0; row < statistics.size(); ++row)
    panel.annotations.push_back(
        {panel.x.high, static_cast<double>(row), SmallerTail(statistics[row]).text, Annotation::Anchor::end});
  return panel;
}

}  // namespace

PendingFigure statistic_check(const PlotCall& call) {
  Figure figure;
  const StatisticReader reader(call, observed_of(call, "check", most_statistic_rows, figure));
  return [=, level = call.level()]() mutable {
    const Observed& observed = reader.observed();
    const std::vector<CheckedStatistic> all = reader.replicated();
    const std::size_t groups = observed.groups.size(), count = all[0].replicated.size();
    const bool has_rows = all.size() > most_histograms || groups > 4;
    for (std::size_t k = 0; k < all.size(); k += has_rows ? groups : 1) {
      figure.panels.push_back(has_rows ? tail_rows(std::span(all).subspan(k, groups), observed, level)
                                       : tail_histogram(all[k], figure));
      if (!has_rows || all.size() == groups)
        figure.panels.back().title = has_rows ? "" : observed.groups[all[k].group].title;
    }
    for (std::size_t k = 0; !has_rows && k < all.size(); k += groups)
      share_scale(std::span(figure.panels).subspan(k, groups), &Panel::x);
    arrange_panels(figure, false, all.size() == groups);
    if (!has_rows && groups > 1 && all.size() > groups) figure.columns = groups;
    if (has_rows) figure.notes.push_back(fmt::format("Bars span the central {:g}% of the replicates.", 100 * level));
    figure.notes.push_back(
        fmt::format("P is the share of {} replicates that are at least (≥) or at most (≤) the data's value, whichever "
                    "is smaller; near 0, the model fails the check.",
                    count));
    const auto has_gaps = [](const CheckedStatistic& each) {
      return std::ranges::any_of(each.replicated, [](double x) { return std::isnan(x); });
    };
    if (std::ranges::any_of(all, has_gaps))
      figure.notes.emplace_back("Replicates whose statistic is not a number are left out.");
    note_censoring(observed, figure);
    return figure;
  };
}

}  // namespace bmod
