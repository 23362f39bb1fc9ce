// The statements that give names a meaning: `=` and `~`.
#pragma once

#include "runtime/script/home.hpp"
#include "runtime/script/loops/passes.hpp"

namespace bmod {

struct Context;

// `loops` are the passes of the loops round the statement, where it runs once for all of them.
void define(const ir::Step& step, const Passes& loops, Frame& frame);
// The same, where the value at each pass is known already.
void define_elements(const ir::Step& step, const Passes& loops, Array rows, Frame& frame);
// For a local `~`: adds its slot and its unknowns to `columns`. False if the passes do not give one array.
bool declare_for_passes(const ir::Step& step, const Passes& loops, std::vector<std::pair<ir::Slot, Array>>& columns,
                        Frame& frame);

// A name is defined once, and an index is a new name.
void check_is_new(ir::Name name, const ir::Step& step, Frame& frame);
Passes::Dimension new_dimension(const ir::Node& clause, Frame& frame);
// The value gets the provenance of the running statement.
void bind_new(const ir::Node& target, Binding::Role role, Value value, const ir::Step& step, Span span, Frame& frame);

// What stands right of a `~`, or an error.
const Distribution& distribution_in(const Value& value);

// Adds an unknown for each Dist to the model, unless it is there, and gives their values end to end. All but the node
// and the prior come from `pattern`, whose shape covers them all.
Expr add_unknowns(std::span<const Dist> priors, const Unknown& pattern, Key key, Context& context);

// `values`, with the members at which `is_new` holds replaced by unknowns.
Expr with_new_members(const Expr& values, std::span<const Dist> priors,
                      const std::function<bool(std::size_t first, std::size_t width)>& is_new, const Unknown& pattern,
                      Key key, Context& context);

// A statement whose unknowns read their own past, taken apart so that they can have their places before their prior.
struct Link {
  std::size_t size;
  Range range_before;                               // of the elements that were there already
  std::function<void(const Expr&)> put;             // makes these their values
  std::function<std::optional<Unknown>()> unknown;  // with its prior in terms of what was put, and a node to match
  std::function<void()> finish;
};
std::optional<Link> declared_link(const ir::Step& step, const Passes& loops, Frame& frame);
std::optional<Link> observed_link(const ir::Step& step, const Passes& loops, Frame& frame);

}  // namespace bmod
