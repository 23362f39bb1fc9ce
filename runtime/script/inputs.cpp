#include "runtime/script/inputs.hpp"

#include <algorithm>

#include "lang/base/spelling.hpp"

namespace bmod {

const Expression* Inputs::assignment_for(const std::string& name) {
  const auto found = assignments.find(name);
  if (found == assignments.end()) return nullptr;
  found->second.used = true;
  return found->second.value;
}

// In Stan's data `N` and `n` are two things. So a key that is only like the name is the last resort.
std::optional<Value> Inputs::data_for(const std::string& name, bool has_default) {
  for (const bool any_spelling : {false, !has_default}) {
    for (auto source = sources.rbegin(); source != sources.rend(); ++source) {
      const Record* fields = source->name.empty() ? source->value.record() : nullptr;
      if (fields && fields->has_keys && !any_spelling && std::ranges::count(fields->names, name) == 0) continue;
      const Value* value = fields ? fields->find(name) : composed(source->name) == name ? &source->value : nullptr;
      if (!value) continue;
      source->used = true;
      return *value;
    }
  }
  return std::nullopt;
}

Error Inputs::not_supplied(const std::string& name) const {
  // Data that a program has handed over have no file to be shown as, and flags are of no use to it.
  const auto is_handed_over = [](const DataSource& source) { return source.shown_as.empty(); };
  const std::string hint = fmt::format("pass it among the data, or write `data {} = ...`", name);
  for (const DataSource& source : sources) {
    if (!source.name.empty() || !source.value.record()) continue;
    const std::vector<std::string>& names = source.value.record()->names;
    const auto near = nearest_name(name, names);
    if (is_handed_over(source) && names.empty()) continue;
    if (is_handed_over(source)) {
      return Error("`{}` has no value: the data have only {}", name, listed(names))
          .hint("{}", near ? fmt::format("did you mean `{}`?", *near) : hint);
    }
    return Error("`{}` has no value: the --data file {} has only {}", name, source.shown_as, listed(names))
        .hint("{}--data {}={} binds the whole file", near ? fmt::format("did you mean `{}`? Or else ", *near) : "",
              name, source.shown_as);
  }
  if (std::ranges::any_of(sources, is_handed_over)) return Error("`{}` has no value", name).hint("{}", hint);
  return Error("`{}` has no value", name)
      .hint("supply it with --data FILE or --set {0}=VALUE, or write `data {0} = ...`", name);
}

Value Inputs::read(const std::filesystem::path& path, std::string_view shown_as, const ReadOptions& options,
                   std::vector<Diagnostic>& warnings) {
  std::error_code failure;
  const std::uintmax_t size = std::filesystem::file_size(path, failure);
  if (failure) return read_data(path, shown_as, options, warnings);
  const auto written = std::filesystem::last_write_time(path, failure);
  const std::pair key(path, options);
  const auto found = files_.find(key);
  if (found != files_.end() && found->second.written == written && found->second.size == size)
    return found->second.value;
  return files_.insert_or_assign(key, FileRead{written, size, read_data(path, shown_as, options, warnings)})
      .first->second.value;
}

}  // namespace bmod
