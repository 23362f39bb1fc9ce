// Lines in the notation of stdlib/notation.hpp, with their formulas, as text and as HTML.
#pragma once

#include <string>
#include <string_view>

namespace bmod {

std::string notation_text(std::string_view line);
std::string notation_html(std::string_view line);  // formulas are MathML

}  // namespace bmod
