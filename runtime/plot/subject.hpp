// What is to be plotted, and the kinds of plot.
#pragma once

#include "runtime/plot/axes.hpp"
#include "runtime/plot/plot.hpp"
#include "runtime/query/belief/belief.hpp"

namespace bmod {

// One argument of `plot`, or one element of it.
struct Subject {
  std::string name;
  Span span;
  Array values;
  std::optional<Posterior> posterior;       // none if the values are known
  std::string label;                        // from `labels=`
  std::vector<std::string> element_labels;  // likewise

  const std::string& shown() const { return label.empty() ? name : label; }
  std::string short_label(std::size_t position) const;  // of an element, where the array's name is shown too
  Subject only(const Index& positions) const;           // the elements keep their names
  std::size_t size() const { return values.data.size(); }
  Subject element(std::size_t position) const;
};

Subject subject_of(Inference& inference, const Value& value, std::string name, Span span, const Viewpoint& viewpoint);

// The first `most` elements of the subjects, each by itself. The figure gets a note if there are more.
std::vector<Subject> elements_of(std::span<const Subject> subjects, std::size_t most, Figure& figure);

// The numbers that were observed, with NaN for a gap, which the model holds as an unknown.
std::vector<double> observed_values(const Expr& data);

// A value as a label: a text has no quotes.
std::string label_of(double value, Element element);

// What the subjects are values of: `p` for `prior(p), p, 0.5`, and otherwise all their names.
std::string shared_title(std::span<const Subject> subjects);

// How each of the `count` items of a list is written.
std::vector<std::string> item_names(const Argument& list, std::size_t count);

// `f(x)` for a function's name, and the body of `x => ...`.
std::string applied_name(std::string_view function, std::string_view argument);

// A `plot` statement with its arguments read.
struct PlotCall {
  const PlotRequest& request;
  const Bound& options;
  Viewpoint viewpoint;
  AxisChoice x_axis, y_axis;

  Inference& inference() const { return request.inference; }
  bool flag(std::string_view option, bool otherwise = false) const;
  std::vector<double> levels(std::size_t most) const;  // of `level=` or the setting, the widest first
  double level() const { return levels(1)[0]; }
  // Those of `labels=`, which must be one for each of the things. Empty without that option.
  std::vector<std::string> labels(std::size_t count, std::string_view thing) const;

  // Each of these throws unless all the expressions are as `kind` needs them.
  std::vector<Subject> subjects() const;
  std::vector<Subject> numeric_subjects(std::string_view kind) const;
  std::vector<Subject> uncertain_subjects(std::string_view kind) const;
  const Argument& only_argument(std::string_view kind) const;
};

// Each checks its arguments at once, and leaves the drawing to be done while the call lasts.
using PendingFigure = std::function<Figure()>;
PendingFigure density_plot(const PlotCall& call);
PendingFigure cdf_plot(const PlotCall& call);
PendingFigure updates_plot(const PlotCall& call);
PendingFigure check_plot(const PlotCall& call);
PendingFigure survival_plot(const PlotCall& call);
PendingFigure loo_pit_plot(const PlotCall& call);
PendingFigure forest_plot(const PlotCall& call);
PendingFigure band_plot(const PlotCall& call);
PendingFigure trace_plot(const PlotCall& call);
PendingFigure rank_plot(const PlotCall& call);
PendingFigure pairs_plot(const PlotCall& call);
PendingFigure simplex_plot(const PlotCall& call);

constexpr std::size_t most_series = 8;  // there are no more colours that all readers can tell apart

Figure densities_of(std::span<const Subject> subjects);
Figure forest_of(std::span<const Subject> subjects, double level);

}  // namespace bmod
