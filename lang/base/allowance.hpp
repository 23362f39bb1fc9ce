// What work may cost while someone types. Past it the work is given up, and the script is not at fault.
#pragma once

#include <chrono>
#include <filesystem>

namespace bmod {

double processor_seconds();  // of this process, so that a busy machine gives up no sooner

class Allowance {
 public:
  enum class Excess : std::uint8_t { none, time, array, large_file, stream };

  // One operation is never interrupted, so sizes are bounded as well as time.
  static constexpr double most_elements = 1e6;
  static constexpr std::uintmax_t most_file_bytes = 4'000'000;

  explicit Allowance(double seconds) : ends_at_(processor_seconds() + seconds) {}

  // Each notes the excess and throws: Interrupted, or for a file an Error, as if it could not be read.
  void check_time();
  void check_array(double elements);
  void check_file(const std::filesystem::path& path);

  Excess excess = Excess::none;
  std::filesystem::path refused_file;

 private:
  double ends_at_;
  std::chrono::steady_clock::time_point next_look_;
};

inline constinit thread_local Allowance* allowance_in_force = nullptr;

}  // namespace bmod
