// What a session that fits one data set of a batch needs, to write files of its own.
#pragma once

#include <filesystem>
#include <functional>
#include <string>

namespace bmod {

struct BatchMember {
  std::string name;                                                // fit for a file's name, and like no other member's
  std::function<void(const std::filesystem::path&)> check_output;  // throws if the batch needs that file
};

}  // namespace bmod
