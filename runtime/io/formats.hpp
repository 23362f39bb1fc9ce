// Files that hold data in a form which is not read, told from their first bytes so that the error can say what to do.
#pragma once

#include <string_view>

namespace bmod {

void refuse_binary_formats(std::string_view bytes, std::string_view name);
void refuse_text_formats(std::string_view text, std::string_view name);

}  // namespace bmod
