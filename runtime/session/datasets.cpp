#include "runtime/session/datasets.hpp"

#include <algorithm>
#include <numeric>

#include "lang/base/run.hpp"
#include "lang/base/text.hpp"
#include "lang/values/indexing.hpp"
#include "runtime/io/json.hpp"
#include "stdlib/functions/operands.hpp"

namespace bmod {

Datasets::Datasets(std::span<const std::string> own_files, const std::string& group_column,
                   const InterpreterOptions& options, Files& files, std::vector<Diagnostic>& warnings)
    : files_(own_files.begin(), own_files.end()) {
  Run::current().threads = options.threads;
  for (const std::string& option : options.data_files) shared_.push_back(read_data_option(option, files, warnings));
  if (group_column.empty()) return;
  const auto holds_table = [](const DataValue& data) { return is_table(data.value); };
  auto found = std::find_if(shared_.rbegin(), shared_.rend(), [&](const DataValue& data) {
    return holds_table(data) && data.value.record()->find(group_column);
  });
  if (found == shared_.rend()) found = std::find_if(shared_.rbegin(), shared_.rend(), holds_table);
  if (found == shared_.rend()) throw Error("--by groups the rows of a table, but no --data file is one");
  table_ = *found;
  shared_.erase(std::next(found).base());
  group_rows(table_->value.record()->at(group_column).array("the column of --by"));
}

void Datasets::group_rows(const Array& column) {
  std::unordered_map<std::uint64_t, std::uint32_t> groups;
  Index group_of_row;
  starts_ = {0};
  for (const double label : column.data.values()) {
    const auto [group, is_new] = groups.emplace(std::bit_cast<std::uint64_t>(label == 0 ? 0.0 : label), labels_.size());
    if (is_new) labels_.push_back({label, column.element});
    starts_.resize(labels_.size() + 1);
    ++starts_[group_of_row.emplace_back(group->second) + 1];
  }
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  Index next = starts_;
  rows_.resize(group_of_row.size());
  for (std::size_t row = 0; row < rows_.size(); ++row) rows_[next[group_of_row[row]]++] = row;
}

std::string Datasets::name_as_json(std::size_t k) const {
  return table_ ? json_of(Value(labels_[k])) : json_quoted(files_[k]);
}

std::string Datasets::short_name(std::size_t k) const {
  if (!table_) return std::filesystem::path(files_[k]).stem().string();
  const auto [value, element] = labels_[k];
  return element == Element::text && !is_missing(value) ? text_of(value) : written(value, element);
}

std::vector<DataValue> Datasets::data(std::size_t k, Files& files, std::vector<Diagnostic>& warnings) const {
  std::vector<DataValue> all = shared_;
  if (!table_) {
    all.push_back(read_data_option(files_[k], files, warnings));
    return all;
  }
  std::vector<double> rows;
  for (std::size_t i = starts_[k]; i < starts_[k + 1]; ++i) rows.push_back(rows_[i] + 1.0);
  const Subscript these{Value::vector(std::move(rows))};
  all.push_back({table_->shown_as, table_->name, indexed(table_->value, {&these, 1}, table_->shown_as)});
  return all;
}

Key Datasets::checksum(const DataValue& data) { return combine(key_of(data.name), key_of(json_of(data.value))); }

Key Datasets::checksum(std::size_t k) const {
  Files files;
  std::vector<Diagnostic> warnings;
  try {
    return checksum(data(k, files, warnings).back());
  } catch (const Error&) {
    return 0;
  }
}

Key Datasets::checksum_of_shared() const {
  Key key = 0;
  for (const DataValue& data : shared_) key = combine(key, checksum(data));
  return key;
}

Key Datasets::checksum_of_sets() const {
  Key key = table_ ? checksum(*table_) : 0;
  for (const std::string& file : files_) key = combine(key, key_of(file));
  return key;
}

}  // namespace bmod
