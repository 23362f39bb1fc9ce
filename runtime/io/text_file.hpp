// From a file to its text in UTF-8.
#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace bmod {

// The line that the byte at `offset` is on, from 1. A line ends in LF, CRLF or CR.
std::size_t line_at(std::string_view text, std::size_t offset);

// The ending of a file's name in lower case, such as ".csv".
std::string extension_of(const std::filesystem::path& path);

// A large file is mapped and not copied, so that a reader can give back the memory of what it has passed.
class TextFile {
 public:
  // An error unless the bytes are in `encoding`, or in UTF-8 where there is none.
  TextFile(const std::filesystem::path& path, std::string_view name, const std::optional<std::string>& encoding);
  TextFile(std::string bytes, std::string_view name);
  TextFile(const TextFile&) = delete;
  TextFile& operator=(const TextFile&) = delete;

  const std::string& name() const { return name_; }
  std::string_view text() const { return text_; }  // without a byte-order mark
  std::size_t line_feeds() const { return line_feeds_; }
  // Frees the pages that have been read. The text stays valid, and is read from the file again when it is needed.
  void release_pages() const;

 private:
  void check_text();

  std::string name_, owned_;
  std::shared_ptr<void> mapping_;
  std::size_t mapped_size_ = 0, line_feeds_ = 0;
  std::string_view text_;
};

}  // namespace bmod
