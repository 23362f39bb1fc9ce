// Whether the lines that a batch finds in its file are those that it would write itself.
#pragma once

#include "cli/batch/origins.hpp"

namespace bmod::cli {

inline bool is_sampled(std::string_view line) { return line.find(", \"diagnostics\": {") != line.npos; }

struct Resumption {
  // The line's record, or an error that says why the line cannot be kept. Several threads may call this at once.
  std::string vouch_for(std::size_t k, const std::string& line, const std::string& record) const;

  std::string path;
  const Origins& origins;
  const Files& shared_files;
  std::function<FittedLine(std::size_t k, bool only_checks)> fit;
  // When version 0.1.0 began the batch, if it did, with this script and these flags, and left it unfinished.
  std::optional<std::filesystem::file_time_type> begun_by_old_version;
};

}  // namespace bmod::cli
