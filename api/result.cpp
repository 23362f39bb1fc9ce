// The result of the last call, as values and as JSON.
#include <algorithm>
#include <cstring>

#include "api/state.hpp"
#include "lang/graph/math.hpp"
#include "lang/values/list.hpp"
#include "runtime/io/json.hpp"
#include "runtime/render/json_output.hpp"
#include "runtime/render/plot/draw.hpp"
#include "runtime/render/text_output.hpp"

namespace bmod::api {
namespace {

Value prose(std::string_view text) { return std::make_shared<Prose>(std::string(text)); }

Value with_fields(Record record, Value (*change)(const Value&)) {
  for (Value& field : record.values) field = change(field);
  return record;
}

Value plain_value(const Value& value) {
  if (value.record()) return with_fields(*value.record(), plain_value);
  const auto* summary = value.object<Summary>();
  if (summary == nullptr) return value;
  Record record;
  if (!summary->family.empty()) {
    record.add("family", prose(summary->family));
    record.add("params", plain_value(summary->parameters));
  }
  const auto add = [&](const char* name, const std::optional<Array>& array) {
    record.add(name, array ? Value(*array) : Value(missing));
  };
  add("mean", summary->mean);
  add("sd", summary->sd);
  add("median", summary->median);
  add("interval", summary->interval);
  if (summary->pmf) record.add("pmf", Record{{"values", "masses"}, {summary->pmf->values, summary->pmf->masses}});
  return record;
}

Record record_of(const Diagnostics& diagnostics) {
  Record record{{"draws", "ess"}, {static_cast<double>(diagnostics.draws), diagnostics.ess}};
  if (diagnostics.r_hat) record.add("r_hat", *diagnostics.r_hat);
  if (diagnostics.divergences) record.add("divergences", static_cast<double>(*diagnostics.divergences));
  if (diagnostics.pareto_k) record.add("pareto_k", *diagnostics.pareto_k);
  return record;
}

Record entry_of(const char* kind, std::string_view text) { return {{"kind", "text"}, {prose(kind), prose(text)}}; }

Record record_of(const Answer& answer, const Terminal& terminal) {
  const auto* figure = answer.value.object<Figure>();
  // An answer to no statement holds draws or an outline, and is not for showing.
  Record entry = entry_of(figure != nullptr ? "plot" : "answer", answer.span ? answer_text(answer, terminal) : "");
  entry.add("name", prose(answer.name));
  entry.add("line", static_cast<double>(answer.span ? answer.span.line() : 0));
  entry.add("method", prose(name_of(answer.provenance.method)));
  entry.add("reliable", Value::boolean(answer.provenance.reliable));
  entry.add("diagnostics", answer.provenance.diagnostics ? record_of(*answer.provenance.diagnostics) : Record());
  if (figure != nullptr) {
    entry.add("svg", prose(figure_svg(*figure)));
  } else {
    entry.add("value", plain_value(answer.value));
    entry.add("error", answer.span ? errors_in(answer.value) : Value(0.0));
  }
  return entry;
}

Record record_of(const Complaint& complaint, const Terminal& terminal) {
  const auto& [message, hint, span] = complaint.diagnostic;
  Record entry = entry_of(complaint.tone == Tone::error ? "error" : "warning",
                          diagnostic_text(complaint.diagnostic, complaint.tone, terminal));
  entry.add("message", prose(message));
  entry.add("hint", prose(hint));
  entry.add("file", span ? prose(span.source->name) : Value(missing));
  entry.add("line", span ? static_cast<double>(span.line()) : missing);
  entry.add("column", span ? static_cast<double>(span.column()) : missing);
  return entry;
}

Record record_of(const Note& note, const Terminal& /*terminal*/) {
  return entry_of("note", printable(note.text) + "\n");
}

std::string json_of_entries(const bmod_session& session) {
  JsonReport report;
  report.seed = session.interpreter->seed();
  report.gradient_evaluations = session.interpreter->gradient_evaluations();
  std::vector<std::string> plots, notes;
  for (const Entry& entry : session.entries) {
    if (const auto* answer = std::get_if<Answer>(&entry)) {
      report.add_answer(*answer);
      if (const auto* figure = answer->value.object<Figure>()) plots.push_back(json_quoted(figure_svg(*figure)));
    } else if (const auto* complaint = std::get_if<Complaint>(&entry)) {
      complaint->tone == Tone::error ? report.add_error(complaint->diagnostic)
                                     : report.add_warning(complaint->diagnostic);
    } else {
      notes.push_back(json_quoted(std::get<Note>(entry).text));
    }
  }
  std::string text = report.text();
  return text.insert(text.rfind('}'),
                     fmt::format(",\n \"plots\": {},\n \"notes\": {}", json_list(plots), json_list(notes)));
}

}  // namespace
}  // namespace bmod::api

const bmod_value* bmod_result(bmod_session* session) try {
  using namespace bmod;
  if (session == nullptr || session->is_running) return nullptr;
  if (!session->tree) {
    const RunScope scope(session->run);
    session->run.resume();
    std::vector<Value> records;
    for (const api::Entry& entry : session->entries)
      records.emplace_back(std::visit([&](const auto& own) { return api::record_of(own, session->terminal); }, entry));
    session->tree.emplace(std::make_shared<List>(std::move(records)));
  }
  return &session->tree->root();
} catch (...) {
  return nullptr;
}

const char* bmod_result_json(bmod_session* session) try {
  if (session == nullptr || session->is_running) return nullptr;
  const bmod::RunScope scope(session->run);
  session->run.resume();
  if (session->json.empty()) session->json = bmod::api::json_of_entries(*session);
  return session->json.c_str();
} catch (...) {
  return nullptr;
}

const bmod_value* bmod_field(const bmod_value* record, const char* name) {
  if (record == nullptr || record->kind != BMOD_RECORD || name == nullptr) return nullptr;
  const std::span items(record->items, record->count);
  const auto found = std::ranges::find_if(
      items, [&](const bmod_value& item) { return item.name != nullptr && std::strcmp(item.name, name) == 0; });
  return found == items.end() ? nullptr : &*found;
}

int bmod_is_missing(double number) { return bmod::is_missing(number) ? 1 : 0; }
