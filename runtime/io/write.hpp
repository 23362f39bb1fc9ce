// Writing files. A file appears whole or not at all, and a failure leaves an older one as it was. Whether a file may be
// written is for `Files` to say.
#pragma once

#include <filesystem>

#include "lang/values/value.hpp"

namespace bmod {

// The new contents of a regular file. They lie beside it until they take its place, or else are removed.
class FileDraft {
 public:
  FileDraft(const std::filesystem::path& path, std::string_view contents);
  FileDraft(const FileDraft&) = delete;
  FileDraft& operator=(const FileDraft&) = delete;
  ~FileDraft();

  std::size_t checksum() const { return checksum_; }
  void put_in_place();

 private:
  std::filesystem::path path_, target_, draft_;
  std::size_t checksum_;
};

void write_file(const std::filesystem::path& path, std::string_view contents);

// Standard output or error is open on it, so that a write adds to it.
bool is_standard_stream(const std::filesystem::path& path);

// A written file carries a checksum as an extended attribute, where its file system has those.
enum class Seal : std::uint8_t { none, broken, whole };
Seal seal_of(const std::filesystem::path& path);
std::size_t checksum_of(std::string_view contents);

// A link is written through, not replaced, even one whose target does not exist yet.
std::filesystem::path behind_links(std::filesystem::path path);

// A known table, array or record, as CSV, TSV, JSON, Markdown or LaTeX by the path's ending.
std::string text_of_data(const std::filesystem::path& path, const Value& value, std::optional<int> digits = {});

}  // namespace bmod
