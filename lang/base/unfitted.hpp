// While someone types no model is fitted, not even by algebra, so no posterior has its closed form.
#pragma once

#include "lang/base/allowance.hpp"
#include "lang/base/interrupt.hpp"

namespace bmod {

inline bool fits_nothing() { return allowance_in_force != nullptr; }

// Call before an error that a closed form would have prevented.
inline void give_up_if_unfitted() {
  if (fits_nothing()) throw Interrupted{};
}

}  // namespace bmod
