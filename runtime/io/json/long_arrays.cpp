#include "runtime/io/json/long_arrays.hpp"

#include <algorithm>
#include <array>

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
  static constexpr std::size_t width = 16, bytes = std::min<std::size_t>(64 * width, piece_bytes / 2);

  explicit Census(const char* block) {
    std::array<unsigned char, width> comma{}, opening{}, closing{}, other{};
    for (const char* row = block; row < block + bytes; row += width) {
      for (std::size_t i = 0; i < width; ++i) {
        const auto is = [c = row[i]](char mark) { return static_cast<unsigned char>(c == mark); };
        comma[i] += is(',');
        opening[i] += is('[');
        closing[i] += is(']');
        other[i] |= is('{') | is('}') | is('"');
      }
    }
    for (std::size_t i = 0; i < width; ++i)
      commas += comma[i], openings += opening[i], closings += closing[i], others += other[i];
  }

  std::size_t commas = 0, openings = 0, closings = 0, others = 0;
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
      // The end of a field's array is followed by a quote or a brace. Other text there is a fault that a piece shows.
      const bool is_passed =
          i < start + piece_bytes ? depth + block.openings > block.closings : depth > block.closings + 1;
      if (block.others == 0 && is_passed) {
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
