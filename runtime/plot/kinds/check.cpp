// A predictive check: the data over data sets that the model makes up.
#include <algorithm>
#include <cmath>

#include "lang/graph/elements.hpp"
#include "runtime/plot/profile.hpp"

namespace bmod {
namespace {

constexpr std::size_t replicate_count = 200, curves_shown = 25, most_elements = 2000;
constexpr double most_counted = 40;  // whole numbers that span more are smoothed

struct Check {
  Profile observed;
  std::vector<Sample> replicates;
  Range support;
  double level;

  // The central interval and the median of what each replicate gives.
  std::array<double, 3> spread_of(const std::function<double(std::size_t)>& statistic) const {
    std::vector<double> values;
    for (std::size_t k = 0; k < replicates.size(); ++k) values.push_back(statistic(k));
    const Sample sample(values);
    return {sample.quantile((1 - level) / 2), sample.quantile(0.5), sample.quantile((1 + level) / 2)};
  }

  // All of the data, and as far as a usual replicate goes, within reason.
  Range view() const {
    const Range data = observed.view;
    const double reach = data.high > data.low ? 2 * (data.high - data.low) : infinity;
    const double low = spread_of([&](std::size_t k) { return replicates[k].values().front(); })[0];
    const double high = spread_of([&](std::size_t k) { return replicates[k].values().back(); })[2];
    const bool whole = data.whole && std::ranges::all_of(replicates, &Sample::is_whole);
    const double slack = whole ? std::max(reach, 10.0) : reach;
    return {std::clamp(low, data.low - slack, data.low), std::clamp(high, data.high, data.high + slack), whole};
  }
};

double count_at(const Sample& sample, double value) {
  return std::round((sample.cdf(value) - sample.cdf(std::nextafter(value, -infinity))) *
                    static_cast<double>(sample.size()));
}

Panel counts_panel(const Check& check, const std::vector<double>& values) {
  const bool has_labels = check.observed.element != Element::number;
  Mark bars{Mark::Kind::bars, {0, 0.5}, check.observed.name}, ranges, medians{Mark::Kind::points, {}, "replicates"};
  Panel panel{.x = {.title = check.observed.name, .whole = true}, .y = {.title = "count", .low = 0, .whole = true}};
  for (std::size_t i = 0; i < values.size(); ++i) {
    const double place = has_labels ? static_cast<double>(i) : values[i];
    const auto [low, median, high] =
        check.spread_of([&](std::size_t k) { return count_at(check.replicates[k], values[i]); });
    bars.add(place, count_at(*check.observed.data, values[i]));
    ranges.add_segment(place, low, place, high);
    medians.add(place, median);
    if (has_labels) panel.x.rows.push_back(label_of(values[i], check.observed.element));
  }
  panel.marks = {bars, ranges, medians};
  panel.cover_marks();
  panel.x.low -= 0.6;
  panel.x.high += 0.6;
  panel.y.high *= 1.05;
  if (!has_labels) return panel;
  std::swap(panel.x, panel.y);
  for (Mark& mark : panel.marks) std::swap(mark.x, mark.y);
  return panel;
}

// Every curve has the data's bandwidth, so that they differ only as the values do.
Panel curves_panel(const Check& check, Range view) {
  const Sample& data = *check.observed.data;
  const auto size = static_cast<double>(data.size());
  const double bandwidth =
      std::max(best_bandwidth(data, check.observed.view, check.support, size), (view.high - view.low) / 100);
  Panel panel{.x = {check.observed.name, view.low - bandwidth, view.high + bandwidth}, .y = {"density", 0}};
  panel.x.pad(0);
  const std::vector<double> x =
      evenly_spaced(std::max(panel.x.low, check.support.low), std::min(panel.x.high, check.support.high), 161);
  const auto curve_of = [&](const Sample& sample) {
    std::vector<double> y(x.size());
    std::ranges::transform(x, y.begin(), kernel_density(sample, {x.front(), x.back()}, check.support, bandwidth));
    return y;
  };
  std::vector<std::vector<double>> curves;
  for (const Sample& replicate : check.replicates) curves.push_back(curve_of(replicate));
  std::vector<double> low, high;
  for (std::size_t i = 0; i < x.size(); ++i) {
    const auto spread = check.spread_of([&](std::size_t k) { return curves[k][i]; });
    low.push_back(spread[0]);
    high.push_back(spread[2]);
  }
  panel.marks.push_back(band_between(x, low, high, {0, 0.18}));
  panel.marks.back().label = "replicates";
  for (const std::uint32_t k : thinned(curves.size(), curves_shown)) {
    panel.marks.push_back({.ink = {0, 0.35, 0.4}, .x = x, .y = curves[k], .is_detail = true});
  }
  panel.marks.push_back({.ink = {.weight = 1.2}, .label = check.observed.name, .x = x, .y = curve_of(data)});
  panel.cover_marks();
  panel.y.high = panel.y.high > 0 ? 1.05 * panel.y.high : 1;
  return panel;
}

// An unknown is drawn whole, so a few elements of a long one are declared as an unknown of their own.
Expr replicated_elements(Model& model, const Expr& replicate, const Index& elements) {
  const std::optional<std::size_t> position = model.position_of(replicate);
  if (!position || model.unknowns()[*position].prior.width != 1 || elements.size() == replicate.size())
    return narrow(replicate, elements);
  Unknown fewer = model.unknowns()[*position];
  fewer.prior = fewer.prior.take(elements);
  fewer.shape = {elements.size()};
  fewer.node =
      Expr::unknown(combine(key_of("fewer"), gather(replicate, elements).key()), elements.size(), replicate.range());
  if (!model.position_of(fewer.node)) model.add(fewer);
  return fewer.node;
}

std::vector<Sample> replicates_of(const PlotCall& call, const Subject& replicate, const Index& elements) {
  const Expr e = replicated_elements(call.inference().model, replicate.values.data, elements);
  const Draws draws = Posterior(call.inference(), e, call.viewpoint).draws(e, replicate_count);
  std::vector<Sample> samples;
  for (std::size_t row = 0; row < draws.count; ++row) {
    Sample sample(std::span(draws.values).subspan(row * elements.size(), elements.size()));
    if (!sample.empty()) samples.push_back(std::move(sample));
  }
  if (samples.empty()) throw Error("the replicates have no finite value to plot");
  return samples;
}

Panel check_panel(const Check& check, Figure& figure) {
  const Range view = check.view();
  const bool has_labels = check.observed.element != Element::number;
  const bool counts = has_labels || (view.whole && view.high - view.low <= most_counted);
  figure.notes.push_back(fmt::format("{} the central {:g}% of {} replicates of the data.",
                                     counts ? "Points are medians, and lines span" : "The band holds, at each point,",
                                     100 * check.level, check.replicates.size()));
  if (!counts) return curves_panel(check, view);
  if (!has_labels)
    return counts_panel(check, evenly_spaced(view.low, view.high, static_cast<std::size_t>(view.high - view.low) + 1));
  std::vector<Profile> all{check.observed};
  for (const Sample& sample : check.replicates) all.push_back({.values = sample.values(), .masses = sample.masses()});
  return counts_panel(check, labels_in(all));
}

}  // namespace

PendingFigure check_plot(const PlotCall& call) {
  const Argument& argument = call.only_argument("check");
  const std::string name(argument.span.text());
  const Array data = argument.value.array("what a check plot draws");
  const std::vector<double> values = observed_values(data.data);
  Index present;
  for (std::uint32_t i = 0; i < values.size(); ++i) {
    if (std::isfinite(values[i])) present.push_back(i);
  }
  if (present.empty())
    throw Error("a check plot needs observed data, but `{}` has none", name)
        .hint("name the left side of an `observe`")
        .at(argument.span);
  const auto position = static_cast<std::size_t>(&argument - call.request.arguments.list.data());
  const Subject replicate =
      subject_of(call.inference(), call.request.replicate(position), "replicates", argument.span, call.viewpoint);
  if (!replicate.posterior || replicate.size() != values.size()) {
    throw Error("`{}` is not observed as a whole, so it has no replicates", name)
        .hint("name the left side of an `observe`")
        .at(argument.span);
  }
  return [=, &call, &argument] {
    Figure figure;

    Index elements;
    for (const std::uint32_t k : thinned(present.size(), most_elements)) elements.push_back(present[k]);
    const Subject observed{name, argument.span, {gather(Expr(values), elements), {elements.size()}, data.element}};
    if (elements.size() == 1) {
      figure = densities_of(std::array{replicate.element(elements[0]), observed});
      if (figure.panels[0].y.rows.empty()) figure.panels[0].x.title = name;
      return figure;
    }
    Check check{profile_of(observed), replicates_of(call, replicate, elements), replicate.values.data.range(),
                call.inference().settings.level};
    figure.panels.push_back(check_panel(check, figure));
    if (elements.size() < present.size())
      figure.notes.push_back(fmt::format("It uses {} of the {} observations.", elements.size(), present.size()));
    return figure;
  };
}

}  // namespace bmod
