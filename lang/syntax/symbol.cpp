#include "lang/syntax/symbol.hpp"

#include <deque>
#include <mutex>
#include <unordered_map>

namespace bmod {
namespace {

struct SymbolTable {
  std::mutex mutex;
  std::deque<std::string> texts{""};
  std::unordered_map<std::string_view, std::uint32_t> positions;
};

SymbolTable& symbols() {
  static SymbolTable table;
  return table;
}

}  // namespace

Symbol::Symbol(std::string_view text) {
  SymbolTable& table = symbols();
  const std::lock_guard lock(table.mutex);
  auto found = table.positions.find(text);
  if (found == table.positions.end()) {
    const std::size_t position = table.texts.size();
    found = table.positions.emplace(table.texts.emplace_back(text), position).first;
  }
  id_ = 2 * found->second;
}

const std::string& Symbol::text() const {
  SymbolTable& table = symbols();
  const std::lock_guard lock(table.mutex);
  return table.texts[id_ / 2];
}

}  // namespace bmod
