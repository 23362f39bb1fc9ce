#include "runtime/plot/axes.hpp"

#include <algorithm>
#include <cmath>

#include "lang/base/dates.hpp"
#include "lang/base/text.hpp"
#include "runtime/plot/clip.hpp"
#include "runtime/plot/groups.hpp"

namespace bmod {
namespace {

bool is_logged(const Bound& options, char name) {
  if (!options.has("log")) return false;
  const Scalar* given = options["log"].scalar();
  const std::string axes = given && given->element == Element::text ? text_of(given->value) : "?";
  if (axes.empty() || axes == "x" || axes == "y" || axes == "xy") return axes.find(name) != std::string::npos;
  throw Error(R"(`log` names the axes: "x", "y" or "xy")").at(options.find("log")->span);
}

void read_limits(const Bound& options, const std::string& option, bool has_stand_ins, AxisChoice& choice) {
  const Span span = choice.limits_span = options.find(option)->span;
  const Array given = options.array(option);
  if (!given.data.known() || given.data.size() != 2)
    throw Error("`{}` takes two known values", option)
        .hint("write {}=[0, 10]; `missing` leaves an end open", option)
        .at(span);
  const Places ends = places_in(given, options.what(option), span);
  if (has_stand_ins) return;
  Range& limits = choice.limits = {std::fmax(ends.values[0], -infinity), std::fmin(ends.values[1], infinity)};
  choice.has_dates = ends.are_dates;
  if (!(limits.low < limits.high)) throw Error("`{}` must go from a lower value to a higher", option).at(span);
  if (!choice.is_log) return;
  if (limits.high <= 0 || (limits.low <= 0 && std::isfinite(limits.low)))
    throw Error("on a log axis, `{}` must be above 0", option).at(span);
  limits = {std::log10(std::max(limits.low, 0.0)), std::log10(limits.high)};
}

void set_limits(const AxisChoice& choice, Scale& scale) {
  if (!choice.limits_span) return;
  if (!scale.rows.empty()) throw Error("this axis has names, so it takes no limits").at(choice.limits_span);
  if (choice.has_dates && scale.ruling != Scale::Ruling::dates)
    throw Error("these limits are dates, but the axis has numbers").at(choice.limits_span);
  AxisChoice own = choice;
  for (double* limit : {&own.limits.low, &own.limits.high}) {
    if (scale.ruling == Scale::Ruling::root && std::isfinite(*limit)) *limit = std::sqrt(std::max(*limit, 0.0));
  }
  const Range view = own.limited({scale.low, scale.high});
  scale.low = view.low;
  scale.high = view.high;
  scale.pad(0);
}

}  // namespace

Range AxisChoice::limited(Range view) const {
  if (std::isfinite(limits.low)) view.low = limits.low;
  if (std::isfinite(limits.high)) view.high = limits.high;
  if (view.low <= view.high) return view;
  throw Error("these limits leave out all that there is to draw").at(limits_span);
}

AxisChoice axis_choice(const Bound& options, char name, bool has_stand_ins) {
  const std::string title = fmt::format("{}label", name), limits = fmt::format("{}lim", name);
  AxisChoice choice{.is_log = is_logged(options, name)};
  if (choice.is_log) choice.log_span = options.find("log")->span;
  if (options.has(title)) choice.title = options.string(title);
  if (options.has(limits)) read_limits(options, limits, has_stand_ins, choice);
  return choice;
}

Places places_in(const Array& array, std::string_view what, Span span) {
  Places places{observed_values(array.data), array.element == Element::text};
  for (double& value : places.values) {
    if (!places.are_dates || std::isnan(value)) continue;
    const std::optional<Date> date = iso_date_in(text_of(value));
    if (!date) {
      throw Error("{} needs numbers or dates such as \"2024-03-31\", but it has {}", what,
                  written(value, Element::text))
          .hint("date(x) converts other spellings of dates, and kind=\"forest\" takes any labels")
          .at(span);
    }
    value = date->days();
  }
  return places;
}

void take_logs(const AxisChoice& choice, Scale Panel::*scale, Panel& panel, Figure& figure) {
  constexpr double decades_towards_zero = 6;
  Scale& own = panel.*scale;
  if (!choice.is_log || own.ruling == Scale::Ruling::log) return;
  const bool is_across = scale == &Panel::x;
  const bool has_bars = std::ranges::count(panel.marks, Mark::Kind::bars, &Mark::kind) > 0;
  if (!own.rows.empty() || own.ruling != Scale::Ruling::plain || (has_bars && is_across && panel.y.rows.empty()))
    throw Error("the {} axis of this plot cannot be a log axis", is_across ? "x" : "y").at(choice.log_span);
  Scale logs{.title = own.title, .is_labelled = own.is_labelled, .ruling = Scale::Ruling::log};
  for (Mark& mark : panel.marks) {
    std::vector<double>& values = is_across ? mark.x : mark.y;
    for (double& value : values) {
      if (value < 0 || (value == 0 && mark.kind == Mark::Kind::points && !mark.is_detail))
        figure.note_once("What is 0 or less has no place on a log axis, and is left out.");
      if (!std::isnan(value)) value = std::log10(std::max(value, 0.0));
    }
    logs.include(values);
  }
  for (Annotation& note : panel.annotations) (is_across ? note.x : note.y) = std::log10(is_across ? note.x : note.y);
  if (logs.low > logs.high) throw Error("nothing in this plot is above 0, as a log axis needs").at(choice.log_span);
  if (own.low <= 0) logs.low = std::max(logs.low, logs.high - decades_towards_zero);
  if (has_bars) logs.low -= 0.3;  // or the least would have no height
  logs.pad();
  own = std::move(logs);
}

void apply_axes(const AxisChoice& x, const AxisChoice& y, Figure& figure) {
  const auto are_alike = [&](Scale Panel::*scale) {
    return std::ranges::all_of(figure.panels, [&](const Panel& panel) {
      return (panel.*scale).low == (figure.panels[0].*scale).low &&
             (panel.*scale).high == (figure.panels[0].*scale).high;
    });
  };
  for (const auto& [choice, scale] : {std::pair{&x, &Panel::x}, {&y, &Panel::y}}) {
    const bool is_shared = are_alike(scale);
    for (Panel& panel : figure.panels) take_logs(*choice, scale, panel, figure);
    if (is_shared) share_scale(figure.panels, scale);
    for (Panel& panel : figure.panels) {
      set_limits(*choice, panel.*scale);
      if (choice->title) (panel.*scale).title = *choice->title;
    }
  }
  if (x.limits_span || y.limits_span || x.is_log || y.is_log) std::ranges::for_each(figure.panels, clip_marks);
}

}  // namespace bmod
