// The statements that add terms to the model.
#pragma once

#include "runtime/script/home.hpp"
#include "runtime/script/loops/passes.hpp"

namespace bmod {

// An `observe data ~ distribution` that has run, as `next` and `predict` need it.
struct Observation {
  const ir::Step* step;
  std::shared_ptr<const ir::Routine> outermost;  // the statement of its script or model that it is in
  Home* home;
  std::string name;  // the spelling of the data without its subscripts
  Shape shape, event;
  Element element;
  std::vector<Dist> dists;
  std::optional<Dist> common;       // the distribution of every member, if it was written as a single one
  std::optional<double> last_time;  // for `y[t]`, the last value of t
};

// While statements run again for `predict` or `next`, they add no terms. The gaps in the data of these observations
// become future unknowns.
struct Redraw {
  std::set<const ir::Step*> targets;
  std::string name;  // of the unknowns
  Key key = 0;
  bool takes_all = false;      // as if all the data were gaps
  std::optional<Array> drawn;  // where the data have no subscripts
};

// `loops` are the passes of the loops round the statement, where it runs once for all of them.
void observe_data(const ir::Step& step, const Passes& loops, Frame& frame);
void observe_event(const ir::Step& step, const Passes& loops, Frame& frame);
void add_factor(const ir::Step& step, const Passes& loops, Frame& frame);

bool may_have_gaps(const ir::Step& observation, Frame& frame);

}  // namespace bmod
