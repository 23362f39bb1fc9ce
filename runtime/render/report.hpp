// The page that --report writes: the script as prose and code, with each answer below its statement. It needs no other
// file.
#pragma once

#include "runtime/render/script_html.hpp"
#include "runtime/render/solution.hpp"

namespace bmod {

// Each entry is written out when it is added, so the report outlives the sessions that it tells of.
class HtmlReport {
 public:
  void add_script(const Source& source);  // as it starts to run
  void add_used(const Span& use, const Source& file);
  void add_answer(const Answer& answer);
  void add_warning(const Diagnostic& warning);
  void add_error(const Diagnostic& error);

  // A fact that a reader needs to repeat the run: "Seed", "1".
  void add_fact(std::string_view name, std::string_view value);

  std::string text() const;

 private:
  struct Entry {
    HtmlPiece piece;
    bool is_open = false;  // in an `explain`, and so not folded
  };

  ScriptHtml& open(const Source& source);
  ScriptHtml* script_at(const Span& span);
  void show_up_to(const Span& span);
  std::string entries_html() const;
  std::string verdict() const;

  std::vector<ScriptHtml> scripts_;
  std::optional<std::size_t> running_;  // among them; the others have been shown whole
  std::vector<Entry> entries_;
  std::string facts_;
  std::size_t unreliable_answers_ = 0, warnings_ = 0, errors_ = 0;
};

}  // namespace bmod
