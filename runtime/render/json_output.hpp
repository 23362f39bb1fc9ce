// The one object that --json prints.
#pragma once

#include "runtime/query/answer.hpp"

namespace bmod {

// The error of each number in an answer's value; for a distribution, that of its mean.
Value errors_in(const Value& value);

std::string answer_json(const Answer& answer);

// Each entry is written out when it is added, so the report outlives the sessions that it tells of.
class JsonReport {
 public:
  void add_answer(const Answer& answer);
  void add_warning(const Diagnostic& warning);
  void add_error(const Diagnostic& error);
  std::string text() const;

  std::uint64_t seed = Settings().seed;
  std::size_t gradient_evaluations = 0;

 private:
  std::vector<std::string> queries_, warnings_, errors_;
};

}  // namespace bmod
