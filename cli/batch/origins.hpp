// What each line of a batch was made from, so that no line passes for the answer to other inputs.
#pragma once

#include <mutex>

#include "cli/command.hpp"
#include "runtime/session/datasets.hpp"

namespace bmod::cli {

struct FittedLine {
  std::string text;                                       // empty if the fit was interrupted
  Key data = 0;                                           // the checksum of the data set
  std::set<std::filesystem::path> data_file, files_read;  // the second by `use` and `read`
  std::filesystem::file_time_type started = std::filesystem::file_time_type::clock::now();
};

// Several threads may use it at once.
class Origins {
 public:
  Origins(const Command& command, const Source& script, const Datasets& datasets);

  Key of_whole_batch() const;
  // What version 0.1.0 would have left in FILE.unfinished. It stands for the script and some of the flags.
  const std::string& old_mark() const { return old_mark_; }

  // One line of checksums: of the line itself, the script, the flags, the data, and each file that was read, with its
  // name. Blank if a file cannot be vouched for: it is a pipe, or was written during the fit.
  std::string record_of(const FittedLine& line) const;
  static bool is_record_of(std::string_view record, std::string_view line);
  // What is not as the record of data set `k` has it, such as "another script"; or nothing.
  std::string difference(std::size_t k, const std::string& record) const;

 private:
  std::optional<Key> checksum_of(const std::filesystem::path& file) const;

  const Datasets& datasets_;
  std::filesystem::path directory_;
  Key script_, flags_, shared_data_;
  std::string old_mark_;
  mutable std::mutex mutex_;
  mutable std::map<std::filesystem::path, std::pair<std::filesystem::file_time_type, Key>> checksums_;
};

}  // namespace bmod::cli
