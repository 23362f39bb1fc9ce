#include "runtime/editor/tokens.hpp"

#include <algorithm>
#include <array>
#include <cctype>

#include "lang/base/spelling.hpp"

namespace bmod::editor {
namespace {

bool is_digit_at(std::string_view text, std::size_t k) { return k < text.size() && text[k] >= '0' && text[k] <= '9'; }

std::size_t character_length(std::string_view text) {
  std::size_t length = 1;
  while (length < text.size() && (text[length] & 0xC0) == 0x80) ++length;
  return length;
}

Token first_token(std::string_view text) {
  std::size_t length = 0;
  if (text[0] == '"') {
    for (length = 1; length < text.size() && text[length] != '"' && text[length] != '\n'; ++length) {
      if (text.substr(length).starts_with("\\\"") || text.substr(length).starts_with("\\\\")) ++length;
    }
    const bool is_closed = text.substr(length).starts_with('"');
    return {.kind = Token::Kind::text, .is_closed = is_closed, .text = text.substr(0, length + (is_closed ? 1 : 0))};
  }
  const bool is_number = is_digit_at(text, text[0] == '.' ? 1 : 0);
  for (std::size_t step = 1; step > 0 && length < text.size(); length += step) {
    const bool is_point = is_number && text[length] == '.' && is_digit_at(text, length + 1);
    step = is_point ? 1 : name_character_length(text.substr(length));
  }
  if (length > 0) return {.kind = is_number ? Token::Kind::number : Token::Kind::word, .text = text.substr(0, length)};
  const Token pair{.kind = Token::Kind::sign, .text = text.substr(0, 2)};
  if (pair.is_one_of(".. => == != <= >=")) return pair;
  return {.kind = Token::Kind::sign, .text = text.substr(0, character_length(text))};
}

}  // namespace

bool Token::is_one_of(std::string_view spellings) const {
  if (text.empty() || text.back() == ' ') return false;
  for (std::size_t at = spellings.find(text); at != spellings.npos; at = spellings.find(text, at + 1)) {
    const std::size_t end = at + text.size();
    if ((at == 0 || spellings[at - 1] == ' ') && (end == spellings.size() || spellings[end] == ' ')) return true;
  }
  return false;
}

std::size_t name_character_length(std::string_view text) {
  if ((text[0] & 0x80) == 0) return std::isalnum(text[0]) != 0 || text[0] == '_' ? 1 : 0;
  const std::size_t length = character_length(text);
  return letters_and_digits(text.substr(0, length)).empty() ? 0 : length;
}

Tokens::Tokens(std::string_view text) {
  nothing_.range = {text.size(), text.size()};
  split(text);
  pair_brackets();
  give_up_unclosed_brackets();
}

void Tokens::split(std::string_view text) {
  std::size_t line = 0, indentation = 0;
  bool starts_line = true;
  for (std::size_t at = 0; at < text.size();) {
    const char c = text[at];
    if (c == '\n') {
      line = ++at;
      starts_line = true;
    } else if (c == ' ' || c == '\t' || c == '\r') {
      ++at;
    } else if (c == '#') {
      at = comments_.emplace_back(Range{at, std::min(text.find('\n', at), text.size())}).end;
    } else {
      Token token = first_token(text.substr(at));
      if (starts_line) indentation = at - line;
      token.range = {at, at + token.text.size()};
      token.indentation = indentation;
      at = token.range.end;
      if (token.kind == Token::Kind::sign && !is_ascii(token.text)) continue;  // a blank, such as a no-break space
      token.starts_line = std::exchange(starts_line, false);
      all_.push_back(token);
    }
  }
}

// A closing bracket leaves unclosed those of other kinds that were opened after its partner.
void Tokens::pair_brackets() {
  constexpr std::string_view openers = "([{", closers = ")]}";
  std::array<std::vector<std::size_t>, 3> open;
  for (std::size_t k = 0; k < size(); ++k) {
    const char c = all_[k].text[0];
    if (openers.find(c) != openers.npos) open[openers.find(c)].push_back(k);
    if (closers.find(c) == closers.npos || open[closers.find(c)].empty()) continue;
    const std::size_t opener = open[closers.find(c)].back();
    all_[opener].partner = k;
    all_[k].partner = opener;
    all_[opener].is_closed = all_[k].is_closed = true;
    for (std::vector<std::size_t>& of_a_kind : open) {
      while (!of_a_kind.empty() && of_a_kind.back() >= opener) of_a_kind.pop_back();
    }
  }
}

// As in the parser's recovery, one ends before the first line that is indented no further than its own.
void Tokens::give_up_unclosed_brackets() {
  std::vector<std::size_t> open;
  for (std::size_t k = 0; k <= size(); ++k) {
    const Token& token = (*this)[k];
    const bool closes = token.partner < k;
    for (; !open.empty() && !all_[open.back()].is_closed; open.pop_back()) {
      Token& bracket = all_[open.back()];
      const bool is_outdented = token.starts_line && token.indentation <= bracket.indentation;
      if (k < size() && !closes && !is_outdented && (bracket == "{" || !token.is_one_of("; observe query return")))
        break;
      bracket.partner = k;
    }
    if (k == size()) break;
    if (closes) open.pop_back();
    if (!open.empty()) all_[k].inside = open.back();
    if (token.opens()) open.push_back(k);
  }
}

std::size_t Tokens::after(std::size_t k) const {
  const Token& token = (*this)[k];
  return token.opens() ? token.partner + (token.is_closed ? 1 : 0) : k + 1;
}

bool Tokens::needs_more(std::size_t k) const {
  return (*this)[k].is_one_of("+ - * / % @ ^ = ~ , < > .. => == != <= >= | and or not in then else");
}

std::size_t Tokens::before(std::size_t cursor) const {
  const auto later = std::ranges::partition_point(all_, [&](const Token& token) { return token.range.begin < cursor; });
  return later == all_.begin() ? none : static_cast<std::size_t>(later - all_.begin()) - 1;
}

std::size_t Tokens::word_at(std::size_t cursor) const {
  for (const std::size_t k : {before(cursor + 1), before(cursor)}) {
    if ((*this)[k].is_word() && (*this)[k].range.holds(cursor)) return k;
  }
  return none;
}

std::size_t Tokens::bracket_round(std::size_t cursor) const {
  const std::size_t last = before(cursor);
  return (*this)[last].opens() ? last : (*this)[last].inside;
}

bool Tokens::is_in_comment(std::size_t cursor) const {
  return std::ranges::any_of(comments_, [&](Range comment) { return comment.holds(cursor) && cursor > comment.begin; });
}

}  // namespace bmod::editor
