// Medians and central intervals: a row for each element in a forest, and along `x` in a band.
#include <algorithm>
#include <array>
#include <cmath>

#include "lang/graph/elements.hpp"
#include "lang/graph/math.hpp"
#include "lang/values/list.hpp"
#include "runtime/plot/sample.hpp"
#include "runtime/plot/subject.hpp"

namespace bmod {
namespace {

constexpr std::size_t most_forest_rows = 100, most_band_points = 200, most_data_points = 5000;

struct Intervals {
  std::vector<double> low, lower_quartile, median, upper_quartile, high;
};

bool has_unknowns(std::span<const Subject> subjects) {
  return std::ranges::any_of(subjects, [](const Subject& subject) { return subject.posterior.has_value(); });
}

// Exact quantiles with no closed form cost a search each, and the eye cannot tell them from those of draws.
Expr quantiles_to_draw(const Posterior& posterior, const Expr& e, std::span<const double> levels, Figure& figure) {
  if (posterior.marginals(e)) return posterior.quantiles(e, levels, Purpose::search);
  const Points points = posterior.sample(e);
  std::vector<double> table;
  for (std::size_t i = 0; i < e.size(); ++i) {
    const Sample sample(column_of(points.values, e.size(), i), points.weights);
    for (const double level : levels) table.push_back(sample.empty() ? not_a_number : sample.quantile(level));
  }
  figure.note_once(fmt::format("Estimated from {} draws.", points.count));
  return Expr(std::move(table));
}

Intervals intervals_of(const Subject& subject, const Index& elements, double level, Figure& figure) {
  const Expr e = narrow(subject.values.data, elements);
  const std::array levels{(1 - level) / 2, 0.25, 0.5, 0.75, (1 + level) / 2};
  const Expr table =
      subject.posterior ? quantiles_to_draw(*subject.posterior, e, levels, figure) : repeat_each(e, levels.size());
  const auto column = [&](std::size_t k) { return column_of(table.values(), levels.size(), k); };
  return {column(0), column(1), column(2), column(3), column(4)};
}

// Element i goes in row first + i * stride.
void add_trees(const Subject& subject, std::size_t count, std::size_t first, std::size_t stride, Mark medians,
               double level, Figure& figure) {
  Panel& panel = figure.panels[0];
  const Intervals found = intervals_of(subject, consecutive(count), level, figure);
  Mark thin{.ink = {.series = medians.ink.series, .weight = 0.8}},
      thick{.ink = {.series = medians.ink.series, .weight = 2.4}};
  for (std::size_t i = 0; i < count; ++i) {
    const auto row = static_cast<double>(first + i * stride);
    panel.y.rows[first + i * stride] = subject.element(i).name;
    thin.add_segment(found.low[i], row, found.high[i], row);
    thick.add_segment(found.lower_quartile[i], row, found.upper_quartile[i], row);
    medians.add(found.median[i], row);
  }
  if (subject.posterior) panel.marks.insert(panel.marks.end(), {thin, thick});
  panel.marks.push_back(std::move(medians));
}

std::vector<double> band_places(const PlotCall& call, const Subject& subject) {
  if (subject.values.shape.size() != 1) {
    throw Error("a band follows a vector, but `{}` has {}", subject.name, describe(subject.values.shape))
        .hint("give it a value for each x, as in plot a + b * grid, x=grid")
        .at(subject.span);
  }
  const Argument* given = call.options.find("x");
  if (!given) {
    if (!subject.values.shape[0].is_text()) return subject.values.shape[0].labels();
    throw Error("a band needs `x=`, since `{}` is indexed by text", subject.name)
        .hint("or write kind=\"forest\"")
        .at(subject.span);
  }
  const Array x = call.options.numbers("x");
  if (!x.data.known())
    throw Error("`x` of `plot` must be known, but `{}` depends on an unknown", given->span.text()).at(given->span);
  if (x.shape.size() != 1 || x.data.size() != subject.size()) {
    throw Error("`x` has {}, but `{}` has {}", describe(x.shape), subject.name, describe(subject.values.shape))
        .at(given->span);
  }
  return x.data->values;
}

Mark data_points(const Argument& argument, Figure& figure) {
  std::vector<std::vector<double>> columns;
  if (const auto* list = argument.value.object<List>()) {
    for (const Value& item : list->items) columns.push_back(observed_values(item.numbers("each of `points`").data));
  } else if (const Array both = argument.value.numbers("`points` of `plot`");
             !both.shape.empty() && both.shape[0].length() == 2) {
    const std::size_t count = both.data.size() / 2;
    for (const std::size_t first : {std::size_t{0}, count})
      columns.push_back(observed_values(narrow(both.data, consecutive(count, first))));
  }
  if (columns.size() != 2 || columns[0].size() != columns[1].size()) {
    throw Error("`points` takes two arrays of one length").hint("write points=[x, y]").at(argument.span);
  }
  const std::size_t count = columns[0].size();
  Mark points{Mark::Kind::points, {.opacity = count > 300 ? 0.35 : 0.75, .weight = count > 300 ? 0.5 : 0.8}, "data"};
  for (const std::uint32_t i : thinned(count, most_data_points)) points.add(columns[0][i], columns[1][i]);
  if (count > most_data_points)
    figure.notes.push_back(fmt::format("{} of the {} data points are shown.", most_data_points, count));
  return points;
}

void add_band(const Subject& subject, const std::vector<double>& places, std::size_t series, double level,
              Figure& figure) {
  Panel& panel = figure.panels[0];
  Index order = consecutive(places.size()), kept;
  std::erase_if(order, [&](std::uint32_t i) { return !std::isfinite(places[i]); });
  std::ranges::stable_sort(order, {}, [&](std::uint32_t i) { return places[i]; });
  std::vector<double> x;
  for (const std::uint32_t k : thinned(order.size(), subject.posterior ? most_band_points : most_data_points)) {
    kept.push_back(order[k]);
    x.push_back(places[order[k]]);
  }
  if (kept.empty()) throw Error("`x` has no finite value to plot `{}` at", subject.name);
  const Intervals found = intervals_of(subject, kept, level, figure);
  if (subject.posterior)
    panel.marks.insert(panel.marks.begin(), band_between(x, found.low, found.high, {series, 0.22}));
  // Known values in no order of x are a cloud, not a curve.
  const bool is_cloud =
      x.size() == 1 || (!subject.posterior && std::ranges::adjacent_find(places, std::greater_equal()) != places.end());
  panel.marks.push_back({is_cloud ? Mark::Kind::points : Mark::Kind::line, {series}, subject.name, x, found.median});
}

}  // namespace

// Arrays of one length are interleaved, so that each element lies beside its counterparts.
Figure forest_of(std::span<const Subject> subjects, double level) {
  const bool interleaves =
      std::ranges::all_of(subjects, [&](const Subject& subject) { return subject.size() == subjects[0].size(); });
  const bool has_arrays = std::ranges::any_of(subjects, [](const Subject& subject) { return subject.size() > 1; });
  const std::size_t most_each = std::max<std::size_t>(1, most_forest_rows / subjects.size());
  Figure figure;
  Panel& panel = figure.panels.emplace_back();
  for (const Subject& subject : subjects)
    panel.y.rows.resize(panel.y.rows.size() + std::min(subject.size(), most_each));
  for (std::size_t k = 0, row = 0; k < subjects.size(); ++k) {
    const std::size_t count = std::min(subjects[k].size(), most_each);
    const Mark medians{Mark::Kind::points, {.series = has_arrays ? k : 0, .weight = 1.3}};
    add_trees(subjects[k], count, interleaves ? k : row, interleaves ? subjects.size() : 1, medians, level, figure);
    row += count;
    if (count < subjects[k].size())
      figure.notes.push_back(fmt::format("Only the first {} of the {} elements of {} are shown.", count,
                                         subjects[k].size(), subjects[k].name));
  }
  panel.x.title = subjects.size() == 1 ? subjects[0].name : "value";
  panel.cover_marks();
  panel.x.pad();
  if (has_unknowns(subjects)) {
    figure.notes.push_back(fmt::format("Medians, with central 50% (thick) and {:g}% (thin) intervals.", 100 * level));
  }
  return figure;
}

PendingFigure forest_plot(const PlotCall& call) {
  return [subjects = call.numeric_subjects("forest"), &call] {
    return forest_of(subjects, call.inference().settings.level);
  };
}

PendingFigure band_plot(const PlotCall& call) {
  const std::vector<Subject> subjects = call.numeric_subjects("band");
  std::vector<std::vector<double>> places;
  for (const Subject& subject : subjects) places.push_back(band_places(call, subject));
  Figure figure;
  const Argument* given = call.options.find("points");
  const std::optional<Mark> points = given ? std::optional(data_points(*given, figure)) : std::nullopt;
  return [=, &call]() mutable {
    const double level = call.inference().settings.level;
    Panel& panel = figure.panels.emplace_back();
    panel.x.whole = true;
    for (std::size_t k = 0; k < subjects.size(); ++k) {
      panel.x.whole = panel.x.whole && std::ranges::all_of(places[k], [](double x) { return x == std::round(x); });
      add_band(subjects[k], places[k], k, level, figure);
    }
    if (points) panel.marks.push_back(*points);
    if (figure.legend().size() == 1) panel.marks.back().label.clear();
    panel.x.title = call.options.has("x") ? call.options.find("x")->span.text() : "index";
    panel.y.title = subjects.size() == 1 ? subjects[0].name : "value";
    panel.cover_marks();
    panel.x.pad(0.02);
    panel.y.pad();
    if (has_unknowns(subjects)) {
      figure.notes.push_back(fmt::format("The median, with the central {:g}% interval at each point.", 100 * level));
    }
    return figure;
  };
}

}  // namespace bmod
