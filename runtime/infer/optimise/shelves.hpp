// A label can switch an unknown off, as an empty part of a mixture does, or a change point after the last row. That
// unknown then lies anywhere in its prior, on a shelf so low and broad that chains never step onto it.
#pragma once

#include <functional>

#include "runtime/infer/part.hpp"

namespace bmod {

constexpr std::size_t least_draws_for_shelves = 1000;

// Equally weighted `draws` are asked for only if the part is small, and has had labels summed out.
std::optional<Diagnostic> doubt_about_shelves(const Part& part, const std::function<Points()>& draws);

}  // namespace bmod
