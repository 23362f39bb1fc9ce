#include "runtime/editor/hover.hpp"

#include <fmt/format.h>

#include "lang/values/list.hpp"

namespace bmod::editor {
namespace {

std::string first_line_of(std::string_view statement) {
  constexpr std::size_t most_bytes = 160;
  std::size_t end = std::min({statement.find_first_of("\r\n"), statement.size(), most_bytes});
  while (end > 0 && end < statement.size() && (statement[end] & 0xC0) == 0x80) --end;
  return fmt::format("{}{}", statement.substr(0, end), end < statement.size() ? " …" : "");
}

std::vector<std::string> facts_of_array(const Array& array) {
  const bool is_known = array.data.known();
  const char* element = array.element == Element::text      ? "text"
                        : array.element == Element::boolean ? "truth value"
                                                            : "number";
  if (array.shape.empty()) return {fmt::format("{} {}", is_known ? "a known" : "an unknown", element)};
  std::vector<std::string> facts{
      fmt::format("{} {}s, {}", is_known ? "known" : "unknown", element, describe(array.shape))};
  for (std::size_t k = 0; k < array.shape.size(); ++k) {
    if (array.shape[k].is_plain()) continue;
    facts.push_back(fmt::format("{}indexed by {}", array.shape.size() > 1 ? fmt::format("axis {} is ", k + 1) : "",
                                array.shape[k].describe()));
  }
  if (array.why_text) facts.push_back("its texts are " + Axis(array.why_text->labels, Element::text).describe());
  return facts;
}

std::vector<std::string> facts_of(const Value& value) {
  if (const Record* record = value.record()) {
    const std::optional<std::size_t> rows = record->rows();
    if (!rows) return {"a record", "fields: " + listed(record->names)};
    return {*rows == 0 ? "a table" : fmt::format("a table of {} row{}", *rows, *rows == 1 ? "" : "s"),
            "columns: " + listed(record->names)};
  }
  if (const auto* list = value.object<List>()) return {"a list, indexed by " + list->axis.describe()};
  if (!value.object()) return facts_of_array(value.array(""));
  const std::vector<std::string> fields = value.object()->field_names();
  if (fields.empty()) return {value.describe()};
  return {value.describe(), "it has " + listed(fields)};
}

Hover hover_of(const Topic& topic, Range range) {
  Hover hover{range, std::string(topic.signature), std::string(topic.help)};
  if (!topic.formula.empty()) hover.help += fmt::format("\n\nFormula: `{}`", topic.formula);
  if (!topic.example.empty())
    hover.help += fmt::format("\n\nExample: `{}{}`", topic.page == "distributions" ? "x ~ " : "", topic.example);
  return hover;
}

}  // namespace

std::optional<Hover> hover_at(const Draft& draft, std::size_t cursor) {
  const std::size_t word = draft.tokens.word_at(cursor);
  const Token& token = draft.tokens[word];
  const Meaning meaning = draft.meaning_of(word);
  if (meaning.built_in) return hover_of(*meaning.built_in, token.range);
  if (!meaning.symbol && !meaning.value) return std::nullopt;

  Hover hover{token.range, std::string(token.text)};
  if (meaning.elsewhere && meaning.elsewhere->span) hover.code = first_line_of(meaning.elsewhere->span.text());
  if (const Symbol* symbol = meaning.symbol) {
    const Range statement = symbol->statement;
    hover.code = first_line_of(std::string_view(draft.source.text).substr(statement.begin, statement.size()));
    if (!symbol->is_in_outline()) hover.code += fmt::format("\n# {}: {}", symbol->role(), symbol->name);
  }
  if (meaning.value) hover.code += fmt::format("\n# {}", fmt::join(facts_of(*meaning.value), "\n# "));
  return hover;
}

}  // namespace bmod::editor
