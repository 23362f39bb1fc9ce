#include "runtime/io/json/long_arrays.hpp"

#include <algorithm>
#include <array>

#include "lang/base/run.hpp"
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

  Census() = default;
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

// Those of a text's whole blocks, which are asked for in order. Threads take them a good way ahead.
class Censuses {
 public:
  Censuses(const TextFile& file, std::string_view text) : file_(file), text_(text) {}

  const Census& at(std::size_t block) {
    if (block >= first_ + taken_.size()) take_from(block);
    return taken_[block - first_];
  }

 private:
  // No further ahead than the text has gone, since the array may end at any place.
  void take_from(std::size_t block) {
    constexpr std::size_t stretch = piece_bytes / Census::bytes, most_blocks = 16 * stretch;
    poll_interrupt();
    if (taken_.size() == most_blocks) file_.release_pages();
    first_ = block;
    taken_.resize(std::min({block + 1, most_blocks, text_.size() / Census::bytes - block}));
    for_each_stretch((taken_.size() + stretch - 1) / stretch, [&](std::size_t k) {
      for (std::size_t i = k * stretch; i < std::min((k + 1) * stretch, taken_.size()); ++i)
        taken_[i] = Census(&text_[(first_ + i) * Census::bytes]);
    });
  }

  const TextFile& file_;
  std::string_view text_;
  std::size_t first_ = 0;
  std::vector<Census> taken_;
};

}  // namespace

LongArray cut_up(const TextFile& file, std::string_view text) {
  LongArray array;
  if (text.size() < 8 * piece_bytes) return array;
  std::size_t depth = 0, start = 1, i = 0;
  for (Censuses censuses(file, text); i < text.size(); ++i) {
    if (i % Census::bytes == 0 && i + Census::bytes < text.size()) {
      const Census& block = censuses.at(i / Census::bytes);
      // The end of a field's array is followed by a quote or a brace. Other text there is a fault that a piece shows.
      const bool is_passed =
          i < start + piece_bytes ? depth + block.openings > block.closings : depth > block.closings + 1;
      if (block.others == 0 && is_passed) {
        array.commas += block.commas;
        depth = depth + block.openings - block.closings;
        i += Census::bytes - 1;
        continue;
      }
    }
    const char c = text[i];
    if (c == '{') break;
    array.commas += c == ',' ? 1 : 0;
    if (c == '"') i = closing_quote(text, i);
    if (c == '[') ++depth;
    if (c == ']' && --depth == 0) break;
    if (depth > 1 || i < start + piece_bytes || c != ',') continue;
    array.pieces.push_back(text.substr(start, i - start));
    start = i + 1;
  }
  if (depth > 0 || array.pieces.empty()) return {};
  array.pieces.push_back(text.substr(start, i - start));
  array.length = i + 1;
  return array;
}

}  // namespace bmod::json
