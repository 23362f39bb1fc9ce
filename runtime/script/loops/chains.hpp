// Unknowns that a loop draws from their own past: a latent series, the gaps of an observed one, a forecast.
#pragma once

#include "runtime/script/context.hpp"

namespace bmod {

// Runs a `~` or an `observe` for all passes at once. `define_rest` runs the definitions that stand between its past
// and its present, and `written` names what they and it write. False, with nothing done, if that makes no chain.
bool draw_as_chain(const ir::Step& step, const Passes& passes, std::span<const ir::Name> written, Frame& frame,
                   const std::function<void()>& define_rest);

}  // namespace bmod
