#include "runtime/script/inputs.hpp"

#include <fmt/format.h>

namespace bmod {

const Expression* Inputs::assignment_for(const std::string& name) {
  const auto found = assignments.find(name);
  if (found == assignments.end()) return nullptr;
  found->second.used = true;
  return found->second.value;
}

std::optional<Value> Inputs::data_for(const std::string& name) {
  for (auto source = sources.rbegin(); source != sources.rend(); ++source) {
    const Record* fields = source->name.empty() ? source->value.record() : nullptr;
    const Value* value = fields ? fields->find(name) : source->name == name ? &source->value : nullptr;
    if (!value) continue;
    source->used = true;
    return *value;
  }
  return std::nullopt;
}

Error Inputs::not_supplied(const std::string& name) const {
  for (const DataSource& source : sources) {
    if (!source.name.empty() || !source.value.record()) continue;
    const std::vector<std::string>& names = source.value.record()->names;
    const auto near = nearest_name(name, names);
    return Error("`{}` has no value: the --data file {} has only {}", name, source.shown_as, listed(names))
        .hint("{}--data {}={} binds the whole file", near ? fmt::format("did you mean `{}`? Or else ", *near) : "",
              name, source.shown_as);
  }
  return Error("`{}` has no value", name)
      .hint("supply it with --data FILE or --set {0}=VALUE, or write `data {0} = ...`", name);
}

Value Inputs::read(const std::filesystem::path& path, std::string_view shown_as, const ReadOptions& options,
                   std::vector<Diagnostic>& warnings) {
  std::error_code failure;
  const std::uintmax_t size = std::filesystem::file_size(path, failure);
  if (failure) return read_data(path, shown_as, options, warnings);
  const auto written = std::filesystem::last_write_time(path, failure);
  const std::string key = fmt::format("{}\n{}\n{}\n{}\n{}\n{}", path.string(), options.separator.value_or(""),
                                      options.decimal.value_or(""), options.encoding.value_or(""), options.skip,
                                      options.na ? fmt::format("[{}]", fmt::join(*options.na, "\n")) : "");
  const auto found = files_.find(key);
  if (found != files_.end() && found->second.written == written && found->second.size == size)
    return found->second.value;
  return files_.insert_or_assign(key, FileRead{written, size, read_data(path, shown_as, options, warnings)})
      .first->second.value;
}

}  // namespace bmod
