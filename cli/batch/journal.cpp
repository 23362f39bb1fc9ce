#include "cli/batch/journal.hpp"

#include <sys/file.h>

#include <cerrno>
#include <cstring>
#include <fstream>

namespace bmod::cli {
namespace {

constexpr std::string_view unfinished_mark = "This batch of bmod has not finished.\n";
constexpr std::string_view records_heading = "# Checksums of what bmod made each line from, for --resume.\n";

bool is_old_mark(std::string_view text) {
  return text.size() == 17 && text.find_first_not_of("0123456789abcdef") == 16;
}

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

Journal::Stream Journal::appending_to(const std::string& path) {
  Stream stream(std::fopen(path.c_str(), "a"), std::fclose);
  if (!stream) throw Error("{} cannot be written: {}", path, std::strerror(errno));
  return stream;
}

void Journal::open(const Command& command, const Datasets& datasets, const Files& files, Resumption resumption) {
  namespace fs = std::filesystem;
  path_ = command.out_file;
  files.check_output(path_);
  const bool has_lines = fs::is_regular_file(path_) && !fs::is_empty(path_);
  if (has_lines && !command.resumes) {
    throw UsageError(Diagnostic{fmt::format("{} is there already", path_),
                                "add --resume to go on from it, or remove it to start again"});
  }
  file_ = appending_to(path_);
  if (!is_stored_file(path_)) {
    if (has_lines) throw Error("{} cannot be resumed, since it is the standard output or error", path_);
    return;
  }
  if (flock(fileno(file_.get()), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
    throw Error("another batch is writing to {}", path_);

  const std::string mark_path = path_ + ".unfinished";
  if (const std::string mark = fs::exists(mark_path) ? Files().read(mark_path) : ""; has_lines && is_old_mark(mark)) {
    if (mark != resumption.origins.old_mark()) {
      throw Error("{} was begun with another script or other flags", path_)
          .hint("resume it as it was begun, or give --out a new name");
    }
    resumption.begun_by_old_version = fs::last_write_time(mark_path);
  }
  std::string records(records_heading);
  const std::uintmax_t size = keep_whole_lines(datasets, resumption, command.session.threads, records);
  const auto write = [&](const std::string& path, std::string_view text, bool (*is_ours)(std::string_view)) {
    if (files.write_over_own(path, text, is_ours)) return;
    throw Error("the batch needs to write {}, which is there already and is not bmod's", path)
        .hint("give --out another name");
  };
  write(path_ + ".inputs", records, [](std::string_view old) { return old.starts_with(records_heading); });
  write(mark_path, unfinished_mark, [](std::string_view old) { return old == unfinished_mark || is_old_mark(old); });
  if (size != fs::file_size(path_)) fs::resize_file(path_, size);
  records_ = appending_to(path_ + ".inputs");
}

// Gives their size in bytes, and adds their records.
std::uintmax_t Journal::keep_whole_lines(const Datasets& datasets, const Resumption& resumption, std::size_t threads,
                                         std::string& records) {
  std::vector<std::pair<std::string, std::string>> found;  // lines and their records, some at a time
  const auto vouch_for_found = [&] {
    const auto vouch_for = [&](std::size_t i) {
      return resumption.vouch_for(lines - found.size() + i, found[i].first, found[i].second);
    };
    Workers(threads).map(found.size(), vouch_for, [&](const std::string& record) { records += record; });
  };
  std::ifstream in(path_, std::ios::binary), old_records(path_ + ".inputs", std::ios::binary);
  old_records.ignore(std::ssize(records_heading));
  std::uintmax_t size = 0;
  bool has_sampled_lines = false;
  for (std::string line; std::getline(in, line); size += line.size() + 1) {
    const std::string opening = lines < datasets.size() ? line_opening(datasets, lines) : "\n";
    if (in.eof() && (opening.starts_with(line) || line.starts_with(opening))) break;
    if (!line.starts_with(opening) || line.rfind("\"errors\": [") == std::string::npos)
      throw Error("line {} of {} is not the answer to data set {} of this batch", lines + 1, path_, lines + 1)
          .hint("give the same data sets in the same order");
    count(line);
    has_sampled_lines = has_sampled_lines || is_sampled(line);
    std::string record;
    if (!std::getline(old_records, record) || old_records.eof()) record.clear();
    found.emplace_back(line + "\n", record + "\n");
    if (found.size() < 256 * threads) continue;
    vouch_for_found();
    found.clear();
  }
  vouch_for_found();
  if (has_sampled_lines && resumption.begun_by_old_version) {
    warnings.push_back({fmt::format("{} was begun by bmod 0.1.0, which kept no record of its data", path_),
                        "its sampled lines are kept, on the evidence of the files' dates; if it had other files, give "
                        "--out a new name"});
  }
  return size;
}

void Journal::record(std::string_view record) {
  if (records_ &&
      (std::fwrite(record.data(), record.size(), 1, records_.get()) != 1 || std::fflush(records_.get()) != 0))
    throw Error("{}.inputs could not be written: {}", path_, std::strerror(errno));
}

void Journal::count(std::string_view line) {
  if (std::ferror(stream()) != 0)
    throw Error("{} could not be written: {}", path_.empty() ? "the answers" : path_, std::strerror(errno));
  ++lines;
  if (line.substr(line.rfind("\"errors\": [")).starts_with("\"errors\": [{")) {
    ++failed;
  } else if (has_unreliable_query(line)) {
    ++unreliable;
  }
}

void Journal::finish() {
  if (records_) std::filesystem::remove(path_ + ".unfinished");
}

}  // namespace bmod::cli
