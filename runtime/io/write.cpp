#include "runtime/io/write.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstring>

#include "lang/base/interrupt.hpp"
#include "runtime/io/csv/writer.hpp"
#include "runtime/io/descriptor.hpp"
#include "runtime/io/digits.hpp"
#include "runtime/io/json.hpp"
#include "runtime/io/read.hpp"
#include "runtime/io/text_file.hpp"
#include "runtime/io/typeset_table.hpp"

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

// For a longer write Linux takes long runs of fresh memory, which a virtual machine is several times slower to supply.
bool write_all(int file, std::string_view contents) {
  constexpr std::size_t bytes_at_once = 1 << 16;
  while (!contents.empty()) {
    const ssize_t count = ::write(file, contents.data(), std::min(contents.size(), bytes_at_once));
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

#ifdef __EMSCRIPTEN__  // whose files have no attributes
void attach_seal(const Descriptor& /*file*/, std::string_view /*seal*/) {}
bool read_seal(const fs::path& /*path*/, std::string& /*seal*/) { return false; }
#else
constexpr const char* seal_attribute = "user.bmod.checksum";

void attach_seal(const Descriptor& file, std::string_view seal) {
  fsetxattr(file.get(), seal_attribute, seal.data(), seal.size(), 0);
}

bool read_seal(const fs::path& path, std::string& seal) {
  return getxattr(path.c_str(), seal_attribute, seal.data(), seal.size()) >= 0;
}
#endif

std::string seal_for(std::size_t checksum) { return fmt::format("{:016x}", checksum); }

// No other thread has the same draft at the same moment, and no other process here has the same number.
std::string draft_name(const FileDraft* draft) {
  const auto now = std::chrono::system_clock::now().time_since_epoch().count();
  return fmt::format(".bmod-{}-{:x}.tmp", getpid(), combine(std::bit_cast<std::uintptr_t>(draft), now));
}

Value with_digits(const Value& value, int digits) {
  if (const Record* record = value.record()) {
    Record rounded = *record;
    for (Value& field : rounded.values) field = with_digits(field, digits);
    return rounded;
  }
  if (value.object()) return value;
  Array array = value.array("");
  std::vector<double> numbers = array.data->values;
  for (double& x : numbers) {
    if (array.element == Element::number && std::isfinite(x))
      x = std::strtod(digits_that_hold(x, 0, 0, digits).c_str(), nullptr);
  }
  array.data = Expr(std::move(numbers));
  return array;
}

}  // namespace

std::size_t checksum_of(std::string_view contents) { return std::hash<std::string_view>()(contents); }

fs::path behind_links(fs::path path) {
  constexpr int most_links = 40;  // as in Linux, which then reports the loop
  std::error_code failure;
  for (int k = 0; k < most_links && fs::is_symlink(path, failure); ++k)
    path = path.parent_path() / fs::read_symlink(path, failure);
  return path;
}

FileDraft::FileDraft(const fs::path& path, std::string_view contents)
    : path_(path),
      target_(behind_links(path)),
      draft_(target_.parent_path() / draft_name(this)),
      checksum_(checksum_of(contents)) {
  struct stat existing {};
  const bool exists = stat(path.c_str(), &existing) == 0;
  require(exists ? access(path.c_str(), W_OK) == 0 : errno == ENOENT, path);
  Descriptor file(open(draft_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
  require(static_cast<bool>(file), path);
  // Some file systems have no modes or attributes, which is no reason to fail.
  if (exists) fchmod(file.get(), existing.st_mode & 0777);
  attach_seal(file, seal_for(checksum_));
  try {
    // Only where a file is replaced could a power cut lose more than this run's own output.
    require(write_all(file.get(), contents) && (!exists || fsync(file.get()) == 0) && file.close(), path);
  } catch (...) {
    unlink(draft_.c_str());
    throw;
  }
}

FileDraft::~FileDraft() {
  if (!draft_.empty()) unlink(draft_.c_str());
}

void FileDraft::put_in_place() {
  require(std::rename(draft_.c_str(), target_.c_str()) == 0, path_);
  draft_.clear();
}

bool is_standard_stream(const fs::path& path) {
  struct stat file {};
  return stat(path.c_str(), &file) == 0 && standard_stream_on(file);
}

Seal seal_of(const fs::path& path) {
  std::string seal = seal_for(0);
  if (!read_seal(path, seal)) return Seal::none;
  return seal == seal_for(checksum_of(read_file(path, path.string()))) ? Seal::whole : Seal::broken;
}

void write_file(const fs::path& path, std::string_view contents) {
  struct stat existing {};
  const bool exists = stat(path.c_str(), &existing) == 0;
  if (std::FILE* stream = exists ? standard_stream_on(existing) : nullptr) {
    require(std::fflush(stream) == 0 && write_all(fileno(stream), contents), path);
  } else if (!exists || S_ISREG(existing.st_mode)) {
    FileDraft(path, contents).put_in_place();
  } else {
    Descriptor file(open(path.c_str(), O_WRONLY | O_CLOEXEC));
    require(file && write_all(file.get(), contents) && file.close(), path);
  }
}

std::string text_of_data(const fs::path& path, const Value& value, std::optional<int> digits) {
  const std::string extension = extension_of(path);
  if (extension == ".md") return markdown_table(value, digits);
  if (extension == ".tex") return latex_table(value, digits);
  if (digits) return text_of_data(path, with_digits(value, *digits));
  if (extension == ".json") return json_of(value) + "\n";
  if (extension == ".tsv") return csv::text_of_table(value, '\t');
  if (extension == ".csv" || extension == ".txt" || extension.empty()) return csv::text_of_table(value, ',');
  throw Error("cannot write \"{}\": data is written as CSV, TSV, JSON, Markdown or LaTeX", path.string())
      .hint("end the name in .csv, .tsv, .json, .md or .tex");
}

}  // namespace bmod
