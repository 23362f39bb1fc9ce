// The worked solution of an answer. An answer has its working where `AnswerExtras::working` is set, and any other is
// given by itself.
#pragma once

#include "runtime/query/answer.hpp"

namespace bmod {

// What `explain` prints of the query: the derivations, the step to the question, and the answer. No line break ends it.
std::string worked_solution(const Answer& answer);

// A run of HTML. One that has a title derives a fit, so a page that has shown it need only point to it.
struct HtmlPiece {
  std::string html;
  std::string derivation_title = {};
};

// The same solution with MathML, and with `answer_html` in the place of the answer.
std::vector<HtmlPiece> worked_solution_pieces(const Answer& answer, const std::string& answer_html);

}  // namespace bmod
