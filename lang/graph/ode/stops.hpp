// The times that no step may pass over, since the derivative jumps, bends or peaks there. A system at rest takes long
// steps, and would not notice a short pulse. They are read from the parts of the graph that depend on time but not on
// the state.
#pragma once

#include <array>

#include "lang/graph/fold.hpp"
#include "lang/graph/key_table.hpp"
#include "lang/graph/ode/hidden_stops.hpp"

namespace bmod {

class OdeStops {
 public:
  struct Stop {
    double time;
    std::size_t cause;  // past the last, if it is hidden
  };

  explicit OdeStops(const OdeSystem& system);

  bool empty() const { return causes_.empty() && !hidden_; }
  // In order. False if there are more than a solve has steps.
  bool find(std::span<const double> parameters, std::span<const double> state, std::vector<Stop>& stops);
  // The derivative of its time by each parameter; nothing if it is fixed.
  std::span<const double> shifts(const Stop& stop, std::span<const double> parameters);
  // So far before and after a stop, the derivative is that of one side in spite of rounding.
  double margin(double time) const;

 private:
  // A stop is where its gap, a single number, passes 0, or else any whole number.
  struct Cause {
    Expr gap, shifts;
    bool repeats, is_linear;
    std::vector<std::size_t> inner;  // between their stops the gap is smooth
    Folder gap_folder;
    std::optional<Folder> shifts_folder;  // only if it depends on the parameters
    std::vector<double> times;
  };

  std::vector<std::size_t> causes_in(const Expr& e);
  void add_cause(const Expr& gap, bool repeats, std::vector<std::size_t>& found);
  bool locate(Cause& cause) const;
  double crossing(Cause& cause, double level, std::array<double, 2> times, std::array<double, 2> gaps) const;

  const OdeSystem& system_;
  std::vector<Cause> causes_;
  std::vector<std::size_t> order_;  // inner causes first
  KeyMap<std::vector<std::size_t>> of_node_;
  KeyMap<std::size_t> of_gap_;
  std::optional<HiddenStops> hidden_;
  bool has_fixed_times_ = false;
};

}  // namespace bmod
