#include "lang/base/allowance.hpp"

#include <ctime>

#include "lang/base/diagnostic.hpp"
#include "lang/base/interrupt.hpp"

namespace bmod {

double processor_seconds() { return static_cast<double>(std::clock()) / CLOCKS_PER_SEC; }

// The processor's clock takes a call of the system, so the cheap one says when to read it.
void Allowance::check_time() {
  const auto now = std::chrono::steady_clock::now();
  if (now < next_look_) return;
  if (processor_seconds() < ends_at_) {
    next_look_ = now + std::chrono::milliseconds(1);
    return;
  }
  excess = Excess::time;
  throw Interrupted{};
}

void Allowance::check_array(double elements) {
  if (elements <= most_elements) return check_time();
  excess = Excess::array;
  throw Interrupted{};
}

void Allowance::check_file(const std::filesystem::path& path) {
  std::error_code left_to_the_reader;
  const std::filesystem::file_status status = std::filesystem::status(path, left_to_the_reader);
  const bool is_large = is_regular_file(status) && file_size(path, left_to_the_reader) > most_file_bytes;
  if (!is_large && !is_other(status)) return;
  excess = is_large ? Excess::large_file : Excess::stream;
  refused_file = path;
  throw Error("{} is not read while typing", path.string());
}

}  // namespace bmod
