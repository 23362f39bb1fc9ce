#include "cli/processors.hpp"

#include <sched.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <fstream>
#include <string>

namespace bmod::cli {

std::size_t usable_processors(const std::filesystem::path& root) {
  std::array<cpu_set_t, 8> allowed{};
  sched_getaffinity(0, sizeof allowed, allowed.data());
  double count = CPU_COUNT_S(sizeof allowed, allowed.data());
  std::ifstream groups(root / "proc/self/cgroup");
  // A line is "0::PATH" in version 2, and "N:CONTROLLERS:PATH" in version 1. A quota on any parent binds too.
  for (std::string id, controllers, path;
       std::getline(groups, id, ':') && std::getline(groups, controllers, ':') && std::getline(groups, path);) {
    const bool is_version_1 = ("," + controllers + ",").find(",cpu,") != std::string::npos;
    if (!is_version_1 && !controllers.empty()) continue;
    std::filesystem::path folder = root / "sys/fs/cgroup" / (is_version_1 ? "cpu" : "");
    for (const std::filesystem::path& part : std::filesystem::path(path == "/" ? "." : "." + path)) {
      folder /= part;
      double quota = 0, period = 0;
      std::ifstream(folder / (is_version_1 ? "cpu.cfs_quota_us" : "cpu.max")) >> quota >> period;
      if (is_version_1 && quota > 0) std::ifstream(folder / "cpu.cfs_period_us") >> period;
      if (quota > 0 && period > 0) count = std::min(count, std::ceil(quota / period));
    }
  }
  return static_cast<std::size_t>(std::max(count, 1.0));
}

}  // namespace bmod::cli
