// The page that --report writes: the answers with their working and plots, and the script. It needs no other file.
#pragma once

#include <set>

#include "runtime/query/answer.hpp"

namespace bmod {

// Each entry is written out when it is added, so the report outlives the sessions that it tells of.
class HtmlReport {
 public:
  void add_script(const Source& source);
  void add_answer(const Answer& answer);
  void add_warning(const Diagnostic& warning);
  void add_error(const Diagnostic& error);

  // A fact that a reader needs to repeat the run: "Seed", "1".
  void add_fact(std::string_view name, std::string_view value);

  std::string text() const;

 private:
  std::size_t number_of(const Source& source);
  std::string heading_of(const Span& span);
  std::string working_html(std::string_view working);
  std::string verdict() const;

  std::vector<Source> scripts_;
  std::string entries_, facts_;
  std::set<std::string> working_shown_;  // its lines
  std::size_t unreliable_answers_ = 0, warnings_ = 0, errors_ = 0;
};

}  // namespace bmod
