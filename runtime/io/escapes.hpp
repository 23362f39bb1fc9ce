// Characters that would act on a terminal or a page, and not show on it.
#pragma once

#include <string>
#include <string_view>

namespace bmod {

// `spell` gives what stands for a character or, where its argument is negative, for a byte that is not UTF-8. It is
// asked of control characters, line separators, the overrides of direction, and any ASCII characters in `also`.
std::string with_escapes(std::string_view text, std::string (*spell)(int character), std::string_view also = "");

}  // namespace bmod
