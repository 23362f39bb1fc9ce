#include "lang/base/pulse.hpp"

#include <utility>

namespace bmod {
namespace {

constinit thread_local Pulse* current_pulse = nullptr;

}  // namespace

Pulse::Pulse(std::function<void(double)> on_beat)
    : on_beat_(std::move(on_beat)), before_(std::exchange(current_pulse, this)) {}

Pulse::~Pulse() { current_pulse = before_; }

void Pulse::beat_if_due() {
  Pulse* pulse = current_pulse;
  if (pulse == nullptr || Clock::now() < pulse->due_) return;
  pulse->on_beat_(std::chrono::duration<double>(Clock::now() - pulse->start_).count());
  pulse->due_ = Clock::now() + interval;
}

}  // namespace bmod
