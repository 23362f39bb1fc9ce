// Names as small numbers, so that looking one up compares no text.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace bmod {

class Symbol {
 public:
  Symbol() = default;  // no name
  explicit Symbol(std::string_view text);

  explicit operator bool() const { return id_ != 0; }
  const std::string& text() const;
  std::uint32_t id() const { return id_; }
  auto operator<=>(const Symbol&) const = default;

  // Functions and values have separate name spaces: this is the same text in that of functions.
  Symbol as_function() const {
    Symbol symbol;
    symbol.id_ = id_ | 1U;
    return symbol;
  }
  bool is_function() const { return (id_ & 1U) != 0; }

 private:
  std::uint32_t id_ = 0;
};

}  // namespace bmod
