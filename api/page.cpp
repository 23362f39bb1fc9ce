#include "api/page.hpp"

#include <algorithm>
#include <cstring>

#include "api/state.hpp"
#include "lang/graph/math.hpp"
#include "runtime/editor/language_server.hpp"
#include "runtime/io/json.hpp"
#include "runtime/render/answer_html.hpp"
#include "runtime/render/text_output.hpp"

namespace bmod::api {
namespace {

char* text_to_free(const auto& make) noexcept try { return strdup(make().c_str()); } catch (...) {
  return nullptr;
}

JsonObject page_entry(std::string_view kind, const Span& span) {
  JsonObject entry;
  entry.add("kind", json_quoted(kind));
  if (span) entry.add("file", json_quoted(span.source->name)).add("line", span.line());
  return entry;
}

JsonObject page_entry(const Answer& answer) {
  return page_entry("answer", answer.span)
      .add("name", json_quoted(answer.name))
      .add("reliable", answer.provenance.reliable ? "true" : "false")
      .add("html", json_quoted(answer_html(answer)));
}

JsonObject page_entry(const Complaint& complaint) {
  return page_entry(complaint.tone == Tone::error ? "error" : "warning", complaint.diagnostic.span)
      .add("text", json_quoted(diagnostic_text(complaint.diagnostic, complaint.tone, {})));
}

JsonObject page_entry(const Note& note) {
  return page_entry("note", {}).add("text", json_quoted(printable_lines(note.text)));
}

std::string obey_command(Interpreter& interpreter, std::string_view command) {
  if (command == ":model") {
    const std::string script = interpreter.script(".", false);
    return script.empty() ? "nothing is defined yet" : script;
  }
  if (command == ":undo") {
    const std::optional<std::string> undone = interpreter.undo();
    return undone ? fmt::format("took back `{}`", *undone) : "there is nothing to take back";
  }
  if (command != ":reset")
    throw Error("there is no command `{}`", command).hint("the commands are :help, :model, :undo and :reset");
  interpreter.reset();
  return "all is forgotten, until the script runs again";
}

std::string kind_in_preview(const Array& array) {
  const char* element = array.element == Element::text      ? "text"
                        : array.element == Element::boolean ? "true or false"
                                                            : "number";
  return array.shape.size() > 1 ? fmt::format("{}, {}", element, describe(array.shape)) : element;
}

// The keys of a record within a record are columns too, under their paths.
void add_to_preview(const std::string& name, const Value& value, std::vector<std::string>& columns) {
  constexpr std::size_t most_rows = 8;
  if (const Record* record = value.record()) {
    for (std::size_t k = 0; k < record->names.size(); ++k)
      add_to_preview(name + (name.empty() ? "" : ".") + record->names[k], record->values[k], columns);
    return;
  }
  JsonObject column;
  column.add("name", json_quoted(printable(name)));
  std::vector<std::string> first;
  if (value.object()) {
    const auto* fault = value.object<Fault>();
    column.add("kind", json_quoted(value.describe()));
    if (fault != nullptr)
      column.add("fault", json_quoted(printable(fault->diagnostic.message + ". " + fault->diagnostic.hint)));
  } else {
    const Array array = value.array("a column");
    std::size_t gaps = 0;
    for (std::size_t i = 0; i < array.data.size(); ++i) {
      const double x = array.data.value(i);
      gaps += is_missing(x) ? 1 : 0;
      if (i < most_rows) first.push_back(is_missing(x) ? "null" : json_quoted(printable(written(x, array.element))));
    }
    column.add("kind", json_quoted(kind_in_preview(array))).add("size", array.data.size()).add("missing", gaps);
  }
  columns.push_back(column.add("first", json_list(first)).text());
}

}  // namespace
}  // namespace bmod::api

using namespace bmod;
using namespace bmod::api;

void bmod_page_listen(bmod_session* session, void (*listener)()) { session->answer_listener = listener; }

char* bmod_page_entries(bmod_session* session, size_t first) {
  return text_to_free([&] {
    const RunScope scope(session->run);
    std::vector<std::string> entries;
    for (std::size_t k = first; k < session->entries.size(); ++k)
      entries.push_back(std::visit([](const auto& entry) { return page_entry(entry).text(); }, session->entries[k]));
    return json_list(entries);
  });
}

const char* bmod_page_style() { return answer_style().data(); }

bmod_status bmod_page_command(bmod_session* session, const char* command) {
  return session->call([&] { session->entries.emplace_back(Note{obey_command(*session->interpreter, command)}); });
}

char* bmod_page_preview(bmod_session* session, const char* file) {
  return text_to_free([&] {
    std::vector<std::string> columns;
    session->call([&] {
      std::vector<Diagnostic> warnings;
      const DataValue data = read_data_option(std::string("d=") + file, session->interpreter->files(), warnings);
      for (const Diagnostic& warning : warnings) session->warn(warning);
      add_to_preview("", data.value, columns);
    });
    return json_list(columns);
  });
}

char* bmod_page_serve(const char* message) {
  return text_to_free([&] {
    static LanguageServer server;
    return json_list(server.receive(message));
  });
}
