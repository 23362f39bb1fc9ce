#include "cli/batch/outputs.hpp"

#include <map>

namespace bmod::cli {
namespace {

namespace fs = std::filesystem;

fs::path without_links(const fs::path& path) {
  std::error_code failure;
  const fs::path place = fs::weakly_canonical(fs::absolute(path, failure), failure);
  return failure ? path : place;
}

// A label from the data must not lead into another folder, hide a file or pass for a flag. Unlike labels stay unlike.
std::string fit_for_a_file(std::string_view label) {
  std::string name;
  for (const char c : label) {
    const bool is_special = static_cast<unsigned char>(c) < ' ' || c == 0x7F ||
                            std::string_view("/\\%:*?\"<>|").find(c) != std::string_view::npos;
    const bool leads_badly = name.empty() && (c == '.' || c == '-' || c == '~');
    name += is_special || leads_badly ? fmt::format("%{:02X}", static_cast<unsigned char>(c)) : std::string(1, c);
  }
  return name.empty() ? "%" : name;
}

}  // namespace

Outputs::Outputs(const Command& command, const Datasets& datasets, const Files& shared)
    : needed_(command.files.begin(), command.files.end()) {
  needed_.insert(needed_.end(), shared.read_so_far().begin(), shared.read_so_far().end());
  if (!command.out_file.empty()) needed_.emplace_back(command.out_file);
  std::map<std::string, std::size_t> uses;
  for (std::size_t k = 0; k < datasets.size(); ++k) ++uses[names_.emplace_back(fit_for_a_file(datasets.short_name(k)))];
  for (std::size_t k = 0; k < names_.size(); ++k) {
    if (uses[names_[k]] == 1) continue;
    do {
      names_[k] += fmt::format("-{}", k + 1);
    } while (!uses.emplace(names_[k], 1).second);
  }
}

BatchMember Outputs::member(std::size_t k) const {
  return {names_[k], [this](const fs::path& path) { check(path); }};
}

void Outputs::check(const fs::path& path) const {
  std::call_once(resolving_, [&] {
    for (const fs::path& file : needed_) places_.insert(without_links(file));
  });
  if (places_.contains(without_links(path)))
    throw Error("cannot write \"{}\": this batch needs it", path.lexically_normal().string())
        .hint("write to another place");
}

}  // namespace bmod::cli
