// A row for each element, with its median and two central intervals.
#include <algorithm>

#include "lang/graph/math.hpp"
#include "runtime/plot/groups.hpp"
#include "runtime/plot/intervals.hpp"

namespace bmod {
namespace {

constexpr std::size_t most_forest_rows = 100;

// Element i goes in row first + i * stride.
void add_trees(const Intervals& found, bool is_known, std::size_t first, std::size_t stride, Mark medians,
               Panel& panel) {
  Mark thin{.ink = {.series = medians.ink.series, .weight = 0.8}},
      thick{.ink = {.series = medians.ink.series, .weight = 2.4}};
  for (std::size_t i = 0; i < found.median.size(); ++i) {
    const auto row = static_cast<double>(first + i * stride);
    thin.add_segment(found.low[0][i], row, found.high[0][i], row);
    thick.add_segment(found.low[1][i], row, found.high[1][i], row);
    medians.add(found.median[i], row);
  }
  if (!is_known) panel.marks.insert(panel.marks.end(), {thin, thick});
  panel.marks.push_back(std::move(medians));
}

// Arrays of one length are interleaved, so that each element lies beside its counterparts. Where those have the same
// label it is written once, and a legend names the arrays.
Panel forest_panel(std::span<const Subject> subjects, std::span<const double> levels, Figure& figure) {
  const Subject& first = subjects[0];
  const std::size_t most_each = std::max<std::size_t>(1, most_forest_rows / subjects.size());
  const bool has_arrays = std::ranges::any_of(subjects, [](const Subject& subject) { return subject.size() > 1; });
  const bool interleaves =
      std::ranges::all_of(subjects, [&](const Subject& subject) { return subject.size() == first.size(); });
  const auto is_labelled_alike = [&](const Subject& subject) {
    return std::ranges::all_of(consecutive(std::min(first.size(), most_each)),
                               [&](std::size_t i) { return subject.short_label(i) == first.short_label(i); });
  };
  const bool shares_labels = interleaves && std::ranges::all_of(subjects, is_labelled_alike);
  Panel panel{.x = {.title = shared_title(subjects)}};
  for (const Subject& subject : subjects)
    panel.y.rows.resize(panel.y.rows.size() + std::min(subject.size(), most_each));
  for (std::size_t k = 0, row = 0; k < subjects.size(); ++k) {
    const Subject& subject = subjects[k];
    const std::size_t count = std::min(subject.size(), most_each);
    const std::size_t start = interleaves ? k : row, stride = interleaves ? subjects.size() : 1;
    for (std::size_t i = 0; i < count && (k == 0 || !shares_labels); ++i)
      panel.y.rows[start + i * stride] = shares_labels ? subject.short_label(i) : subject.element(i).shown();
    const Mark medians{Mark::Kind::points,
                       {.series = has_arrays ? k : 0, .weight = 1.3},
                       shares_labels && subjects.size() > 1 ? subject.shown() : ""};
    add_trees(intervals_of(subject, consecutive(count), levels, figure), !subject.posterior, start, stride, medians,
              panel);
    row += count;
    if (count < subject.size())
      figure.note_once(
          fmt::format("Only the first {} of the {} elements of {} are shown.", count, subject.size(), subject.shown()));
    if (subject.posterior) {
      figure.note_once(fmt::format("Medians, with central {:g}% (thick) and {:g}% (thin) intervals.", 100 * levels[1],
                                   100 * levels[0]));
    }
  }
  panel.cover_marks();
  return panel;
}

std::vector<double> with_middle_half(std::vector<double> levels) {
  if (levels.size() == 1) levels.push_back(0.5);
  std::ranges::sort(levels, std::greater());
  return levels;
}

}  // namespace

Figure forest_of(std::span<const Subject> subjects, double level) {
  Figure figure;
  figure.panels.push_back(forest_panel(subjects, with_middle_half({level}), figure));
  figure.panels[0].x.pad();
  return figure;
}

PendingFigure forest_plot(const PlotCall& call) {
  Figure figure;
  const std::vector<Facet> facets = facets_of(call, call.numeric_subjects("forest"), figure);
  return [=, &call, levels = with_middle_half(call.levels(2))]() mutable {
    for (const Facet& facet : facets) {
      Panel& panel = figure.panels.emplace_back(forest_panel(facet.subjects, levels, figure));
      panel.title = facet.title;
      call.x_axis.is_log ? take_logs(call.x_axis, &Panel::x, panel, figure) : panel.x.pad();
    }
    arrange_panels(figure);
    return figure;
  };
}

}  // namespace bmod
