// Text inside SVG and HTML.
#pragma once

#include <string>
#include <string_view>

namespace bmod {

// Users' text as the content of an element or a quoted attribute. Line breaks are kept, and other control characters
// are spelt out.
std::string escaped(std::string_view text);

}  // namespace bmod
