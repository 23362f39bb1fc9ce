// What the user asks of the axes of any plot: titles, limits and logs.
#pragma once

#include "lang/values/arguments.hpp"
#include "runtime/plot/figure.hpp"

namespace bmod {

struct AxisChoice {
  std::optional<std::string> title;
  bool is_log = false;
  Range limits;  // in the units of the scale; infinite where the plot chooses
  bool has_dates = false;
  Span limits_span, log_span;

  Range limited(Range view) const;  // with the limits in place of its ends
};

// Of the axis 'x' or 'y'. Where the values are stand-ins, limits are read but not used.
AxisChoice axis_choice(const Bound& options, char name, bool has_stand_ins);

// Numbers, or dates as days. A gap or an unknown is NaN.
struct Places {
  std::vector<double> values;
  bool are_dates = false;
};
Places places_in(const Array& array, std::string_view what, Span span);

// Puts a scale and the marks along it into logs, unless they are already.
void take_logs(const AxisChoice& choice, Scale Panel::*scale, Panel& panel, Figure& figure);

// Also cuts off the marks at the limits.
void apply_axes(const AxisChoice& x, const AxisChoice& y, Figure& figure);

}  // namespace bmod
