// Curves along x, with their intervals where they are uncertain, and data beside them.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "lang/graph/math.hpp"
#include "runtime/plot/curves.hpp"
#include "runtime/plot/groups.hpp"
#include "runtime/plot/intervals.hpp"

namespace bmod {
namespace {

constexpr std::size_t most_band_points = 1000, most_data_points = 5000, most_band_levels = 3;

class BandPlot {
 public:
  explicit BandPlot(const PlotCall& call)
      : call_(call),
        curves_(curves_of(call)),
        levels_(call.levels(most_band_levels)),
        has_steps_(call.flag("step")),
        has_panels_(call.flag("panels", true)) {
    if (curves_.all.size() > most_series) {
      figure_.notes.push_back(
          fmt::format("Only the first {} of {} curves are shown.", most_series, curves_.all.size()));
      curves_.all.resize(most_series);
    }
    if (const Argument* given = call.options.find("points")) {
      points_ = points_of(*given);
      if (points_->x.are_dates != curves_.all[0].x.are_dates)
        throw Error("`points` and the curve must both have dates along x, or both numbers").at(given->span);
      if (points_->groups && !call.options.has("by"))
        throw Error("these `points` have groups, but the curve has none").hint("add `by=`").at(given->span);
    }
    if (call.options.has("by")) read_groups();
  }

  Figure draw() {
    for (std::size_t k = 0; k < groups_.size(); ++k) {
      if (k == 0 || has_panels_) figure_.panels.push_back({.title = has_panels_ ? groups_[k].title : ""});
      for (std::size_t j = 0; j < curves_.all.size(); ++j) add_curve(k, j);
      if (points_) add_points(k);
    }
    for (Panel& panel : figure_.panels) set_scales(panel);
    if (figure_.legend().size() == 1) {
      for (Panel& panel : figure_.panels) {
        for (Mark& mark : panel.marks) mark.label.clear();
      }
    }
    arrange_panels(figure_);
    return std::move(figure_);
  }

 private:
  bool is_grouped() const { return call_.options.has("by"); }
  bool colours_groups() const { return is_grouped() && !has_panels_; }

  // Points are in the groups of the curve's rows only if they lie at those rows.
  void read_groups() {
    Array labels;
    for (const Curve& curve : curves_.all) labels = grouping_of(call_, curve.subject.size(), curve.subject.name);
    groups_ = groups_of(labels, call_.options.find("by")->span.text());
    keep_first(groups_, has_panels_ ? most_groups(call_) : most_series / curves_.all.size(), figure_);
    if (!points_ || points_->groups) return;
    const auto is_same = [](double a, double b) { return a == b || (std::isnan(a) && std::isnan(b)); };
    if (!std::ranges::equal(points_->x.values, curves_.all[0].x.values, is_same)) {
      throw Error("these `points` are not at the rows of `by`, so they need groups of their own")
          .hint("write points={{x: x, y: y, group: g}}")
          .at(call_.options.find("points")->span);
    }
    points_->groups = labels;
  }

  void add_curve(std::size_t group, std::size_t position) {
    const Subject& subject = curves_.all[position].subject;
    const std::vector<double>& places = curves_.all[position].x.values;
    Index order = is_grouped() ? groups_[group].rows : consecutive(places.size());
    std::erase_if(order, [&](std::uint32_t i) { return !std::isfinite(places[i]); });
    if (order.empty() && is_grouped()) return;
    if (order.empty()) throw Error("`x` has no finite value to plot `{}` at", subject.name);
    // Known values in no order of x are a cloud, not a curve.
    const auto turns_back = [&](std::uint32_t a, std::uint32_t b) { return places[a] >= places[b]; };
    const bool is_cloud = order.size() == 1 || (!subject.posterior && !has_steps_ &&
                                                std::ranges::adjacent_find(order, turns_back) != order.end());
    std::ranges::stable_sort(order, {}, [&](std::uint32_t i) { return places[i]; });
    const Index kept = picked(order, thinned(order.size(), subject.posterior ? most_band_points : most_data_points));
    if (kept.size() < order.size())
      figure_.note_once(fmt::format("{} is drawn at {} of its {} points.", subject.shown(), kept.size(), order.size()));
    Intervals found = intervals_of(subject, kept, levels_, figure_);
    std::ranges::replace_if(
        found.median, [](double y) { return std::isinf(y); }, not_a_number);
    const std::size_t series = colours_groups() ? group * curves_.all.size() + position : position;
    std::vector<Mark>& marks = figure_.panels.back().marks;
    const std::vector<double> x = picked(places, kept);
    if (subject.posterior) add_intervals(x, found, series, marks);
    Mark curve{is_cloud ? Mark::Kind::points : Mark::Kind::line, {series}, subject.shown(), x, found.median};
    if (colours_groups())
      curve.label =
          curves_.all.size() == 1 ? groups_[group].title : fmt::format("{}, {}", curve.label, groups_[group].title);
    if (has_steps_) make_steps(curve.x, curve.y);
    marks.push_back(std::move(curve));
  }

  // They go beneath all lines, and the narrower on the wider.
  void add_intervals(const std::vector<double>& places, Intervals found, std::size_t series, std::vector<Mark>& marks) {
    std::vector<std::string> percents;
    for (std::size_t k = levels_.size(); k-- > 0;) {
      std::vector<double> x = places, again = places;
      if (has_steps_) {
        make_steps(x, found.low[k]);
        make_steps(again, found.high[k]);
      }
      Mark band = band_between(x, found.low[k], found.high[k], {series, k == 0 ? 0.2 : 0.25});
      if (places.size() == 1) band.kind = Mark::Kind::line;
      marks.insert(marks.begin(), std::move(band));
      percents.push_back(fmt::format("{:g}%", 100 * levels_[k]));
    }
    figure_.note_once(fmt::format("The median, with the central {} interval{} at each point.", listed(percents),
                                  percents.size() > 1 ? "s" : ""));
  }

  void add_points(std::size_t group) {
    Index rows = consecutive(points_->y.size());
    if (is_grouped()) {
      const double key = groups_[group].key;
      const Expr& own = points_->groups->data;
      std::erase_if(rows,
                    [&](std::uint32_t i) { return std::isnan(key) ? !std::isnan(own.value(i)) : own.value(i) != key; });
    }
    const bool is_dense = rows.size() > 300;
    Mark points{Mark::Kind::points, {.opacity = is_dense ? 0.35 : 0.75, .weight = is_dense ? 0.5 : 0.75}};
    if (colours_groups()) points.ink.series = group * curves_.all.size();
    if (!colours_groups()) points.label = points_->y_name.empty() ? "data" : points_->y_name;
    for (const std::uint32_t i : picked(rows, thinned(rows.size(), most_data_points)))
      points.add(points_->x.values[i], points_->y[i]);
    if (rows.size() > most_data_points)
      figure_.note_once(fmt::format("{} of the {} data points are shown.", most_data_points, rows.size()));
    figure_.panels.back().marks.push_back(std::move(points));
  }

  // The vertical scale covers what the horizontal one shows.
  void set_scales(Panel& panel) {
    panel.x.title = curves_.x_title.empty() && points_ ? points_->x_name : curves_.x_title;
    panel.y.title = points_ && !points_->y_name.empty() ? points_->y_name : curves_.y_title;
    if (curves_.all[0].x.are_dates) panel.x.ruling = Scale::Ruling::dates;
    panel.x.whole = true;
    for (const Mark& mark : panel.marks) {
      panel.x.include(mark.x);
      panel.x.whole = panel.x.whole && std::ranges::all_of(mark.x, [](double x) { return !(x > std::floor(x)); });
    }
    call_.x_axis.is_log ? take_logs(call_.x_axis, &Panel::x, panel, figure_) : panel.x.pad(0.02);
    const Range limits = call_.x_axis.limits;
    for (const Mark& mark : panel.marks) {
      for (std::size_t i = 0; i < mark.x.size(); ++i) {
        if (mark.x[i] >= limits.low && mark.x[i] <= limits.high) panel.y.include({&mark.y[i], 1});
      }
    }
    call_.y_axis.is_log ? take_logs(call_.y_axis, &Panel::y, panel, figure_) : panel.y.pad();
  }

  const PlotCall& call_;
  Curves curves_;
  std::vector<double> levels_;
  bool has_steps_, has_panels_;
  std::optional<DataPoints> points_;
  std::vector<Group> groups_{Group()};
  Figure figure_;
};

}  // namespace

PendingFigure band_plot(const PlotCall& call) {
  return [plot = BandPlot(call)]() mutable { return plot.draw(); };
}

}  // namespace bmod
