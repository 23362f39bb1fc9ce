// Decimal numbers in text. Not every standard library has from_chars for doubles.
#pragma once

#include <optional>
#include <string_view>

namespace bmod {

// Nothing unless the whole text is one number, within the range of doubles.
std::optional<double> decimal_in(std::string_view text);

}  // namespace bmod
