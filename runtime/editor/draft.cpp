#include "runtime/editor/draft.hpp"

#include <algorithm>

#include "runtime/model/model.hpp"

namespace bmod::editor {
namespace {

// The fields of a posterior are left alone, since each is a question.
std::optional<Value> plain_field(const std::optional<Value>& owner, std::string_view name) try {
  if (!owner) return std::nullopt;
  if (const auto* model = owner->object<ModelFit>()) return model->field(name);
  const Value* field = owner->record() ? owner->record()->find(name) : nullptr;
  return field ? std::optional(*field) : std::nullopt;
} catch (const Error&) {
  return std::nullopt;
}

}  // namespace

const std::vector<Topic>& built_in_topics() {
  static const std::vector<Topic> topics = all_topics();
  return topics;
}

Draft::Draft(const Source& source, std::vector<DefinedName> names, std::filesystem::path directory)
    : source(source),
      directory(std::move(directory)),
      tokens(source.text),
      symbols(symbols_in(tokens)),
      names(std::move(names)) {}

Meaning Draft::meaning_of(const Symbol& symbol) const {
  Meaning meaning{&symbol};
  if (!symbol.is_in_outline() || symbol.is_callable) return meaning;
  const Range home = symbol.parent == none ? Range{0, source.text.size()} : symbols[symbol.parent].statement;
  if (symbol.scope.begin != home.begin) return meaning;  // it is local to a pass of a loop
  if (symbol.parent != none)
    return {.symbol = &symbol, .value = plain_field(meaning_of(symbols[symbol.parent]).value, symbol.name)};
  for (const DefinedName& defined : names) {
    if (defined.name == symbol.name && defined.role != "function") meaning.value = defined.value;
  }
  return meaning;
}

// Functions and values have separate name spaces, and each is looked in only if the other has no such name.
Meaning Draft::meaning_of(std::string_view name, std::size_t cursor, bool is_called) const {
  const auto distance = [&](const Symbol& symbol) {
    return std::pair(symbol.is_in_outline() && symbol.statement.begin > cursor, symbol.scope.size());
  };
  for (const bool is_function : {is_called, !is_called}) {
    const Symbol* nearest = nullptr;
    for (const Symbol& symbol : symbols) {
      if (symbol.name != name || symbol.is_callable != is_function || !symbol.scope.holds(cursor)) continue;
      if (!nearest || distance(symbol) < distance(*nearest)) nearest = &symbol;
    }
    if (nearest) return meaning_of(*nearest);
    for (const DefinedName& defined : names) {
      if (defined.name == name && (defined.role == "function") == is_function && is_elsewhere(defined))
        return {.elsewhere = &defined, .value = defined.value};
    }
    const auto topic = std::ranges::find(built_in_topics(), name, &Topic::name);
    if (is_function && topic != built_in_topics().end()) return {.built_in = &*topic};
  }
  return {};
}

Meaning Draft::meaning_of(std::size_t word, std::size_t dots) const {
  const Token& token = tokens[word];
  if (!token.is_word() || dots > 32) return {};
  if (const auto own = std::ranges::find(symbols, word, &Symbol::token); own != symbols.end()) return meaning_of(*own);
  if (tokens[word - 1] == ".") {
    const Meaning owner = owner_ending_at(word - 2, dots + 1);
    for (const Symbol* member : members_of(owner.symbol)) {
      if (member->name == token.text) return meaning_of(*member);
    }
    return {.value = tokens[word - 2].is_word() ? plain_field(owner.value, token.text) : std::nullopt};
  }
  const bool is_label = tokens[word + 1] == ":" || (tokens[word + 1] == "=" && tokens[word - 1].is_one_of("( , set"));
  return is_label ? Meaning() : meaning_of(token.text, token.range.begin, tokens[word + 1] == "(");
}

Meaning Draft::owner_ending_at(std::size_t token, std::size_t dots) const {
  if (!tokens[token].is_one_of(") ]") || !tokens[token].is_closed) return meaning_of(token, dots);
  Meaning whole = meaning_of(tokens[token].partner - 1, dots);
  if (tokens[token] == ")") return {.symbol = whole.symbol, .built_in = whole.built_in};
  const bool keeps_rows =
      whole.value && whole.value->record() && tokens[tokens[token].partner + 1].kind != Token::Kind::text;
  return keeps_rows ? whole : Meaning();
}

std::vector<const Symbol*> Draft::members_of(const Symbol* model) const {
  std::vector<const Symbol*> members;
  if (!model || model->kind != Symbol::Kind::model) return members;
  for (const Symbol& symbol : symbols) {
    if (symbol.parent != none && &symbols[symbol.parent] == model && symbol.scope.begin == model->statement.begin)
      members.push_back(&symbol);
  }
  return members;
}

}  // namespace bmod::editor
