#include "cli/progress.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <cmath>
#include <cstdlib>
#include <utility>

namespace bmod::cli {
namespace {

std::string duration_in_words(double seconds) {
  return seconds < 100 ? fmt::format("{:.0f} s", std::ceil(seconds)) : fmt::format("{:.0f} min", seconds / 60);
}

}  // namespace

ProgressLine::ProgressLine() {
  const char* kind = std::getenv("TERM");
  if (isatty(STDERR_FILENO) == 0 || (kind && std::string_view(kind) == "dumb")) return;
  board_.is_watched = true;
  watcher_ = std::jthread([this](const std::stop_token& stop) { watch(stop); });
}

ProgressLine::~ProgressLine() {
  watcher_ = {};
  board_.is_watched = false;
  wipe();
}

void ProgressLine::print(std::FILE* stream, std::string_view text) {
  const std::lock_guard lock(mutex_);
  if (watcher_.joinable() && isatty(fileno(stream)) != 0) {
    last_output_ = Clock::now();
    wipe();
  }
  std::fwrite(text.data(), 1, text.size(), stream);
  std::fflush(stream);
}

void ProgressLine::wipe() {
  if (is_showing_) std::fputs("\r\x1b[K", stderr);
  is_showing_ = false;
}

void ProgressLine::watch(const std::stop_token& stop) {
  using namespace std::chrono_literals;
  const auto seconds_since = [](Clock::time_point then) {
    return std::chrono::duration<double>(Clock::now() - then).count();
  };
  std::unique_lock lock(mutex_);
  std::uint64_t task = 0;
  Clock::time_point task_seen, stretch_seen;
  double done_when_seen = 0, done_before = 0;
  while (!wake_.wait_for(lock, stop, 100ms, [&] { return stop.stop_requested(); })) {
    const char* name = board_.name;
    const double done = std::min<double>(board_.done, 1);
    const bool is_new = std::exchange(task, board_.serial.load()) != board_.serial;
    if (is_new) task_seen = Clock::now();
    if (is_new || done < done_before) std::tie(stretch_seen, done_when_seen) = std::pair(Clock::now(), done);
    done_before = done;
    if (seconds_since(last_output_) < 0.5) continue;
    const double allowed = name ? board_.most_seconds - seconds_since(task_seen) : infinity;
    const double needed =
        name && done > done_when_seen ? seconds_since(stretch_seen) * (1 - done) / (done - done_when_seen) : infinity;
    std::string line =
        fmt::format("{}: {} so far", name ? name : "working", duration_in_words(seconds_since(last_output_)));
    if (needed < allowed) line += fmt::format(", {:.0f}% done, about {} left", 100 * done, duration_in_words(needed));
    if (needed >= allowed && allowed < infinity)
      line += fmt::format(", at most {} left", duration_in_words(std::max(allowed, 0.0)));
    std::fputs(("\r" + line + "\x1b[K").c_str(), stderr);
    is_showing_ = true;
  }
}

}  // namespace bmod::cli
