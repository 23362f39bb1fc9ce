// The calls of the C interface that do work.
#include <algorithm>
#include <charconv>

#include "api/state.hpp"
#include "api/values_in.hpp"
#include "runtime/io/labels.hpp"
#include "runtime/render/report.hpp"

namespace bmod::api {
namespace {

bmod_status on(bmod_session* session, const auto& work) noexcept {
  return session != nullptr ? session->call(std::cref(work)) : BMOD_MISUSE;
}

std::string needed(const char* text, std::string_view what) {
  if (text == nullptr) throw UsageError("the {} is NULL", what);
  return text;
}

std::size_t count_in(const std::string& text, std::string_view option, std::size_t most) {
  std::size_t count = 0;
  const char* end = text.data() + text.size();
  if (std::from_chars(text.data(), end, count).ptr != end || count < 1 || count > most)
    throw UsageError("`{}` must be a whole number from 1 to {}, but it is {}", option, most, text);
  return count;
}

void set_option(bmod_session& session, const std::string& option, const std::string& value) {
  Interpreter& interpreter = *session.interpreter;
  if (option == "threads") return interpreter.use_threads(count_in(value, option, 1024));
  if (option == "data") return interpreter.amend({.data_files = {value}});
  if (option == "set") return interpreter.amend({.assignments = {value}});
  if (option == "width") {
    session.terminal.width = count_in(value, option, 10'000);
  } else if (option == "write_files") {
    if (value != "yes" && value != "no") throw UsageError("`write_files` must be yes or no, but it is {}", value);
    interpreter.allow_writing(value == "yes");
  } else if (option == "draws_csv") {
    interpreter.files().check_output(value, chain_files, 1);
    session.draws_directory = value;
  } else if (option == "report") {
    if (!value.ends_with(".html") && !value.ends_with(".htm")) throw UsageError("a report's name must end in .html");
    interpreter.files().check_output(value);
    interpreter.add_to_answers({.working = true, .picture = true});
    session.report_file = value;
  } else {
    interpreter.amend({.settings = {{option, value}}});
  }
}

const Source& take_text(bmod_session& session, const char* text, const char* file) {
  return session.last_text = {file != nullptr ? file : "<text>", needed(text, "text")};
}

std::filesystem::path folder_of(const Source& source) { return std::filesystem::path(source.name).parent_path(); }

// What a failed statement had done is forgotten, however often that is interrupted.
void run_or_recover(bmod_session& session, const std::function<void()>& work) try {
  session.run_statements(work);
} catch (...) {
  std::optional<Failure> failure;
  do {
    session.run.resume();
    failure = failure_of([&] { session.interpreter->recover(); });
  } while (failure && failure->is_interrupt());
  if (failure) {
    session.warn({"the earlier statements could not be run again, and some are lost: " + failure->diagnostic.message,
                  "", failure->diagnostic.span});
  }
  throw;
}

void write_report(bmod_session& session, const std::string& file) {
  HtmlReport page;
  page.add_script(session.last_text);
  for (const Entry& entry : session.entries) {
    if (const auto* answer = std::get_if<Answer>(&entry)) page.add_answer(*answer);
    if (const auto* complaint = std::get_if<Complaint>(&entry))
      complaint->tone == Tone::error ? page.add_error(complaint->diagnostic) : page.add_warning(complaint->diagnostic);
  }
  page.add_fact("Seed", std::to_string(session.interpreter->seed()));
  std::vector<Diagnostic> no_warnings;
  session.interpreter->files().write(file, page.text(), no_warnings);
  session.interpreter->add_to_answers({});
}

}  // namespace
}  // namespace bmod::api

using namespace bmod;
using namespace bmod::api;

const char* bmod_version() { return BMOD_VERSION; }

bmod_session* bmod_open() try { return new bmod_session; } catch (...) {
  return nullptr;
}

void bmod_close(bmod_session* session) { delete session; }

bmod_status bmod_set(bmod_session* session, const char* option, const char* value) {
  return on(session, [&] { set_option(*session, needed(option, "option"), needed(value, "value")); });
}

bmod_status bmod_bind(bmod_session* session, const char* name, const bmod_value* value) {
  return on(session, [&] {
    const std::string own = name != nullptr ? name : "";
    if (value == nullptr) throw UsageError("the value is NULL");
    if (own.empty() && value->kind != BMOD_RECORD) throw UsageError("data with no name must be a record");
    const Value data = value_from(*value, own);
    session->interpreter->amend({.data = {{"", own, data}}});
    std::vector<Diagnostic> warnings;
    check_spellings(data, warnings);
    for (const Diagnostic& warning : warnings) session->warn(warning);
  });
}

bmod_status bmod_run(bmod_session* session, const char* text, const char* file) {
  return on(session, [&] {
    const Source& source = take_text(*session, text, file);
    run_or_recover(*session, [&] { session->interpreter->run(source, folder_of(source)); });
  });
}

bmod_status bmod_enter(bmod_session* session, const char* text, const char* file) {
  return on(session, [&] {
    const Source& source = take_text(*session, text, file);
    const auto on_note = [&](const std::string& note) { session->entries.emplace_back(Note{note}); };
    session->run_statements([&] { session->interpreter->enter(source, folder_of(source), on_note); });
  });
}

bmod_status bmod_ask(bmod_session* session, const char* expression) {
  return on(session, [&] {
    const std::string text = needed(expression, "expression");
    run_or_recover(*session, [&] { session->interpreter->ask(text); });
  });
}

bmod_status bmod_draws(bmod_session* session, const char* expression, size_t count) {
  return on(session, [&] {
    const std::string text = needed(expression, "expression");
    const auto wanted = count > 0 ? std::optional(count) : std::nullopt;
    run_or_recover(*session, [&] { session->entries.emplace_back(session->interpreter->draws(text, wanted)); });
  });
}

bmod_status bmod_export(bmod_session* session, const char* model, int groups) {
  return on(session, [&] {
    const auto has = [&](bmod_group group) { return (groups & group) != 0; };
    const ExportGroups wanted{has(BMOD_UNKNOWNS),       has(BMOD_DEFINITIONS), has(BMOD_STATISTICS),
                              has(BMOD_LOG_LIKELIHOOD), has(BMOD_REPLICATES),  has(BMOD_OBSERVED)};
    const auto text = model != nullptr ? std::optional<std::string>(model) : std::nullopt;
    run_or_recover(*session, [&] { session->entries.emplace_back(session->interpreter->exported(text, wanted)); });
  });
}

bmod_status bmod_outline(bmod_session* session, const char* text) {
  return on(session, [&] {
    const CellOutline outline = session->interpreter->outline({"<text>", needed(text, "text")});
    const Record fields{
        {"data", "goes_on", "observes"},
        {Value::texts(outline.wanted_data), Value::boolean(outline.goes_on), Value::boolean(outline.observes)}};
    session->entries.emplace_back(Answer{"outline", {}, fields});
  });
}

bmod_status bmod_finish(bmod_session* session) {
  const auto work = [&] {
    const std::string draws = std::exchange(session->draws_directory, {}),
                      report = std::exchange(session->report_file, {});
    session->run_statements([&] {
      session->interpreter->finish();
      if (!draws.empty()) session->interpreter->write_draws(draws);
      if (!report.empty()) write_report(*session, report);
    });
  };
  return session != nullptr ? session->call(std::cref(work), true) : BMOD_MISUSE;
}

void bmod_watch(bmod_session* session, int (*watcher)(const bmod_progress*), void* context) {
  if (session == nullptr) return;
  session->watcher = watcher;
  session->watcher_context = context;
}

void bmod_cancel(bmod_session* session) {
  if (session != nullptr) session->run.cancel();
}
