#include "runtime/editor/document.hpp"

#include <algorithm>
#include <array>

#include "runtime/editor/completion.hpp"
#include "runtime/editor/hover.hpp"
#include "runtime/editor/message.hpp"
#include "runtime/editor/signature.hpp"
#include "runtime/io/json.hpp"

namespace bmod::editor {
namespace {

std::filesystem::path directory_of_uri(std::string_view uri) {
  const std::optional<std::filesystem::path> path = path_of_uri(uri);
  return path ? path->parent_path() : ".";
}

std::string range_in(const Positions& positions, Range range) {
  const Position start = positions.of(range.begin), end = positions.of(range.end);
  return fmt::format(R"({{"start": {{"line": {}, "character": {}}}, "end": {{"line": {}, "character": {}}}}})",
                     start.line, start.column, end.line, end.column);
}

// A span in a file that the script uses.
std::string location_elsewhere(const Span& span) {
  const std::string_view text = span.source->text;
  const auto position = [&](std::size_t offset) {
    const std::string_view before = text.substr(0, offset);
    return JsonObject()
        .add("line", static_cast<std::size_t>(std::ranges::count(before, '\n')))
        .add("character", utf16_length(before.substr(before.rfind('\n') + 1)))
        .text();
  };
  return JsonObject()
      .add("uri", json_quoted(uri_of_path(span.source->name)))
      .add("range", JsonObject().add("start", position(span.begin)).add("end", position(span.end)).text())
      .text();
}

// The fence is longer than any in the code, so that no label can close it.
std::string fenced(const std::string& code) {
  std::size_t longest = 2, run = 0;
  for (const char c : code) longest = std::max(longest, run = c == '`' ? run + 1 : 0);
  return fmt::format("{0}bmod\n{1}\n{0}", std::string(longest + 1, '`'), code);
}

// The protocol's numbers.
std::size_t completion_kind(Suggestion::Kind kind) {
  enum : std::uint8_t {
    function = 3,
    field = 5,
    variable = 6,
    type = 7,
    property = 10,
    value = 12,
    keyword = 14,
    file = 17
  };
  constexpr std::array kinds{property, field, value, file, variable, function, keyword, type, function};
  return kinds[static_cast<std::size_t>(kind)];
}

std::size_t symbol_kind(Symbol::Kind kind) {
  enum : std::uint8_t { module = 2, field = 8, function = 12, variable = 13, constant = 14 };
  constexpr std::array kinds{constant, variable, field, function, module, variable, variable};
  return kinds[static_cast<std::size_t>(kind)];
}

}  // namespace

Document::Document(const std::string& uri, std::string_view text, std::set<std::string>& slow_statements)
    : uri_(uri),
      is_too_long_(text.size() > most_bytes),
      positions_(is_too_long_ ? "" : text),
      source_{path_of_uri(uri).value_or(uri).string(), positions_.script()},
      check_(source_, directory_of_uri(uri), slow_statements),
      draft_(source_, std::move(check_.names), directory_of_uri(uri)) {
  if (!is_too_long_) return;
  check_.remarks.push_back(
      {Remark::Severity::unchecked,
       {"a script of over 1 MB is not checked while typing", "keep data in a file, and `read` it"}});
}

std::string Document::range_json(Range range) const { return range_in(positions_, range); }

std::string Document::location_json(Range range) const {
  return JsonObject().add("uri", json_quoted(uri_)).add("range", range_json(range)).text();
}

std::string Document::diagnostics() const {
  std::vector<std::string> items;
  for (const Remark& remark : check_.remarks) {
    const auto& [message, hint, span] = remark.diagnostic;
    const bool is_elsewhere = span && span.source != &source_;
    const Span& place = span.source == &source_ ? span : remark.statement;
    const std::string file =
        is_elsewhere
            ? fmt::format("{}, line {}: ", std::filesystem::path(span.source->name).filename().string(), span.line())
            : "";
    JsonObject item;
    item.add("range", range_json({place.begin, place.end})).add("severity", static_cast<std::size_t>(remark.severity));
    item.add("source", "\"bmod\"")
        .add("message", json_quoted(file + message + (hint.empty() ? "" : "\nhint: " + hint)));
    if (is_elsewhere) {
      item.add(
          "relatedInformation",
          json_list(
              {JsonObject().add("location", location_elsewhere(span)).add("message", json_quoted(message)).text()}));
    }
    items.push_back(item.text());
  }
  return json_list(items);
}

std::string Document::hover(Position position, bool in_markdown) const {
  const std::optional<Hover> found = hover_at(draft_, positions_.offset_of(position));
  if (!found) return "null";
  const std::string text =
      (in_markdown ? fenced(found->code) : found->code) + (found->help.empty() ? "" : "\n\n" + found->help);
  JsonObject contents;
  contents.add("kind", json_quoted(in_markdown ? "markdown" : "plaintext")).add("value", json_quoted(text));
  return JsonObject().add("contents", contents.text()).add("range", range_json(found->range)).text();
}

std::string Document::completion(Position position, bool is_unasked) const {
  const Suggestions found = is_too_long_ ? Suggestions() : suggest(draft_, positions_.offset_of(position));
  const std::string typed = range_json(found.typed);
  std::vector<std::string> items;
  for (const Suggestion& suggestion : found.all) {
    if (is_unasked && suggestion.kind > Suggestion::Kind::file) continue;
    const std::string text = json_quoted(suggestion.text);
    JsonObject item;
    item.add("label", text).add("kind", completion_kind(suggestion.kind));
    item.add("sortText", fmt::format("\"{}{:04}\"", static_cast<int>(suggestion.kind), items.size()));
    item.add("textEdit", JsonObject().add("range", typed).add("newText", text).text());
    if (!suggestion.detail.empty()) item.add("detail", json_quoted(suggestion.detail));
    if (!suggestion.help.empty()) item.add("documentation", json_quoted(suggestion.help));
    items.push_back(item.text());
  }
  return json_list(items);
}

std::string Document::signature_help(Position position) const {
  const std::optional<OpenCall> call = call_at(draft_, positions_.offset_of(position));
  if (!call) return "null";
  const Positions columns(call->signature);
  std::vector<std::string> parameters;
  for (const OpenCall::Parameter& parameter : call->parameters) {
    parameters.push_back(fmt::format(R"({{"label": [{}, {}]}})", columns.of(parameter.range.begin).column,
                                     columns.of(parameter.range.end).column));
  }
  JsonObject signature;
  signature.add("label", json_quoted(call->signature)).add("parameters", json_list(parameters));
  if (!call->help.empty()) signature.add("documentation", json_quoted(call->help));
  return JsonObject()
      .add("signatures", json_list({signature.text()}))
      .add("activeSignature", "0")
      .add("activeParameter", std::min(call->active, parameters.size()))
      .text();
}

std::string Document::definition(Position position) const {
  const Meaning meaning = draft_.meaning_of(draft_.tokens.word_at(positions_.offset_of(position)));
  if (meaning.symbol) return location_json(draft_.tokens[meaning.symbol->token].range);
  return meaning.elsewhere && meaning.elsewhere->span ? location_elsewhere(meaning.elsewhere->span) : "null";
}

// From the end, since members follow their parent.
std::string Document::outline(bool is_nested) const {
  const std::vector<Symbol>& symbols = draft_.symbols;
  std::vector<std::vector<std::string>> members(symbols.size() + 1);
  for (std::size_t k = symbols.size(); k-- > 0;) {
    const Symbol& symbol = symbols[k];
    if (!symbol.is_in_outline()) continue;
    JsonObject item;
    item.add("name", json_quoted(symbol.name)).add("kind", symbol_kind(symbol.kind));
    if (is_nested) {
      std::ranges::reverse(members[k]);
      item.add("detail", json_quoted(symbol.role())).add("range", range_json(symbol.statement));
      item.add("selectionRange", range_json(draft_.tokens[symbol.token].range))
          .add("children", json_list(std::exchange(members[k], {})));
    } else {
      item.add("location", location_json(symbol.statement));
      if (symbol.parent != none) item.add("containerName", json_quoted(symbols[symbol.parent].name));
    }
    (is_nested && symbol.parent != none ? members[symbol.parent] : members.back()).push_back(item.text());
  }
  std::ranges::reverse(members.back());
  return json_list(members.back());
}

}  // namespace bmod::editor
