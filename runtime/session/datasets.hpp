// The data sets of a batch: a file each, or a group of a table's rows each.
#pragma once

#include "runtime/session/interpreter.hpp"

namespace bmod {

class Datasets {
 public:
  Datasets(std::span<const std::string> own_files, const std::string& group_column, const InterpreterOptions& options,
           Files& files, std::vector<Diagnostic>& warnings);

  std::size_t size() const { return table_ ? labels_.size() : files_.size(); }
  std::string name_as_json(std::size_t k) const;
  std::string short_name(std::size_t k) const;  // its label, or its file's name with no folder or ending
  // Those that all share, and then its own. Several threads may call this, and `checksum`, at once.
  std::vector<DataValue> data(std::size_t k, Files& files, std::vector<Diagnostic>& warnings) const;

  // Checksums are of the values, so that they serve for pipes too. That of a data set that cannot be read is 0.
  static Key checksum(const DataValue& data);
  Key checksum(std::size_t k) const;
  Key checksum_of_shared() const;
  Key checksum_of_sets() const;  // of the table, or else of the files' names

 private:
  void group_rows(const Array& column);

  std::vector<std::string> files_;
  std::vector<DataValue> shared_;
  std::optional<DataValue> table_;
  std::vector<Scalar> labels_;  // in the order in which they first occur
  Index rows_, starts_;         // the rows of group k are rows_[starts_[k]] up to rows_[starts_[k + 1]]
};

}  // namespace bmod
