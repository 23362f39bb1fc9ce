#include "runtime/render/markup.hpp"

#include <fmt/core.h>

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

std::string escaped_with_code(std::string_view text) {
  std::string markup;
  for (;;) {
    const std::size_t open = text.find('`'), close = open == text.npos ? open : text.find('`', open + 1);
    if (close == text.npos) return markup + escaped(text);
    markup += fmt::format("{}<code>{}</code>", escaped(text.substr(0, open)),
                          escaped(text.substr(open + 1, close - open - 1)));
    text.remove_prefix(close + 1);
  }
}

std::string table_html(const std::vector<std::vector<std::string>>& rows, bool has_heading) {
  std::string html;
  for (const auto& row : rows) {
    const bool is_heading = has_heading && html.empty();
    std::string cells;
    for (const std::string& cell : row) cells += fmt::format("<{0}>{1}</{0}>", is_heading ? "th" : "td", cell);
    html += is_heading ? fmt::format("<thead><tr>{}</tr></thead>\n", cells) : fmt::format("<tr>{}</tr>\n", cells);
  }
  return rows.empty() ? "" : fmt::format("<div class=\"table\"><table>\n{}</table></div>\n", html);
}

}  // namespace bmod
