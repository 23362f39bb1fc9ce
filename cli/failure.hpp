// Every way in which a run can fail, as a message and an exit status.
#pragma once

#include "cli/command.hpp"

namespace bmod::cli {

struct Failure {
  Diagnostic diagnostic;
  ExitStatus status;
};

std::optional<Failure> failure_of(const std::function<void()>& work);

}  // namespace bmod::cli
