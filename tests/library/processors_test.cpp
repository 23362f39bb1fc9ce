#include "cli/processors.hpp"

#include <sched.h>
#include <unistd.h>

#include <catch2/catch.hpp>
#include <fstream>
#include <map>

namespace {

namespace fs = std::filesystem;

std::size_t processors_given(const std::map<std::string, std::string>& files) {
  const fs::path root = fs::temp_directory_path() / ("bmod-cgroups-" + std::to_string(getpid()));
  for (const auto& [name, text] : files) {
    fs::create_directories((root / name).parent_path());
    std::ofstream(root / name) << text;
  }
  const std::size_t count = bmod::cli::usable_processors(root);
  fs::remove_all(root);
  return count;
}

}  // namespace

TEST_CASE("a quota on the process's cgroup, or on a parent, bounds the threads") {
  const std::size_t all = processors_given({});
  const auto version_2 = [](const char* parent, const char* own) {
    return processors_given(
        {{"proc/self/cgroup", "0::/a/b\n"}, {"sys/fs/cgroup/a/cpu.max", parent}, {"sys/fs/cgroup/a/b/cpu.max", own}});
  };
  CHECK(version_2("max 100000", "max 100000") == all);
  CHECK(version_2("50000 100000", "max 100000") == 1);
  CHECK(version_2("max 100000", "150000 100000") == std::min<std::size_t>(all, 2));
  // In a container the host's path is not there, and the quota is at the top.
  const auto version_1 = [](const char* quota) {
    return processors_given({{"proc/self/cgroup", "3:cpuset:/\n2:cpu,cpuacct:/docker/1f\n"},
                             {"sys/fs/cgroup/cpu/cpu.cfs_quota_us", quota},
                             {"sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000"}});
  };
  CHECK(version_1("-1") == all);
  CHECK(version_1("100000") == 1);
}

TEST_CASE("the affinity mask bounds the threads") {
  cpu_set_t before, one{};
  REQUIRE(sched_getaffinity(0, sizeof before, &before) == 0);
  CPU_SET(sched_getcpu(), &one);
  REQUIRE(sched_setaffinity(0, sizeof one, &one) == 0);
  CHECK(processors_given({}) == 1);
  sched_setaffinity(0, sizeof before, &before);
}
