// The files of one run, and the one rule for all that it writes:
// - It never replaces or removes a file that it reads, under whatever name.
// - A file that the user names as an output may be replaced.
// - Any other is replaced or removed only if bmod can tell that it wrote it.
#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "lang/base/diagnostic.hpp"

namespace bmod {

// Files in a folder that bmod names itself: STEM1.EXT, STEM2.EXT and so on.
struct FileSeries {
  std::string_view stem, extension;
  bool (*opens_as_ours)(std::string_view opening, std::size_t number);
};

// A regular file that a write would replace: no device or pipe, and not where the standard output or error goes.
bool is_stored_file(const std::filesystem::path& path);

class Files {
 public:
  using Path = std::filesystem::path;

  // Call before reading. Throws if an output of this run is waiting to replace the file.
  void will_read(const Path& path);
  std::string read(const Path& path);  // calls that, and gives the bytes
  const std::set<Path>& read_so_far() const { return read_; }

  // These throw if the file may not be written. They serve to refuse before the costly work.
  void check_output(const Path& path) const;
  void check_output(const Path& folder, const FileSeries& series, std::size_t number) const;

  // An output that the user named. A file with other contents, which is not as bmod left it, may be data that the run
  // has yet to read. It is replaced only by `end_run`.
  void write(const Path& path, std::string contents, std::vector<Diagnostic>& warnings);
  // Takes the place of a file only if that is empty, or `is_ours` says so of its text; or else returns false.
  bool write_over_own(const Path& path, std::string_view contents,
                      const std::function<bool(std::string_view)>& is_ours) const;
  // Numbers `first` to `last`: all of them or none.
  void write(const Path& folder, const FileSeries& series, std::size_t first, std::size_t last,
             const std::function<std::string(std::size_t)>& text_of);
  // Removes those of earlier runs, which would pass for this one's.
  void remove_stale(const Path& folder, const FileSeries& series) const;

  // A run that stopped early has not shown all that it reads, so what was waiting is dropped. Another run may follow,
  // as at the prompt, and what has been read stays safe from it.
  void end_run(bool has_finished, const std::function<void(const Diagnostic&)>& on_warning);

 private:
  struct Output {
    Path path;
    std::size_t checksum = 0;
    bool is_in_series = false;
    std::optional<std::string> waiting;
  };

  const Path* input_at(const Path& path) const;

  std::set<Path> read_;
  std::map<Path, Output> outputs_;  // by where they lie, with no links
};

}  // namespace bmod
