// The output of a batch: a JSON line for each data set, written as soon as its turn comes.
#pragma once

#include <cstdio>

#include "cli/batch/datasets.hpp"

namespace bmod::cli {

// How the line of this data set starts.
std::string line_opening(const Datasets& datasets, std::size_t k);

class Journal {
 public:
  // With `--resume`, keeps the whole lines that the file has. `fingerprint` stands for the script and its flags: it is
  // kept beside the file until the batch ends, so that a changed script cannot go on from another's answers.
  Journal(const Command& command, const Datasets& datasets, Key fingerprint);

  std::FILE* stream() const { return file_ ? file_.get() : stdout; }
  // Call when the line has been sent to the stream.
  void count(std::string_view line);
  void finish();

  std::size_t lines = 0, failed = 0, unreliable = 0;

 private:
  void keep_whole_lines(const Datasets& datasets);
  void check_written() const;

  std::string path_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_{nullptr, std::fclose};
};

}  // namespace bmod::cli
