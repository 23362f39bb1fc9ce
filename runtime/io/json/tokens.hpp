// The tokens of JSON as people save it: with bare words such as NaN, Infinity and NA, which Python, Stan and R write.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace bmod::json {

// Each call first passes over blanks.
class Tokens {
 public:
  explicit Tokens(std::string_view text) : at_(text.data()), end_(text.data() + text.size()) {}

  std::string_view rest();
  char peek();  // 0 at the end
  bool take(char mark);
  void skip(std::size_t bytes) { at_ += bytes; }

  // Takes words for as long as they are numbers below 2^53 with commas between them, and gives their count.
  std::size_t small_numbers(std::span<double> numbers);
  std::string_view word();  // all up to a blank or a mark
  // The text in the quotes that come next, until another is taken. If it is broken, `rest` starts at the fault.
  std::optional<std::string_view> text();

 private:
  const char *at_, *end_;
  std::string unescaped_;
};

// Where the text that opens at `at` ends, or the size if it never does. Nothing is checked.
std::size_t closing_quote(std::string_view text, std::size_t at);

}  // namespace bmod::json
