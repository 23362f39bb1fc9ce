// Arrays and the graph hold only numbers, so a text is held as its code: a whole number that stands for it alone.
#pragma once

#include <string>
#include <string_view>

namespace bmod {

double code_of(std::string_view text);
const std::string& text_of(double code);

}  // namespace bmod
