// For yes or no: rows with like predicted chances are pooled, and their share of yes is set against the replicates'.
#include <algorithm>
#include <cmath>

#include "lang/graph/math.hpp"
#include "runtime/infer/forward.hpp"
#include "runtime/plot/checks/views.hpp"

namespace bmod {
namespace {

// The later of two values, if the rows can take no others.
std::optional<double> yes_of(std::span<const TermRows> terms, Element element) {
  std::vector<double> values;
  for (const TermRows& own : terms) {
    const Support support = own.term->dist.support();
    const Range range = support.range();
    const bool is_zero_or_one = support.kind == Support::Kind::integer && range.high - range.low == 1;
    if (own.term->dist.width > 1 || !own.term->dist.has_density() || !(is_zero_or_one || support.values.size() == 2))
      return std::nullopt;
    for (const double value : is_zero_or_one ? std::vector{range.low, range.high} : support.values) {
      if (std::ranges::count(values, value) == 0) values.push_back(value);
    }
  }
  if (values.size() != 2) return std::nullopt;
  if (element != Element::text) return std::ranges::max(values);
  return std::ranges::max(values, {}, [&](double value) { return label_of(value, element); });
}

std::vector<double> predicted_chances(std::span<const TermRows> terms, double yes, const Points& draws,
                                      std::size_t rows) {
  std::vector<double> chances(rows);
  for (const TermRows& own : terms) {
    const Dist dist = own.term->dist.take(own.positions);
    const std::vector<double> all =
        values_at(broadcast(exp(dist.log_density(broadcast(yes, dist.count))), dist.count), draws);
    for (std::size_t i = 0; i < all.size(); ++i)
      chances[own.rows[i % dist.count]] += all[i] / static_cast<double>(draws.count);
  }
  return chances;
}

// Of about equal sizes. Rows with the same chance stay together.
std::vector<Index> calibration_bins(const std::vector<double>& chances) {
  const auto wanted =
      static_cast<std::size_t>(std::clamp(std::sqrt(static_cast<double>(chances.size()) / 3), 2.0, 12.0));
  Index order = consecutive(chances.size());
  std::ranges::stable_sort(order, {}, [&](std::uint32_t i) { return chances[i]; });
  std::vector<Index> bins(1);
  for (std::size_t k = 0, due = 1; k < order.size(); ++k) {
    if (k * wanted >= due * order.size() && chances[order[k]] - chances[order[k - 1]] > 1e-12) {
      bins.emplace_back();
      due = k * wanted / order.size() + 1;
    }
    bins.back().push_back(order[k]);
  }
  return bins;
}

std::vector<double> bin_means(const std::vector<Index>& bins, const std::function<double(std::size_t)>& value) {
  std::vector<double> means;
  for (const Index& bin : bins) {
    double total = 0;
    for (const std::uint32_t row : bin) total += value(row);
    means.push_back(total / static_cast<double>(bin.size()));
  }
  return means;
}

}  // namespace

bool add_calibration(const PlotCall& call, const Observed& observed, Figure& figure) {
  const std::optional<double> yes = yes_of(rows_by_term(observed, call.inference().model), observed.data.element);
  if (!yes) return false;
  const Replicates replicates(call, observed, {.is_given_past = true});
  const std::vector<double> all =
      predicted_chances(rows_by_term(observed, call.inference().model), *yes, replicates.draws(), observed.rows.size());
  if (std::ranges::max(all) - std::ranges::min(all) < 1e-9) return false;
  const std::vector<DataSet> sets = replicates.all();
  const std::string event = observed.data.element == Element::boolean
                                ? observed.name
                                : fmt::format("{} = {}", observed.name, label_of(*yes, observed.data.element));
  Scale across{fmt::format("predicted chance of {}", event)};
  for (const Group& group : observed.groups) {
    const std::vector<double> chances = picked(all, group.rows);
    const std::vector<Index> bins = calibration_bins(chances);
    const std::vector<double> x = bin_means(bins, [&](std::size_t row) { return chances[row]; });
    const auto shares_of = [&](const DataSet& set) {
      return bin_means(bins, [&](std::size_t row) { return set.values[row] == *yes ? 1.0 : 0.0; });
    };
    const Envelope found = envelope_of(observed.set, sets, group.rows, shares_of, call.level());
    Mark ranges{Mark::Kind::line, {0, 0.45, 3}, "replicates"};
    for (std::size_t i = 0; i < x.size(); ++i) ranges.add_segment(x[i], found.low[i], x[i], found.high[i]);
    Panel& panel = figure.panels.emplace_back(
        Panel{group.title, {}, {"observed share"}, {ranges, {Mark::Kind::points, {}, observed.name, x, found.data}}});
    panel.remark = found.verdict;
    across.include(x);
  }
  for (Panel& panel : figure.panels) {
    const std::vector ends{across.low, across.high};
    panel.marks.insert(panel.marks.begin(),
                       {.ink = {.opacity = 0.5, .weight = 0.5, .is_dashed = true}, .x = ends, .y = ends});
    panel.x = across;
    panel.cover_marks();
    panel.x.pad();
    panel.y.pad();
  }
  figure.notes.push_back(
      fmt::format("Each point pools rows of like chances. Bars span the central {:g}% of {} replicates of the data.",
                  100 * call.level(), sets.size()));
  return true;
}

}  // namespace bmod
