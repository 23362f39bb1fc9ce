#include "cli/batch/resume.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>

namespace bmod::cli {
namespace {

bool any_written_after(const std::set<std::filesystem::path>& files, std::filesystem::file_time_type time) {
  std::error_code is_absent;
  return std::ranges::any_of(files, [&](const auto& file) { return last_write_time(file, is_absent) > time; });
}

// The values of a line's queries, one after another.
std::string values_in(std::string_view line) {
  std::string values;
  for (std::size_t at = 0; (at = line.find(", \"value\": ", at)) != line.npos; ++at)
    values += line.substr(at, line.find(", \"error\": ", at) - at);
  return values;
}

// Another version may round otherwise.
bool agree_but_for_rounding(std::string_view a, std::string_view b) {
  while (!a.empty() && !b.empty()) {
    double x = 0, y = 0;
    const std::size_t in_a = std::from_chars(a.data(), a.data() + a.size(), x).ptr - a.data();
    const std::size_t in_b = std::from_chars(b.data(), b.data() + b.size(), y).ptr - b.data();
    const bool are_numbers = in_a > 0 && in_b > 0;
    if (are_numbers ? std::abs(x - y) > 1e-6 * std::abs(x) + 1e-12 : a[0] != b[0]) return false;
    a.remove_prefix(are_numbers ? in_a : 1);
    b.remove_prefix(are_numbers ? in_b : 1);
  }
  return a.empty() && b.empty();
}

}  // namespace

// A line with no record is fitted again. That would undo the point of resuming for the sampled lines of version 0.1.0,
// which recorded its script and flags but not its data: there the files' dates must do.
std::string Resumption::vouch_for(std::size_t k, const std::string& line, const std::string& record) const {
  if (Origins::is_record_of(record, line)) {
    const std::string difference = origins.difference(k, record);
    if (difference.empty()) return record;
    throw Error("line {} of {} was made with {}", k + 1, path, difference)
        .hint("resume it as it was begun, or give --out a new name");
  }
  const bool goes_by_dates = begun_by_old_version && is_sampled(line);
  const auto is_newer = [&](const auto& files) { return any_written_after(files, *begun_by_old_version); };
  FittedLine again = fit(k, goes_by_dates);
  const bool is_as_old = goes_by_dates && !is_newer(shared_files.read_so_far()) && !is_newer(again.data_file) &&
                         !is_newer(again.files_read);
  if (goes_by_dates && !is_as_old) again = fit(k, false);
  if (again.text.empty()) throw Interrupted();
  if (is_as_old || again.text == line ||
      (begun_by_old_version && agree_but_for_rounding(values_in(line), values_in(again.text)))) {
    again.text = line;
    return origins.record_of(again);
  }
  if (goes_by_dates) {
    throw Error("line {} of {} is not what this batch gives, and its files were written after it was begun", k + 1,
                path)
        .hint("give --out a new name; or, if the files were only copied, run `touch {}.unfinished`", path);
  }
  throw Error("line {} of {} is not what this batch gives: it was made from other inputs, or by another version", k + 1,
              path)
      .hint("resume it as it was begun, or give --out a new name");
}

}  // namespace bmod::cli
