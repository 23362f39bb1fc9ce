#include "runtime/plot/curves.hpp"

#include <algorithm>
#include <cmath>

#include "lang/base/interrupt.hpp"
#include "lang/graph/elements.hpp"
#include "lang/graph/math.hpp"
#include "lang/values/list.hpp"

namespace bmod {
namespace {

constexpr std::size_t function_points = 121, most_function_points = 1000;

// `1..7` says no more than the ticks do.
std::string unless_written_out(std::string_view text) {
  const bool is_written_out =
      text.starts_with('[') || text.starts_with("linspace(") || text.find("..") < text.find_first_of("([");
  return is_written_out ? "" : std::string(text);
}

Array x_option(const PlotCall& call) {
  const Span span = call.options.find("x")->span;
  Array x = call.options.array("x");
  if (!x.data.known()) throw Error("`x` of `plot` must be known, but `{}` depends on an unknown", span.text()).at(span);
  if (x.shape.size() != 1) throw Error("`x` must be a vector, but it has {}", describe(x.shape)).at(span);
  return x;
}

Array arguments_for(const PlotCall& call, const Argument& function) {
  if (call.options.has("x")) {
    Array x = x_option(call);
    if (x.data.size() <= most_function_points) return x;
    throw Error("a function is drawn at {} values at most, but `x` has {}", most_function_points, x.data.size())
        .hint("give xlim=[min(x), max(x)] instead")
        .at(call.options.find("x")->span);
  }
  Range limits = call.x_axis.limits;
  if (call.options.has("xlim") && call.inference().provenance.is_stand_in) limits = {1, 1};
  if (!std::isfinite(limits.high - limits.low) || call.x_axis.has_dates) {
    throw Error("`{}` is a function, so `plot` needs the numbers to draw it at", function.span.text())
        .hint("add xlim=[0, 1], or x= with the values")
        .at(function.span);
  }
  const Expr even(evenly_spaced(limits.low, limits.high, function_points));
  return {call.x_axis.is_log ? pow(10.0, even) : even, {Axis(function_points)}};
}

// It is called on one value at a time, so it may branch, ask questions and fit models.
Value tabulated(const Argument& function, const Array& x) {
  std::vector<Array> rows;
  for (const double place : x.data.values()) {
    poll_interrupt();
    try {
      rows.push_back(function.value.object<Function>()
                         ->call({Value(Scalar{place, x.element})})
                         .numbers("the result of a function that is plotted"));
      if (!same_lengths(rows.back().shape, rows[0].shape)) throw Error("the function's results differ in length");
    } catch (Error& error) {
      error.diagnostic.message += fmt::format(" (in the plot, at {})", written(place, x.element));
      throw std::move(error).at(function.span);
    }
  }
  return rows.empty() ? Value::vector({}) : Value(stack(rows, Axis(rows.size())));
}

// Of a matrix, the axis that x runs along: the last that fits, unless it has names and the first fits too.
std::size_t axis_along(const Subject& subject, std::optional<std::size_t> length) {
  const Shape& shape = subject.values.shape;
  const auto fits = [&](std::size_t k) { return !length || shape[k].length() == *length; };
  return shape.size() == 2 && fits(1) && !(shape[1].is_text() && fits(0)) ? 1 : 0;
}

void add_curves(const Subject& subject, std::size_t along, const Places& x, std::vector<Curve>& curves) {
  const Shape& shape = subject.values.shape;
  if (shape.size() == 1) return curves.push_back({subject, x});
  const Axis& across = shape[1 - along];
  for (std::size_t k = 0; k < across.length(); ++k) {
    Index positions;
    for (std::size_t i = 0; i < shape[along].length(); ++i)
      positions.push_back(along == 1 ? k * shape[1].length() + i : i * shape[1].length() + k);
    Subject own = subject.only(positions);
    const std::string label = label_of(across.label(k), across.element());
    own.label = across.is_text() ? label : fmt::format("{}[{}{}]", subject.name, along == 1 ? "" : ":, ", label);
    curves.push_back({std::move(own), x});
  }
}

}  // namespace

Curves curves_of(const PlotCall& call) {
  const Argument* given = call.options.find("x");
  Curves curves{.x_title = given ? unless_written_out(given->span.text()) : ""};
  std::vector<Subject> subjects;
  for (const Argument* argument : call.options.rest()) {
    const bool is_function = argument->value.object<Function>() != nullptr;
    std::optional<Array> x = is_function ? arguments_for(call, *argument)
                             : given     ? std::optional(x_option(call))
                                         : std::nullopt;
    std::string name(argument->span.text());
    if (is_function) {
      const std::string parameter = call.request.parameter_of(argument->value);
      name = applied_name(name, parameter);
      if (curves.x_title.empty()) curves.x_title = parameter;
    }
    Value value = is_function ? tabulated(*argument, *x) : argument->value;
    if (value.record() && value.is_array_like()) value = value.array("");  // its fields are curves
    const Subject& subject =
        subjects.emplace_back(subject_of(call.inference(), value, name, argument->span, call.viewpoint));
    const Shape& shape = subject.values.shape;
    if (subject.values.element == Element::text)
      throw Error("a band plot needs numbers, but `{}` is text", subject.name).at(subject.span);
    if (shape.empty() || shape.size() > 2) {
      throw Error("a band follows a vector, but `{}` has {}", subject.name, describe(shape))
          .hint("give it a value for each x, as in plot a + b * grid, x=grid")
          .at(subject.span);
    }
    const std::size_t along = is_function ? 0 : axis_along(subject, x ? std::optional(x->data.size()) : std::nullopt);
    if (x && x->data.size() != shape[along].length())
      throw Error("`x` has {}, but `{}` has {}", describe(x->shape), subject.name, describe(shape)).at(given->span);
    if (!x && curves.x_title.empty() && !shape[along].is_text()) curves.x_title = "index of " + subject.name;
    const Places places = x ? places_in(*x, "`x`", given ? given->span : subject.span)
                            : places_in({Expr(shape[along].labels()), {}, shape[along].element()},
                                        fmt::format("without `x=`, the index of `{}`", subject.name), subject.span);
    add_curves(subject, along, places, curves.all);
  }
  const std::vector<std::string> labels = call.labels(curves.all.size(), "curve");
  for (std::size_t k = 0; k < labels.size(); ++k) curves.all[k].subject.label = labels[k];
  curves.y_title = curves.all.size() == 1 ? curves.all[0].subject.shown() : shared_title(subjects);
  return curves;
}

DataPoints points_of(const Argument& argument) try {
  std::vector<Array> columns;
  const Record* record = argument.value.record();
  if (const auto* list = argument.value.object<List>(); list || record) {
    for (const Value& item : list ? list->items : record->values) columns.push_back(item.array("each of `points`"));
  } else if (const Array all = argument.value.array("`points` of `plot`");
             !all.shape.empty() && all.shape[0].length() <= 3) {
    const std::size_t count = all.data.size() / std::max<std::size_t>(1, all.shape[0].length());
    for (std::size_t k = 0; k < all.shape[0].length() && (all.shape.size() > 1 || all.data.size() == 2); ++k)
      columns.push_back({narrow(all.data, consecutive(count, k * count)), {Axis(count)}, all.element});
  }
  const auto is_as_long = [&](const Array& column) { return column.data.size() == columns[0].data.size(); };
  if (columns.size() < 2 || columns.size() > 3 || !std::ranges::all_of(columns, is_as_long))
    throw Error("`points` takes two arrays of one length")
        .hint("write points=[x, y], or points={{x: x, y: y, group: g}} with `by=`");
  const std::vector<std::string> names = record ? record->names : item_names(argument, columns.size());
  DataPoints points{places_in(columns[0], "the x of `points`", argument.span),
                    observed_values(Value(columns[1]).numbers("the y of `points`").data)};
  points.x_name = unless_written_out(names[0]);
  points.y_name = unless_written_out(names[1]);
  if (columns.size() == 3) points.groups = Array{Expr(observed_values(columns[2].data)), {}, columns[2].element};
  return points;
} catch (Error& error) {
  throw std::move(error).at(argument.span);
}

}  // namespace bmod
