// Events that put one quantity in an interval, and their probability under its distribution.
#pragma once

#include "lang/graph/walk.hpp"
#include "stdlib/distributions/built/truncated.hpp"

namespace bmod {

bool is_truth(const Expr& e);  // it can be only 0 or 1

bool has_thresholds(const Expr& e);  // some order of two numbers makes it jump

// The events whose `and` this is. With `of_all_elements`, also through `all(...)` and the pieces of an array.
std::vector<Expr> conjuncts(const Expr& event, bool of_all_elements = false);

// The event that `quantity` lies between bounds and meets `side`, elementwise.
struct Window {
  struct Bound {
    Expr at;
    bool included;
  };
  Expr quantity;
  std::vector<Bound> lower, upper;
  Expr exactly;     // if the event is an equality; there are then no bounds
  Expr side = 1.0;  // the conjuncts that do not vary

  std::vector<Expr> limits() const;
};

// Reads an event as a window, where `varies` tells the nodes that the bounds must be free of.
std::optional<Window> read_window(const Expr& event, const std::function<bool(const Expr&)>& varies);

// Whether the event is true where its quantity has this value.
Expr holds_at(const Window& window, const Expr& value);

// The same event about x, where the quantity is offset + slope * x and the slope has this one sign.
Window solved_for(Window window, const Expr& offset, const Expr& slope, bool is_positive);

// The window's probability where its quantity has these scalar distributions. Empty if they have no cdf.
Expr probability(const Window& window, const Dist& dist);

}  // namespace bmod
