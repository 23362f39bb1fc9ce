#include "cli/help.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "runtime/session/vocabulary.hpp"

namespace bmod::cli {
namespace {

// The topics of a page, section by section, in the order in which the sections first occur.
std::vector<std::vector<Topic>> sections_of(std::string_view page) {
  std::vector<std::vector<Topic>> sections;
  for (const Topic& topic : all_topics()) {
    if (topic.page != page) continue;
    const auto found = std::ranges::find(sections, topic.section,
                                         [](const std::vector<Topic>& section) { return section[0].section; });
    (found == sections.end() ? sections.emplace_back() : *found).push_back(topic);
  }
  return sections;
}

std::string table_cell(std::string_view text, bool is_code) {
  std::string cell;
  for (const char c : text) cell += c == '|' ? "\\|" : std::string(1, c);
  return is_code && !cell.empty() ? "`" + cell + "`" : cell;
}

}  // namespace

std::string help_text(std::string_view topic) {
  std::string text;
  for (const std::vector<Topic>& section : sections_of(topic)) {
    std::string line = fmt::format("{}:", section[0].section);
    for (const Topic& entry : section) {
      if (line.size() + entry.name.size() > 78) text += std::exchange(line, " ") + "\n";
      line += fmt::format(" {}", entry.name);
    }
    text += line + "\n";
  }
  for (const Topic& entry : all_topics()) {
    if (entry.name != topic) continue;
    text += fmt::format("{}\n  {}\n", entry.signature, entry.help);
    if (!entry.formula.empty()) text += fmt::format("  formula: {}\n", entry.formula);
    if (!entry.example.empty())
      text += fmt::format("  example: {}{}\n", entry.page == "distributions" ? "x ~ " : "", entry.example);
  }
  if (!text.empty()) return text;
  const auto near = nearest_name(topic, topic_names());
  if (near && near->size() == topic.size() && near->ends_with(topic.substr(1))) return help_text(*near);
  throw Error("there is no help on `{}`", topic)
      .hint("{}the topics `distributions`, `questions` and `functions` list the names",
            near ? fmt::format("did you mean `{}`? If not, ", *near) : "");
}

std::string reference_page(std::string_view topic) {
  const auto sections = sections_of(topic);
  if (sections.empty()) throw Error("the reference pages are `distributions`, `questions` and `functions`");
  const bool has_formulas = topic == "distributions", has_examples = topic != "questions";
  std::string page = fmt::format(
      "# {}{}\n\n`bmod help {} --markdown` writes this page, and `bmod help NAME` shows one entry. A parameter with "
      "`=` may be left out.\n"
      "[The language](../language.md) has the rules that the entries share.\n",
      static_cast<char>(topic[0] - 'a' + 'A'), topic.substr(1), topic);
  for (const std::vector<Topic>& section : sections) {
    page += fmt::format("\n## {}\n\n| Call | Meaning |{}{}\n|---|---|{}{}\n", section[0].section,
                        has_formulas ? " Formula |" : "", has_examples ? " Example |" : "", has_formulas ? "---|" : "",
                        has_examples ? "---|" : "");
    for (const Topic& entry : section) {
      page += fmt::format("| {} | {} |", table_cell(entry.signature, true), table_cell(entry.help, false));
      if (has_formulas) page += fmt::format(" {} |", table_cell(entry.formula, true));
      page += has_examples ? fmt::format(" {} |\n", table_cell(entry.example, true)) : "\n";
    }
  }
  return page;
}

}  // namespace bmod::cli
