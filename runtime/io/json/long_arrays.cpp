#include "runtime/io/json/long_arrays.hpp"

#include <algorithm>

#include "lang/base/interrupt.hpp"
#include "runtime/io/json/tokens.hpp"

namespace bmod::json {
namespace {

#ifdef FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
constexpr std::size_t piece_bytes = 64;  // so that short inputs come this way
#else
constexpr std::size_t piece_bytes = 1 << 18;
#endif

// The commas of a block that holds no bracket, brace or quote. The loop has no branch, so it runs on vectors.
constexpr std::size_t block_bytes = 32;
std::optional<std::size_t> commas_of_plain_block(const char* block) {
  unsigned char commas = 0, marks = 0;
  for (std::size_t i = 0; i < block_bytes; ++i) {
    const char c = block[i];
    const auto is = [c](char mark) { return static_cast<unsigned char>(c == mark); };
    commas += is(',');
    marks += is('[') + is(']') + is('{') + is('"');
  }
  return marks == 0 ? std::optional<std::size_t>(commas) : std::nullopt;
}

}  // namespace

LongArray cut_up(const TextFile& file, std::string_view text) {
  LongArray array;
  if (text.size() < 8 * piece_bytes) return array;
  std::size_t depth = 0, start = 1, i = 0;
  for (std::size_t next_block = 0; i < text.size() && text[i] != '{'; ++i) {
    if (i >= next_block && i + block_bytes < text.size() && (depth > 1 || i < start + piece_bytes)) {
      next_block = i + block_bytes;
      if (const auto commas = commas_of_plain_block(&text[i])) {
        array.commas += *commas;
        i = next_block - 1;
        continue;
      }
    }
    const char c = text[i];
    array.commas += c == ',' ? 1 : 0;
    if (c == '"') i = closing_quote(text, i);
    if (c == '[') ++depth;
    if (c == ']' && --depth == 0) break;
    if (depth > 1 || i < start + piece_bytes || c != ',') continue;
    array.pieces.push_back(text.substr(start, i - start));
    start = i + 1;
    poll_interrupt();
    file.release_pages();
  }
  if (depth > 0 || array.pieces.empty()) return {};
  array.pieces.push_back(text.substr(start, i - start));
  array.length = i + 1;
  return array;
}

}  // namespace bmod::json
