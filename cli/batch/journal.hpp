// The output of a batch: a JSON line for each data set, written as soon as its turn comes. Beside a file of them,
// FILE.inputs has the record of each line, and FILE.unfinished is there until the batch ends.
#pragma once

#include <cstdio>

#include "cli/batch/resume.hpp"

namespace bmod::cli {

// How the line of this data set starts.
std::string line_opening(const Datasets& datasets, std::size_t k);

class Journal {
 public:
  // With `--resume`, keeps the whole lines that the file has; if any cannot be vouched for, it changes nothing.
  void open(const Command& command, const Datasets& datasets, const Files& files, Resumption resumption);

  std::FILE* stream() const { return file_ ? file_.get() : stdout; }
  // Call `record` before the line is sent to the stream, and `count` after.
  void record(std::string_view record);
  void count(std::string_view line);
  void finish();

  std::size_t lines = 0, failed = 0, unreliable = 0;
  std::vector<Diagnostic> warnings;

 private:
  using Stream = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;
  static Stream appending_to(const std::string& path);
  std::uintmax_t keep_whole_lines(const Datasets& datasets, const Resumption& resumption, std::size_t threads,
                                  std::string& records);

  std::string path_;
  Stream file_{nullptr, std::fclose}, records_{nullptr, std::fclose};
};

}  // namespace bmod::cli
