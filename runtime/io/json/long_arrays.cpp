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

// The loop has no branch, so it runs on vectors.
struct Census {
  static constexpr std::size_t bytes = 32;

  explicit Census(const char* block) {
    unsigned char comma = 0, opening = 0, closing = 0, other = 0;
    for (std::size_t i = 0; i < bytes; ++i) {
      const auto is = [c = block[i]](char mark) { return static_cast<unsigned char>(c == mark); };
      comma += is(',');
      opening += is('[');
      closing += is(']');
      other += is('{') + is('"');
    }
    commas = comma, openings = opening, closings = closing, others = other;
  }

  std::size_t commas, openings, closings, others;
};

}  // namespace

LongArray cut_up(const TextFile& file, std::string_view text) {
  LongArray array;
  if (text.size() < 8 * piece_bytes) return array;
  std::size_t depth = 0, start = 1, i = 0;
  for (std::size_t next_block = 0; i < text.size() && text[i] != '{'; ++i) {
    if (i >= next_block && i + Census::bytes < text.size()) {
      next_block = i + Census::bytes;
      const Census block(&text[i]);
      const std::size_t least_depth = i < start + piece_bytes ? 1 : 2;  // at which nothing in the block is an end
      if (block.others == 0 && depth >= block.closings + least_depth) {
        array.commas += block.commas;
        depth = depth + block.openings - block.closings;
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
