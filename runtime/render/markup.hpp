// Text inside SVG and HTML.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace bmod {

// Users' text as the content of an element or a quoted attribute. Line breaks are kept, and other control characters
// are spelt out.
std::string escaped(std::string_view text);
std::string escaped_with_code(std::string_view text);  // and what is between backquotes is set as code

// The cells are HTML already. No rows give nothing.
std::string table_html(const std::vector<std::vector<std::string>>& rows, bool has_heading);

}  // namespace bmod
