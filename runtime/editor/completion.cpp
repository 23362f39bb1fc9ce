#include "runtime/editor/completion.hpp"

#include <algorithm>
#include <set>

#include "lang/base/text.hpp"
#include "runtime/editor/signature.hpp"
#include "runtime/plan/methods.hpp"

namespace bmod::editor {
namespace {

constexpr std::size_t most_suggestions = 5'000;

// A column such as "Dose (mg)" is found by its letters and digits. Empty if no name can reach it.
std::string field_as_name(std::string_view field, bool is_from_file) {
  std::string name;
  for (std::size_t at = 0; at < field.size();) {
    const std::size_t length = name_character_length(field.substr(at));
    name += field.substr(at, length);
    at += std::max<std::size_t>(length, 1);
  }
  return (is_from_file || name == field) && name.find_first_of("0123456789") != 0 ? name : "";
}

class Suggester {
 public:
  Suggester(const Draft& draft, std::size_t cursor)
      : draft_(draft), tokens_(draft.tokens), cursor_(cursor), found_{{cursor, cursor}} {}

  Suggestions suggest() && {
    std::size_t previous = tokens_.before(cursor_);
    const Token& last = tokens_[previous];
    const bool touches = previous != none && last.range.holds(cursor_);
    if (tokens_.is_in_comment(cursor_) || (touches && last.kind == Token::Kind::number)) return std::move(found_);
    if (touches && last.kind == Token::Kind::text) {
      if (!last.is_closed || cursor_ < last.range.end) add_texts(previous);
      return std::move(found_);
    }
    if (touches && last.is_word()) found_.typed.begin = tokens_[previous--].range.begin;
    add_words_after(previous);
    return std::move(found_);
  }

 private:
  using enum Suggestion::Kind;

  void add(std::string_view word, Suggestion::Kind kind, std::string_view detail = {}, std::string_view help = {}) {
    if (word.empty() || found_.all.size() == most_suggestions || !seen_.emplace(word, kind).second) return;
    found_.all.push_back({std::string(word), kind, detail, help});
  }

  void add_words_after(std::size_t previous) {
    const Token& token = tokens_[previous];
    const std::size_t bracket = tokens_.bracket_round(cursor_);
    const bool is_on_new_line = draft_.source.text.find('\n', token.range.end) < found_.typed.begin;
    if (token == "." && !is_on_new_line) return add_fields(previous - 1);
    if (token.is_one_of("fn model for var data") && !is_on_new_line && starts_statement(previous)) return;
    if (names_a_setting(previous)) {
      for (const std::string& name : names_of_settings()) add(name, field, "setting");
      return;
    }
    if (token.is_one_of("( ,")) add_parameters(bracket);
    add_defined_names();
    const bool is_in_block = bracket == none || tokens_.opens_block(bracket);
    if (is_in_block &&
        (previous == none || token.is_one_of("; {") || (is_on_new_line && !tokens_.needs_more(previous)))) {
      for (const char* word : {"observe", "query", "explain", "plot", "data", "set", "model", "fn", "for", "use",
                               "assert", "factor", "var", "if", "while", "return"})
        add(word, keyword);
    }
    for (const char* word : {"true", "false", "missing", "pi", "inf"}) add(word, built_in);
    for (const Topic& topic : built_in_topics())
      add(topic.name, topic.page == "distributions" ? distribution : built_in, topic.signature, topic.help);
  }

  bool starts_statement(std::size_t k) const {
    return tokens_[k - 1].is_one_of("; {") || (tokens_[k].starts_line && !tokens_.needs_more(k - 1));
  }

  bool names_a_setting(std::size_t previous) const {
    if (!tokens_[previous].is_one_of("set ,")) return false;
    std::size_t first = previous;
    while (first > 0 && !starts_statement(first)) --first;
    return tokens_[first] == "set" && tokens_[first].inside == tokens_[previous].inside;
  }

  void add_parameters(std::size_t bracket) {
    const std::optional<OpenCall> call = call_at(draft_, cursor_);
    if (!call || call->bracket != bracket) return;
    for (const OpenCall::Parameter& each : call->parameters) {
      if (!each.name.empty() && !each.is_given) add(each.name + "=", parameter, "parameter");
    }
  }

  // A function may read what is defined below it.
  void add_defined_names() {
    const bool is_in_function = std::ranges::any_of(
        draft_.symbols, [&](const Symbol& symbol) { return symbol.is_callable && symbol.statement.holds(cursor_); });
    for (auto symbol = draft_.symbols.rbegin(); symbol != draft_.symbols.rend(); ++symbol) {
      const bool is_later = symbol->statement.begin > cursor_ && !(is_in_function && symbol->parent == none);
      if (symbol->scope.holds(cursor_) && !is_later && !tokens_[symbol->token].range.holds(cursor_))
        add(symbol->name, symbol->is_callable ? function : value, symbol->role());
    }
    for (const DefinedName& defined : draft_.names) {
      if (draft_.is_elsewhere(defined)) add(defined.name, defined.role == "function" ? function : value, defined.role);
    }
  }

  void add_fields_of(const Value& owner) {
    const Record* record = owner.record();
    for (const std::string& name : field_names_of(owner))
      add(field_as_name(name, record && record->from_file), field, record && record->rows() ? "column" : "");
  }

  void add_fields(std::size_t owner_token) {
    const Meaning owner = draft_.owner_ending_at(owner_token);
    for (const Symbol* member : draft_.members_of(owner.symbol)) add(member->name, field, member->role());
    if (owner.value) add_fields_of(*owner.value);
    const Topic* maker = tokens_[owner_token] == ")" ? owner.built_in : nullptr;
    if (maker && (maker->page == "distributions" || maker->name == "posterior" || maker->name == "prior")) {
      for (const char* name :
           {"mean", "sd", "var", "median", "mode", "pdf", "logpdf", "cdf", "sf", "quantile", "sample"})
        add(name, field);
    }
  }

  void add_text(const std::string& content) {
    if (content.find_first_of("\"\\\n") == std::string::npos) add(content, text);
  }

  void add_texts(std::size_t k) {
    found_.typed.begin = tokens_[k].range.begin + 1;
    const std::string_view typed = tokens_[k].text.substr(1, found_.typed.size());
    const Token &sign = tokens_[k - 1], &name = tokens_[k - 2];
    if (sign == "use" || (sign == "(" && name == "read") || (sign == "=" && name.is_one_of("path to"))) {
      Suggestions files = suggest_files(typed, draft_.directory);
      found_.typed.begin += files.typed.begin;
      found_.all = std::move(files.all);
    } else if (sign == "=" && name == "method") {
      add_text("auto");
      for (const std::string& method : method_names()) add_text(method);
    } else if (sign == "(" && name.is_one_of("regression design")) {
      add_columns_in_formula(k, typed);
    } else if (const std::optional<Value> owner = draft_.meaning_of(k - 2).value; owner && sign == "[") {
      for (const std::string& label : field_names_of(*owner)) add_text(label);
    } else if (owner && sign.is_one_of("== !=") && owner->boxed_array() && owner->boxed_array()->why_text) {
      for (const double code : owner->boxed_array()->why_text->labels) add_text(text_of(code));
    }
  }

  // The table comes after the formula, so until it is written any table may be meant.
  void add_columns_in_formula(std::size_t k, std::string_view typed) {
    const Tokens formula(typed);
    const std::size_t word = formula.word_at(typed.size());
    found_.typed.begin = cursor_ - formula[word].text.size();
    const std::optional<Value> table = tokens_[k + 1] == "," ? draft_.meaning_of(k + 2).value : std::nullopt;
    if (table) return add_fields_of(*table);
    for (const DefinedName& defined : draft_.names) {
      if (defined.value.record() && defined.value.record()->rows()) add_fields_of(defined.value);
    }
  }

  const Draft& draft_;
  const Tokens& tokens_;
  std::size_t cursor_;
  Suggestions found_;
  std::set<std::pair<std::string, Suggestion::Kind>> seen_;
};

}  // namespace

Suggestions suggest(const Draft& draft, std::size_t cursor) { return Suggester(draft, cursor).suggest(); }

Suggestions suggest_files(std::string_view path, const std::filesystem::path& directory) {
  Suggestions files{{path.rfind('/') + 1, path.size()}};
  std::error_code unreadable, no_folder;
  for (std::filesystem::directory_iterator entry(directory / path.substr(0, files.typed.begin), unreadable), end;
       !unreadable && entry != end && files.all.size() < most_suggestions; entry.increment(unreadable)) {
    files.all.push_back(
        {entry->path().filename().string() + (entry->is_directory(no_folder) ? "/" : ""), Suggestion::Kind::file});
  }
  return files;
}

}  // namespace bmod::editor
