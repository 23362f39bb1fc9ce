// Cutting marks off at the edges of their panel.
#pragma once

#include "runtime/plot/figure.hpp"

namespace bmod {

void clip_marks(Panel& panel);

}  // namespace bmod
