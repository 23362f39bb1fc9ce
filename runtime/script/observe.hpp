// The statements that add terms to the model.
#pragma once

#include "runtime/script/passes.hpp"

namespace bmod {

// An `observe data ~ distribution` that has run, as `next` and `predict` need it.
struct Observation {
  const Statement* statement;
  const Statement* outermost;  // the statement of its lasting scope that it is in
  Scope* home;
  std::string name;  // the spelling of the data without its subscripts
  Shape shape, event;
  Element element;
  std::vector<Dist> dists;
  std::optional<Dist> common;  // the distribution of every member, if it was written as a single one
  // If it ran once for all its passes: those, and the data with each `t in S` as plain `t`.
  std::optional<Passes> passes;
  Expression data;
};

// `loops` are the passes of the loops round the statement, where it runs once for all of them.
void observe_data(const Statement& statement, const Passes& loops, Scope& scope);
void observe_event(const Statement& statement, const Passes& loops, Scope& scope);
void add_factor(const Statement& statement, const Passes& loops, Scope& scope);

}  // namespace bmod
