#include "cli/batch/origins.hpp"

#include <iomanip>
#include <sstream>

namespace bmod::cli {

Origins::Origins(const Command& command, const Source& script, const Datasets& datasets)
    : datasets_(datasets),
      directory_(std::filesystem::path(script.name).parent_path()),
      script_(key_of(script.text)),
      flags_(key_of(command.group_column)),
      shared_data_(datasets.checksum_of_shared()) {
  Key old_mark = script_;
  std::map<std::string, std::string> settings;
  for (const auto& [name, value] : command.session.settings) {
    settings[name] = value;
    old_mark += combine(key_of(name), key_of(value));
  }
  for (const auto& [name, value] : settings) flags_ = combine(flags_, combine(key_of(name), key_of(value)));
  for (const std::string& assignment : command.session.assignments) {
    flags_ = combine(flags_, key_of(assignment));
    old_mark += key_of(assignment);
  }
  old_mark_ = fmt::format("{:016x}\n", old_mark);
}

Key Origins::of_whole_batch() const {
  return combine(combine(script_, flags_), combine(shared_data_, datasets_.checksum_of_sets()));
}

std::optional<Key> Origins::checksum_of(const std::filesystem::path& file) const {
  std::error_code is_absent;
  const auto written = std::filesystem::last_write_time(file, is_absent);
  if (is_absent) return 0;
  if (!std::filesystem::is_regular_file(file, is_absent)) return std::nullopt;
  const std::lock_guard lock(mutex_);
  auto& [when, checksum] = checksums_[file];
  try {
    if (when != written) checksum = key_of(Files().read(file));
  } catch (const Error&) {
    return 0;
  }
  when = written;
  return checksum;
}

std::string Origins::record_of(const FittedLine& line) const {
  std::ostringstream record;
  record << std::hex << key_of(line.text) << ' ' << script_ << ' ' << flags_ << ' ' << combine(shared_data_, line.data);
  for (const std::filesystem::path& file : line.files_read) {
    const std::optional<Key> checksum = checksum_of(file);
    std::error_code is_absent;
    const auto written = std::filesystem::last_write_time(file, is_absent);
    const bool is_fresh = written >= line.started && written <= std::filesystem::file_time_type::clock::now();
    if (!checksum || is_fresh || file.string().find('\n') != std::string::npos) return "\n";
    record << ' ' << *checksum << ' ' << file.lexically_proximate(directory_);
  }
  return record.str() + "\n";
}

bool Origins::is_record_of(std::string_view record, std::string_view line) {
  return record.starts_with(fmt::format("{:x} ", key_of(line)));
}

std::string Origins::difference(std::size_t k, const std::string& record) const {
  std::istringstream in(record);
  Key line = 0, script = 0, flags = 0, data = 0, checksum = 0;
  in >> std::hex >> line >> script >> flags >> data;
  if (script != script_) return "another script";
  if (flags != flags_) return "other flags";
  if (data != combine(shared_data_, datasets_.checksum(k))) return "other data";
  for (std::filesystem::path file; in >> checksum >> file;) {
    if (checksum_of(directory_ / file) != checksum)
      return fmt::format("another \"{}\"", (directory_ / file).lexically_normal().string());
  }
  return "";
}

}  // namespace bmod::cli
