// What is to be plotted, and the kinds of plot.
#pragma once

#include "runtime/plot/plot.hpp"
#include "runtime/query/belief.hpp"

namespace bmod {

// One argument of `plot`, or one element of it.
struct Subject {
  std::string name;
  Span span;
  Array values;
  std::optional<Posterior> posterior;  // none if the values are known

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

// A `plot` statement with its arguments read.
struct PlotCall {
  const PlotRequest& request;
  const Bound& options;
  Viewpoint viewpoint;

  Inference& inference() const { return request.inference; }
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
PendingFigure forest_plot(const PlotCall& call);
PendingFigure band_plot(const PlotCall& call);
PendingFigure trace_plot(const PlotCall& call);
PendingFigure pairs_plot(const PlotCall& call);
PendingFigure simplex_plot(const PlotCall& call);

constexpr std::size_t most_series = 8;  // there are no more colours that all readers can tell apart

Figure densities_of(std::span<const Subject> subjects);
Figure forest_of(std::span<const Subject> subjects, double level);

}  // namespace bmod
