// Every way in which a run can fail, as a message and whose fault it is.
#pragma once

#include "runtime/session/interpreter.hpp"

namespace bmod {

struct Failure {
  enum class Cause : std::uint8_t { script, usage, interrupt };

  Diagnostic diagnostic;
  Cause cause = Cause::script;
  std::vector<Diagnostic> later;  // further faults of the same script

  bool is_interrupt() const { return cause == Cause::interrupt; }
};

std::optional<Failure> failure_of(const std::function<void()>& work);

}  // namespace bmod
