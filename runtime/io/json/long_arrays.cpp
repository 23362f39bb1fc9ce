#include "runtime/io/json/long_arrays.hpp"

#include "lang/base/interrupt.hpp"

namespace bmod::json {
namespace {

#ifdef FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
constexpr std::size_t piece_bytes = 64;  // so that short inputs come this way
#else
constexpr std::size_t piece_bytes = 1 << 18;
#endif

std::size_t closing_quote(std::string_view text, std::size_t at) {
  while (++at < text.size() && text[at] != '"') at += text[at] == '\\' ? 1 : 0;
  return at;
}

// Cuts up the array that opens at `at`, and leaves that at its closing bracket. It gives no pieces if the array is
// short or holds an object.
LongArray cut_up(const TextFile& file, std::size_t& at) {
  const std::string_view text = file.text();
  LongArray array;
  std::size_t depth = 0, commas = 0, start = at + 1, i = at;
  for (; i < text.size() && text[i] != '{'; ++i) {
    const char c = text[i];
    if (c > ',' && c < '[') continue;  // most are digits
    commas += c == ',' ? 1 : 0;
    if (c == '"') i = closing_quote(text, i);
    if (c == '[') ++depth;
    if (c == ']' && --depth == 0) break;
    if (depth > 1 || i < start + piece_bytes || c != ',') continue;
    array.pieces.push_back(text.substr(start, i - start));
    start = i + 1;
    poll_interrupt();
    file.release_pages();
  }
  at = i;
  if (depth > 0 || array.pieces.empty()) return {};
  array.pieces.push_back(text.substr(start, i - start));
  array.commas = commas;
  return array;
}

}  // namespace

Outline outline_of(const TextFile& file) {
  const std::string_view text = file.text();
  Outline outline;
  if (text.size() < 8 * piece_bytes) return outline;
  std::size_t copied = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '"') {
      at = closing_quote(text, at);
    } else if (const std::size_t opening = at; text[at] == '[') {
      LongArray array = cut_up(file, at);
      if (array.pieces.empty()) continue;
      outline.text += text.substr(copied, opening + 1 - copied);
      outline.arrays.emplace(outline.text.size() - 1, std::move(array));
      copied = at;
    }
  }
  if (!outline.arrays.empty()) outline.text += text.substr(copied);
  return outline;
}

}  // namespace bmod::json
