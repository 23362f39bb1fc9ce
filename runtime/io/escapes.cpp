#include "runtime/io/escapes.hpp"

#include <utf8proc.h>

namespace bmod {
namespace {

bool acts_unseen(int c) {
  const bool is_control = c < 0x20 || (c >= 0x7F && c < 0xA0);
  const bool breaks_or_turns = (c >= 0x2028 && c <= 0x202E) || (c >= 0x2066 && c <= 0x2069);
  return is_control || breaks_or_turns || c == 0xFFFE || c == 0xFFFF;  // XML forbids the last two
}

}  // namespace

std::string with_escapes(std::string_view text, std::string (*spell)(int character), std::string_view also) {
  std::string out;
  while (!text.empty()) {
    const auto* bytes = reinterpret_cast<const utf8proc_uint8_t*>(text.data());
    utf8proc_int32_t character = 0;
    const utf8proc_ssize_t found = utf8proc_iterate(bytes, std::ssize(text), &character);
    const std::size_t size = found > 0 ? found : 1;
    if (found <= 0) character = -bytes[0];
    if (acts_unseen(character) || also.find(text[0]) != also.npos) {
      out += spell(character);
    } else {
      out += text.substr(0, size);
    }
    text.remove_prefix(size);
  }
  return out;
}

}  // namespace bmod
