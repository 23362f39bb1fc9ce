#include "runtime/editor/symbols.hpp"

#include <array>
#include <map>

#include "lang/base/limits.hpp"

namespace bmod::editor {
namespace {

class SymbolScanner {
 public:
  explicit SymbolScanner(const Tokens& tokens) : tokens_(tokens) {}

  std::vector<Symbol> scan() && {
    const Range all{0, tokens_[none].range.end};
    scan_block(0, tokens_.size(), {all, all});
    return std::move(symbols_);
  }

 private:
  using enum Symbol::Kind;

  struct Block {
    Range of_names, of_arrays;  // a loop keeps its plain names to itself, but not the arrays that it fills
    std::size_t parent = none, depth = 0;
  };
  // A statement, from one token to before another.
  struct Stretch {
    std::size_t first, last;
    Range text, reach;  // the second goes on over the blanks in which more may be typed
    const Block& block;
  };

  bool is_name(std::size_t k) const {
    return tokens_[k].is_word() &&
           !tokens_[k].is_one_of("observe query return if then else for while in and or not true false missing");
  }

  // The `=` or `~` of a definition that starts at k.
  const Token& sign_after_target(std::size_t k) const {
    for (++k; tokens_[k] == "[";) k = tokens_.after(k);
    return tokens_[k];
  }

  bool surely_starts_statement(std::size_t k) const {
    return tokens_[k].is_one_of("observe query return for while") ||
           (tokens_[k].is_one_of("data fn model set var plot explain assert factor") && is_name(k + 1)) ||
           (is_name(k) && sign_after_target(k).is_one_of("= ~"));
  }

  std::size_t end_of_statement(std::size_t first, std::size_t last) const {
    std::size_t k = tokens_.after(first);
    for (; k < last && tokens_[k] != ";"; k = tokens_.after(k)) {
      if (!tokens_[k].starts_line || tokens_[k].is_one_of("then else {")) continue;
      if (tokens_[k - 1].inside != tokens_[k].inside) break;  // a bracket was left open
      const bool is_next_option = tokens_[k - 1] == "," && tokens_[k + 1] == "=";
      if (!tokens_.needs_more(k - 1) || (!is_next_option && surely_starts_statement(k))) break;
    }
    return std::min(k, last);
  }

  Range within(std::size_t bracket) const {
    return {tokens_[bracket].range.end, tokens_[tokens_[bracket].partner].range.begin};
  }

  void scan_block(std::size_t first, std::size_t last, const Block& block) {
    if (block.depth > limits::nesting) return;
    while (first < last) {
      if (tokens_[first] == ";") {
        ++first;
        continue;
      }
      const std::size_t end = end_of_statement(first, last);
      const Range text{tokens_[first].range.begin, tokens_[end - 1].range.end};
      const bool is_whole = tokens_[end - 1] == "}" && tokens_[end - 1].is_closed;
      const std::size_t blanks_end = tokens_[end].range.begin - (tokens_[end].starts_line ? 1 : 0);
      scan_statement({first, end, text, {text.begin, is_whole ? text.end : blanks_end}, block});
      first = end;
    }
  }

  void scan_statement(const Stretch& statement) {
    const std::size_t first = statement.first;
    const Token& opener = tokens_[first];
    const bool has_name = first + 1 < statement.last && is_name(first + 1);
    Block inner = statement.block;
    ++inner.depth;
    if (has_name && opener.is_one_of("fn model")) {
      inner = {statement.reach, statement.reach, symbols_.size(), inner.depth};
      add(first + 1, opener == "fn" ? function : model, statement, statement.block.of_names);
      symbols_.back().is_callable = opener == "fn" || tokens_[first + 2] == "(";
      if (tokens_[first + 2] == "(") add_parameters(first + 2, statement, statement.reach, inner.parent);
    } else if (has_name && opener == "data") {
      for (std::size_t k = first + 1; k < statement.last; k = tokens_.after(k)) {
        if (k == first + 1 || tokens_[k - 1] == ",") define(k, data, statement);
      }
    } else if (has_name && opener == "for") {
      add(first + 1, index, statement, statement.reach);
      inner.of_names = statement.reach;
    } else if (has_name && (opener == "var" || (opener == "query" && tokens_[first + 2] == "="))) {
      define(first + 1, definition, statement);
    } else if (sign_after_target(first).is_one_of("= ~")) {
      define(first, sign_after_target(first) == "~" ? unknown : definition, statement);
    }
    for (std::size_t k = first + 1; k < statement.last; ++k) {
      if (tokens_.opens_block(k) && tokens_[k].inside == opener.inside) {
        scan_block(k + 1, tokens_[k].partner, inner);
        k = tokens_.after(k) - 1;
      } else {
        scan_local_name(k, statement, inner.parent);
      }
    }
  }

  // That of a comprehension, a bound index or a function written with `=>`.
  void scan_local_name(std::size_t k, const Stretch& statement, std::size_t parent) {
    const std::size_t bracket = tokens_[k].inside;
    const bool is_bracketed = bracket != tokens_[statement.first].inside;
    if (tokens_[k] == "=>") {
      const Range scope{tokens_[k].range.begin, is_bracketed ? within(bracket).end : statement.reach.end};
      const std::size_t head = tokens_[k - 1] == ")" ? tokens_[k - 1].partner : k - 1;
      if (tokens_[head] == "(") add_parameters(head, statement, scope, parent);
      if (is_name(head)) add(head, parameter, statement, scope);
    } else if (tokens_[k + 1] == "in" && is_name(k) && is_bracketed && tokens_[bracket] == "[") {
      const bool is_in_target = tokens_[k - 1].is_one_of("[ ,") && tokens_[tokens_.after(bracket)].is_one_of("= ~");
      if (tokens_[k - 1] == "for") add(k, index, statement, within(bracket));
      if (is_in_target) add(k, index, statement, statement.reach);
    }
  }

  void add_parameters(std::size_t bracket, const Stretch& statement, Range scope, std::size_t parent) {
    for (std::size_t k = bracket + 1; k < tokens_[bracket].partner; k = tokens_.after(k)) {
      if (!is_name(k) || !tokens_[k - 1].is_one_of("( ,")) continue;
      add(k, parameter, statement, scope);
      symbols_.back().parent = parent;
    }
  }

  void define(std::size_t k, Symbol::Kind kind, const Stretch& statement) {
    if (!is_name(k)) return;
    const auto [earlier, is_new] = scopes_.try_emplace({statement.block.parent, tokens_[k].text});
    if (!is_new && earlier->second.holds(tokens_[k].range.begin)) return;
    earlier->second = tokens_[k + 1] == "[" ? statement.block.of_arrays : statement.block.of_names;
    add(k, kind, statement, earlier->second);
  }

  void add(std::size_t k, Symbol::Kind kind, const Stretch& statement, Range scope) {
    symbols_.push_back({tokens_[k].text, kind, false, k, statement.block.parent, statement.text, scope});
  }

  const Tokens& tokens_;
  std::vector<Symbol> symbols_;
  std::map<std::pair<std::size_t, std::string_view>, Range> scopes_;  // of the last of each name under each parent
};

}  // namespace

std::string_view Symbol::role() const {
  constexpr std::array roles{"data", "unknown", "definition", "function", "model", "parameter", "index"};
  return roles[static_cast<std::size_t>(kind)];
}

std::vector<Symbol> symbols_in(const Tokens& tokens) { return SymbolScanner(tokens).scan(); }

}  // namespace bmod::editor
