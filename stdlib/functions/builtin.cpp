#include "stdlib/functions/builtin.hpp"

#include "stdlib/functions/sections.hpp"

namespace bmod {

std::span<const Builtin> builtin_table() {
  static const std::vector<Builtin> table = [] {
    std::vector<Builtin> rows;
    for (const auto section : {elementwise_functions, text_functions, reduction_functions, array_functions,
                               sequence_functions, table_functions, matrix_functions, covariance_functions,
                               basis_functions, dynamics_functions, date_functions}) {
      for (const Builtin& row : section()) rows.push_back(row);
    }
    return rows;
  }();
  return table;
}

const Builtin* find_builtin(std::string_view name) {
  static const auto by_name = [] {
    std::unordered_map<std::string_view, const Builtin*> names;
    for (const Builtin& row : builtin_table()) names.emplace(row.name(), &row);
    return names;
  }();
  const auto found = by_name.find(name);
  return found == by_name.end() ? nullptr : found->second;
}

}  // namespace bmod
