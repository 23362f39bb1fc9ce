#include "runtime/io/files.hpp"

#include <algorithm>
#include <deque>
#include <fstream>

#include "runtime/io/read.hpp"
#include "runtime/io/write.hpp"

namespace bmod {
namespace {

namespace fs = std::filesystem;

// Devices and pipes hold nothing that a write could lose.
bool is_regular(const fs::path& path) {
  std::error_code none;
  return fs::is_regular_file(path, none);
}

bool are_one_file(const fs::path& a, const fs::path& b) {
  std::error_code none;
  return fs::equivalent(a, b, none);
}

fs::path place_of(const fs::path& path) {
  std::error_code failure;
  const fs::path place = fs::weakly_canonical(fs::absolute(behind_links(path), failure), failure);
  return failure ? path : place;
}

std::string shown(const fs::path& path) { return path.lexically_normal().string(); }

bool has_contents(const fs::path& path, std::string_view contents) {
  std::error_code none;
  return fs::file_size(path, none) == contents.size() && read_file(path, shown(path)) == contents;
}

fs::path member_of(const fs::path& folder, const FileSeries& series, std::size_t number) {
  return folder / fmt::format("{}{}{}", series.stem, number, series.extension);
}

bool is_our_member(const fs::path& path, const FileSeries& series, std::size_t number) {
  if (!is_regular(path)) return false;
  std::string opening(1024, '\0');
  opening.resize(std::ifstream(path, std::ios::binary).read(opening.data(), std::ssize(opening)).gcount());
  return series.opens_as_ours(opening, number) && seal_of(path) != Seal::broken;
}

Error written_twice(const fs::path& path) {
  return Error("two outputs of this run would both be \"{}\"", shown(path)).hint("give `to=` another name");
}

}  // namespace

bool is_stored_file(const fs::path& path) { return is_regular(path) && !is_standard_stream(path); }

const fs::path* Files::input_at(const Path& path) const {
  if (!is_regular(path)) return nullptr;
  const auto found = std::ranges::find_if(read_, [&](const Path& input) { return are_one_file(input, path); });
  return found == read_.end() ? nullptr : &*found;
}

void Files::will_read(const Path& path) {
  if (!read_.insert(path).second) return;
  for (auto& [place, output] : outputs_) {
    if (!output.waiting || !are_one_file(place, path)) continue;
    output.waiting.reset();
    throw Error("\"{}\" is read here, so the `to=` above may not replace it", shown(path))
        .hint("give `to=` another name; or, if the file is only the output of an earlier run, remove it");
  }
}

std::string Files::read(const Path& path) {
  will_read(path);
  return read_file(path, path.string());
}

void Files::check_output(const Path& path) const {
  const Path* input = input_at(path);
  if (!input) return;
  throw Error("cannot write \"{}\": this run reads it{}", shown(path),
              shown(*input) == shown(path) ? "" : fmt::format(", as \"{}\"", shown(*input)))
      .hint("write to another place");
}

void Files::check_output(const Path& folder, const FileSeries& series, std::size_t number) const {
  const Path path = member_of(folder, series, number);
  check_output(path);
  std::error_code none;
  if (!fs::exists(path, none) || outputs_.contains(place_of(path)) || is_our_member(path, series, number)) return;
  throw Error("cannot write \"{}\": a file of that name is there, and it is not as bmod wrote it", shown(path))
      .hint("choose another folder, or move that file away");
}

void Files::write(const Path& path, std::string contents, std::vector<Diagnostic>& warnings) {
  check_output(path);
  const Path place = place_of(path);
  const auto earlier = outputs_.find(place);
  const bool is_again = earlier != outputs_.end();
  Output output{path, checksum_of(contents), is_again && earlier->second.is_in_series};
  if (is_again && is_stored_file(path) && earlier->second.checksum != output.checksum) {
    if (output.is_in_series) throw written_twice(path);
    warnings.push_back({fmt::format("this replaces what the run wrote to \"{}\" before", shown(path)),
                        "to keep both, give each `to=` a name of its own"});
  }
  const bool is_free = (is_again && !earlier->second.waiting) || !is_stored_file(path) || has_contents(path, "") ||
                       seal_of(path) == Seal::whole || has_contents(path, contents);
  if (is_free) {
    write_file(path, contents);
  } else {
    output.waiting = std::move(contents);
  }
  outputs_[place] = std::move(output);
}

bool Files::write_over_own(const Path& path, std::string_view contents,
                           const std::function<bool(std::string_view)>& is_ours) const {
  check_output(path);
  if (is_stored_file(path)) {
    if (const std::string old = read_file(path, shown(path)); !old.empty() && !is_ours(old)) return false;
  }
  write_file(path, contents);
  return true;
}

void Files::write(const Path& folder, const FileSeries& series, std::size_t first, std::size_t last,
                  const std::function<std::string(std::size_t)>& text_of) {
  for (std::size_t number = first; number <= last; ++number) check_output(folder, series, number);
  std::error_code reported_by_the_draft;
  fs::create_directories(folder, reported_by_the_draft);
  std::deque<FileDraft> drafts;
  std::map<Path, Output> written;
  const Path home = place_of(folder);
  for (std::size_t number = first; number <= last; ++number) {
    const Path path = member_of(folder, series, number);
    const Path place = fs::is_symlink(path, reported_by_the_draft) ? place_of(path) : home / path.filename();
    const Output output{path, drafts.emplace_back(path, text_of(number)).checksum(), true};
    const auto earlier = outputs_.find(place);
    if (!written.emplace(place, output).second ||
        (earlier != outputs_.end() && earlier->second.checksum != output.checksum))
      throw written_twice(path);
  }
  for (FileDraft& draft : drafts) draft.put_in_place();
  for (auto& [place, output] : written) outputs_[place] = std::move(output);
}

void Files::remove_stale(const Path& folder, const FileSeries& series) const {
  std::error_code ignored;
  const Path place = place_of(folder);
  for (const fs::directory_entry& entry : std::vector(fs::directory_iterator(folder, ignored), {})) {
    const Path& path = entry.path();
    const std::string name = path.filename().string();
    if (!name.starts_with(series.stem) || entry.is_symlink(ignored)) continue;
    const std::size_t number = std::strtoul(&name[series.stem.size()], nullptr, 10);
    if (name == member_of("", series, number) && !outputs_.contains(place / name) && !input_at(path) &&
        is_our_member(path, series, number))
      fs::remove(path, ignored);
  }
}

void Files::end_run(bool has_finished, const std::function<void(const Diagnostic&)>& on_warning) {
  for (const auto& [place, output] : std::exchange(outputs_, {})) {
    if (output.waiting && has_finished) write_file(output.path, *output.waiting);
    if (!output.waiting || has_finished || !on_warning) continue;
    on_warning({fmt::format("\"{}\" is left as it was, since the run did not finish", shown(output.path)),
                "a file that bmod did not write is replaced only when a run has ended without reading it"});
  }
}

}  // namespace bmod
