#include "runtime/io/text_file.hpp"

#include <fcntl.h>
#include <iconv.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <numeric>

#include "lang/base/run.hpp"
#include "lang/base/spelling.hpp"
#include "runtime/io/descriptor.hpp"
#include "runtime/io/formats.hpp"
#include "runtime/io/read.hpp"

namespace bmod {
namespace {

constexpr std::size_t most_bytes_held = 1 << 22, block_size = 1 << 18;  // a block stays in the cache between passes
constexpr off_t most_bytes_copied = 1 << 19;                            // a longer file is mapped

Error cannot_read(std::string_view name, std::string_view reason) {
  return Error("cannot read \"{}\": {}", name, reason);
}

std::vector<std::string> names_in(const std::filesystem::path& folder) {
  std::vector<std::string> names;
  std::error_code failure;
  for (std::filesystem::directory_iterator entry(folder.empty() ? "." : folder, failure), end; !failure && entry != end;
       entry.increment(failure)) {
    names.push_back(entry->path().filename().string());
  }
  return names;
}

Error cannot_open(const std::filesystem::path& path, std::string_view name) {
  if (errno != ENOENT) return cannot_read(name, std::strerror(errno));
  std::error_code failure;
  Error error = cannot_read(name, "there is no such file");
  if (const auto near = nearest_name(path.filename().string(), names_in(path.parent_path()))) {
    return std::move(error).hint("did you mean \"{}\"?", *near);
  }
  return std::move(error).hint("it was looked for at {}", std::filesystem::absolute(path, failure).string());
}

std::string read_all(const Descriptor& file, std::string_view name) {
  // A device or a pipe may never end.
  static const auto most_bytes = static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES) / 4 * getpagesize());
  std::string bytes;
  if (struct stat status{}; fstat(file.get(), &status) == 0)
    bytes.reserve(std::min(static_cast<std::size_t>(status.st_size), most_bytes));
  std::array<char, 1 << 14> block;
  while (const ssize_t count = ::read(file.get(), block.data(), block.size())) {
    if (count < 0 && errno != EINTR) throw cannot_read(name, errno == EISDIR ? "it is a folder" : std::strerror(errno));
    poll_interrupt();
    if (count > 0) bytes.append(block.data(), count);
    if (bytes.size() > most_bytes) throw cannot_read(name, "it is more than memory holds");
  }
  return bytes;
}

std::string to_utf8(std::string_view bytes, const std::string& encoding, std::string_view name) {
  const iconv_t opened = iconv_open("UTF-8", encoding.c_str());
  if (reinterpret_cast<std::intptr_t>(opened) == -1) {
    throw cannot_read(name, fmt::format("the encoding \"{}\" is not known", encoding))
        .hint("common ones are encoding=\"windows-1252\", \"latin1\" and \"utf-16\"; `iconv -l` lists them all");
  }
  const std::unique_ptr<void, int (*)(iconv_t)> converter(opened, iconv_close);
  std::string text(4 * bytes.size(), '\0');  // no character is longer than four bytes
  char *in = const_cast<char*>(bytes.data()), *out = text.data();
  std::size_t in_left = bytes.size(), out_left = text.size();
  const bool failed = iconv(converter.get(), &in, &in_left, &out, &out_left) == static_cast<std::size_t>(-1);
  text.resize(text.size() - out_left);
  if (failed) {
    throw Error("{}, line {}: the text is not in {}", name, line_at(text, text.size()), encoding)
        .hint("give another encoding=");
  }
  text.shrink_to_fit();
  return text;
}

// A NUL is valid UTF-8, but in a data file it shows UTF-16 or a binary format.
bool is_text(std::string_view bytes) { return bytes.find('\0') == bytes.npos && is_utf8(bytes); }

Error not_text(std::string_view bytes, std::string_view name) {
  std::size_t start = 0;
  for (std::size_t end = 0; end < bytes.size(); start = end + 1) {
    end = std::min(bytes.find_first_of("\r\n", start), bytes.size());
    if (!is_text(bytes.substr(start, end - start))) break;
  }
  return Error("{}, line {}: the text is not UTF-8{}", name, line_at(bytes, start),
               is_utf8(bytes) ? ", for it holds a NUL byte" : "")
      .hint("name its encoding, as in read(\"{}\", encoding=\"windows-1252\") or encoding=\"utf-16\"", name);
}

}  // namespace

std::size_t line_at(std::string_view text, std::size_t offset) {
  std::size_t line = 1;
  for (std::size_t i = 0; i < std::min(offset, text.size()); ++i) {
    if (text[i] == '\n' || (text[i] == '\r' && text.substr(i, 2) != "\r\n")) ++line;
  }
  return line;
}

std::string extension_of(const std::filesystem::path& path) {
  std::string extension = path.extension().string();
  for (char& c : extension) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return extension;
}

std::filesystem::path as_on_disk(const std::filesystem::path& path) {
  std::error_code failure;
  if (is_ascii(path.native()) || !path.has_relative_path() || std::filesystem::exists(path, failure)) return path;
  const std::filesystem::path folder = as_on_disk(path.parent_path()), name = path.filename();
  if (std::filesystem::exists(folder / name, failure)) return folder / name;
  for (const std::string& other : names_in(folder)) {
    if (composed(other) == name.native()) return folder / other;
  }
  return folder / name;
}

std::string read_file(const std::filesystem::path& path, std::string_view shown_as) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) throw cannot_open(path, shown_as);
  return read_all(file, shown_as);
}

TextFile::TextFile(const std::filesystem::path& path, std::string_view name, const std::optional<std::string>& encoding)
    : name_(name) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) throw cannot_open(path, name);
  struct stat status {};
  const bool large = fstat(file.get(), &status) == 0 && status.st_size > most_bytes_copied;
  void* pages = large && !encoding ? mmap(nullptr, status.st_size, PROT_READ, MAP_PRIVATE, file.get(), 0) : MAP_FAILED;
  if (pages == MAP_FAILED) {
    owned_ = read_all(file, name);
    refuse_binary_formats(owned_, name);
    if (encoding) owned_ = to_utf8(owned_, *encoding, name);
    text_ = owned_;
  } else {
    mapped_size_ = status.st_size;
    mapping_.reset(pages, [size = mapped_size_](void* start) { munmap(start, size); });
    text_ = {static_cast<const char*>(pages), mapped_size_};
    refuse_binary_formats(text_, name);
  }
  check_text();
}

TextFile::TextFile(std::string bytes, std::string_view name) : name_(name), owned_(std::move(bytes)), text_(owned_) {
  check_text();
}

void TextFile::check_text() {
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  while (text_.starts_with(byte_order_mark)) text_.remove_prefix(byte_order_mark.size());
  const auto start_of = [&](std::size_t block) {
    std::size_t start = std::min(block * block_size, text_.size());
    while (start > 0 && start < text_.size() && (text_[start] & 0xC0) == 0x80) ++start;  // of a character
    return start;
  };
  std::vector<std::size_t> line_feeds(text_.size() / block_size + 1);
  for_each_stretch(line_feeds.size(), [&](std::size_t k) {
    poll_interrupt();
    const std::string_view block = text_.substr(start_of(k), start_of(k + 1) - start_of(k));
    if (!is_text(block)) throw not_text(text_, name_);
    std::size_t count = 0;
    for (std::size_t i = block.find('\n'); i != block.npos; i = block.find('\n', i + 1)) ++count;
    line_feeds[k] = count;
    if ((k + 1) % (most_bytes_held / block_size) == 0) release_pages();
  });
  line_feeds_ = std::reduce(line_feeds.begin(), line_feeds.end());
  release_pages();
}

void TextFile::release_pages() const {
  if (mapped_size_ > most_bytes_held) madvise(mapping_.get(), mapped_size_, MADV_DONTNEED);
}

}  // namespace bmod
