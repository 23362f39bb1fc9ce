// Every loop that may run long polls, so that Ctrl-C and `time_limit` can end it.
#pragma once

namespace bmod {

struct Interrupted {};

// Throws Interrupted if the current run has been cancelled, and an Error if it has overrun its time limit. It takes a
// few nanoseconds.
void poll_interrupt();

}  // namespace bmod
