// The statements that give names a meaning: `=` and `~`.
#pragma once

#include "runtime/script/passes.hpp"

namespace bmod {

// `loops` are the passes of the loops round the statement, where it runs once for all of them.
void define(const Statement& statement, const Passes& loops, Scope& scope);

// A name is defined once. The binding gets the provenance of the running statement.
void bind_new(Binding binding, Scope& scope);

// What stands right of a `~`, or an error.
const Distribution& distribution_in(const Value& value);

// Adds an unknown for each Dist to the model, unless it is there, and gives their values end to end. All but the node
// and the prior come from `pattern`, whose shape covers them all.
Expr add_unknowns(std::span<const Dist> priors, const Unknown& pattern, Key key, Context& context);

// `values`, with the members at which `is_new` holds replaced by unknowns.
Expr with_new_members(const Expr& values, std::span<const Dist> priors,
                      const std::function<bool(std::size_t first, std::size_t width)>& is_new, const Unknown& pattern,
                      Key key, Context& context);

}  // namespace bmod
