// What stands behind the handle of the C interface.
#pragma once

#include <bmod/bmod.h>

#include <variant>

#include "api/values_out.hpp"
#include "runtime/render/terminal.hpp"
#include "runtime/session/failure.hpp"

namespace bmod::api {

struct Complaint {
  Diagnostic diagnostic;
  Tone tone;  // a warning or an error
};
struct Note {
  std::string text;
};
using Entry = std::variant<Answer, Complaint, Note>;

}  // namespace bmod::api

struct bmod_session {
  bmod_session();

  // One call of the interface. It begins a new result, unless that is kept, and lets nothing escape.
  bmod_status call(const std::function<void()>& work, bool keeps_result = false) noexcept;
  // The files that the statements write are put in place if they all succeed.
  void run_statements(const std::function<void()>& work);
  void add_answer(const bmod::Answer& answer);
  void warn(const bmod::Diagnostic& warning);

  bmod::Run run;  // first, since all the rest hold its texts
  std::optional<bmod::Interpreter> interpreter;
  bmod::Terminal terminal;
  bmod::Source last_text;
  std::string draws_directory, report_file;  // for bmod_finish
  int (*watcher)(const bmod_progress*) = nullptr;
  void* watcher_context = nullptr;
  void (*answer_listener)() = nullptr;  // see page.hpp
  std::atomic<bool> is_running{false};

  // The last result, and its forms for C, which are made when they are asked for.
  std::vector<bmod::api::Entry> entries;
  std::optional<bmod::api::ValueTree> tree;
  std::string json;
};
