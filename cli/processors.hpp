// How many threads can run at once.
#pragma once

#include <filesystem>

namespace bmod::cli {

// The processors that this process may run on, or fewer if a cgroup's quota allows fewer. /proc and /sys are in `root`.
std::size_t usable_processors(const std::filesystem::path& root = "/");

}  // namespace bmod::cli
