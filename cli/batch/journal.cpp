#include "cli/batch/journal.hpp"

#include <sys/file.h>

#include <cerrno>
#include <cstring>
#include <fstream>

#include "runtime/io/read.hpp"
#include "runtime/io/write.hpp"

namespace bmod::cli {
namespace {

// A query's own members lie three brackets deep. Anything deeper is part of its value.
bool has_unreliable_query(std::string_view line) {
  int depth = 0;
  bool is_quoted = false;
  for (std::size_t i = 0; i < line.size(); ++i) {
    const char c = line[i];
    if (!is_quoted && depth == 3 && line.substr(i).starts_with("\"reliable\": false")) return true;
    if (c == '\\') ++i;
    if (c == '"') is_quoted = !is_quoted;
    if (!is_quoted && (c == '{' || c == '[')) ++depth;
    if (!is_quoted && (c == '}' || c == ']')) --depth;
  }
  return false;
}

}  // namespace

std::string line_opening(const Datasets& datasets, std::size_t k) {
  return fmt::format("{{\"dataset\": {}, ", datasets.name_as_json(k));
}

Journal::Journal(const Command& command, const Datasets& datasets, Key fingerprint) : path_(command.out_file) {
  if (path_.empty()) return;
  const bool has_lines = std::filesystem::is_regular_file(path_) && !std::filesystem::is_empty(path_);
  if (has_lines && !command.resumes) {
    throw UsageError(Diagnostic{fmt::format("{} is there already", path_),
                                "add --resume to go on from it, or remove it to start again"});
  }
  file_.reset(std::fopen(path_.c_str(), "a"));
  if (!file_) throw Error("{} cannot be written: {}", path_, std::strerror(errno));
  if (!std::filesystem::is_regular_file(path_)) return;
  if (flock(fileno(file_.get()), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
    throw Error("another batch is writing to {}", path_);
  const std::string marker = path_ + ".unfinished", stamp = fmt::format("{:016x}\n", fingerprint);
  if (has_lines && std::filesystem::exists(marker) && read_file(marker, marker) != stamp) {
    throw Error("{} was begun with another script or other flags", path_)
        .hint("resume it as it was begun, or remove it to start again");
  }
  if (has_lines) keep_whole_lines(datasets);
  write_file(marker, stamp);
}

void Journal::keep_whole_lines(const Datasets& datasets) {
  std::ifstream in(path_, std::ios::binary);
  std::uintmax_t size = 0;
  for (std::string line; std::getline(in, line); size += line.size() + 1) {
    const std::string opening = lines < datasets.size() ? line_opening(datasets, lines) : "\n";
    if (in.eof() && (opening.starts_with(line) || line.starts_with(opening))) break;
    if (!line.starts_with(opening) || line.rfind("\"errors\": [") == std::string::npos)
      throw Error("line {} of {} is not the answer to data set {} of this batch", lines + 1, path_, lines + 1)
          .hint("give the same data sets in the same order");
    count(line);
  }
  std::filesystem::resize_file(path_, size);
}

void Journal::count(std::string_view line) {
  check_written();
  ++lines;
  if (line.substr(line.rfind("\"errors\": [")).starts_with("\"errors\": [{")) {
    ++failed;
  } else if (has_unreliable_query(line)) {
    ++unreliable;
  }
}

void Journal::check_written() const {
  if (std::ferror(stream()) != 0)
    throw Error("{} could not be written: {}", path_.empty() ? "the answers" : path_, std::strerror(errno));
}

void Journal::finish() {
  if (file_) std::filesystem::remove(path_ + ".unfinished");
}

}  // namespace bmod::cli
