// The words round a plot.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace bmod {

// Users' text made printable, and cut short with "…" if it is wider than `cells`.
std::string fitted(std::string_view text, std::size_t cells);

// The same, but broken into lines at spaces.
std::vector<std::string> wrapped(std::string_view text, std::size_t cells);

}  // namespace bmod
