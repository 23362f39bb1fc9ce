#include "runtime/render/markup.hpp"

#include "runtime/render/terminal.hpp"

namespace bmod {

std::string escaped(std::string_view text) {
  std::string markup;
  for (const char c : printable_lines(text)) {
    switch (c) {
      case '&': markup += "&amp;"; break;
      case '<': markup += "&lt;"; break;
      case '>': markup += "&gt;"; break;
      case '"': markup += "&quot;"; break;
      default: markup += c;
    }
  }
  return markup;
}

}  // namespace bmod
