// The words, signs and brackets of a text that need not parse. The grammar drops a whole statement for one fault, and
// the statement that is being typed is the one that an editor asks about.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace bmod::editor {

constexpr std::size_t none = SIZE_MAX;

struct Range {
  std::size_t begin = 0, end = 0;  // in bytes

  bool holds(std::size_t cursor) const { return begin <= cursor && cursor <= end; }
  std::size_t size() const { return end - begin; }
};

struct Token {
  enum class Kind : std::uint8_t { nothing, word, number, text, sign };

  Kind kind = Kind::nothing;
  bool starts_line = false;
  bool is_closed = false;  // a text, or a bracket of a pair
  std::string_view text;
  Range range;
  std::size_t indentation = 0;  // of its line
  std::size_t partner = none;   // the other bracket; or the token before which an unclosed one is given up
  std::size_t inside = none;    // the innermost bracket round it

  bool is_word() const { return kind == Kind::word; }
  bool opens() const { return is_one_of("( [ {"); }
  bool is_one_of(std::string_view spellings) const;  // between blanks
  bool operator==(std::string_view spelling) const { return text == spelling; }
};

// The length in bytes of the character that `text` starts with, if a name may hold it; or else 0.
std::size_t name_character_length(std::string_view text);

class Tokens {
 public:
  explicit Tokens(std::string_view text);  // which must outlive this

  std::size_t size() const { return all_.size(); }
  const Token& operator[](std::size_t k) const { return k < size() ? all_[k] : nothing_; }

  std::size_t after(std::size_t k) const;  // the next one that is not within k's brackets
  bool opens_block(std::size_t k) const { return (*this)[k] == "{" && (*this)[k + 2] != ":"; }
  bool needs_more(std::size_t k) const;  // so that the end of its line does not end the statement

  std::size_t before(std::size_t cursor) const;  // the last one that begins before it
  std::size_t word_at(std::size_t cursor) const;
  std::size_t bracket_round(std::size_t cursor) const;
  bool is_in_comment(std::size_t cursor) const;

 private:
  void split(std::string_view text);
  void pair_brackets();
  void give_up_unclosed_brackets();

  std::vector<Token> all_;
  std::vector<Range> comments_;
  Token nothing_;
};

}  // namespace bmod::editor
