#include "runtime/io/write.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <atomic>
#include <cstdio>
#include <cstring>

#include "lang/base/interrupt.hpp"
#include "runtime/io/csv/writer.hpp"
#include "runtime/io/descriptor.hpp"
#include "runtime/io/json.hpp"
#include "runtime/io/text_file.hpp"

namespace bmod {
namespace {

namespace fs = std::filesystem;

// Turns a failed system call into an error about `path`.
void require(bool succeeded, const fs::path& path) {
  if (succeeded) return;
  const std::string_view reason = errno == ENOENT   ? "its folder does not exist"
                                  : errno == EISDIR ? "it is a folder"
                                  : errno == ENOSPC ? "the disk is full (no space is left)"
                                  : errno == EACCES ? "permission to write there is denied"
                                                    : std::strerror(errno);
  throw Error("cannot write \"{}\": {}", path.string(), reason);
}

bool write_all(int file, std::string_view contents) {
  while (!contents.empty()) {
    const ssize_t count = ::write(file, contents.data(), contents.size());
    if (count < 0 && errno != EINTR) return false;
    if (count < 0) poll_interrupt();
    if (count > 0) contents.remove_prefix(count);
  }
  return true;
}

// Standard output or error, if it is open on this very file. Replacing the file would lose what else is printed.
std::FILE* standard_stream_on(const struct stat& file) {
  for (std::FILE* stream : {stdout, stderr}) {
    struct stat open {};
    if (fstat(fileno(stream), &open) == 0 && open.st_dev == file.st_dev && open.st_ino == file.st_ino) return stream;
  }
  return nullptr;
}

// A link is written through, not replaced, even one whose target does not exist yet.
fs::path behind_links(fs::path path) {
  std::error_code failure;
  while (fs::is_symlink(path, failure)) path = path.parent_path() / fs::read_symlink(path);
  return path;
}

// A new file beside its target, which is removed unless it has been renamed.
class Draft {
 public:
  explicit Draft(const fs::path& folder)
      : path(folder / fmt::format(".bmod-{}-{}.tmp", getpid(), drafts++)),
        file(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666)),
        created_(file) {}
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;
  ~Draft() {
    if (created_) unlink(path.c_str());
  }

  const fs::path path;
  Descriptor file;

 private:
  static inline std::atomic<unsigned> drafts{0};
  bool created_;
};

void replace_file(const fs::path& path, std::string_view contents, std::optional<mode_t> mode, const fs::path& shown) {
  const fs::path target = behind_links(path);
  Draft draft(target.parent_path());
  require(static_cast<bool>(draft.file), shown);
  if (mode) fchmod(draft.file.get(), *mode);  // some file systems have no modes, which is no reason to fail
  require(write_all(draft.file.get(), contents) && fsync(draft.file.get()) == 0 && draft.file.close(), shown);
  require(std::rename(draft.path.c_str(), target.c_str()) == 0, shown);
}

}  // namespace

void write_file(const fs::path& path, std::string_view contents, const fs::path& shown_as) {
  const fs::path& shown = shown_as.empty() ? path : shown_as;
  struct stat existing {};
  if (stat(path.c_str(), &existing) != 0) {
    require(errno == ENOENT, shown);
    replace_file(path, contents, std::nullopt, shown);
  } else if (std::FILE* stream = standard_stream_on(existing)) {
    require(std::fflush(stream) == 0 && write_all(fileno(stream), contents), shown);
  } else if (S_ISREG(existing.st_mode)) {
    require(access(path.c_str(), W_OK) == 0, shown);
    replace_file(path, contents, existing.st_mode & 0777, shown);
  } else {
    Descriptor file(open(path.c_str(), O_WRONLY | O_CLOEXEC));
    require(file && write_all(file.get(), contents) && file.close(), shown);
  }
}

void write_data(const fs::path& path, const Value& value) {
  const std::string extension = extension_of(path);
  if (extension == ".json") return write_file(path, json_of(value) + "\n");
  if (extension == ".tsv") return write_file(path, csv::text_of_table(value, '\t'));
  if (extension == ".csv" || extension == ".txt" || extension.empty())
    return write_file(path, csv::text_of_table(value, ','));
  throw Error("cannot write \"{}\": data is written as CSV, TSV or JSON", path.string())
      .hint("end the name in .csv, .tsv or .json");
}

}  // namespace bmod
