#include "runtime/io/typeset_table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "lang/base/interrupt.hpp"
#include "lang/base/text.hpp"
#include "runtime/io/digits.hpp"
#include "runtime/io/escapes.hpp"
#include "runtime/io/flat_table.hpp"

namespace bmod {
namespace {

using TypesetRows = std::vector<std::vector<std::string>>;

struct Typesetting {
  std::string (*text)(std::string_view);
  std::string (*number)(std::string);
};

TypesetRows typeset_cells(const FlatTable& table, std::optional<int> digits, const Typesetting& set) {
  TypesetRows rows(1);
  std::ranges::transform(table.names, std::back_inserter(rows[0]), set.text);
  for (std::size_t i = 0; i < table.rows; ++i) {
    poll_interrupt();
    std::vector<std::string>& cells = rows.emplace_back();
    for (const Array& column : table.columns) {
      const double value = column.data.value(i), error = column.data->errors.empty() ? 0 : column.data->errors[i];
      cells.push_back(is_missing(value)                    ? ""
                      : column.element == Element::text    ? set.text(text_of(value))
                      : column.element == Element::boolean ? written(value, column.element)
                                                           : set.number(digits_that_hold(value, error, 0, digits)));
    }
  }
  return rows;
}

// An entity is never markup, in a table or outside one. Within a word an underscore is none either.
std::string markdown_text(std::string_view text) {
  const std::string safe = with_escapes(
      text,
      [](int c) -> std::string {
        if (c == '<' || c == '>' || c == '&') return c == '<' ? "&lt;" : c == '>' ? "&gt;" : "&amp;";
        return c > ' ' && c < 0x7F ? std::string{'\\', static_cast<char>(c)} : " ";
      },
      "\\`*[]<>&|~$@^{}");
  const auto is_in_word = [&](std::size_t i) {
    return i < safe.size() && std::isalnum(static_cast<unsigned char>(safe[i])) != 0;
  };
  std::string result;
  for (std::size_t i = 0; i < safe.size(); ++i) {
    if (safe[i] == '_' && !(i > 0 && is_in_word(i - 1) && is_in_word(i + 1))) result += '\\';
    result += safe[i];
  }
  return result;
}

// Braces keep a bracket or a star from being read as part of the `\\` above it, and two hyphens from being one dash.
std::string latex_text(std::string_view text) {
  std::string safe = with_escapes(
      text,
      [](int c) -> std::string {
        switch (c) {
          case '\\': return "\\textbackslash{}";
          case '~': return "\\textasciitilde{}";
          case '^': return "\\textasciicircum{}";
          case '<': return "\\textless{}";
          case '>': return "\\textgreater{}";
          case '|': return "\\textbar{}";
          case '`': return "\\textasciigrave{}";
          case '"': return "\\texttt{\"}";
          default: return c > ' ' && c < 0x7F ? std::string{'\\', static_cast<char>(c)} : " ";
        }
      },
      "\\~^<>|`\"#$%&_{}");
  for (std::size_t at = 0; (at = safe.find("--", at)) != safe.npos;) safe.insert(at + 1, "{}");
  return safe.find_first_of("[*") == safe.find_first_not_of(' ') && !safe.empty() ? "{}" + safe : safe;
}

std::string latex_number(std::string digits) {
  if (digits.ends_with("inf")) return digits.starts_with('-') ? "$-\\infty$" : "$\\infty$";
  const std::size_t e = digits.find('e');
  if (e != digits.npos)
    return fmt::format("${} \\times 10^{{{}}}$", digits.substr(0, e), std::stoi(digits.substr(e + 1)));
  return digits.starts_with('-') ? fmt::format("${}$", digits) : digits;
}

}  // namespace

std::string markdown_table(const Value& value, std::optional<int> digits) {
  const FlatTable table = flat_table(value, "Markdown");
  TypesetRows rows = typeset_cells(table, digits, {markdown_text, [](std::string number) { return number; }});
  std::vector<std::string> rule;
  for (const Array& column : table.columns) rule.emplace_back(column.element == Element::number ? "---:" : ":---");
  rows.insert(rows.begin() + 1, std::move(rule));
  std::string text;
  for (const auto& row : rows) text += fmt::format("| {} |\n", fmt::join(row, " | "));
  return text;
}

std::string latex_table(const Value& value, std::optional<int> digits) {
  const FlatTable table = flat_table(value, "LaTeX");
  const TypesetRows rows = typeset_cells(table, digits, {latex_text, latex_number});
  std::string text = "\\begin{tabular}{";
  for (const Array& column : table.columns) text += column.element == Element::number ? 'r' : 'l';
  text += "}\n\\hline\n";
  for (std::size_t i = 0; i < rows.size(); ++i)
    text += fmt::format("{} \\\\\n{}", fmt::join(rows[i], " & "), i == 0 ? "\\hline\n" : "");
  return text + "\\hline\n\\end{tabular}\n";
}

}  // namespace bmod
