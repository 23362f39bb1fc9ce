// What comes from outside the script: flags, and data files.
#pragma once

#include <filesystem>
#include <map>

#include "lang/syntax/tree.hpp"
#include "runtime/io/read.hpp"

namespace bmod {

// Values for `data` names. With a name it binds that name; without, its fields fill the names that they match.
struct DataValue {
  std::string shown_as, name;
  Value value;
};

class Inputs {
 public:
  struct DataSource : DataValue {
    bool used = false;
  };
  struct Assignment {
    const Expression* value;
    bool used = false;
  };

  std::vector<std::pair<std::string, Value>> settings;
  std::vector<DataSource> sources;  // a later one wins
  std::map<std::string, Assignment> assignments;

  const Expression* assignment_for(const std::string& name);
  std::optional<Value> data_for(const std::string& name, bool has_default);
  Error not_supplied(const std::string& name) const;

  // A file is read once, until it changes.
  Value read(const std::filesystem::path& path, std::string_view shown_as, const ReadOptions& options,
             std::vector<Diagnostic>& warnings);

 private:
  struct FileRead {
    std::filesystem::file_time_type written;
    std::uintmax_t size;
    Value value;
  };
  std::map<std::pair<std::filesystem::path, ReadOptions>, FileRead> files_;
};

}  // namespace bmod
