#include "lang/base/spelling.hpp"

#include <utf8proc.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <memory>

namespace bmod {
namespace {

const utf8proc_uint8_t* bytes_of(std::string_view text) {
  return reinterpret_cast<const utf8proc_uint8_t*>(text.data());
}

// Whole files come this way, so it looks at eight bytes at a time.
std::size_t ascii_prefix(std::string_view text) {
  std::size_t length = 0;
  for (std::uint64_t bytes = 0; length + sizeof bytes <= text.size(); length += sizeof bytes) {
    std::memcpy(&bytes, &text[length], sizeof bytes);
    if ((bytes & 0x80808080'80808080) != 0) break;
  }
  while (length < text.size() && (text[length] & 0x80) == 0) ++length;
  return length;
}

std::string normalised(std::string_view text, int options) {
  utf8proc_uint8_t* result = nullptr;
  const utf8proc_ssize_t length = utf8proc_map(bytes_of(text), std::ssize(text), &result,
                                               static_cast<utf8proc_option_t>(options | UTF8PROC_COMPOSE));
  const std::unique_ptr<void, void (*)(void*)> owner(result, std::free);
  if (length == UTF8PROC_ERROR_NOMEM) throw std::bad_alloc();
  return length < 0 ? std::string(text) : std::string(result, result + length);
}

// Unicode counts ², º and ½ among letters and numbers, but in a header they are signs.
bool is_letter_or_digit(utf8proc_int32_t code) {
  if (code >= 0x80 && code < 0xC0) return code == U'µ';
  const utf8proc_category_t category = utf8proc_category(code);
  return category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_NO;
}

}  // namespace

bool is_ascii(std::string_view text) { return ascii_prefix(text) == text.size(); }

bool is_utf8(std::string_view bytes) {
  for (bytes.remove_prefix(ascii_prefix(bytes)); !bytes.empty(); bytes.remove_prefix(ascii_prefix(bytes))) {
    utf8proc_int32_t code = 0;
    const utf8proc_ssize_t length = utf8proc_iterate(bytes_of(bytes), std::ssize(bytes), &code);
    if (length < 0) return false;
    bytes.remove_prefix(length);
  }
  return true;
}

std::string composed(std::string_view text) {
  return is_ascii(text) ? std::string(text) : normalised(text, UTF8PROC_STABLE);
}

std::string caseless(std::string_view text) {
  if (!is_ascii(text)) return normalised(text, UTF8PROC_CASEFOLD | UTF8PROC_COMPAT);
  std::string lower(text);
  for (char& c : lower) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return lower;
}

std::string letters_and_digits(std::string_view name) {
  std::string kept;
  while (!name.empty()) {
    utf8proc_int32_t code = 0;
    const utf8proc_ssize_t length = utf8proc_iterate(bytes_of(name), std::ssize(name), &code);
    const std::string_view character = name.substr(0, std::max<utf8proc_ssize_t>(length, 1));
    if (length < 0 || is_letter_or_digit(code)) kept += character;
    name.remove_prefix(character.size());
  }
  return caseless(kept);
}

}  // namespace bmod
