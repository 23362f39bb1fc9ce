// The files that a batch's script writes by `to=`. Each data set has names of its own, and none is a file of the batch.
#pragma once

#include <mutex>

#include "cli/command.hpp"
#include "runtime/session/datasets.hpp"

namespace bmod::cli {

class Outputs {
 public:
  // `shared` has read the --data files.
  Outputs(const Command& command, const Datasets& datasets, const Files& shared);

  BatchMember member(std::size_t k) const;  // which must not outlive this

 private:
  void check(const std::filesystem::path& path) const;

  std::vector<std::string> names_;
  std::vector<std::filesystem::path> needed_;
  mutable std::once_flag resolving_;  // most batches write nothing
  mutable std::set<std::filesystem::path> places_;
};

}  // namespace bmod::cli
