// Running the statements of a script or a model.
#pragma once

#include "runtime/script/context.hpp"

namespace bmod {

// Runs a statement, and keeps it in the home's history.
void execute(const std::shared_ptr<const ir::Routine>& statement, Home& home, Context& context);
void execute(const Statement& statement, Context& context);  // of the script

// `loops` are the passes of the loops round the step, where it runs once for all of them.
void execute(const ir::Step& step, Frame& frame, const Passes& loops = {});

// An expression that stands by itself, as in a flag.
Value evaluate_alone(const Expression& expression, Home& home, Context& context);

void check_assertion(const ir::Step& step, Frame& frame);

// The parts from `first` on, as arguments.
Arguments options_of(const ir::Step& step, std::size_t first, Frame& frame);

}  // namespace bmod
