// The statements that give answers.
#pragma once

#include "runtime/script/context.hpp"

namespace bmod {

// Where no answers are wanted, a query only defines its name.
void query_statement(const ir::Step& step, Frame& frame);
void explain_statement(const ir::Step& step, Frame& frame);
void plot_statement(const ir::Step& step, Frame& frame);

}  // namespace bmod
