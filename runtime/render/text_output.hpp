// Answers and diagnostics for people to read. Each text ends with a line break.
#pragma once

#include "runtime/query/answer.hpp"
#include "runtime/render/terminal.hpp"

namespace bmod {

std::string answer_text(const Answer& answer, const Terminal& terminal);

// The message, the line with a caret under the place, and the hint. The tone is `error` or `warning`.
std::string diagnostic_text(const Diagnostic& diagnostic, Tone tone, const Terminal& terminal);

}  // namespace bmod
